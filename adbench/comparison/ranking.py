"""Timing the rows of one operator against each other, and ranking them."""

import functools
from collections.abc import Sequence

import numpy as np

from adbench.backends.remote import RemoteBackend, RemoteCall
from adbench.comparison.rows import Row
from adbench.comparison.settings import Settings
from adbench.timing import estimates, sampling
from adbench.timing.clocks import Clock, wall_clock
from adbench.workers import machine

# Preparation is measured once, so it is known no better than this.
_PREPARATION_SPREAD = 1.25


class Race:
    """Fills in the times and ranks of `rows`. Hold `machine.alone` while it is made.

    With `from_python`, the clock runs in this process around whole calls, as a user of `prepare` pays them.
    """

    def __init__(
        self, rows: Sequence[Row], arguments: Sequence[np.ndarray], settings: Settings, from_python: bool
    ) -> None:
        self._calls = settings.calls
        entered = {row.label: row for row in rows if row.gives_results}
        # On the same cores, no backend gains from a quieter or faster one, or from a hidden helper thread.
        cores = [] if from_python else machine.quietest_cores(settings.threads)
        for row in entered.values():
            row.lease.pin(cores)
        clocks = {}
        for label, row in entered.items():
            assert row.subject and row.call
            with row.step("timed"):
                if from_python:
                    clocks[label] = _clock_in_python(row.subject, row.operator, arguments)
                else:
                    clocks[label] = _clock_in_runtime(row.call, arguments)
        self.sampling = sampling.sample(clocks, seed=settings.seed, budget=settings.timeout / 2)
        for label, error in self.sampling.errors.items():
            entered[label].fail(error, "timed")
        timed = {label: entered[label] for label in self.sampling.entrants}
        for label, interval in self.sampling.times().items():
            row, entrant = timed[label], self.sampling.entrants[label]
            row.time, row.allocated_bytes, row.gc_fraction = interval, entrant.allocated, entrant.gc_fraction
            row.rounds = {
                number: (entrant.rounds[number][0], each) for number, each in entrant.samples.items()
            }
            if entrant.cut_short and len(row.rounds) < sampling.THOROUGH.least_rounds:
                row.notes.append(f"Its timing was cut off by its time budget after round {len(row.rounds)}.")
        costs = {label: row.cost(settings.calls) for label, row in timed.items()}
        for label, rank in estimates.ranks(costs, lambda a, b: self.tied(timed[a], timed[b])).items():
            timed[label].rank = rank
        self._relate(list(timed.values()))
        if not from_python:
            _time_primals(timed, arguments[0], settings)

    def _relate(self, rows: Sequence[Row]) -> None:
        correct = [row for row in rows if row.outcome.verdict == "correct"]
        best = min(correct, key=lambda row: row.cost(None), default=None)
        for row in rows:
            if row is best:
                row.relative = estimates.Interval(1.0, 1.0, 1.0)
            elif best and best.time and row.time:
                row.relative = estimates.relative(
                    self.sampling.ratio(row.label, best.label), row.time, best.time
                )

    def tied(self, one: Row, other: Row) -> bool:
        ratio = self.sampling.ratio(one.label, other.label)
        if not self._calls:
            return ratio.is_tie
        cheaper, dearer = sorted((one, other), key=lambda row: row.cost(self._calls))
        doubt = 0.0
        for row in (cheaper, dearer):
            running = row.cost(self._calls) - row.prepare_seconds
            doubt += ((_PREPARATION_SPREAD - 1) * row.prepare_seconds + ratio.spread * running) / 2
        return dearer.cost(self._calls) - doubt <= estimates.TIE_MARGIN * cheaper.cost(self._calls)


def _time_primals(rows: dict[str, Row], x: np.ndarray, settings: Settings) -> None:
    clocks = {label: _clock_in_runtime(row.primal, [x]) for label, row in rows.items() if row.primal}
    glance = sampling.sample(clocks, seed=settings.seed, budget=settings.timeout / 2, effort=sampling.GLANCE)
    for label, interval in glance.times().items():
        rows[label].primal_seconds = interval.middle


def _clock_in_runtime(call: RemoteCall, arguments: Sequence[np.ndarray]) -> Clock:
    return lambda calls, lead_in: call.clock(calls, lead_in, *arguments)


def _clock_in_python(backend: RemoteBackend, operator: str, arguments: Sequence[np.ndarray]) -> Clock:
    call = backend.for_users(operator)
    if operator == "gradient":
        return wall_clock(functools.partial(call.value_and_gradient, arguments[0]), call.heap)
    payload = b"".join(np.asarray(argument, dtype=float).tobytes() for argument in arguments)
    return wall_clock(lambda: call.raw(payload), call.heap)
