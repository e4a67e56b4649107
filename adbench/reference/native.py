"""The reference for code that adbench cannot read: differences of the values that its own runtime gives."""

import functools
from collections.abc import Callable
from typing import Any

import gmpy2
import numpy as np

from adbench.reference.differences import (
    KINK,
    NO_CONVERGENCE,
    NOISY,
    Directions,
    Estimate,
    Neighbourhood,
    PreciseNeighbourhood,
    Rung,
    Stencil,
    defects,
    difference,
    generic,
    scaled_ladder,
)
from adbench.reference.noise import EPSILON

Plain = Callable[[np.ndarray], np.ndarray]  # x -> flat outputs in float64, NaN where there are none
Precise = Callable[[np.ndarray, np.ndarray, int], list[Any]]  # (x, offsets, bits) -> decimal strings

# The code is opaque, so its work is a guess that lets a few dozen parameters be checked one by one.
_WORK = 5000.0
_EXPONENTS = range(-28, -3, 2)  # of the float64 steps, from the smallest up
_EXTRAPOLATIONS = 3
_NOISIEST = 1e-10  # relative error of the values that differences can still use


def _rounding(near: Neighbourhood, directions: Directions, relative: Any) -> np.ndarray:
    """With no operations to disturb, rounding is taken in proportion to the derivative's natural size."""
    return relative * (abs(near.quick(directions).value) + 100 * near.variation(directions))


class WideNeighbourhood(PreciseNeighbourhood):
    """For a runtime that can run the code in a wider number type."""

    work = _WORK
    precision = "differences of the native code in 256 bits or more"

    def __init__(self, plain: Plain, precise: Precise, x: np.ndarray) -> None:
        super().__init__(x)
        self._plain, self._precise = plain, precise

    def ladder(self, order: int, directions: Directions) -> list[Rung]:
        # An offset travels as a float64, and must not underflow.
        return [Rung(rung.bits, max(rung.exponent, -1000)) for rung in scaled_ladder(self.x)]

    def sample(self, rung: Rung, offset: np.ndarray, variant: Any) -> np.ndarray:
        [texts] = self._precise(self.x, np.ldexp(offset, rung.exponent)[None], rung.bits)
        return np.array([gmpy2.mpfr(str(text), rung.bits) for text in np.ravel(texts)])

    def rounding(self, directions: Directions, sample: int, inherent: bool) -> np.ndarray:
        """What float64 does to the value shows how well the problem is conditioned."""
        if inherent:
            return _rounding(self, directions, 16 * EPSILON)
        plain = self.remember("plain", (), lambda: self._plain(self.x))
        seen = abs(plain - self.value) / np.maximum(abs(self.value), 1)
        # Beyond this it is float32 or another function, and no rounding to allow for.
        return _rounding(self, directions, 16 * EPSILON + 4 * np.where(seen < 1e-9, seen, 0.0))

    def at(self, x: np.ndarray) -> "WideNeighbourhood":
        return WideNeighbourhood(self._plain, self._precise, x)


