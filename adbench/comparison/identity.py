"""Hashes of a problem's source and of its data, the same in every process."""

import contextlib
import functools
import hashlib
import inspect
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adbench.backends import registry
from adbench.errors import BackendError, UnsupportedError
from adbench.frontends.registry import translate
from adbench.problem.authorship import is_users_file
from adbench.problem.definition import Problem
from adbench.program.analysis import fingerprint

_DEEPEST = 40


def identity(problem: Problem) -> list[Any]:
    """Plain data that is equal for two problems only if results for one hold for the other."""
    # The captured program is exactly what runs, whatever the function reaches it through.
    program = None
    with contextlib.suppress(UnsupportedError):
        program = fingerprint(translate(problem).program)
    return [*hashes(problem), program, problem.x0.tolist()]


def hashes(problem: Problem) -> tuple[str, str]:
    """The source's hash and the data's.

    The source is the function with the helpers and constants that it refers to, and any native code. An
    array that it refers to counts as data. File names and line numbers count for nothing.
    """
    source, data = hashlib.sha256(), hashlib.sha256()
    _Walk(source, data).add([problem.function, problem.gradient, problem.variable, problem.pointwise])
    for name, code in sorted(problem.native.items()):
        _Walk(source, data).add([name, _native_text(problem, name) if isinstance(code, str | Path) else code])
    _Walk(data, data).add([problem.data, problem.held])
    return source.hexdigest(), data.hexdigest()


def _native_text(problem: Problem, name: str) -> str:
    try:
        return registry.runtime_named(name).native(problem, False).source
    except BackendError:
        return ""


class _Walk:
    """Feeds all that an object holds to `digest`, and the arrays in it to `arrays`."""

    def __init__(self, digest: Any, arrays: Any) -> None:
        self._digest, self._arrays = digest, arrays
        # The objects are kept, so that no later one takes the id of an earlier one.
        self._seen: dict[int, Any] = {}
        self._depth = 0

    def add(self, item: Any) -> None:
        if item is None or isinstance(item, str | bytes | int | float | complex | range | slice | np.generic):
            return self._text(repr(item))
        if isinstance(item, np.ndarray) and not item.dtype.hasobject:
            self._arrays.update(f"{item.dtype}{item.shape}".encode())
            return self._arrays.update(np.ascontiguousarray(item).reshape(-1).view(np.uint8))
        if self._depth > _DEEPEST or id(item) in self._seen:
            return None
        self._seen[id(item)] = item
        self._depth += 1
        # What cannot be read is left out: a hash is no reason to refuse a run.
        with contextlib.suppress(Exception):
            for part in self._parts(item):
                self.add(part)
        self._depth -= 1
        return self._text(";")

    def _parts(self, item: Any) -> list[Any]:
        if hasattr(type(item), "hashed_parts"):
            return item.hashed_parts()
        if isinstance(item, pd.DataFrame):
            return [part for name, column in item.items() for part in (name, column)]
        if isinstance(item, pd.Series | pd.Index):
            return [pd.util.hash_pandas_object(item, index=False).to_numpy()]
        if isinstance(item, Mapping):
            return [part for key in sorted(item, key=str) for part in (key, item[key])]
        if isinstance(item, list | tuple):
            return list(item)
        if isinstance(item, set | frozenset):
            return sorted(item, key=str)
        if isinstance(item, np.ndarray):
            return item.ravel().tolist()
        if isinstance(item, functools.partial):
            return [item.func, item.args, item.keywords]
        if isinstance(item, types.MethodType):
            return [item.__func__, item.__self__]
        if isinstance(item, types.CodeType):
            return [item.co_code, item.co_names, item.co_consts]
        if isinstance(item, types.FunctionType):
            return _function_parts(item)
        if isinstance(item, type):
            return [item.__name__, [part for part in vars(item).values() if inspect.isfunction(part)]]
        if inspect.ismodule(item) or inspect.isroutine(item) or isinstance(item, np.ufunc):
            return [item.__name__]
        if hasattr(item, "__array__"):
            return [np.asarray(item)]
        slots = getattr(type(item), "__slots__", ())
        return [type(item), getattr(item, "__dict__", None), [getattr(item, name, None) for name in slots]]

    def _text(self, text: str) -> None:
        self._digest.update(text.encode(errors="replace") + b"\0")


def _function_parts(function: types.FunctionType) -> list[Any]:
    if not is_users_file(function.__code__.co_filename):
        return [function.__module__, function.__qualname__, getattr(function, "__wrapped__", None)]
    try:
        text: Any = inspect.cleandoc(inspect.getsource(function))
    except (OSError, TypeError, SyntaxError):
        text = function.__code__
    names = _names_read(function.__code__)
    referred = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [module for module in referred if inspect.ismodule(module)]
    # `helpers.softplus` is as much a part of the source as a bare `softplus`.
    referred += [
        vars(module)[name]
        for module in modules
        for name in names
        if inspect.isfunction(vars(module).get(name))
    ]
    cells = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            cells.append(cell.cell_contents)
    return [text, function.__defaults__, function.__kwdefaults__, referred, cells]


def _names_read(code: types.CodeType) -> list[str]:
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            names += _names_read(constant)
    return list(dict.fromkeys(names))
