"""The user's own code as a worker receives it, and its data in a library's arrays."""

import copy
import importlib
import pickle
import sys
import types
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adbench.errors import BackendError
from adbench.frontends.native.data import map_leaves
from adbench.problem.authorship import is_users_module
from adbench.problem.definition import LogDensity, Problem
from adbench.workers.pickling import REMEDY, loads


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
        importlib.invalidate_caches()
        before = set(sys.modules)
        module = types.ModuleType(f"native_{uuid.uuid4().hex}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module
        try:
            exec(compile(self.text, self.path, "exec"), module.__dict__)
        finally:
            # The worker outlives this run, and the file's neighbours may be edited before the next.
            for name in set(sys.modules) - before - {module.__name__}:
                if is_users_module(sys.modules[name]):
                    del sys.modules[name]
        if not hasattr(module, self.name):
            raise BackendError(f"{self.path} does not define {self.name!r}.")
        return getattr(module, self.name)


@dataclass(frozen=True)
class WithData:
    """A function with its data, which so does not become the library's arrays."""

    func: Callable[[Any, Any], Any]
    data: Any

    def __call__(self, x: Any, _: None) -> Any:
        return self.func(x, self.data)


@dataclass
class Native:
    """`problem` is the user's without its code and data. `options` are the runtime's own."""

    code: Any
    problem: Problem
    data: Any
    terms: bool
    options: dict[str, Any]
    shape: tuple[int, ...] = ()  # of what the function last returned, or () where that is summed

    @staticmethod
    def unpack(pickled: bytes, *, anonymous: bool = False) -> "Native":
        """A fresh copy, so that no two prepared calls share any state. See `pickling.loads`."""
        try:
            native = loads(pickled, anonymous=anonymous)
        except (ImportError, AttributeError, TypeError, pickle.UnpicklingError) as error:
            raise BackendError(f"The worker process cannot load your code: {error}. {REMEDY}") from None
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
            self.shape = () if summed else tuple(result.shape)
            return result.sum() if summed else result.reshape(-1) if result.ndim > 1 else result

        return flat_function
