"""Data as raw bytes, with the Julia expression that reads them back from `io`."""

from typing import Any

import numpy as np

from adbench.backends.julia.syntax import listed, named_tuple, tuple_of

_TYPES = {"f": ("Float64", "<f8"), "i": ("Int64", "<i8"), "u": ("Int64", "<i8"), "b": ("Bool", "?")}
_READ_TEXT = "readuntil(io, '\\0')"


def pack(data: Any) -> tuple[str, bytes]:
    """A dict is read as a NamedTuple, a tuple as a Tuple, None as `nothing` and an array as an Array."""
    chunks: list[bytes] = []
    return _reader(data, chunks), b"".join(chunks)


def _reader(data: Any, chunks: list[bytes]) -> str:
    if data is None:
        return "nothing"
    if isinstance(data, tuple):
        return tuple_of([_reader(item, chunks) for item in data])
    if isinstance(data, dict):
        return named_tuple({name: _reader(item, chunks) for name, item in data.items()})
    array = np.asarray(data)
    if array.dtype.kind == "U":
        chunks += [text.replace("\0", "").encode(errors="replace") + b"\0" for text in array.ravel("F")]
        # No comprehension: Julia crashes if it evaluates one lowered loop twice, and readers are reused.
        return f"readuntil.(fill(io, {listed(array.shape)}), '\\0')" if array.ndim else _READ_TEXT
    element, layout = _TYPES[array.dtype.kind]
    chunks.append(array.astype(layout, copy=False).tobytes("F"))
    return (
        f"read!(io, Array{{{element}}}(undef, {listed(array.shape)}))"
        if array.ndim
        else f"read(io, {element})"
    )
