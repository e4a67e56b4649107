"""Sampling clocks in interleaved, shuffled rounds, until their ranking is settled.

A pass gives each entrant one short batch, in random order. A round is a few passes, and yields one
sample per entrant. So the samples of one round saw the same machine, however it drifts.
Garbage collections and long pauses are kept out of the rounds, and `pauses` then adds their true share.
"""

import itertools
import math
import random
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field

from adbench.errors import BackendError
from adbench.timing import estimates, pauses
from adbench.timing.clocks import MOST_CALLS, Clock, Entrant

_MOST_PASSES_PER_ROUND = 8
# A mean this far above the median shows short pauses of its own, which most rounds miss.
_PAUSE_SKEW = 1.05
# A ratio is settled at this spread: tight enough to repeat, and tighter still to call a tie.
_CLEAR_SPREAD, _TIE_SPREAD = 0.07, 0.04
_BUSY_SPREAD, _BUSY_SHARE = 0.12, 0.25
_SLOW_ROUNDS = 3


@dataclass(frozen=True)
class Effort:
    batch_seconds: float = 0.006
    passes_per_round: int = 2
    least_rounds: int = 10
    most_passes: int = 80
    share_seconds: float = 5.0  # after this much of its own time, a slow entrant sits out the other rounds
    patience_seconds: float = 2.0  # how long an entrant that runs alone is watched for a long pause


THOROUGH = Effort()
# For a figure that is shown but not ranked.
GLANCE = Effort(
    batch_seconds=0.003,
    passes_per_round=1,
    least_rounds=5,
    most_passes=5,
    share_seconds=0.5,
    patience_seconds=0.0,
)


@dataclass
class Sampling:
    """`entrants` are those that lasted. Each of the others has an entry in `errors`."""

    entrants: dict[str, Entrant]
    errors: dict[str, BackendError] = field(default_factory=dict)

    def times(self) -> dict[str, estimates.Interval]:
        samples = {name: entrant.samples for name, entrant in self.entrants.items()}
        found = estimates.times(samples, self.lost_share())
        return {name: time.widened(self.entrants[name].pauses.doubt) for name, time in found.items()}

    def lost_share(self) -> float:
        spent = sum(entrant.spent for entrant in self.entrants.values())
        return sum(entrant.lost for entrant in self.entrants.values()) / spent if spent else 0.0

    def ratio(self, top: str, bottom: str) -> estimates.Interval:
        """As this run saw it. See `estimates.relative` for an interval that allows for another run."""
        pair = self.entrants[top], self.entrants[bottom]
        doubt = math.hypot(*(entrant.pauses.doubt for entrant in pair))
        return estimates.ratio(*(entrant.samples for entrant in pair)).widened(doubt)

    def active(self) -> dict[str, Entrant]:
        return {name: entrant for name, entrant in self.entrants.items() if not entrant.cut_short}

    def neighbours(self) -> list[estimates.Interval]:
        """Each active entrant over the next faster, with the rounds' scatter as the only doubt."""
        order = [each.samples for each in sorted(self.active().values(), key=lambda each: each.per_call)]
        if len(order) == 1:
            order.insert(0, dict.fromkeys(order[0], 1.0))
        return [estimates.ratio(slower, faster) for faster, slower in itertools.pairwise(order)]


def busy_warning(*samplings: Sampling) -> str:
    """Why the times should not be trusted, if the machine was too busy."""
    spread = max((ratio.spread for each in samplings for ratio in each.neighbours()), default=0.0)
    lost = max(each.lost_share() for each in samplings)
    signs = [f"other processes took {lost:.0%} of the core"] * (lost > _BUSY_SHARE)
    signs += [f"a ratio is uncertain by {spread:.0%}"] * (spread > _BUSY_SPREAD)
    return f"The machine was too busy to tell close times apart: {' and '.join(signs)}." if signs else ""


