"""The user's own code as a worker receives it, and its data in a library's arrays."""

import copy
import dataclasses
import inspect
import pickle
import sys
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adbench.backends.contract import Code
from adbench.errors import BackendError
from adbench.problem import LogDensity, Problem


@dataclass(frozen=True)
class SourceFile:
    """A name in a file. Only a worker runs the text, so the user's process need not load the library."""

    path: str
    name: str
    text: str

    def load(self) -> Any:
        folder = str(Path(self.path).parent)
        if folder not in sys.path:
            sys.path.append(folder)
        module = types.ModuleType(f"native_{Path(self.path).stem}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module
        exec(compile(self.text, self.path, "exec"), module.__dict__)
        if not hasattr(module, self.name):
            raise BackendError(f"{self.path} does not define {self.name!r}.")
        return getattr(module, self.name)


@dataclass
class Native:
    """`problem` is the user's without its code and data. `options` are the runtime's own."""

    code: Any
    problem: Problem
    data: Any
    terms: bool
    options: dict[str, Any]

    @staticmethod
    def unpack(code: Code) -> "Native":
        """A fresh copy, so that no two prepared calls share any state."""
        native = pickle.loads(code.native)
        if isinstance(native.code, SourceFile):
            native.code = native.code.load()
        return native

    def flat(
        self, function: Callable[..., Any], data: Any, array: Callable[[Any], Any]
    ) -> Callable[[Any], Any]:
        """`function` from a flat vector to a scalar or a flat vector. `array` makes a float64 array."""
        problem = copy.copy(self.problem)
        held, problem.held = map_leaves(array, problem.held) if problem.variable else None, None
        summed = problem.pointwise and not self.terms

        def flat_function(x: Any) -> Any:
            parameters, entries = problem.arguments(x, data)
            result = function(parameters if held is None else held, entries)
            if result is None:
                raise BackendError(f"Your code for {problem.name} returned None. Is a `return` missing?")
            result = array(result)
            if isinstance(problem, LogDensity):
                problem.require_scalar(tuple(result.shape))
            return result.sum() if summed else result.reshape(-1) if result.ndim > 1 else result

        return flat_function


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
