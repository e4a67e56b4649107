"""Reads npz and Parquet, whose types are stored and need no guessing."""

import io
import zipfile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from adbench.errors import InputError
from adbench.problem.datafiles.reading import MOST_BYTES, Loaded, missing_note, require_cells
from adbench.problem.datafiles.stan import missing_elements
from adbench.problem.datafiles.table import tidy_names


def archive_members(content: bytes) -> list[str]:
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError("It is damaged or cut short. Save or copy it again.") from None
    _require_unpacked_size(sum(member.file_size for member in members))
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
        shape = file.metadata
        require_cells(shape.num_rows * shape.num_columns)
        _require_unpacked_size(sum(shape.row_group(at).total_byte_size for at in range(shape.num_row_groups)))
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


def _require_unpacked_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"Unpacked, it is over the limit of {MOST_BYTES // 10**9} GB. Use fewer rows or columns."
        )
