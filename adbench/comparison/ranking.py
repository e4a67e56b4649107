"""Timing the rows of one operator against each other, and ranking them."""

from collections.abc import Sequence

import numpy as np

from adbench.backends.remote import RemoteCall
from adbench.comparison.rows import Row
from adbench.comparison.settings import Settings
from adbench.timing import estimates, sampling
from adbench.timing.pace import Pace
from adbench.workers import machine

# Preparation is measured once, so it is known no better than this.
_PREPARATION_SPREAD = 1.25
_NOTED_PAUSES = 0.1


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
        make_clock = _clock_in_python if from_python else _clock_in_runtime
        clocks = {label: make_clock(row.call, arguments) for label, row in entered.items() if row.call}
        pace = Pace(cores)
        self.sampling = sampling.sample(
            clocks, seed=settings.seed, budget=settings.timeout / 2, between_rounds=pace.read
        )
        for label, error in self.sampling.errors.items():
            entered[label].fail(error, "timed")
        timed = {label: entered[label] for label in self.sampling.entrants}
        for label, interval in self.sampling.times(pace.range()).items():
            row, entrant = timed[label], self.sampling.entrants[label]
            row.time, row.rounds = interval, entrant.rounds
            if (share := entrant.paused / (entrant.spent or 1)) > _NOTED_PAUSES:
                row.notes.append(
                    "Rare long pauses, such as full garbage collections, took "
                    f"{share:.0%} of its sampling and are not in its time."
                )
            if entrant.cut_short and len(row.rounds) < sampling.THOROUGH.least_rounds:
                row.notes.append(f"Its timing was cut off by its time budget after round {len(row.rounds)}.")
        costs = {label: row.cost(settings.calls) for label, row in timed.items()}
        for label, rank in estimates.ranks(costs, lambda a, b: self.tied(timed[a], timed[b])).items():
            timed[label].rank = rank
        if not from_python:
            _time_primals(timed, arguments[0], settings)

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


def _clock_in_runtime(call: RemoteCall, arguments: Sequence[np.ndarray]) -> sampling.Clock:
    return lambda calls, lead_in: call.clock(calls, lead_in, *arguments)


def _clock_in_python(call: RemoteCall, arguments: Sequence[np.ndarray]) -> sampling.Clock:
    payload = b"".join(np.asarray(argument, dtype=float).tobytes() for argument in arguments)
    return sampling.wall_clock(lambda: call.raw(payload))
