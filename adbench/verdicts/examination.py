"""Hold what a backend returned at one point against the reference.

Where the work allows, each component has its own difference. Otherwise the components are covered by random
directions, which are halved until the one at fault is alone.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.problem.operators import Operator
from adbench.reference import clock
from adbench.reference.differences import Directions, Neighbourhood, generic
from adbench.reference.noise import EPSILON
from adbench.verdicts.tolerance import RELATIVE, Column, Quantity, glance, largest_of, settle

# Work for checking component by component, at a point that the user chose and at a probe.
_AXES_WORK = {True: 2_500_000, False: 200_000}
_FEW_AXES = 3  # no dearer than directions
_SPLIT_WORK = 2_000_000
_SEARCHES = 4  # times that the halving may be extended to isolate a fault
_BAND = 12  # octaves of magnitude that one direction covers
_BANDS = 8  # smaller components than these reach go with the zeros


@dataclass
class Finding:
    """All columns at one point. With `trouble`, nothing there is decided."""

    columns: list[Column]
    trouble: str = ""
    by_directions: bool = False

    @property
    def wrong(self) -> bool:
        return not self.trouble and any(column.wrong.any() for column in self.columns)

    @property
    def value_wrong(self) -> bool:
        return self.wrong and bool(self.columns[0].wrong.any())

    @property
    def doubt(self) -> str:
        """Why a point with nothing wrong is not correct either."""
        causes = (column.causes[column.undecided] for column in self.columns)
        return self.trouble or next((str(each[0]) for each in causes if len(each)), "")

    def worst(self) -> tuple[Column, int]:
        """The wrong number that is furthest out, a derivative before a value."""
        failed = [column for column in self.columns[1:] if column.wrong.any()] or self.columns[:1]
        column = max(failed, key=lambda each: severity(each).max())
        return column, int(severity(column).argmax())


def severity(column: Column) -> np.ndarray:
    """Orders numbers for the report: wrong ones first, then undecided ones, each by its error."""
    with np.errstate(all="ignore"):
        share = np.nan_to_num(column.error / np.maximum(abs(column.reference), column.tolerance), nan=0.0)
    share = np.where(np.isfinite(column.result), share / (1 + share), 1.0)
    return share + 4.0 * column.wrong + 2.0 * column.undecided


def _depths(matrix: np.ndarray) -> np.ndarray:
    """How many octaves each column lies below the largest."""
    sizes = abs(matrix).max(axis=0)
    octaves = np.frexp(sizes)[1]
    return np.where(sizes > 0, octaves[sizes > 0].max(initial=-2000) - octaves, _BAND * _BANDS)


def _unit(dim: int, axis: int) -> np.ndarray:
    direction = np.zeros(dim)
    direction[axis] = 1.0
    return direction


@dataclass
class Examiner:
    """One operator, with its vectors, at one point.

    `chosen` says that the user named the point, which earns it more work. `typical` are other points, where
    the size of a derivative shows what counts as small. `names` and `outputs` label the axes.
    """

    near: Neighbourhood
    operator: Operator
    vectors: Sequence[np.ndarray]
    names: Sequence[str]
    outputs: Callable[[int], str]
    chosen: bool = False
    typical: Sequence[Neighbourhood] = ()
    relative: float = RELATIVE
    drawn: bool = False  # at random, and so on no kink

    def __post_init__(self) -> None:
        given = dict(zip(self.operator.vectors, self.vectors))
        self.dim, self.free = self.near.x.size, self.operator.axes.count("in")
        self.fixed: Directions = (given["tangent"],) if "tangent" in given else ()
        self.cotangent = None if "out" in self.operator.axes or not given else np.ravel(given["cotangent"])
        self.order = self.free + len(self.fixed)
        count = math.comb(self.dim + self.free - 1, self.free) * (2 if self.fixed else 1)
        self.by_axes = count <= _FEW_AXES or (count + 4) * self.near.work <= _AXES_WORK[self.chosen]
        self._largest, self._thrifty = 0.0, self.near.is_dear and not self.by_axes

    def trouble(self) -> str:
        """Why there is no derivative here, or "". Some points are asked only once a backend disagrees."""
        return "" if self._thrifty or self.drawn else self.near.trouble(self.order)

    def warm(self) -> None:
        """Work out what every backend will be held against."""
        if self.by_axes:
            for place in self._places():
                clock.check()
                self._quantity(self._along(place)).quick()

    def examine(self, value: np.ndarray, result: np.ndarray, only: Any = None) -> Finding:
        """`only` limits the check to the place of an earlier column."""
        with np.errstate(all="ignore"):
            value, result = np.ravel(value), np.reshape(result, (-1, *[self.dim] * self.free))
            self._largest = largest_of(result)
            if trouble := self.trouble():
                return Finding(self._undecided(value, result, trouble), trouble)
            # A value is a logarithm more often than not, so an error in it counts against 1.
            values = settle(
                value, Quantity(self.near, (), None, self.relative), largest_of(value), lambda: 1.0
            )
            values.name = self._value_name
            if only is not None or self.by_axes:
                places = self._places() if only is None else [only]
                columns = [values, *(each for place in places for each in self._at(result, place))]
            else:
                columns = [values, *self._by_directions(result)]
            finding = Finding(columns, by_directions=not self.by_axes)
            troubles = {str(cause) for column in columns for cause in column.causes[column.undecided]}
            if "kink" in troubles:
                finding.trouble = "kink"
            elif finding.wrong or troubles:
                trials = 3 if finding.wrong and self.near.work < _AXES_WORK[False] else 1
                finding.trouble = next(
                    filter(None, (self.near.trouble(self.order, k) for k in range(trials))), ""
                )
            return finding

    def _value_name(self, row: int) -> str:
        return self.outputs(row).replace("f", "value", 1) or "value"

    def _places(self) -> Iterator[tuple[int, ...]]:
        return itertools.combinations_with_replacement(range(self.dim), self.free)

    def _along(self, place: tuple[int, ...]) -> Directions:
        return tuple(_unit(self.dim, axis) for axis in place)

    def _quantity(self, directions: Directions, near: Neighbourhood | None = None) -> Quantity:
        return Quantity(near or self.near, self.fixed + directions, self.cotangent, self.relative)

    def _settle(self, result: np.ndarray, directions: Directions, base: np.ndarray | None = None) -> Column:
        def elsewhere() -> Any:
            if not self.typical:
                return 0.0
            sizes = [abs(self._quantity(directions, near).quick().value) for near in self.typical]
            return np.min(sizes, axis=0)

        clock.check()
        return settle(result, self._quantity(directions), self._largest, elsewhere, base)

    def _named(self, column: Column, *labels: str, place: Any = None) -> Column:
        rows = (lambda row: "") if self.cotangent is not None else self.outputs
        column.name = lambda row: ",".join(filter(None, (rows(row), *labels))) or self.operator.name
        column.place = place
        return column

    def _at(self, result: np.ndarray, place: tuple[int, ...]) -> Iterator[Column]:
        """A second derivative stands in two places, and a backend may get just one of them right."""
        for each in dict.fromkeys((place, place[::-1])):
            column = self._settle(result.T[each[::-1]], self._along(tuple(sorted(place))))
            yield self._named(column, *(self.names[axis] for axis in each), place=each)

    def _undecided(self, value: np.ndarray, result: np.ndarray, trouble: str) -> list[Column]:
        def column(numbers: np.ndarray, reference: Any) -> Column:
            blank = np.full(len(numbers), np.nan)
            return Column(
                numbers,
                blank if reference is None else reference,
                blank,
                blank > 0,
                np.full(len(numbers), trouble),
            )

        values = column(value, self.near.value)
        values.name = self._value_name
        return [values] + [
            self._named(column(result.T[place[::-1]], None), *(self.names[axis] for axis in place))
            for place in itertools.islice(self._places(), 1000)
        ]

    def _by_directions(self, result: np.ndarray) -> Iterator[Column]:
        broken = np.argwhere(~np.isfinite(result).all(axis=0))
        if len(broken):
            columns = [
                each for place in broken[:_FEW_AXES] for each in self._at(result, tuple(map(int, place)))
            ]
            yield from columns
            return
        for trial in range(2 if self.chosen and not self._thrifty else 1):
            random = np.random.default_rng([trial, 5])
            across = (generic(random, self.dim),) if self.free > 1 else ()
            cover = self._at_once if self._thrifty else self._sweep
            columns = list(cover(result @ across[0] if across else result, across, random))
            yield from columns
            # A second direction guards against two errors that cancel along the first.
            if len(columns) > _BANDS + 1 or any(column.wrong.any() for column in columns):
                return

    def _at_once(
        self, matrix: np.ndarray, across: Directions, random: np.random.Generator
    ) -> Iterator[Column]:
        """Check every column of `matrix` along one direction, and halve that only to locate a fault."""
        direction = np.ldexp(generic(random, self.dim), np.minimum(_depths(matrix), _BAND) - _BAND)
        terms, label = matrix * direction, ["a direction"] * len(across)
        whole = self._settle(
            terms.sum(axis=1), (*across, direction), RELATIVE * np.linalg.norm(terms, axis=1)
        )
        if whole.wrong.any():
            row, group = int(severity(whole).argmax()), np.arange(self.dim)
            error = whole.result[row] - whole.reference[row]
            while len(group) > 1:
                first, second = np.array_split(group, 2)
                part = self._quantity((*across, direction * np.isin(range(self.dim), first))).quick()
                share = terms[row, first].sum() - part.value[row]
                group, error = (first, share) if abs(share) > abs(error - share) else (second, error - share)
            axis = int(group[0])
            if (one := self._settle(matrix[:, axis], (*across, _unit(self.dim, axis)))).wrong.any():
                yield self._named(one, self.names[axis], *label, place=None if across else (axis,))
                return
        yield self._named(whole, f"a direction over {self.dim:,} components", *label)

    def _sweep(self, matrix: np.ndarray, across: Directions, random: np.random.Generator) -> Iterator[Column]:
        """Check every column of `matrix`, by directions that give each the same weight whatever its size."""
        depth = _depths(matrix)
        bands = np.minimum(depth // _BAND, _BANDS)
        weights = np.ldexp(generic(random, self.dim), np.where(bands < _BANDS, depth % _BAND, 0))
        order = np.argsort(depth, kind="stable")
        groups = [order[bands[order] == band] for band in np.unique(bands)[::-1]]
        halvings = self.dim.bit_length()
        splits, searches = min(int(_SPLIT_WORK / self.near.work), 4 * halvings), _SEARCHES
        while groups:
            group = groups.pop()
            direction = np.zeros(self.dim)
            direction[group] = weights[group] if len(group) > 1 else 1.0
            direction = np.ldexp(direction, 1 - np.frexp(abs(direction).max())[1])
            directions, terms = (*across, direction), matrix[:, group] * direction[group]
            claimed, label = terms.sum(axis=1), ["a direction"] * len(across)
            if len(group) == 1:
                column = self._settle(claimed, directions)
                place = None if across else (int(group[0]),)
                yield self._named(column, self.names[group[0]], *label, place=place)
                if column.wrong.any():
                    return
                continue
            # The smallest term alone being out by the tolerance must show.
            smallest = np.where(terms == 0, np.inf, abs(terms)).min(axis=1)
            tight = np.where(smallest < np.inf, RELATIVE / 2 * smallest, 0.0) + 8 * EPSILON * abs(terms).sum(
                axis=1
            )
            clock.check()
            found = glance(claimed, self._quantity(directions), tight)
            if found is None and (splits <= 0 or not terms.any()):
                found = self._settle(
                    claimed, directions, tight if searches else RELATIVE * abs(terms).sum(axis=1)
                )
                if found.wrong.any() and searches:
                    found = None
                    if splits <= 0:
                        splits, searches = halvings, searches - 1
            if found is None:
                splits -= 1
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            else:
                yield self._named(found, f"a direction over {len(group):,} components", *label)
