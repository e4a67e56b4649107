"""The user's data, whatever holds it, as arrays that a library can take over."""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def map_leaves(change: Callable[[Any], Any], data: Any) -> Any:
    """A copy of dicts, sequences and plain objects, with `change` applied to everything else in them."""
    if isinstance(data, Mapping):
        return {key: map_leaves(change, entry) for key, entry in data.items()}
    changed = change(data)
    if changed is not data:
        return changed
    if isinstance(data, list | tuple):
        entries = (map_leaves(change, entry) for entry in data)
        return getattr(data, "_make", type(data))(entries)
    if callable(data) or inspect.ismodule(data) or hasattr(data, "shape"):
        return data
    if dataclasses.is_dataclass(data):
        names = [field.name for field in dataclasses.fields(data)]
    elif type(data).__module__ == "types" or _holds_arrays(data):
        names = list(getattr(data, "__dict__", ()))
    else:
        return data
    changed = copy.copy(data)
    for name in names:
        object.__setattr__(changed, name, map_leaves(change, getattr(data, name)))
    return changed


def _holds_arrays(data: Any) -> bool:
    return any(hasattr(entry, "shape") for entry in getattr(data, "__dict__", {}).values())


def plain_data(data: Any) -> Any:
    """The data with NumPy's arrays and Python's numbers for its leaves, and a table as a dict of columns."""
    return map_leaves(_plain_leaf, data)


def _plain_leaf(leaf: Any) -> Any:
    if hasattr(leaf, "columns") and hasattr(leaf, "items"):
        return {name: _plain_leaf(column) for name, column in leaf.items()}
    if isinstance(leaf, np.generic):
        return leaf.item()
    if isinstance(leaf, list) and leaf:
        try:
            array = np.array(leaf)
        except (TypeError, ValueError, RuntimeError):
            return leaf
        return _plain_leaf(array) if array.dtype.kind in "biuf" else leaf
    if not hasattr(leaf, "__array__") or isinstance(leaf, type):
        return leaf
    if getattr(getattr(leaf, "dtype", None), "kind", "") in tuple("iuf") and np.any(
        getattr(leaf, "hasnans", False)
    ):
        return leaf.to_numpy(float, na_value=np.nan)
    array = np.asarray(leaf.detach() if hasattr(leaf, "detach") else leaf)
    wide = {"f": np.float64, "i": np.int64, "u": np.int64}.get(array.dtype.kind, array.dtype)
    return array.astype(wide, order="C", copy=False)


def is_numeric(leaf: Any) -> bool:
    return isinstance(leaf, np.ndarray) and leaf.dtype.kind in "bif"
