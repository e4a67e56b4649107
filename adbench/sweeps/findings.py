"""A sweep's table in words: where backends change places, and which one leads where."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from adbench.reports import content
from adbench.sweeps import grid
from adbench.tables import formatting


@dataclass(frozen=True)
class Series:
    """One operator along one size, with the other sizes held. `context` says which, where several differ."""

    size: str
    context: str
    rows: pd.DataFrame

    @property
    def lead(self) -> str:
        return f"For {self.context}: " if self.context else ""

    def steps(self) -> Iterator[tuple[Any, list[Any]]]:
        """Each value of the size, with its summary rows."""
        for _, rows in self.rows.groupby("run", sort=False):
            yield rows[grid.column(self.size)].tolist()[0], list(rows.itertuples(index=False))


def varied(table: pd.DataFrame, sizes: list[str]) -> list[str]:
    """The sizes that take several values, the one with the most first. Never empty."""
    counts = {name: table[grid.column(name)].nunique() for name in sizes}
    return sorted((name for name in sizes if counts[name] > 1), key=lambda name: -counts[name]) or sizes[:1]


def series(table: pd.DataFrame, sizes: list[str], along: str) -> list[Series]:
    held = [name for name in varied(table, sizes) if name != along]
    several = table["operator"].nunique() > 1
    found = []
    for (operator, *values), rows in table.groupby(["operator", *map(grid.column, held)], sort=False):
        context = [operator if several else "", grid.label(dict(zip(held, values)))]
        found.append(Series(along, ", ".join(filter(None, context)), rows))
    return found


def crossovers(table: pd.DataFrame, sizes: list[str], calls: int | None = None) -> list[str]:
    """A sentence for each two backends that change places between sizes at which both are correct."""
    return [
        each.lead + sentence
        for along in varied(table, sizes)
        for each in series(table, sizes, along)
        for sentence in _crossings(each, calls)
    ]


def answer(table: pd.DataFrame, sizes: list[str]) -> str:
    """The fastest correct backend over each stretch of the main size, in one line for each series."""
    sentences = []
    for each in series(table, sizes, varied(table, sizes)[0]):
        leaders = [(value, [row.backend for row in content.leaders(rows)]) for value, rows in each.steps()]
        stretches = []
        for names, group in itertools.groupby(leaders, key=lambda step: step[1]):
            first, *rest = (value for value, _ in group)
            who = formatting.listing(names) + (" (a tie)" if len(names) > 1 else "") if names else "none"
            where = f"from {each.size}={first} to {rest[-1]}" if rest else f"at {each.size}={first}"
            stretches.append(f"{who} {where}")
        title = f"Fastest correct backend for {each.context}" if each.context else "Fastest correct backend"
        sentences.append(f"{title}: {'; '.join(stretches)}.")
    return "\n".join(sentences)


def _crossings(each: Series, calls: int | None) -> list[str]:
    steps = [
        (value, {row.backend: row for row in content.timed(rows) if row.verdict == "correct"})
        for value, rows in each.steps()
    ]
    order = {value: index for index, (value, _) in enumerate(steps)}
    found = []
    for one, other in itertools.combinations(dict.fromkeys(each.rows["backend"]), 2):
        both = [(value, rows[one], rows[other]) for value, rows in steps if one in rows and other in rows]
        # How far `one` is behind, on a log scale, wherever the two do not tie.
        gaps = [
            (value, a.rank > b.rank, math.log(content.cost(a, calls) / content.cost(b, calls)))
            for value, a, b in both
            if a.rank != b.rank
        ]
        for (low, was_behind, low_gap), (high, is_behind, high_gap) in itertools.pairwise(gaps):
            if was_behind == is_behind:
                continue
            winner, loser = (one, other) if was_behind else (other, one)
            sentence = f"{winner} overtakes {loser} between {each.size}={low} and {each.size}={high}"
            if ties := [str(value) for value, _, _ in both if order[low] < order[value] < order[high]]:
                sentence += f"; they tie at {each.size}={formatting.listing(ties)}"
            elif estimate := _estimate(low, high, low_gap, high_gap):
                sentence += f", at about {estimate}"
            found.append((order[low], f"{sentence}."))
    return [sentence for _, sentence in sorted(found, key=lambda entry: entry[0])]


def _estimate(low: Any, high: Any, low_gap: float, high_gap: float) -> str:
    """Where two straight lines on the log-log plot cross, if that says more than the two ends do."""
    if not (grid.is_number(low) and grid.is_number(high) and low > 0 and low_gap * high_gap < 0):
        return ""
    crossing = float(f"{low * (high / low) ** (low_gap / (low_gap - high_gap)):.2g}")
    if isinstance(low, int) and isinstance(high, int):
        crossing = round(crossing)
    return formatting.figure(crossing) if low < crossing < high else ""
