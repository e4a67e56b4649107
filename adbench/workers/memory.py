"""How much memory one process of a run may take."""

import contextlib
import functools
import math
import os
from pathlib import Path

import psutil

from adbench.errors import InputError

CAP_VARIABLE = "ADBENCH_MEMORY_GB"
_SHARE = 0.5
# A container's or a batch job's own limit, under cgroups 2 and 1.
_GROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
RAISE_THE_CAP = f"Set {CAP_VARIABLE} to allow more."


def cap() -> float:
    """In bytes: half of the machine, unless the user has chosen."""
    if not (text := os.environ.get(CAP_VARIABLE)):
        return _SHARE * _machine_bytes()
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text) * 1e9
    raise InputError(f"{CAP_VARIABLE} must be a number of gigabytes, such as 8, but is {text!r:.40}.")


@functools.cache
def _machine_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    for file in _GROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)
