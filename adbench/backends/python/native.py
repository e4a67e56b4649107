"""The user's own code as a worker receives it, and its data in a library's arrays."""

import copy
import importlib
import inspect
import io
import pickle
import site
import sys
import sysconfig
import types
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adbench.backends.contract import Code
from adbench.backends.python.data import map_leaves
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
                if not is_installed(sys.modules[name]):
                    del sys.modules[name]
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
    def unpack(code: Code, *, anonymous: bool = False) -> "Native":
        """A fresh copy, so that no two prepared calls share any state.

        If `anonymous`, copied functions drop their module's name, where a compiler would seek their globals.
        """
        unpickler = pickle.Unpickler(io.BytesIO(code.native))
        native = unpickler.load()
        if anonymous:
            copied = {id(each): each for each in unpickler.memo.copy().values()}
            for each in copied.values():
                if inspect.isfunction(each) and id(each.__globals__) in copied:
                    each.__globals__.pop("__name__", None)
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


_LIBRARIES = (
    *(sysconfig.get_path(kind) for kind in ("stdlib", "platstdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
)


def is_installed(module: Any) -> bool:
    """Whether a module belongs to a library, and not to the user."""
    # Read from the namespace, since some modules answer for any attribute or load on first use.
    namespace = getattr(module, "__dict__", {})
    file = namespace.get("__file__")
    if namespace.get("__name__") == "__main__":
        return False
    if not isinstance(file, str) or not file.endswith(".py") or file.startswith(_LIBRARIES):
        return True
    package = namespace["__name__"].partition(".")[0]
    top = getattr(sys.modules.get(package), "__file__", None) or ""
    return package == "adbench" or top.startswith(_LIBRARIES)
