"""A worker's adapter for the hand-written ports in ../shared/baselines, run as their script runs them."""

import os
import sys
from collections.abc import Callable
from typing import Any

from adbench.backends.contract import Code
from adbench.workers.meters import Heap


class Port:
    note = ""

    def __init__(self, gradient: Any, per_call: Callable[[int], float]) -> None:
        self._gradient, self._per_call = gradient, per_call

    def evaluate(self, x: Any) -> tuple[float, Any]:
        """The gradient at x0. The ports give no value."""
        return float("nan"), self._gradient

    def clock(self, calls: int, x: Any) -> float:
        return self._per_call(calls) * calls


class Ports:
    def __init__(self, runtime: str, folder: str) -> None:
        sys.path.append(folder)
        import run

        self._runtime, self._script = runtime, run
        self._backends = getattr(run, f"{runtime}_backends")()

    def versions(self) -> dict[str, str]:
        return {}

    def heap(self) -> Heap:
        if self._runtime != "julia":
            return Heap()
        from juliacall import Base

        return Heap(Base.gc_time_ns() / 1e9, Base.gc_bytes())

    def prepare(self, backend: str, code: Code, operator: str, x0: Any) -> Port:
        return Port(*self._backends[backend](code.entry, code.data, x0))


def start(threads: int) -> Ports:
    return Ports(os.environ["BASELINE_RUNTIME"], os.environ["BASELINE_FOLDER"])
