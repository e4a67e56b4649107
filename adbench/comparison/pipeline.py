"""The one pipeline behind the CLI, the Python API and the service: capture, prepare, check, time."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from adbench import verdicts
from adbench.backends import registry, versions
from adbench.backends.pool import Lease, Pool, Progress, silent
from adbench.backends.remote import RemoteBackend, takes_terms
from adbench.comparison import lineup, scheduling, tabulation
from adbench.comparison.answer import answer
from adbench.comparison.identity import hashes
from adbench.comparison.ranking import Race
from adbench.comparison.room import require_room
from adbench.comparison.rows import Row
from adbench.comparison.settings import Settings, require_problem
from adbench.errors import BackendError
from adbench.frontends.registry import translations_of
from adbench.problem.definition import Problem
from adbench.reports.notebook import ShownResult
from adbench.tables.result import Result, new_run_id
from adbench.timing.sampling import busy_warning
from adbench.workers import deadline, environment, machine

# The share of the timeout that a variant gets when `tune`, and not the user, asked for it.
_VARIANT_BUDGET = 0.5


def compare(
    problem: Problem,
    backends: str | Sequence[str] = "all",
    *,
    pool: Pool | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Check each backend against the reference, then time them all.

    The other keywords are `operators`, `points`, `seed`, `threads`, `timeout`, `tune`, `calls` and `cold`.
    A `pool` keeps workers warm between runs, and `progress` is called with a line of text at each step.
    """
    return run(problem, Settings.of(backends=backends, **settings), pool=pool, progress=progress)


