"""A program that does the work on the data too, for code that will be called with other data."""

import copy
import dataclasses
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from adbench.errors import AdbenchError, TimedOutError
from adbench.frontends.agreement import require_agreement
from adbench.frontends.numpy import recording
from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.library.labelled import labelled_like
from adbench.frontends.numpy.library.tables import Table
from adbench.frontends.numpy.tracer import Tracer
from adbench.frontends.translation import Translation
from adbench.problem.definition import Problem
from adbench.program.accuracy import surveyed
from adbench.program.graph import NUMPY_TYPES, Program, Value, dtype_of

# The name of the one entry of data that is a bare array.
WHOLE = ""


@dataclasses.dataclass(frozen=True)
class RawData:
    """`arrays` are the program's inputs after x, in order. It holds for these `settings` alone."""

    program: Program
    arrays: dict[str, np.ndarray]
    settings: dict[str, bool | int | str]


def on_raw_data(problem: Problem, usual: Translation) -> RawData | None:
    """None if some work on the data has no translation, or if the function reads more than flat numbers."""
    if problem.function is None or (entries := _entries(problem.data)) is None:
        return None
    entries.pop(problem.variable, None)
    settings = {name: entry for name, entry in entries.items() if isinstance(entry, bool | int | str)}
    numbers = {name: _numbers(entry) for name, entry in entries.items() if name not in settings}
    arrays = {name: array for name, array in numbers.items() if array is not None}
    inputs = {name: Value(array.shape, dtype_of(array), name or "y") for name, array in arrays.items()}
    # Text and nested entries are taken away, so that a function which reads one fails here.
    hidden = [name for name in numbers if name not in arrays and entries[name] is not None]
    function, opened = problem.function, copy.copy(problem)

    def on_tracers(x: Any, data: Any) -> Any:
        if not isinstance(x, Tracer) and not _holds_tracers(x, data):
            return function(x, data)
        tracers = {name: _tracer(entries[name], value) for name, value in inputs.items()}
        return call(function)(x, _replaced(data, tracers, hidden))

    opened.function = on_tracers
    try:
        program = recording.capture(opened)
        for name, value in inputs.items():
            value.constant = arrays[name]
        program = surveyed(program, problem.x0)
        require_agreement(problem, dataclasses.replace(usual, program=program))
    except TimedOutError:
        raise
    except AdbenchError:
        return None
    finally:
        for value in inputs.values():
            value.constant = None
    if any("unrolled" in note for note in set(program.notes) - set(usual.program.notes)):
        return None
    program.body.parameters += tuple(inputs.values())
    return RawData(program, arrays, settings)


def _holds_tracers(x: Any, data: Any) -> bool:
    """Named parameters come as a dict, and after `wrt` the variable is in the data."""
    return any(isinstance(part, Tracer) for each in (x, data) for part in (_entries(each) or {}).values())


def _entries(data: Any) -> dict[Any, Any] | None:
    if isinstance(data, np.ndarray | pd.Series | float) or (isinstance(data, list) and data):
        return {WHOLE: data}
    if hasattr(data, "_asdict"):
        return data._asdict()
    if isinstance(data, Mapping | pd.DataFrame):
        return dict(data.items()) if all(isinstance(name, str) and name for name in data) else None
    if isinstance(data, SimpleNamespace) or dataclasses.is_dataclass(data):
        return dict(getattr(data, "__dict__", {})) or None
    return {} if data is None else None


def _numbers(entry: Any) -> np.ndarray | None:
    try:
        array = np.asarray(entry)
    except ValueError:
        return None
    # Which cells pandas skips is settled when the function is traced.
    has_gaps = isinstance(entry, pd.Series) and entry.hasnans
    if array.dtype.kind not in "biuf" or not array.size or has_gaps or isinstance(entry, pd.DataFrame):
        return None
    return array.astype(NUMPY_TYPES[dtype_of(array)])


def _tracer(entry: Any, value: Value) -> Any:
    return labelled_like(entry, Tracer(value)) if isinstance(entry, pd.Series) else Tracer(value)


def _replaced(data: Any, tracers: dict[str, Any], hidden: list[str]) -> Any:
    if WHOLE in (*tracers, *hidden):
        return tracers.get(WHOLE)
    if isinstance(data, pd.DataFrame):
        return Table(data.drop(columns=hidden)).assign(**tracers)
    changes = dict.fromkeys(hidden, _Hidden()) | tracers
    if data is None or isinstance(data, Mapping):
        return data and {**data, **changes}
    if hasattr(data, "_replace"):
        return data._replace(**changes)
    changed = copy.copy(data)
    vars(changed).update(changes)
    return changed


class _Hidden:
    """Fails on any use, where None would pass a test such as `data["kind"] == "a"`."""

    def _refuse(self, *_: object, **__: object) -> Any:
        raise TypeError("this entry of the data cannot be written out")

    __eq__ = __ne__ = __bool__ = __array__ = __hash__ = _refuse
