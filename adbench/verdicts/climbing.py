"""Go uphill or downhill from a point as an optimiser would, by L-BFGS in each coordinate's own width."""

from collections import deque

import numpy as np

from adbench.reference.differences import generic
from adbench.verdicts.landscape import Landscape

# How a climb ends. It has stalled against the edge of the support or a kink, or its runs are spent.
CONVERGED, STALLED, UNFINISHED, UNBOUNDED = "converged", "stalled", "unfinished", "unbounded"

_MEMORY = 20
_STEPS = 200


class Climb:
    """Raises `sign` times the function. `levels` are those products along the `path`.

    It has run away once the level passes `ceiling`. `wall` is a point just ahead that is not finite.
    """

    def __init__(
        self, land: Landscape, x0: np.ndarray, widths: np.ndarray, sign: float, ceiling: float
    ) -> None:
        self.land, self.sign, self._ceiling = land, sign, ceiling
        self.path, self.levels = [x0], [self.level(x0)]
        self.widths, self.path_widths = widths, [widths]
        self.ending = UNFINISHED
        self.wall: np.ndarray | None = None
        self._pairs: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)

    def level(self, x: np.ndarray) -> float:
        """Minus infinity wherever the function is not finite."""
        height = self.land.height(x)
        return self.sign * height if np.isfinite(height) else -np.inf

    def is_steady(self, x: np.ndarray, level: float, gain: float) -> bool:
        """Whether a gain is more than rounding, which changes with the last digits of x."""
        return bool(abs(self.level(x * (1 + 1e-13)) - level) <= gain / 10 + 1e-11 * abs(level))

    def go(self, runs: int, start: np.ndarray | None = None) -> None:
        """Climb on for about `runs` evaluations, from the end of the path or from a higher point."""
        last_run, x = self.land.runs + runs, self.path[-1]
        # A start of zeros is often a saddle, which no gradient leads away from.
        nudge = 1e-2 * np.minimum(self.widths, 1) * generic(np.random.default_rng(41), x.shape)
        start = x + nudge if start is None else start
        if np.isfinite(level := self.level(start)):
            self._record(start, level)
        self.ending, idle, gradient = UNFINISHED, 0, self._gradient()
        for step in range(1, _STEPS):
            x, level = self.path[-1], self.levels[-1]
            direction = self.spread(gradient)
            found = self._line_search(x, level, direction, float(gradient @ direction))
            if found is None and self._pairs:
                self._pairs.clear()
                gradient = self._gradient()
                continue
            if found is None:
                self.ending = STALLED if gradient @ direction > 0.1 else CONVERGED
                return
            scale = min(1, max(abs(found[1]), 1e-2 * (found[1] - self.levels[0])))
            idle = idle + 1 if found[1] - level <= 1e-4 * scale + 1e-12 * abs(level) else 0
            # A long step that gains nothing leads out onto a plateau, where only rounding is left to follow.
            if idle and (abs(found[0] - x) > np.maximum(abs(x), 1) / 4).any():
                self.ending = CONVERGED
                return
            self._record(*found)
            # Towards a pole, such as a singular covariance, the widths close in on float64's own spacing.
            at_pole = (self.widths < np.minimum(1e-7 * abs(x), 1e-5 * self.path_widths[0])).any()
            if found[1] > self._ceiling or at_pole:
                self.ending = UNBOUNDED
                return
            if idle == 2 or self.land.runs > last_run:
                self.ending = UNFINISHED if idle < 2 else CONVERGED if self.wall is None else STALLED
                return
            if step in (5, 15, 45):
                self.widths = self.land.widths(found[0], self.sign * found[1], self.widths)
            before, gradient = gradient, self._gradient(quick=step > 3 and step % 3 != 0 and not idle)
            move, change = found[0] - x, before - gradient
            if move @ change > 1e-8 * np.linalg.norm(move / self.widths) * np.linalg.norm(
                change * self.widths
            ):
                self._pairs.append((move, change))

    def spread(self, vector: np.ndarray) -> np.ndarray:
        """The vector times the inverse of the curvature: at the optimum, times the covariance."""
        # A coordinate that is nearly flat would be thrown further than its own size.
        variances = np.minimum(self.widths**2, np.maximum(abs(self.path[-1]), 1) / abs(vector))
        variances = np.maximum(variances, self.widths**2 / 1e6)
        shares = []
        for move, change in reversed(self._pairs):
            shares.append(move @ vector / (move @ change))
            vector = vector - shares[-1] * change
        vector = variances * vector
        if self._pairs:
            move, change = self._pairs[-1]
            vector *= move @ change / (change @ (variances * change))
        for (move, change), share in zip(self._pairs, reversed(shares)):
            vector = vector + (share - change @ vector / (move @ change)) * move
        return np.nan_to_num(vector)

    def _gradient(self, quick: bool = False) -> np.ndarray:
        height, bend = self.sign * self.levels[-1], -self.sign * quick
        gradient, self.widths = self.land.slopes(self.path[-1], height, self.widths, bend)
        self.path_widths[-1] = self.widths
        return self.sign * gradient

    def _record(self, x: np.ndarray, level: float) -> None:
        self.path.append(x)
        self.levels.append(level)
        self.path_widths.append(self.widths)

    def _line_search(
        self, x: np.ndarray, level: float, direction: np.ndarray, slope: float
    ) -> tuple[np.ndarray, float] | None:
        if not slope > 0:
            return None
        first = length = min(1.0, 1 / float(abs(direction / np.maximum(abs(x), 1)).max()))
        self.wall = None
        while not (best := self.level(x + length * direction)) > level + 1e-4 * length * slope:
            if best == -np.inf:
                self.wall = x + length * direction
            length /= 4
            if length < 1e-7 * first or length * slope < 1e-13 * abs(level):
                return None
        if abs(length * direction).max() > 1 and not self.is_steady(
            x + length * direction, best, best - level
        ):
            return None
        # Go on while the ground keeps rising nearly as steeply, but not out onto a plateau.
        rising = length == first and best - level > 0.6 * length * slope
        while rising and best <= self._ceiling and length < 1e12 * first:
            further = self.level(x + 2 * length * direction)
            if rising := further - best > 0.1 * (best - level):
                length, best = 2 * length, further
        return x + length * direction, best
