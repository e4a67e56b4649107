"""What a worker measures about itself: time lost to other processes, its garbage, and its memory."""

import contextlib
import ctypes
import gc
import math
import os
import resource
import sys
import time
from typing import NamedTuple


class Heap(NamedTuple):
    """Running totals, or their rise over some calls. Not every runtime counts its bytes."""

    collecting_seconds: float = 0.0
    allocated_bytes: float = math.nan

    def since(self, before: "Heap") -> "Heap":
        return Heap(*(now - then for now, then in zip(self, before)))


class Reading(NamedTuple):
    """What some calls took, and the share of that in which other processes had the core."""

    seconds: float
    lost_share: float = 0.0
    heap: Heap = Heap()


class PythonCollections:
    """The seconds that Python's own collector has taken since this was made."""

    def __init__(self) -> None:
        self.seconds = 0.0
        gc.callbacks.append(self._note)

    def _note(self, phase: str, _: object) -> None:
        self.seconds += time.perf_counter() * (1 if phase == "stop" else -1)


class Stopwatch:
    """Wall time, and the part of it in which this process had work to do but no core to do it on."""

    def __init__(self) -> None:
        self._queued, self._sleeps = _queued_seconds(), _sleeps()
        self._cpu, self._start = time.process_time(), time.perf_counter()

    def read(self) -> tuple[float, float]:
        """The seconds since the start, and how many of them were lost."""
        wall = time.perf_counter() - self._start
        idle = max(0.0, wall - (time.process_time() - self._cpu))
        if sys.platform != "linux":
            return wall, 0.0
        if _sleeps() == self._sleeps:
            return wall, idle
        # Sleeping is the code's own doing, and so is one of its threads waiting for another.
        return wall, min(idle, max(0.0, _queued_seconds() - self._queued))


class MemoryRise:
    """How far resident memory has peaked above where it stood at the start."""

    def __init__(self) -> None:
        trim_heap()
        try:
            with open("/proc/self/clear_refs", "w") as peak:
                peak.write("5")
        except OSError:
            pass  # Without the reset, only a rise above the earlier peak shows.
        self._start = _peak_bytes()

    def read(self) -> int:
        return max(0, _peak_bytes() - self._start)


def trim_heap() -> None:
    """Hand freed memory back to the system, or later work would reuse it unseen."""
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)


def _peak_bytes() -> int:
    with contextlib.suppress(OSError), open("/proc/self/status") as status:
        for line in status:
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _sleeps() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def _queued_seconds() -> float:
    nanoseconds = 0
    with contextlib.suppress(OSError):
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(OSError), open(f"/proc/self/task/{thread}/schedstat", "rb", 0) as counts:
                nanoseconds += int(counts.read(128).split()[1])
    return nanoseconds / 1e9