class PlainNeighbourhood(Neighbourhood):
    """For a runtime with float64 alone: central differences, extrapolated by Richardson's method."""

    work = _WORK
    precision = (
        "extrapolated float64 differences of the native code, which are less accurate than a NumPy version's"
    )

    def __init__(self, plain: Plain, x: np.ndarray) -> None:
        super().__init__(x)
        self._plain = plain

    @property
    def is_dear(self) -> bool:
        return True  # a direction takes dozens of calls

    def _at(self, x: np.ndarray) -> np.ndarray:
        return self.remember("plain", (x,), lambda: self._plain(x))

    @functools.cached_property
    def _noise(self) -> tuple[np.ndarray, np.ndarray]:
        """The values' rounding error, which fifth differences leave behind, and the values' natural size."""
        noise, size = self._scatter(2.0**-18)
        # Among many kinks, as in a network, a shorter line meets none. It still shows the steps of float32.
        if (noise > 100 * EPSILON * size).any():
            noise = np.minimum(noise, self._scatter(2.0**-22)[0])
        return noise, size

    def _scatter(self, length: float) -> tuple[np.ndarray, np.ndarray]:
        step = (
            length
            * np.where(self.x == 0, 1.0, abs(self.x))
            * generic(np.random.default_rng(29), self.x.shape)
        )
        # Each side on its own, so that a kink is not taken for noise.
        sides = np.array([[self._at(self.x + side * k * step) for k in range(1, 10)] for side in (1, -1)])
        noise = np.nan_to_num(np.fmin(*abs(np.diff(sides, 5, axis=1)).max(axis=1))) / 8
        rise = np.nan_to_num(np.fmin(*abs(sides[:, -1] - sides[:, 0])))
        return noise, abs(self._at(self.x)) + rise / (8 * length)

    def _quotient(self, stencil: Stencil, order: int, step: float) -> tuple[np.ndarray, np.ndarray]:
        """A difference quotient, and a bound on its rounding error."""
        values = np.array([self._at(self.x + step * offset) for _, offset in stencil])
        weights = np.array([weight for weight, _ in stencil])
        noise = np.maximum(2 * EPSILON * abs(values), self._noise[0])
        return weights @ values / step**order, abs(weights) @ noise / step**order

    def _scale(self, directions: Directions) -> float:
        sizes = abs(self.x[np.any(directions, axis=0)])
        size = np.where(sizes == 0, 1.0, sizes).min()
        return float(np.ldexp(1.0, np.frexp(size if size > 1 or size < 1e-3 else 1.0)[1]))

    def quick(self, directions: Directions) -> Estimate:
        return self.refined(directions)

    def refined(self, directions: Directions) -> Estimate:
        if not directions:
            return self.remember("value", (), lambda: Estimate.settled(self._plain(self.x)))
        with np.errstate(all="ignore"):
            return self.remember("refined", directions, lambda: self._extrapolate(directions))

    def _extrapolate(self, directions: Directions) -> Estimate:
        order, scale = len(directions), self._scale(directions)
        ahead, behind = (difference(directions, self.x.size, side) for side in (1, -1))
        # A tiny coordinate may be a tiny scale or an ordinary one near zero, so the steps span both.
        exponents = range(_EXPONENTS.start, _EXPONENTS.stop + min(max(-int(np.log2(scale)), 0), 64), 2)
        best, least = np.full(self.value.shape, np.nan), np.full(self.value.shape, np.inf)
        finer: list[tuple[np.ndarray, np.ndarray]] = []
        apart = [*ahead, *((-weight, offset) for weight, offset in behind)]
        gaps: list[np.ndarray] = []
        for exponent in exponents:
            total, noise = self._quotient([*ahead, *behind], order, scale * 2.0**exponent)
            row = [(total / 2, noise / 2)]
            # The two sides part in proportion to the step, unless it has crossed a kink.
            gaps.append(self._quotient(apart, order, scale * 2.0**exponent)[0])
            for level, (fine, fine_noise) in enumerate(finer[:_EXTRAPOLATIONS], 1):
                correction = (fine - row[-1][0]) / (16**level - 1)
                row.append((fine + correction, fine_noise + row[-1][1]))
                error = 8 * abs(correction) * 16 ** (level - 1) + row[-1][1]
                error += abs(gaps[-1 - level] - gaps[-level] / 4)
                # A larger step may straddle a feature, so it counts only if the smaller ones bear it out.
                better = (error < least) & ~(abs(row[-1][0] - best) > 4 * (least + error))
                best, least = np.where(better, row[-1][0], best), np.where(better, error, least)
            finer = row
            if (least <= 1e-11 * abs(best)).all():
                break
        smooth = self._shrinks(apart, order, scale)
        return Estimate(best, 4 * least, np.where(smooth, np.where(least < np.inf, "", NO_CONVERGENCE), KINK))

    def _shrinks(self, stencil: Stencil, order: int, scale: float) -> np.ndarray:
        """A kink leaves the same defect at every step. Curvature and noise both change with it."""
        found = [
            self._quotient(stencil, order, scale * 2.0**exponent) for exponent in _EXPONENTS[order - 1 :: 2]
        ]
        defect, noise = (np.array(each)[order - 1 : order + 2] for each in zip(*found))
        steady = (abs(np.diff(defect, axis=0)) < abs(defect[1:]) / 4).all(axis=0)
        unbounded = (abs(defect[:-1]) > 3 * abs(defect[1:])).all(axis=0) & (abs(defect) > 1e5 * noise).all(
            axis=0
        )
        return np.isfinite(defect[0]) & ~(steady & (abs(defect) > 4 * noise).all(axis=0)) & ~unbounded

    def trouble(self, order: int, trial: int = 0) -> str:
        stencils = [(k, stencil) for k in range(1, order + 1) for stencil in defects(k, self.x.size, trial)]
        with np.errstate(all="ignore"):
            noise, size = self._noise
            # A small output may carry the rounding of the larger numbers that it came from.
            if noise.max() > _NOISIEST * max(size.max(), 1e-3 * (noise.max() < 1e-13)):
                return NOISY
            scale = self._scale((np.ones(self.x.size),))
            return "" if all(self._shrinks(stencil, k, scale).all() for k, stencil in stencils) else KINK

    def rounding(self, directions: Directions, sample: int, inherent: bool) -> np.ndarray:
        return _rounding(self, directions, 16 * EPSILON)

    def at(self, x: np.ndarray) -> "PlainNeighbourhood":
        return PlainNeighbourhood(self._plain, x)
