"""A quick look at a backend's answer in float64, to choose the points that are worth the reference's time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from adbench.problem.operators import Operator
from adbench.reference.differences import generic
from adbench.reference.noise import EPSILON

_STEP = 1e-4  # in widths
_SUSPECT = 1e-5  # a relative error


@dataclass(frozen=True)
class Screen:
    """The outputs at a point, and the rise of their sum over a short `move` before it and after it."""

    outputs: np.ndarray
    move: np.ndarray
    rises: tuple[float, float]

    @classmethod
    def at(
        cls, plain: Callable[[np.ndarray], np.ndarray], x: np.ndarray, widths: np.ndarray | None
    ) -> "Screen":
        widths = np.minimum(np.inf if widths is None else widths, np.maximum(abs(x), 1))
        move = _STEP * widths * generic(np.random.default_rng(59), x.shape)
        before, outputs, after = plain(x - move), plain(x), plain(x + move)
        with np.errstate(all="ignore"):
            return cls(outputs, move, (float((outputs - before).sum()), float((after - outputs).sum())))

    def suspicion(self, operator: Operator, value: np.ndarray, result: np.ndarray) -> float:
        """How far out an answer looks, relative to its size: 0 if it looks right."""
        if not np.isfinite(self.outputs).all():
            return 0.0
        if not (np.isfinite(value).all() and np.isfinite(result).all()):
            return np.inf
        with np.errstate(all="ignore"):
            found = float((abs(np.ravel(value) - self.outputs) / (1 + abs(self.outputs))).max()) * 100
            if operator.order == 1 and not operator.vectors and np.isfinite(self.rises).all():
                terms = result.reshape(-1, self.move.size) * self.move
                rounding = 100 * EPSILON * abs(self.outputs).sum()
                outside = abs(terms.sum() - np.mean(self.rises)) - np.ptp(self.rises) - rounding
                found = np.fmax(found, outside / (abs(terms).sum() + abs(np.mean(self.rises))))
        return found if found > _SUSPECT else 0.0
