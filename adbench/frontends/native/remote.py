"""Translate native code in a worker, so that the user's process need not import its library.

All the translations from one library that are alive share a worker, which ends with the last of them.
"""

import importlib.util
import itertools
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adbench.errors import AdbenchError, BackendError, TimedOutError, UnsupportedError
from adbench.frontends.native.packing import pack
from adbench.frontends.native.server import Refused
from adbench.frontends.origin import located
from adbench.frontends.translation import Rule, Translation
from adbench.problem.definition import Problem
from adbench.program.graph import Source
from adbench.workers import deadline
from adbench.workers.process import Worker

_IMPORT_SECONDS = 600
# Libraries cut series short. PyTorch's softplus, for one, is the identity above 20.
_ACCURACY = 1e-8


@dataclass(frozen=True, eq=False)
class Library:
    """`key` is its name in `native=` and its package's. `module` serves a `server.Server`."""

    key: str
    name: str
    module: str
    variables: Mapping[str, str] = field(default_factory=dict)
    options: Callable[[], dict[str, Any]] = dict


class RefusedError(UnsupportedError):
    """`shows` is the fault that the line at `source` causes on its own runtime, if any. See `Refusal`."""

    source: Source | None = None
    shows = ""


class _Reader:
    """A worker that is started again if it has ended, and the functions that it has loaded."""

    def __init__(self, library: Library) -> None:
        self._library, self._lock = library, threading.Lock()
        self._worker: Worker | None = None
        self._loaded: weakref.WeakSet[_Function] = weakref.WeakSet()

    def ask(self, function: "_Function", name: str, *arguments: Any) -> Any:
        with self._lock:
            if self._worker is None or not self._worker.responsive():
                self._loaded.clear()
                self._worker = Worker(self._library.module, self._library.variables, threads=1)
                weakref.finalize(self, self._worker.kill)
                self._worker.ask("ready", timeout=_IMPORT_SECONDS)
            if function not in self._loaded:
                request = (
                    function.handle,
                    function.pickled,
                    function.x0,
                    [each.handle for each in self._loaded],
                )
                self._worker.ask("load", *request, timeout=deadline.seconds())
                self._loaded.add(function)
            return self._worker.ask(name, function.handle, *arguments, timeout=deadline.seconds())


_readers: weakref.WeakValueDictionary[tuple[int, str], _Reader] = weakref.WeakValueDictionary()
_handles = itertools.count()


class _Function:
    def __init__(self, library: Library, problem: Problem, terms: bool) -> None:
        self.handle, self.name, self.x0 = next(_handles), problem.name, problem.x0.copy()
        self.pickled = pack(problem, problem.native[library.key], terms, **library.options()).pickled
        self.reader = _readers.setdefault((os.getpid(), library.key), _Reader(library))

    def value(self, x: np.ndarray) -> np.ndarray | None:
        try:
            return self.reader.ask(self, "value", np.asarray(x, dtype=float))
        except BackendError as error:
            if error.cause == "timeout":
                raise TimedOutError(
                    f"{self.name} did not return in {deadline.seconds():g} s. "
                    "Look for a loop that never ends, or raise the timeout."
                ) from None
            return None

    def faulty_rules(self, x: np.ndarray, order: int) -> list[Rule]:
        try:
            return self.reader.ask(self, "faulty_rules", x, order)
        except BackendError:
            return []


def translate(library: Library, problem: Problem, terms: bool) -> Translation:
    """Raises an `UnsupportedError` that says what is in the way."""
    if importlib.util.find_spec(library.key) is None:
        raise UnsupportedError(f"Its {library.name} code cannot be read without `pip install {library.key}`.")
    function = _Function(library, problem, terms)
    try:
        found = function.reader.ask(function, "program")
    except AdbenchError as error:
        found = str(error)
    if not isinstance(found, str | Refused):
        return Translation(found, function.value, library.name, _ACCURACY, faulty_rules=function.faulty_rules)
    del function  # or the error's traceback would keep the worker alive
    if isinstance(found, str):
        raise UnsupportedError(f"Its {library.name} code cannot be translated, because it fails: {found}")
    refused = RefusedError(located(f"{found.what} cannot be translated from {library.name}.", found.source))
    refused.source, refused.shows = found.source, found.cause
    raise refused
