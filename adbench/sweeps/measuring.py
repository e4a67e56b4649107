"""One size of a sweep: what identifies its work, and running it on this machine."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from adbench.backends import versions
from adbench.backends.pool import Pool, Progress
from adbench.comparison import lineup, pipeline
from adbench.comparison.identity import identity
from adbench.comparison.settings import Settings
from adbench.errors import InputError
from adbench.problem.definition import Problem
from adbench.sweeps import grid
from adbench.tables.result import Result
from adbench.workers import machine


@dataclass(frozen=True)
class Job:
    factory: Callable[..., Problem]
    sizes: grid.Sizes
    settings: Settings

    @property
    def label(self) -> str:
        return grid.label(self.sizes)

    def build(self) -> tuple[Problem, str]:
        """The problem, and a digest of all in it and in the settings that bears on the result."""
        try:
            problem = self.factory(**self.sizes)
            pipeline.validate(problem, self.settings)
            points = [point.tolist() for point in self.settings.points_for(problem) or ()]
            return problem, digest(
                problem.name, self.sizes, identity(problem), self.settings.as_json(), points
            )
        except InputError as error:
            raise InputError(f"At {self.label}: {error}") from error


@dataclass(frozen=True)
class Measurement:
    """A run, with digests of the work that it did and of the set-up that it ran on."""

    result: Result
    work: str
    setup: str


class ThisMachine:
    def __init__(self, pool: Pool, progress: Progress, cancel: threading.Event) -> None:
        self._pool, self._progress, self._cancel = pool, progress, cancel

    def setups(self, backends: Sequence[str]) -> list[str]:
        return [this_setup(backends)]

    def measure(self, jobs: dict[int, Job]) -> Iterator[tuple[int, Measurement]]:
        for index, job in jobs.items():
            machine.stop_if(self._cancel)
            yield index, measure(job, self._pool, prefixed(self._progress, job.label), self._cancel)


def measure(
    job: Job,
    pool: Pool | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Measurement:
    problem, work = job.build()
    result = pipeline.run(problem, job.settings, pool=pool, progress=progress, cancel=cancel)
    result.run["sizes"] |= job.sizes
    # Taken afterwards, since a runtime's first run installs its packages.
    return Measurement(result, work, this_setup(lineup.select(problem, job.settings)))


def this_setup(backends: Sequence[str]) -> str:
    return digest(versions.installed(backends))


def prefixed(progress: Progress, label: str) -> Progress:
    return lambda message: progress(f"{label}: {message}")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
