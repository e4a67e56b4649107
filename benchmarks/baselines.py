"""The parent's side of the hand-written ports."""

import contextlib
import os
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np

from adbench.backends import registry
from adbench.backends.contract import Code
from adbench.timing.clocks import Clock
from adbench.workers.process import Worker
from benchmarks.bench import ROOT, shared_file

_STEP_SECONDS = 300
_LOCATING = ("PYTHON_JULIACALL_EXE", "PYTHON_JULIACALL_PROJECT")


def by_runtime(backends: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for backend in backends:
        found.setdefault(registry.runtime_of(backend).name, []).append(backend)
    return found


def variables(backend: str) -> dict[str, str]:
    """Where the runtime is installed, and none of adbench's own tuning."""
    ours = registry.runtime_of(backend).environment(backend, 1, print)
    kept = {name: value for name, value in ours.items() if name in _LOCATING}
    # The ports name the AD packages, which may be only indirect dependencies of that project.
    return {**kept, "JULIA_LOAD_PATH": os.pathsep.join(["@", str(ROOT / "julia"), "@stdlib"])}


@contextlib.contextmanager
def worker_for(backend: str) -> Iterator[Worker]:
    where = {
        "PYTHONPATH": str(ROOT),  # ahead of any installed package that is also called benchmarks
        "BASELINE_RUNTIME": registry.runtime_of(backend).name,
        "BASELINE_FOLDER": str(shared_file("baselines/run.py").parent),
    }
    worker = Worker("adbench.backends.server", {**variables(backend), **where}, threads=1)
    try:
        worker.ask("start", "benchmarks.handwritten", 1, timeout=_STEP_SECONDS)
        yield worker
    finally:
        worker.kill()


def prepare(
    worker: Worker, backend: str, operator: str, model: str, data: dict[str, Any], x0: np.ndarray
) -> tuple[np.ndarray, Clock]:
    """A port's gradient at x0, and its clock. It replaces the port that was prepared before."""
    worker.ask("load", 0, pickle.dumps(Code("", model, data)), [], str(ROOT), timeout=_STEP_SECONDS)
    worker.ask("prepare", 1, 0, backend, operator, x0, timeout=_STEP_SECONDS)
    gradient = worker.ask("evaluate", 1, x0, timeout=_STEP_SECONDS)[1]
    return gradient, lambda calls, lead_in: worker.ask("clock", 1, calls, lead_in, x0, timeout=_STEP_SECONDS)
