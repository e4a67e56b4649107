"""How fast the machine is during this run, beside how fast it has been lately.

A shared or throttled core changes speed for many seconds at a time, which the samples of one run cannot
show. So every run also times one fixed piece of work, and the last runs' readings are kept.
"""

import contextlib
import os
import platform
import threading
import time
from collections.abc import Collection

import numpy as np

from adbench.workers import machine

_KEPT_RUNS = 40
# Each run is kept as its middle reading, and as a quick and a slow one.
_KEPT_QUANTILES = (0.2, 0.5, 0.8)
_TAIL = 0.05
_NUMBERS = np.linspace(-1, 1, 2_000)


class Pace:
    """Call `read` between the rounds of a run whose workers are pinned to `cores`."""

    def __init__(self, cores: Collection[int]) -> None:
        self._cores = cores
        self.readings: list[float] = []

    def read(self) -> None:
        thread, before = threading.get_native_id(), machine.cores()
        machine.confine(thread, self._cores)
        try:
            self.readings.append(min(_fixed_work() for _ in range(3)))
        finally:
            machine.confine(thread, before)

    def range(self) -> tuple[float, float]:
        """The factors that take a time of this run to the quickest and slowest of late. Records this run."""
        if not self.readings or min(self.readings) <= 0:
            return 1.0, 1.0
        history = _remember(np.quantile(self.readings, _KEPT_QUANTILES).tolist())
        quickest, slowest = np.quantile(history, (_TAIL, 1 - _TAIL)) / np.median(self.readings)
        return min(float(quickest), 1.0), max(float(slowest), 1.0)


def _fixed_work() -> float:
    start = time.thread_time()
    for _ in range(10):
        np.exp(_NUMBERS).sum()
        sum(step * step for step in range(200))
    return time.thread_time() - start


def _remember(latest: list[float]) -> list[float]:
    """The history with `latest` added. One that cannot be read or written only makes the range narrower."""
    file = machine.cache_folder() / "pace" / f"{platform.node()}-{platform.python_version()}.txt"
    history = latest
    with contextlib.suppress(OSError, ValueError):
        earlier = [reading for reading in map(float, file.read_text().split()) if 0 < reading < np.inf]
        history = (earlier + latest)[-_KEPT_RUNS * len(latest) :]
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_text("\n".join(map(repr, history)))
        draft.replace(file)
    return history
