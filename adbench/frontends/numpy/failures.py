"""Exceptions that are raised only at some parameter values.

The program cannot raise, so it keeps a boolean for each kind of exception. An `except` clause becomes a
branch on it, and where one is never caught the result is NaN.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from adbench.frontends.numpy.branches import choose
from adbench.frontends.numpy.slots import Entry
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import apply


class _Failure(Entry):
    def save(self) -> Any:
        return self.holder.get(self.name, False)


def _either(first: Any, second: Any) -> Any:
    if first is False or second is True:
        return second
    return first if second is False or first is True else apply("logical_or", first, second)


def fail(kind: type, predicate: Any = True) -> None:
    slot = _Failure(current().failures, kind)
    slot.write(_either(slot.read(), predicate))


def fails_if(predicate: Callable[[], Any], kind: type) -> None:
    """Say when a library function would raise. Outside a `try` the NaN that it gives is enough."""
    if current().attempts:
        fail(kind, predicate())


class Attempt:
    """The body of a `try` statement."""

    def __init__(self) -> None:
        self._trace = current()
        self._before = dict(self._trace.failures)
        self._strict, self._last = self._trace.strict_operations, next(self._trace.latest_nodes(), None)

    def __enter__(self) -> "Attempt":
        self._trace.attempts += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._trace.attempts -= 1

    def caught(self, kinds: Callable[[], Any]) -> Any:
        """Whether the body would have raised what this clause catches."""
        self._refuse_floating_point(kinds)
        found: Any = False
        for kind, predicate in list(self._trace.failures.items()):
            earlier = self._before.get(kind, False)
            if predicate is not earlier and issubclass(kind, kinds()):
                found = _either(found, predicate)
                _Failure(self._trace.failures, kind).write(earlier)
        return found

    def _refuse_floating_point(self, kinds: Callable[[], Any]) -> None:
        """No backend can tell whether NumPy would have met an overflow or an underflow along the way."""
        if self._last is next(self._trace.latest_nodes(), None):
            return
        catches = issubclass(FloatingPointError, caught := kinds()) or issubclass(RuntimeWarning, caught)
        if caught is FloatingPointError or (catches and self._trace.strict_operations > self._strict):
            refuse(
                "Catching NumPy's floating-point errors",
                "Test the result instead, as in `if not np.isfinite(value): return -np.inf`.",
            )


def unless_failed(result: Any) -> Any:
    failed = functools.reduce(_either, current().failures.values(), False)
    return choose(failed, lambda: np.nan, lambda: result)