def sample(
    clocks: Mapping[str, Clock],
    *,
    seed: int = 0,
    budget: float = math.inf,
    effort: Effort = THOROUGH,
) -> Sampling:
    """Time every clock. One that would need over `budget` seconds gets fewer rounds, but at least one."""
    sampling = Sampling({name: Entrant(clock) for name, clock in clocks.items()})
    for name, entrant in list(sampling.entrants.items()):
        try:
            _warm_up(entrant, effort, budget)
        except BackendError as error:
            _drop(sampling, name, error)
    shuffler = random.Random(int(seed))
    number, passes = 0, effort.passes_per_round
    while sampling.active():
        _run_round(sampling, number, passes, effort, shuffler)
        number += 1
        for entrant in sampling.active().values():
            entrant.per_call = statistics.median(entrant.samples.values())
            had_its_share = entrant.spent - entrant.lost > effort.share_seconds and number >= _SLOW_ROUNDS
            entrant.cut_short = had_its_share or entrant.spent + entrant.per_call > budget
        if number < effort.least_rounds:
            continue
        if number * passes >= effort.most_passes:
            break
        if number % 2:
            continue
        if passes < _MOST_PASSES_PER_ROUND and _misses_pauses(sampling):
            _merge_rounds(sampling)
            number, passes = number // 2, passes * 2
        elif _settled(sampling, patience=1.5 if 2 * number * passes >= effort.most_passes else 1.0):
            break
    for name, entrant in list(sampling.entrants.items()):
        patience = min(effort.patience_seconds, (budget - entrant.spent) / 3)
        try:
            entrant.pauses = pauses.in_a_long_run(entrant, patience)
        except BackendError as error:
            _drop(sampling, name, error)
    return sampling


def _warm_up(entrant: Entrant, effort: Effort, budget: float) -> None:
    """Grow the batch until it has twice been long enough. The first may hold one-off work."""
    calls, long_enough = 1, 0
    while long_enough < 2:
        batch = entrant.batch(calls)
        seconds = batch.working
        entrant.per_call = seconds / calls
        if 3 * seconds > budget:
            # There is no time for more, and its check has warmed it.
            entrant.batches.append(batch)
            entrant.add(0, calls, seconds)
            entrant.cut_short = True
            return
        if seconds > effort.share_seconds / 2:
            return
        long_enough += seconds >= effort.batch_seconds / 2 or calls == MOST_CALLS
        calls = min(entrant.calls_in(effort.batch_seconds), calls * 100)


def _run_round(sampling: Sampling, number: int, passes: int, effort: Effort, shuffler: random.Random) -> None:
    for _ in range(passes):
        order = list(sampling.active().items())
        shuffler.shuffle(order)
        for name, entrant in order:
            calls = entrant.calls_in(effort.batch_seconds)
            if calls == 1 and entrant.rounds.get(number, (0, 0.0))[1] > passes * effort.batch_seconds:
                continue
            try:
                entrant.batches.append(entrant.batch(calls))
                entrant.add(number, calls, entrant.batches[-1].working)
            except BackendError as error:
                _drop(sampling, name, error)


def _drop(sampling: Sampling, name: str, error: BackendError) -> None:
    del sampling.entrants[name]
    sampling.errors[name] = error


def _misses_pauses(sampling: Sampling) -> bool:
    """Whether an entrant has recurring pauses of its own, which its median would leave out."""
    samples = {name: entrant.samples for name, entrant in sampling.active().items()}
    # With fewer than three entrants, one's pause cannot be told from the machine's drift.
    series = estimates.levelled(samples).values() if len(samples) > 2 else map(dict.values, samples.values())
    # A pause that came once is too rare for any affordable round to hold.
    return any(statistics.fmean(sorted(each)[:-1]) > _PAUSE_SKEW * statistics.median(each) for each in series)


def _merge_rounds(sampling: Sampling) -> None:
    """Join the rounds in pairs, as if each had been twice as long. No measurement is thrown away."""
    for entrant in sampling.entrants.values():
        rounds, entrant.rounds = entrant.rounds, {}
        for number, (calls, seconds) in rounds.items():
            entrant.add(number // 2, calls, seconds)


def _settled(sampling: Sampling, patience: float) -> bool:
    return all(
        ratio.spread <= patience * (_TIE_SPREAD if ratio.is_tie else _CLEAR_SPREAD)
        for ratio in sampling.neighbours()
    )
