"""A prepared call and its clock, and generated source made callable."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.backends.contract import Code
from adbench.workers.meters import Heap

# (x, *vectors) -> (value, result), in one library's arrays.
Step = Callable[..., tuple[Any, Any]]
Scope = Callable[[], AbstractContextManager[Any]]


@dataclass(frozen=True)
class GeneratedCode(Code):
    """`output` is the result's shape, which decides the route to some operators.

    `forward_source` stands in for `source` in forward mode, where a library needs other code for that.
    """

    output: tuple[int, ...] = ()
    forward_source: str = ""


@dataclass
class TimedCall:
    """A `contract.Call`. The clock sees `step` alone, which must return finished results.

    `load` turns NumPy's arguments into the library's, and `unload` turns one result back. The step runs
    only inside `scope`.
    """

    step: Step
    load: Callable[..., Any]
    unload: Callable[[Any], np.ndarray]
    note: str = ""
    scope: Scope = nullcontext

    def evaluate(self, x: np.ndarray, *vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with self.scope():
            value, result = self.step(*self.load(x, *vectors))
        return self.unload(value), self.unload(result)

    def clock(self, calls: int, x: np.ndarray, *vectors: np.ndarray) -> float:
        step, arguments = self.step, self.load(x, *vectors)
        with self.scope():
            start = time.perf_counter()
            for _ in range(calls):
                step(*arguments)
            return time.perf_counter() - start


class Float64Adapter:
    """What every adapter here shares: its runtime has no higher precision, and no collector of its own."""

    def heap(self) -> Heap:
        return Heap()

    def precise_values(self, code: Code, x: np.ndarray, offsets: np.ndarray, bits: int) -> None:
        return None


def define(code: Code) -> Callable[[Any, Any], Any]:
    """The function that generated source defines."""
    namespace: dict[str, Any] = {}
    exec(compile(code.source, f"<generated {code.entry}>", "exec"), namespace)
    return namespace[code.entry]


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
