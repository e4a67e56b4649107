"""The reference's integrals: Gauss-Legendre panels, chosen once at the point and then kept.

The range is cut at every switch of the integrand. The cuts move with the parameters, as the limits do.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.reference import clock
from adbench.reference.arithmetic import PRECISE, rough
from adbench.reference.functions import TINY, Function, Held, Sides

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_MOST_PANELS, _MOST_CUTS = 300, 500
_EDGE = 1e-12  # a switch this near an end of the range counts as on it


@dataclass
class _Panel:
    """From the share `start` of a piece of the range to the share `stop`."""

    start: Any
    stop: Any
    held: list[Held]
    # The sum over the panel and, for the twin's difference, beside it. Then the same of absolute values.
    total: np.ndarray
    size: np.ndarray

    def shares(self) -> np.ndarray:
        return _shares(self.start, self.stop)


def _shares(start: Any, stop: Any) -> np.ndarray:
    return start + (stop - start) * ((_NODES + 1) / 2)


@dataclass
class _Cut:
    """Where a switch's margin is zero."""

    near: Any
    which: int
    slope: float
    held: Held

    def locate(self, f: Function) -> Any:
        t = self.near
        for _ in range(3):
            found = f.sides(self.held, t).margins
            t -= found[self.which] / self.slope if self.which < len(found) else np.nan
        return t


class _CrossedError(Exception):
    """The integrand switches between the two points in `args`."""


class Integral:
    def __init__(self, f: Function, twin: Function, accuracy: float, low: Any, high: Any) -> None:
        self._cuts: list[_Cut] = []
        self._pieces: list[list[_Panel]] = []
        start, ends = low, list[_Cut]()
        while len(ends) + len(self._cuts) < _MOST_CUTS:
            stop = ends[-1].locate(f) if ends else high
            try:
                self._pieces.append(_Piece(f, twin, start, stop).panels(accuracy))
            except _CrossedError as crossed:
                ends.append(_cut(f, *crossed.args))
                continue
            if not ends:
                return
            start = stop
            self._cuts.append(ends.pop())
        raise f.failure("has too many kinks or jumps")

    @property
    def switches(self) -> bool:
        return bool(self._cuts)

    def solve(self, f: Function, low: Any, high: Any) -> Any:
        total = PRECISE.lift(0.0)
        edges = itertools.pairwise([low, *(cut.locate(f) for cut in self._cuts), high])
        for (start, stop), panels in zip(edges, self._pieces):
            for panel in panels:
                values = [f(*each) for each in zip(panel.held, start + (stop - start) * panel.shares())]
                total = total + (stop - start) * (panel.stop - panel.start) / 2 * (
                    _WEIGHTS @ np.array(values)
                )
        return total


def _cut(f: Function, inside: Any, outside: Any) -> _Cut:
    before = f.sides({}, inside)
    for _ in range(60):
        middle = (inside + outside) / 2
        same = before.first_change(f.sides({}, middle)) is None
        inside, outside = (middle, outside) if same else (inside, middle)
    which, held = before.first_change(f.sides({}, outside)), Held()
    step = (inside - outside) * TINY
    here, there = (f.sides(held, t).margins[which] for t in (inside, inside + step))
    slope = (there - here) / step
    if which is None or not abs(here / slope) <= 4 * abs(outside - inside):
        raise f.failure("has a kink or a jump that cannot be located")
    return _Cut(inside, which, float(slope), held)


class _Piece:
    """A part of the range that is taken to have no switch inside, until one shows."""

    def __init__(self, f: Function, twin: Function, start: Any, stop: Any) -> None:
        self._f, self._twin, self._start, self._width = f, twin, start, stop - start
        self._first = start + _EDGE * self._width
        self._sides = f.sides({}, self._first)
        self._require_same(stop - _EDGE * self._width, f.sides({}, stop - _EDGE * self._width))

    def _require_same(self, t: Any, sides: Sides) -> None:
        # A margin that is exactly zero has only run out of digits, as 1 - expit(t) does far out.
        if (which := self._sides.first_change(sides)) is not None and sides.margins[which] != 0:
            raise _CrossedError(self._first, t)

    def _panel(self, start: Any, stop: Any) -> _Panel:
        clock.check()
        held, rows = [Held() for _ in _NODES], []
        for own, share in zip(held, _shares(start, stop)):
            t = self._start + self._width * share
            value = self._f(own, t)
            if self._f.seen and _EDGE < share < 1 - _EDGE:
                self._require_same(t, self._f.latest_sides())
            rows.append((value, (self._twin(own, t) - value) / TINY))
        values = rough(np.array(rows) * (stop - start)).reshape(len(rows), 2, -1)
        if not np.isfinite(values[:, 0]).all():
            raise self._f.failure("is not finite")
        values = np.nan_to_num(values, posinf=0.0, neginf=0.0).T
        return _Panel(start, stop, held, values @ _WEIGHTS, abs(values) @ _WEIGHTS)

    def _tested(self, panel: _Panel) -> tuple[_Panel, tuple[_Panel, _Panel], np.ndarray]:
        """A panel, its two parts, and how far its sum is from theirs."""
        width = panel.stop - panel.start
        # Whatever still needs halving at an end is a singularity, and is closed in on faster.
        share = 0.5 if width > 0.1 else 0.125 if panel.start == 0 else 0.875 if panel.stop == 1 else 0.5
        middle = panel.start + share * width
        parts = self._panel(panel.start, middle), self._panel(middle, panel.stop)
        return panel, parts, abs(parts[0].total + parts[1].total - panel.total)

    def panels(self, accuracy: float) -> list[_Panel]:
        found = [self._tested(self._panel(PRECISE.lift(0.0), PRECISE.lift(1.0)))]
        while len(found) < _MOST_PANELS:
            sizes = np.cumsum(sum(part.size for _, parts, _ in found for part in parts), axis=1)
            errors = np.array([error for _, _, error in found]) / (accuracy * sizes + 1e-300)
            if errors.sum(axis=0).max() <= 1:
                return [panel for panel, _, _ in found]
            _, parts, _ = found.pop(int(errors.max(axis=(1, 2)).argmax()))
            found += map(self._tested, parts)
        raise self._f.failure("does not converge")