def check(
    problem: Problem,
    backends: str | Sequence[str] = "all",
    *,
    pool: Pool | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Like `compare`, without the timing. Given `points` replace the probes."""
    return compare(problem, backends, pool=pool, progress=progress, **{**settings, "timed": False})


def validate(problem: Problem, settings: Settings) -> None:
    """Raise `InputError` if the settings do not fit the problem or the machine. This starts no runtime."""
    require_problem(problem)
    settings.require_valid_numbers()
    settings.points_for(problem)
    lineup.select(problem, settings)
    require_room(problem, settings)


def run(
    problem: Problem,
    settings: Settings,
    *,
    pool: Pool | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
    from_python: bool = False,
) -> Result:
    """Do one whole run. Setting `cancel` raises `CancelledError` here. For `from_python`, see `Race`."""
    validate(problem, settings)
    current = _Run(problem, settings, pool, progress or silent, cancel)
    try:
        with deadline.allowing(settings.timeout):
            return current.complete(from_python)
    finally:
        current.close()


class _Run:
    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        pool: Pool | None,
        progress: Progress,
        cancel: threading.Event | None,
    ) -> None:
        self.id, self.created, self.start = new_run_id(), datetime.now(UTC), time.perf_counter()
        self.problem, self.settings = problem, settings
        self.operators = settings.operators_for(problem)
        self.pool, self.keep_workers = pool or Pool(), pool is not None and not settings.cold
        self.stop = scheduling.Stop(cancel)
        self.progress = _one_at_a_time(progress)
        self.rows: list[Row] = []
        self.races: dict[str, Race] = {}
        self.notes: list[str] = []

    def complete(self, from_python: bool) -> Result:
        settings = self.settings
        machine.stop_if(self.stop)
        machine.give_way(self.progress, self.stop)
        self._enter_rows()
        if settings.cold:
            with machine.alone(self.progress, self.stop):
                for lane in scheduling.by_worker(self.rows):
                    scheduling.prepare_lane(lane, settings.timed, self.progress)
        self.plan = scheduling.prepare_and_check(
            self.rows, self._make_plan, settings.timed, self.progress, self.stop
        )
        if settings.timed and any(row.gives_results for row in self.rows):
            if (x := self.plan.timing_point) is None:
                self.notes.append("Nothing was timed, because the function is not finite at any point.")
            else:
                with machine.alone(self.progress, self.stop):
                    self._time(x, from_python)
        self.close()
        return self._result()

    def close(self) -> None:
        for lease in dict.fromkeys(row.lease for row in self.rows):
            lease.close(keep=self.keep_workers)

    def _time(self, x: np.ndarray, from_python: bool) -> None:
        for operator in self.operators:
            self.progress(f"Timing the {operator}")
            race = Race(
                self._rows_of(operator), (x, *self.plan.vectors(operator)), self.settings, from_python
            )
            self.races[operator] = race
        if warning := busy_warning(*(race.sampling for race in self.races.values())):
            self.notes.append(warning)

    def _result(self) -> Result:
        rows, settings = self.rows, self.settings
        identity = dict(zip(("source_hash", "data_hash"), self.hashes))
        sources = [row.outcome.source for row in rows if row.outcome.source]
        notes = [note for program in self.programs.values() for note in program.notes]
        return ShownResult(
            run={
                "id": self.id,
                "created": self.created.isoformat(timespec="milliseconds"),
                "problem": self.problem.name,
                "dim": self.problem.dim,
                "sizes": dict(self.problem.sizes),
                "command": "compare" if settings.timed else "check",
                "settings": settings.as_json(),
                "named": lineup.named(settings),
                "notes": list(dict.fromkeys([*notes, *self.plan.notes, *self.notes])),
                "answer": "\n".join(map(self._answer, self.operators)),
                **identity,
                "elapsed_seconds": time.perf_counter() - self.start,
            },
            summary=tabulation.summary(self.problem.name, rows),
            checks=tabulation.checks(rows),
            differences=tabulation.differences(rows),
            timings=tabulation.timings(rows),
            points=tabulation.frame("points", self.plan.points_table()),
            environment={
                "versions": versions.versions(row.lease.versions for row in rows),
                "machine": versions.hardware(),
                "variables": environment.affecting_speed(),
                "seed": int(settings.seed),
                "threads": int(settings.threads),
                **identity,
            },
            code=tabulation.code(rows),
            excerpts={str(source): source.text for source in sources},
        )

    def _enter_rows(self) -> None:
        """Everything that can refuse the user's code happens here, before a runtime starts."""
        problem, settings = self.problem, self.settings
        terms = tuple(dict.fromkeys(map(takes_terms, self.operators)))
        self.progress(f"Reading {problem.name}")
        self.translations, refusal = translations_of(problem, terms)
        for translation in self.translations.values() if self.keep_workers else ():
            self.pool.keep_reader(translation)
        self.programs = {each: translation.program for each, translation in self.translations.items()}
        backends = lineup.select(problem, settings)
        asked_for = lineup.select(problem, dataclasses.replace(settings, tune=False))
        leases: dict[Any, Lease] = {}
        for label, backend in zip(lineup.labels(backends), backends):
            lease = Lease(
                self.pool,
                backend,
                settings.threads,
                fresh=settings.cold,
                progress=self.progress,
                cancel=self.stop,
            )
            lease = leases.setdefault(label if settings.cold else lease.key, lease)
            timeout = settings.timeout * (1 if backend in asked_for else _VARIANT_BUDGET)
            rows = [Row(label, backend, operator, lease) for operator in self.operators]
            try:
                subject = RemoteBackend(
                    problem, backend, self.programs, (False, *terms), lease, timeout, refusal
                )
            except BackendError as error:
                for row in rows:
                    row.fail(error, "prepared")
            else:
                for row in rows:
                    row.subject = subject
            self.rows += rows
        self.rows.sort(key=lambda row: self.operators.index(row.operator))
        self.hashes = hashes(problem)

    def _make_plan(self) -> verdicts.Plan:
        return verdicts.plan(
            self.problem,
            {
                operator: self.translations[takes_terms(operator)]
                for operator in self.operators
                if self.programs
            },
            self.operators,
            points=self.settings.points_for(self.problem),
            seed=int(self.settings.seed),
            timeout=self.settings.timeout,
            progress=self.progress,
            cancel=self.stop,
            oracle=None if self.programs else self._oracle(),
        )

    def _oracle(self) -> RemoteBackend | None:
        """With no NumPy function, the reference takes its values from the first native code that runs."""
        order = registry.runtimes()
        native = [row.subject for row in self.rows if row.subject and row.subject.native]
        for subject in sorted(native, key=lambda subject: order.index(subject.runtime)):
            with contextlib.suppress(BackendError):
                subject.prepare("value")
                return subject
        return None

    def _rows_of(self, operator: str) -> list[Row]:
        return [row for row in self.rows if row.operator == operator]

    def _answer(self, operator: str) -> str:
        race = self.races.get(operator)
        line = answer(self._rows_of(operator), race.tied if race else None, self.settings.calls)
        return f"{operator}: {line}" if len(self.operators) > 1 else line


def _one_at_a_time(progress: Progress) -> Progress:
    lock = threading.Lock()

    def report(message: str) -> None:
        with lock:
            progress(message)

    return report
