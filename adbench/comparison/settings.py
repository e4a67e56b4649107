"""What a run is asked to do, the same from the CLI, from Python and from the service."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from adbench.errors import InputError
from adbench.problem.definition import Problem
from adbench.problem.operators import OPERATORS
from adbench.workers.deadline import DEFAULT_SECONDS

_MOST_THREADS = 1024


@dataclass(frozen=True)
class Settings:
    """`backends` and `operators` are sequences of names, or one string with commas."""

    backends: str | Sequence[str] = "all"
    operators: str | Sequence[str] | None = None  # None is the problem's default
    points: Sequence[Any] | None = None  # given points replace the probes
    timed: bool = True  # False checks only
    seed: int = 0
    threads: int = 1
    timeout: float = DEFAULT_SECONDS  # for one step of one backend, or one run of the user's function
    tune: bool = False
    calls: int | None = None  # rank by preparation plus this many calls
    cold: bool = False  # a fresh process for each backend

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """From a user's keywords."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise InputError(f"Unknown setting {unknown[0]!r}. The settings are {', '.join(known)}.")
        return cls(**given)

    def require_valid_numbers(self) -> None:
        _require_whole("seed", self.seed, 0)
        _require_whole("threads", self.threads, 1)
        if self.threads > _MOST_THREADS:
            raise InputError(f"threads must be at most {_MOST_THREADS}, but is {self.threads}.")
        if self.calls is not None:
            _require_whole("calls", self.calls, 1)
        if not isinstance(self.timeout, Real) or not 0 < float(self.timeout) < math.inf:
            raise InputError(f"timeout must be a positive number of seconds, but is {self.timeout!r:.80}.")

    def operators_for(self, problem: Problem) -> tuple[str, ...]:
        if self.operators is None:
            return problem.operators[:1]
        chosen: list[str] = []
        for name in names_in(self.operators, "operators"):
            if name != "all":
                require_operator(problem, name)
            chosen += problem.operators if name == "all" else [name]
        return tuple(dict.fromkeys(chosen))

    def points_for(self, problem: Problem) -> list[np.ndarray] | None:
        """The given points as flat vectors."""
        if self.points is None:
            return None
        if isinstance(self.points, str | Mapping) or not isinstance(self.points, Iterable):
            raise InputError("points must be a list of points, as in points=[x].")
        if not (given := list(self.points)):
            raise InputError("points is empty. Give at least one, or leave it out to use the probes.")
        if problem.dim > 1 and all(isinstance(point, Real) for point in given):
            raise InputError("points must be a list of points, but holds bare numbers. Write points=[x].")
        flat = [problem.layout.flatten(point, f"Point {number}") for number, point in enumerate(given, 1)]
        for number, point in enumerate(flat, 1):
            if not np.isfinite(point).all():
                bad = int(np.argmin(np.isfinite(point)))
                name = problem.layout.names()[bad]
                raise InputError(f"Point {number} must be finite, but its {name} is {point[bad]}.")
        return flat

    def as_json(self) -> dict[str, Any]:
        """The fields as plain data, without the points."""
        plain = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "points"}
        for name, value in plain.items():
            if isinstance(value, np.generic):
                plain[name] = value.item()
            elif isinstance(value, Iterable) and not isinstance(value, str):
                plain[name] = [str(item) for item in value]
        return plain


def names_in(given: Any, what: str) -> list[str]:
    parts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(part, str) for part in parts):
        raise InputError(f"{what} must be a name or a list of names, but is {given!r:.80}.")
    if not (names := [name.strip() for part in parts for name in part.split(",") if name.strip()]):
        raise InputError(f"No {what} were given. Name at least one, or say all.")
    return names


def require_problem(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise InputError(
            f"Expected a problem, but got {problem!r:.80}. Write adbench.LogDensity(f, data, x0=...)."
        )


def require_operator(problem: Problem, name: str) -> None:
    if name in problem.operators:
        return
    if name not in OPERATORS:
        reason = f"Unknown operator {name!r:.80}."
    elif "gradient" in problem.operators:
        reason = f"{name} needs one term per observation: return the terms, and pass pointwise=True."
    else:
        reason = f"{name} needs a LogDensity, but {problem.name} is an array-valued Function."
    raise InputError(f"{reason} The operators for {problem.name} are {', '.join(problem.operators)}.")


def _require_whole(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) < 2**63:
        raise InputError(f"{name} must be a whole number of at least {least}, but is {value!r:.80}.")
