"""A worker's adapter for the hand-written ports in ../shared/baselines, run as their script runs them."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from adbench.backends.contract import Code
from adbench.backends.julia.builds import RIVAL_PACKAGES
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
        if runtime == "julia":
            from juliacall import Main

            Main.include(str(Path(__file__).with_name("ports.jl")))

    def versions(self) -> dict[str, str]:
        return {}

    def heap(self) -> Heap:
        if self._runtime != "julia":
            return Heap()
        from juliacall import Base

        return Heap(Base.gc_time_ns() / 1e9, Base.gc_bytes())

    def prepare(self, backend: str, code: Code, operator: str, x0: Any) -> Port:
        if backend in RIVAL_PACKAGES:
            return _rival_port(RIVAL_PACKAGES[backend][-1], code, x0)
        return Port(*self._backends[backend](code.entry, code.data, x0))


def _rival_port(library: str, code: Code, x0: Any) -> Port:
    """The shared Julia port on Mooncake or Zygote, which its own script does not run."""
    import numpy as np
    from juliacall import Main

    backend = Main.seval(f"import DifferentiationInterface as DI; import {library}; DI.Auto{library}()")
    named = Main.seval("(names, arrays) -> NamedTuple{Symbol.(names)}(arrays)")
    arrays = tuple(Main.Array(array + 1 if name == "group" else array) for name, array in code.data.items())
    x, gradient = Main.Array(x0), Main.zeros(len(x0))
    step = Main.prepare_rival(
        backend, getattr(Main, code.entry), named(tuple(code.data), arrays), x, gradient
    )
    step(x)
    return Port(np.array(gradient), lambda calls: Main.seconds_per_call(step, x, calls))


def start(threads: int) -> Ports:
    return Ports(os.environ["BASELINE_RUNTIME"], os.environ["BASELINE_FOLDER"])
