"""A request's own data, put in the place of a registered problem's.

Only numbers are taken, and only for entries that hold numbers already. A problem might open or evaluate
a piece of text, so no text of a request ever reaches it.
"""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from adbench.errors import InputError

# The name by which a request reaches data that is one bare array or number.
_WHOLE = "data"
_NON_FINITE = ("NaN", "Infinity", "-Infinity")
_TYPE_NAMES = {"b": "boolean", "i": "integer", "u": "integer", "f": "number"}


def describe(data: Any) -> dict[str, dict[str, Any]]:
    """The shape and type of each entry that a request may replace."""
    arrays = {name: np.asarray(value) for name, value in entries(data).items()}
    return {
        name: {"shape": array.shape, "type": _TYPE_NAMES[array.dtype.kind]} for name, array in arrays.items()
    }


def replaced(data: Any, given: Mapping[str, Any]) -> Any:
    """A copy of `data`, of the same type, with the given entries replaced."""
    known = entries(data)
    for name in given:
        if name not in known:
            names = ", ".join(known) or "none"
            raise InputError(f"The data has no numeric entry {name!r:.60}. A request may give: {names}.")
    new = {name: _like(known[name], value, f"data.{name}") for name, value in given.items()}
    if isinstance(data, pd.DataFrame):
        return _with_columns(data, new)
    if hasattr(data, "_replace"):
        return data._replace(**new)
    if isinstance(data, Mapping):
        changed = copy.copy(data) if isinstance(data, dict) else dict(data)
        changed.update(new)
        return changed
    if _is_numeric(data):
        return new[_WHOLE]
    changed = copy.copy(data)
    for name, value in new.items():
        object.__setattr__(changed, name, value)  # which a frozen dataclass allows too
    return changed


def entries(data: Any) -> dict[str, Any]:
    if hasattr(data, "_asdict"):
        data = data._asdict()
    elif dataclasses.is_dataclass(data):
        data = {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
    if not isinstance(data, Mapping | pd.DataFrame):
        data = {_WHOLE: data} if _is_numeric(data) else getattr(data, "__dict__", {})
    return {name: value for name, value in data.items() if isinstance(name, str) and _is_numeric(value)}


def _is_numeric(value: Any) -> bool:
    if not isinstance(value, int | float | list | tuple | np.generic | np.ndarray | pd.Series):
        return False
    try:
        return np.asarray(value).dtype.kind in _TYPE_NAMES
    except ValueError:  # ragged
        return False


def _like(original: Any, value: Any, where: str) -> Any:
    """`value` in the form that the function is used to, so that indices stay whole and masks boolean."""
    model, array = np.asarray(original), _numbers(value, where)
    if array.ndim != model.ndim:
        raise InputError(f"{where} has shape {array.shape}, but the problem's own has shape {model.shape}.")
    if model.dtype.kind == "b":
        if not np.isin(array, (0, 1)).all():
            raise InputError(f"{where} must hold only true and false, or 0 and 1.")
        array = array.astype(bool)
    elif model.dtype.kind != "f" and (np.abs(array) <= 2**53).all() and (array == np.round(array)).all():
        array = array.astype(np.int64)
    if isinstance(original, pd.Series):
        return pd.Series(array, name=original.name)
    return array if isinstance(original, np.ndarray) else array.tolist()


def _numbers(value: Any, where: str) -> np.ndarray:
    shape, cells = [], [value]
    while cells and all(isinstance(cell, list) for cell in cells):
        if len(set(map(len, cells))) > 1:
            raise InputError(f"{where} is ragged. Give every row the same length.")
        shape.append(len(cells[0]))
        cells = [item for cell in cells for item in cell]
    for cell in cells:
        if not isinstance(cell, int | float) and cell not in _NON_FINITE:
            hint = ' Write a missing value as "NaN".' if cell is None else ""
            raise InputError(
                f"{where} must be a number or an array of numbers, but holds {cell!r:.40}.{hint}"
            )
    try:
        return np.array([float(cell) for cell in cells]).reshape(shape)
    except (OverflowError, ValueError):
        raise InputError(f"{where} holds a number too large, or is nested too deeply.") from None


def _with_columns(frame: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"The columns of the data must have one length, but have {lengths}.")
    if set(lengths.values()) != {len(frame)}:
        # Another number of rows is another table, to which the columns left out do not belong.
        return pd.DataFrame({name: columns[name] for name in frame.columns if name in columns})
    changed = frame.copy()
    for name, column in columns.items():
        changed[name] = column.to_numpy()
    return changed
