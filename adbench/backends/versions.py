"""What a run's figures depend on besides the problem: the libraries and the machine."""

import contextlib
import functools
import importlib.metadata
import os
import platform
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import scipy

from adbench.backends import registry
from adbench.workers import environment


def versions(workers: Iterable[Mapping[str, str]] = ()) -> dict[str, str]:
    """This process's libraries, and those that the workers loaded."""
    found = {
        "adbench": importlib.metadata.version("adbench"),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "scipy": scipy.__version__,
    }
    for loaded in workers:
        found |= {str(name): str(version) for name, version in loaded.items()}
    return found


def installed(backends: Iterable[str]) -> dict[str, Any]:
    """The machine, and what is installed for `backends`, as plain data. No worker is started."""
    runtimes = dict.fromkeys(map(registry.runtime_of, backends))
    findings = [
        [found.subject, found.ok, found.detail] for runtime in runtimes for found in runtime.diagnose()
    ]
    variables = environment.affecting_speed()
    return {"versions": versions(), "runtimes": findings, "machine": hardware(), "variables": variables}


def hardware() -> dict[str, Any]:
    return {
        "host": platform.node(),
        "system": f"{platform.system()} {platform.release()}",
        "architecture": platform.machine(),
        "cpu": _processor(),
        "cores": os.cpu_count(),
        "memory_bytes": psutil.virtual_memory().total,
    }


@functools.cache
def _processor() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
