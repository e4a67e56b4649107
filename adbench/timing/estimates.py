"""The statistics of timing: each entrant's time, paired ratios, ties and ranks.

Samples map a round's number to the seconds per call in it. Noise multiplies, so all is done on logarithms.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, stdtrit

Samples = Mapping[int, float]

# The same code prepared twice differs by a few per cent for good, by where its arrays land in memory.
TIE_MARGIN = 1.05
# What a fresh process may add to a time. No sample of one run can show it.
_BETWEEN_PROCESSES = math.log(1.08)
# One sample has no spread, so this stands in for it.
_UNKNOWN_SPREAD = math.log(2.0)
_BLOCKS = 4
_TAIL = 0.025


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% bounds."""

    middle: float
    low: float
    high: float

    @property
    def spread(self) -> float:
        """Half its width, as a share: 0.1 is about ±10%."""
        return math.sqrt(self.high / self.low) - 1

    def widened(self, doubt: float) -> "Interval":
        """With a further independent error, of that half-width on the logarithm."""
        below, above = math.log(self.middle / self.low), math.log(self.high / self.middle)
        return Interval(
            self.middle,
            self.middle / math.exp(math.hypot(below, doubt)),
            self.middle * math.exp(math.hypot(above, doubt)),
        )

    @property
    def is_tie(self) -> bool:
        """Whether a ratio is within noise of one."""
        return self.low <= TIE_MARGIN and self.high >= 1 / TIE_MARGIN


def ratio(top: Samples, bottom: Samples) -> Interval:
    """The median of the ratios within each round, in which the machine's drift cancels."""
    logs = np.log([top[number] / bottom[number] for number in top if number in bottom])
    return _interval(float(np.median(logs)), *_median_bounds(logs))


def relative(paired: Interval, top: Interval, bottom: Interval) -> Interval:
    """The ratio of two times, with bounds from their `paired` ratio that allow for another run."""
    middle = top.middle / bottom.middle
    return Interval(middle, middle / (1 + paired.spread), middle * (1 + paired.spread)).widened(
        _BETWEEN_PROCESSES
    )


def times(samples: Mapping[str, Samples], crowding: float = 0.0) -> dict[str, Interval]:
    """Each entrant's median seconds per call, with bounds that allow for another run's conditions.

    `crowding` is the share of the core that other processes took. They also slow what is left of it.
    """
    found, unseen = {}, math.hypot(_BETWEEN_PROCESSES, math.log1p(crowding))
    for name, steady in levelled(samples).items():
        logs, middle = np.log(list(samples[name].values())), float(np.median(np.log(steady)))
        low, high = _median_bounds(logs)
        half = math.hypot(max((high - low) / 2, _drift(logs)), unseen)
        found[name] = _interval(middle, middle - half, middle + half)
    return found


def ranks(costs: Mapping[str, float], tied: Callable[[str, str], bool]) -> dict[str, int]:
    """1 for the cheapest. Ties share a rank, and no two that differ do.

    Ties do not chain, so a group that holds two that differ is cut at the widest gap between them.
    """

    def groups(names: Sequence[str]) -> list[Sequence[str]]:
        pairs = sorted(itertools.combinations(range(len(names)), 2), key=lambda pair: pair[1] - pair[0])
        for first, last in pairs:
            if not tied(names[first], names[last]):
                cut = max(range(first + 1, last + 1), key=lambda i: costs[names[i]] / costs[names[i - 1]])
                return groups(names[:cut]) + groups(names[cut:])
        return [names]

    found: dict[str, int] = {}
    for group in groups(sorted(costs, key=costs.__getitem__)):
        found |= dict.fromkeys(group, len(found) + 1)
    return found


def levelled(samples: Mapping[str, Samples]) -> dict[str, list[float]]:
    """The samples after each round's common slowdown is divided out (Tukey's median polish).

    On a machine with a fast and a slow state, plain medians can land in different states and so give a
    ratio that no round showed.
    """
    if not samples:
        return {}
    rounds = sorted({number for each in samples.values() for number in each})
    table = np.log([[each.get(number, np.nan) for number in rounds] for each in samples.values()])
    slowdown = np.nanmedian(table - np.nanmean(table, axis=1, keepdims=True), axis=0)
    for _ in range(3):
        medians = np.nanmedian(table - slowdown, axis=1)
        slowdown = np.nanmedian(table - medians[:, None], axis=0)
    steady = np.exp(table - slowdown + np.median(slowdown))
    return {name: row[~np.isnan(row)].tolist() for name, row in zip(samples, steady)}


def _median_bounds(logs: np.ndarray) -> tuple[float, float]:
    """By order statistics, which assume no distribution. Fewer than six samples need Student's t."""
    count, middle = len(logs), float(np.median(logs))
    if outside := int(np.sum(bdtr(np.arange(count), count, 0.5) <= _TAIL)):
        ordered = np.sort(logs)
        return float(ordered[outside - 1]), float(ordered[-outside])
    half = _UNKNOWN_SPREAD
    if count > 1:
        half = stdtrit(count - 1, 1 - _TAIL) * np.std(logs, ddof=1) / math.sqrt(count)
    return middle - half, middle + half


def _drift(logs: np.ndarray) -> float:
    """How far another run's median may lie, judged by how this run's stretches differ from each other."""
    if len(logs) < 2 * _BLOCKS:
        return 0.0
    medians = [np.median(block) for block in np.array_split(logs, _BLOCKS)]
    return float(stdtrit(_BLOCKS - 1, 1 - _TAIL) * np.std(medians, ddof=1) * math.sqrt(2 / _BLOCKS))


def _interval(*logs: float) -> Interval:
    return Interval(*map(math.exp, logs))
