"""What the sections share: warm workers, the outside cases, and one way to print a figure."""

import importlib.util
import math
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import adbench
from adbench.backends.pool import Pool
from adbench.problem.definition import Problem
from adbench.problems import catalog

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
ADBENCH = (sys.executable, "-c", "from adbench.cli import main; main()")


class SkippedError(Exception):
    """A section cannot run here."""


@dataclass
class Bench:
    pool: Pool
    backends: list[str]
    quick: bool
    missed: list[str] = field(default_factory=list)

    def figure(
        self,
        name: str,
        value: float,
        unit: str,
        *,
        most: float = math.inf,
        least: float = -math.inf,
        of: str = "",
    ) -> None:
        """Print a figure, its target if it has one, and what it was worked out from."""
        target = ""
        if math.isfinite(most) or math.isfinite(least):
            met = least <= value <= most
            bound = f"≤ {most:g}" if math.isfinite(most) else f"≥ {least:g}"
            bound = f"{least:g}–{most:g}" if math.isfinite(most - least) else bound
            target = f"{bound + unit:9} {'met' if met else 'MISSED'}"
            self.missed += [name] * (not met)
        print(f"  {name:46} {f'{value:.3g}{unit}':>9}  {target:17} {of}".rstrip(), flush=True)


def builtin(name: str, **sizes: int) -> Problem:
    return catalog().require(name).build(**sizes)


def shared_file(relative: str) -> Path:
    if not (SHARED / relative).is_file():
        raise SkippedError(f"../shared/{relative} is absent")
    return SHARED / relative


def shared_module(relative: str) -> ModuleType:
    name = "shared_" + relative.removesuffix(".py").replace("/", "_")
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, shared_file(relative))
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def hazard(name: str) -> tuple[Problem, Any]:
    """The problem of one outside case, and the point at which it is hard."""
    case = next(case for case in shared_module("hazards/cases.py").CASES if case.function.__name__ == name)
    return adbench.LogDensity(case.function, case.data, case.x0), case.point


def run_timed(command: Sequence[Any], **options: Any) -> tuple[float, str]:
    """The seconds that a command takes from start to end, and what it prints."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=ROOT, **options)
    if done.returncode:
        raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start, done.stdout
