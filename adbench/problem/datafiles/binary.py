"""Reads npz and Parquet, whose types are stored and need no guessing."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adbench.errors import InputError
from adbench.problem.datafiles.reading import Loaded, missing_note, require_cells, require_unpacked_size
from adbench.problem.datafiles.stan import missing_elements
from adbench.problem.datafiles.table import tidy_names

_BATCH_BYTES = 50_000_000


def archive_members(content: bytes) -> list[str]:
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError("It is damaged or cut short. Save or copy it again.") from None
    require_unpacked_size(sum(member.file_size for member in members))
    return [member.filename for member in members]


def read_npz(content: bytes) -> Loaded:
    archive = np.load(io.BytesIO(content), allow_pickle=False)
    data, notes = {}, []
    for name in archive.files:
        try:
            array = np.asarray(archive[name])
        except Exception as error:  # zlib, zipfile and NumPy each have their own
            if "allow_pickle" in str(error):
                raise InputError(
                    f"{name!r} holds pickled objects, which could run code when loaded. "
                    "Save it as a plain array of numbers or text."
                ) from None
            raise InputError(f"{name!r} is damaged ({error}). Save the file again.") from None
        data[name] = array if array.ndim else array.item()
        notes += missing_elements(name, array)
    if not data:
        raise InputError("It holds no arrays.")
    return Loaded(data, notes)


def read_parquet(content: bytes) -> Loaded:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        _require_room(content, file.metadata)
        tidy_names(file.schema_arrow.names)
        frame = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged or cut short ({error}). Save it again.") from None
    if frame.empty:
        raise InputError("It has no rows of data.")
    # A named index is a column in the CSV of the same table.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    if all(isinstance(name, str) for name in frame.columns):
        frame.columns = tidy_names(list(frame.columns))
    frame = pd.DataFrame({name: _with_numpy_type(column) for name, column in frame.items()})
    gaps = {name: np.flatnonzero(column.isna()) + 1 for name, column in frame.items()}
    return Loaded(
        frame, [missing_note(f"Column {name!r}", "row", at) for name, at in gaps.items() if len(at)]
    )


def _with_numpy_type(column: Any) -> Any:
    """Nullable and decimal columns would reach NumPy as objects."""
    kind = pd.api.types.infer_dtype(column)
    if kind == "decimal" or (kind in ("integer", "floating", "boolean") and column.hasnans):
        return column.astype("Float64" if kind == "boolean" else float).astype(float)
    return column.astype(getattr(column.dtype, "numpy_dtype", column.dtype)) if kind != "string" else column


def _require_room(content: bytes, shape: Any) -> None:
    """Judge what the file unpacks to. A value that repeats is stored once, so its own size says little."""
    groups = [shape.row_group(at) for at in range(shape.num_row_groups)]
    chunks = [[group.column(at) for group in groups] for at in range(shape.num_columns)]
    counts = [sum(chunk.num_values for chunk in column) for column in chunks]
    require_cells(max(sum(counts), shape.num_rows * shape.num_columns))
    require_unpacked_size(sum(group.total_byte_size for group in groups))
    size = 0
    for at, count in enumerate(counts):
        column = shape.schema.column(at)
        is_text = column.physical_type == "BYTE_ARRAY"
        for more in _text_sizes(content, column.path, chunks[at]) if is_text else [count * column.length]:
            require_unpacked_size(size := size + more)


def _text_sizes(content: bytes, path: str, chunks: list[Any]) -> Iterator[int]:
    """The bytes of a column of text, batch by batch, without spelling out the texts that repeat."""
    # Texts that share their starts cannot be read as a dictionary. None is longer than its chunk.
    longest = [chunk.total_uncompressed_size for chunk in chunks if "DELTA_BYTE_ARRAY" in chunk.encodings]
    as_stored = longest or any("DELTA_LENGTH_BYTE_ARRAY" in chunk.encodings for chunk in chunks)
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=None if as_stored else [path])
    for batch in file.iter_batches(1 + _BATCH_BYTES // max([*longest, 100]), columns=[path]):
        for texts in batch.columns:
            while pa.types.is_nested(texts.type):
                texts = texts.field(0) if pa.types.is_struct(texts.type) else texts.values
            if pa.types.is_dictionary(texts.type):
                yield pc.sum(pc.binary_length(texts.dictionary).take(texts.indices), min_count=0).as_py()
            else:
                yield texts.nbytes
