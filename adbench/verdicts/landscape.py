"""A function as a fit sees it: float64 values, slopes, and the width of each coordinate."""

from collections.abc import Callable

import numpy as np

from adbench.reference import clock
from adbench.reference.differences import generic

Slopes = Callable[[np.ndarray], np.ndarray | None]

FEW = 12  # parameters that can always be taken one by one


class TooDearError(Exception):
    """There are too many parameters to difference, and no gradient."""


class Landscape:
    """`runs` counts the evaluations, of which a climb may take about `budget`.

    `gradient` gives None where it cannot serve. A coordinate's width is the move over which curvature changes
    the function by about 1: near the optimum of a log-density, its conditional standard deviation.
    """

    def __init__(
        self,
        value: Callable[[np.ndarray], float],
        budget: int,
        gradient: Slopes | None,
        gradient_runs: int = 4,
    ) -> None:
        self._gradient_runs = gradient_runs  # what one costs
        self._value, self._gradient, self.budget, self.runs = value, gradient, budget, 0

    def height(self, x: np.ndarray) -> float:
        clock.check()
        self.runs += 1
        return self._value(x)

    def slopes(
        self, x: np.ndarray, height: float, widths: np.ndarray, bend: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and the widths, brought up to date where that comes free.

        With `bend`, the sign of the curvature, the widths are trusted and one side is enough.
        """
        if (gradient := self._whole(x)) is not None:
            return gradient, widths
        if x.size > max(FEW, self.budget / 10):
            raise TooDearError
        # Steps that are a share of the width see over the steps of a staircase, and over rounding.
        share = np.sqrt(max(1e-4, 1e-9 * abs(height)))
        steps = np.maximum(share * widths, 1e-13 * abs(x))
        ahead, behind = np.empty((2, x.size))
        for axis, move in enumerate(np.diag(steps)):
            ahead[axis] = self.height(x + move) - height
            if bend and np.isfinite(ahead[axis]):
                behind[axis] = bend * (steps[axis] / widths[axis]) ** 2 - ahead[axis]
            else:
                behind[axis] = self.height(x - move) - height
        ahead, behind = (np.where(np.isfinite(rises), rises, np.nan) for rises in (ahead, behind))
        gradient = np.where(np.isnan(ahead), -behind, np.where(np.isnan(behind), ahead, (ahead - behind) / 2))
        fitting = np.nan_to_num(steps / np.sqrt(abs(ahead + behind)), nan=0.0)
        widths = np.minimum(np.clip(fitting, widths / 100, widths * 30), 100 * np.maximum(abs(x), 1))
        return np.nan_to_num(gradient / steps), np.maximum(widths, 1e-100)

    def widths(self, x: np.ndarray, height: float, guess: np.ndarray | None = None) -> np.ndarray:
        widths = np.where(x == 0, 0.1, np.minimum(abs(x), 1) / 10) if guess is None else guess
        if (gradient := self._whole(x)) is not None:
            return self._balanced(x, gradient, widths)
        for _ in range(6):
            before, widths = widths, self.slopes(x, height, widths)[1]
            if (abs(np.log(widths / before)) < np.log(20)).all():
                break
        return widths

    def _whole(self, x: np.ndarray) -> np.ndarray | None:
        if self._gradient is None or x.size <= max(FEW, self._gradient_runs):
            return None
        clock.check()
        self.runs += self._gradient_runs
        if (gradient := self._gradient(x)) is None:
            self._gradient = None
        return gradient

    def _balanced(self, x: np.ndarray, gradient: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """Widths that give each row of the Hessian unit length, from its products with random vectors."""
        random, widest = np.random.default_rng(37), 10 * np.maximum(abs(x), 1)
        for _ in range(4):
            moves = 1e-4 * widths * generic(random, (2, x.size))
            found = [each for move in moves if (each := self._whole(x + move)) is not None]
            lengths = np.sqrt(
                np.mean([((each - gradient) * widths / 1e-4) ** 2 for each in found or [gradient]], 0)
            )
            widths = np.minimum(widths * np.clip(np.nan_to_num(lengths**-0.5, nan=0.1), 1e-4, 30), widest)
        return widths
