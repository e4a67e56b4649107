"""The user's own Julia code, wrapped as a flat function."""

import dataclasses
import math
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from adbench.backends.contract import Code
from adbench.backends.julia.options import NativeEntry
from adbench.backends.julia.syntax import listed, named_tuple
from adbench.errors import InputError
from adbench.problem.definition import LogDensity, Problem
from adbench.problem.parameters import Layout

_DEEPEST_DATA = 20


def wrap(problem: Problem, spec: Any, terms: bool) -> Code:
    path, name = _locate(spec)
    try:
        source = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise InputError(f"Cannot read the Julia file {path}: {reason}.") from None
    data = {"data": _plain(problem.data, "data", 0), "held": _plain(problem.held, "held", 0)}
    variable = _unflattened(problem.layout)
    if problem.variable is None:
        arguments = f"{variable}, given.data"
    else:
        entry = f"only({variable})" if problem.layout.named else variable
        arguments = f"given.held, merge(given.data, {named_tuple({problem.variable: entry})})"
    finish = "ADBench.flattened" if terms or not isinstance(problem, LogDensity) else "ADBench.one_number"
    finish = "sum" if problem.pointwise and not terms else finish
    # The file may include or read others that change, so the comment keeps a later run from reusing it.
    expression = (
        f"let target = {name}, ADBench = Main.ADBench  # {uuid.uuid4()}\n"
        f"    (x, given) -> {finish}(ADBench.call_native(target, x, {arguments}))\n"
        "end"
    )
    return Code(source, name, data, NativeEntry(str(path), expression))


def _locate(spec: Any) -> tuple[Path, str]:
    file, _, name = spec.rpartition(":") if isinstance(spec, str) else ("", "", "")
    if not file or not re.fullmatch(r"[^\W\d][\w!]*(\.[^\W\d][\w!]*)*", name):
        raise InputError(
            f'Give Julia code as "file.jl:name", such as "model.jl:loglik", and not as {spec!r:.80}.'
        )
    return Path(file).expanduser().absolute(), name


def _unflattened(layout: Layout) -> str:
    """The expression that cuts `x` into the parameters, with the shapes that they have in Python."""
    parts, start = {}, 0
    for name, shape in layout.parts:
        stop = start + math.prod(shape)
        part = f"x[{stop}]" if not shape else f"x[{start + 1}:{stop}]" if layout.named else "x"
        parts[name] = f"ADBench.Prelude.reshape_rows({part}, {listed(shape)})" if len(shape) > 1 else part
        start = stop
    return named_tuple(parts) if layout.named else parts[name]


def _plain(data: Any, where: str, depth: int) -> Any:
    """A copy of `data` made of dicts, tuples, arrays and None."""
    if data is None:
        return None
    if depth > _DEEPEST_DATA:
        raise InputError(f"{where:.200} refers to itself, or is nested too deeply to be passed to Julia.")
    if (fields := _fields(data)) is not None:
        return {str(name): _plain(item, f"{where}[{name!r}]", depth + 1) for name, item in fields.items()}
    if (array := _array(data)) is not None:
        return array
    if isinstance(data, list | tuple):
        return tuple(_plain(item, f"{where}[{place}]", depth + 1) for place, item in enumerate(data))
    raise InputError(
        f"{where} cannot be passed to Julia: it is a {type(data).__name__} that is not all numbers or all "
        "text. Give numbers, text, arrays of either, or dicts and tables of those."
    )


def _fields(data: Any) -> Mapping[Any, Any] | None:
    if isinstance(data, Mapping):
        return data
    if hasattr(data, "columns"):
        return {column: data[column] for column in data.columns}
    if hasattr(data, "_asdict"):
        return data._asdict()
    if dataclasses.is_dataclass(data):
        return {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
    is_record = hasattr(data, "__dict__") and not hasattr(data, "__array__") and not callable(data)
    return vars(data) if is_record else None


def _array(data: Any) -> np.ndarray | None:
    try:
        array = np.array(data)
    except ValueError:
        return None
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.kind in "Mm":
        return array.astype(str)
    items = np.array(data, dtype=object)
    missing = np.array(data.isna()) if hasattr(data, "isna") else np.zeros(items.shape, bool)
    if all(isinstance(item, str) for item in items[~missing]):
        return np.where(missing, "", items).astype(str)
    if all(isinstance(item, int | float | np.integer | np.floating | np.bool_) for item in items[~missing]):
        return np.where(missing, np.nan, items).astype(float)
    return None
