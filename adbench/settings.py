"""What a run is asked to do, the same from the CLI, from Python and from the service."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Settings:
    """`backends` and `operators` are sequences of names, or one string with commas."""

    backends: str | Sequence[str] = "all"
    operators: str | Sequence[str] | None = None  # None is the problem's default
    points: Sequence[Any] | None = None  # given points replace the probes
    timed: bool = True  # False checks only
    seed: int = 0
    threads: int = 1
    timeout: float = 120.0  # seconds that one backend may spend on one step
    tune: bool = False
    calls: int | None = None  # rank by preparation plus this many calls
    cold: bool = False  # a fresh process for each backend
