"""The slope that a function has over steps that a fit takes, where tiny steps see another."""

import itertools
import math

import numpy as np

from adbench.reference.differences import NO_CONVERGENCE, Directions, Estimate, Neighbourhood, Rung
from adbench.reference.noise import EPSILON
from adbench.reference.programs import ProgramNeighbourhood

_EXTRAPOLATIONS = 4


class CoarseNeighbourhood(Neighbourhood):
    """Central differences of precise values, extrapolated by Richardson's method.

    `steps` are the longest for each coordinate, and may be halved `halvings` times. The function may jump
    by `jump` anywhere, which bounds what a short step can tell.
    """

    def __init__(self, fine: ProgramNeighbourhood, steps: np.ndarray, halvings: int, jump: float) -> None:
        super().__init__(fine.x)
        self.fine, self._steps, self._halvings, self._jump = fine, steps, halvings, jump
        self.work, self.precision = 4 * fine.work, fine.precision
        self.has_solvers = fine.has_solvers

    def quick(self, directions: Directions) -> Estimate:
        return self.refined(directions)

    def refined(self, directions: Directions) -> Estimate:
        if not directions:
            return self.fine.quick(())
        with np.errstate(all="ignore"):
            return self.remember("refined", directions, lambda: self._extrapolate(directions))

    def _extrapolate(self, directions: Directions) -> Estimate:
        order, bits = len(directions), self.fine.ladder(1, ())[0].bits
        lengths = [2.0 ** np.floor(np.log2(1 / abs(each / self._steps).max() / order)) for each in directions]
        stencil = [
            (math.prod(sides), np.dot(np.multiply(sides, lengths), directions))
            for sides in itertools.product((1, -1), repeat=order)
        ]
        volume = 2**order * math.prod(lengths)
        best, least = np.full(self.value.shape, np.nan), np.full(self.value.shape, np.inf)
        coarser: list[np.ndarray] = []
        for halving in range(self._halvings + 1):
            row = [self.fine.quotient(stencil, order, Rung(bits, -halving)) / volume]
            noise = 2**order * self._jump * 2.0 ** (order * halving) / volume
            for level, coarse in enumerate(coarser[:_EXTRAPOLATIONS], 1):
                row.append(row[-1] + (row[-1] - coarse) / (4**level - 1))
                error = abs(row[-1] - coarse) + noise
                best, least = np.where(error < least, row[-1], best), np.fmin(error, least)
            coarser = row
            if (least <= 1e-11 * abs(best) + 2 * noise).all():
                break
        return Estimate(best, 2 * least, np.where(least < np.inf, "", NO_CONVERGENCE))

    def trouble(self, order: int, trial: int = 0) -> str:
        return ""

    def rounding(self, directions: Directions, sample: int, inherent: bool) -> np.ndarray:
        if not directions:
            return self.fine.rounding((), sample, inherent)
        return 16 * EPSILON * (abs(self.quick(directions).value) + 100 * self.variation(directions))

    def slack(self, directions: Directions, sample: int) -> np.ndarray:
        return self.fine.slack(directions, sample)

    def at(self, x: np.ndarray) -> "CoarseNeighbourhood":
        return CoarseNeighbourhood(self.fine.at(x), self._steps, self._halvings, self._jump)

    def release(self) -> None:
        self.fine.release()
