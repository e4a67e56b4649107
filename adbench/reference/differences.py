"""Derivatives at one point, from values alone.

A derivative is named by its directions: none for the value, one for a first derivative, two for a second.
Directions have short mantissas and steps are powers of two, so that every moved point is exact.
"""

import hashlib
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gmpy2
import numpy as np

from adbench.reference.arithmetic import rough

Directions = tuple[np.ndarray, ...]
Stencil = Sequence[tuple[int, np.ndarray]]  # weights, and the offsets in steps at which they apply

KINK, NO_CONVERGENCE, NOISY = "kink", "no-convergence", "low-precision"

# Longer results are worked out again and not kept.
_KEPT_OUTPUTS = 2000
_DEAR = 100_000


@dataclass(frozen=True)
class Estimate:
    """A derivative of each output. `trouble` is "" where it is known to within `error`."""

    value: np.ndarray
    error: np.ndarray
    trouble: np.ndarray

    @classmethod
    def settled(cls, value: np.ndarray, error: Any = 0.0) -> "Estimate":
        return cls(value, np.broadcast_to(error, value.shape), np.broadcast_to("", value.shape))


@dataclass(frozen=True)
class Rung:
    """A precision and the step, `2**exponent`, that goes with it."""

    bits: int
    exponent: int


def generic(random: np.random.Generator, shape: Any, signed: bool = True) -> np.ndarray:
    """Numbers of size between 1/2 and 1, short enough for sums of a few of them to be exact."""
    sizes = random.integers(2**19, 2**20, shape) / 2**20
    return np.asarray(sizes * random.choice([-1, 1], shape) if signed else sizes)


def difference(directions: Directions, dim: int, side: int = 1) -> Stencil:
    """The one-sided difference along each direction in turn."""
    order = len(directions)
    return [
        ((-1) ** (order - size) * side**order, side * sum(chosen, np.zeros(dim)))
        for size in range(order + 1)
        for chosen in itertools.combinations(directions, size)
    ]


def defects(order: int, dim: int, trial: int) -> list[Stencil]:
    """Stencils that cancel every polynomial of degree `order`, and so show a kink that no axis does."""
    random = np.random.default_rng([trial, 11])
    # The first trial looks into the cones where all coordinates rise, or fall, together.
    u, v = generic(random, dim, signed=trial > 0), -generic(random, dim, signed=trial > 0)
    w, zero = -u - v, np.zeros(dim)
    if order == 1:
        return [[(1, u), (1, v), (1, w), (-3, zero)]]
    odd = [(side, side * each) for each in (u, v, w) for side in (1, -1)]
    pairs = ((1, w), (1, u - v), (-2, u), (-2, v))
    return [odd, [(4, zero), *((weight, side * each) for weight, each in pairs for side in (1, -1))]]


class Neighbourhood(ABC):
    """A function near the point `x`. Everything is worked out on first use, and kept."""

    work: float  # of one difference: see `work.py`
    precision: str  # for the report
    has_solvers = False

    def __init__(self, x: np.ndarray) -> None:
        self.x = x
        self._known: dict[Any, Any] = {}

    @property
    def is_dear(self) -> bool:
        """Whether each direction costs so much that one must do for all components."""
        return self.work > _DEAR

    def remember(self, key: Any, directions: Directions, make: Callable[[], Any]) -> Any:
        key = (key, hashlib.sha1(b"".join((each + 0.0).tobytes() for each in directions)).digest())
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    @property
    def value(self) -> np.ndarray:
        return self.quick(()).value

    @abstractmethod
    def quick(self, directions: Directions) -> Estimate:
        """The cheapest estimate. It has not been tested for convergence, so it can agree but not refute."""

    @abstractmethod
    def refined(self, directions: Directions) -> Estimate:
        """An estimate from both sides and from several steps."""

    @abstractmethod
    def trouble(self, order: int, trial: int = 0) -> str:
        """Why no derivative of this order is known here, or "". Each trial looks in other directions."""

    @abstractmethod
    def rounding(self, directions: Directions, sample: int, inherent: bool) -> np.ndarray:
        """One sample of how far float64 rounding moves a derivative. See `noise.NoisyMachine`."""

    def slack(self, directions: Directions, sample: int) -> np.ndarray:
        """One sample of how far its solvers' tolerances let a derivative move. See `slack.LooseMachine`."""
        return np.zeros(self.value.shape)

    @abstractmethod
    def at(self, x: np.ndarray) -> "Neighbourhood":
        """The same function near another point."""

    def release(self) -> None:  # noqa: B027
        """Free what only speeds up further estimates."""

    def variation(self, directions: Directions) -> np.ndarray:
        """How much a derivative changes when x moves by a hundredth: its natural size where it vanishes."""

        def measure() -> np.ndarray:
            move = 0.01 * np.maximum(abs(self.x), 1) * generic(np.random.default_rng(3), self.x.shape)
            for step in (move, -move, move * np.minimum(abs(self.x), 1)):
                change = abs(self.at(self.x + step).quick(directions).value - self.quick(directions).value)
                if np.isfinite(change).all():
                    break
            return np.where(np.isfinite(change), change, 0.0)

        return self.remember("variation", directions, measure)


class PreciseNeighbourhood(Neighbourhood):
    """Differences of values that have far more bits than the answer needs."""

    @abstractmethod
    def ladder(self, order: int, directions: Directions) -> list[Rung]:
        """Ever smaller steps. The first serves for quick estimates."""

    @abstractmethod
    def sample(self, rung: Rung, offset: np.ndarray, variant: Any) -> np.ndarray:
        """The outputs at `x + offset * step`, as MPFR numbers. `variant` is None for the true function."""

    def _sampled(self, rung: Rung, offset: np.ndarray, variant: Any = None) -> np.ndarray:
        if not offset.any():
            return self.remember((rung.bits, variant), (), lambda: self.sample(rung, offset, variant))
        if len(self._sampled(rung, 0 * offset, variant)) > _KEPT_OUTPUTS:
            return self.sample(rung, offset, variant)
        return self.remember((rung, variant), (offset,), lambda: self.sample(rung, offset, variant))

    def quotient(self, stencil: Stencil, order: int, rung: Rung, variant: Any = None) -> np.ndarray:
        terms = [(weight, self._sampled(rung, offset, variant)) for weight, offset in stencil]
        with gmpy2.context(precision=rung.bits + 8), np.errstate(all="ignore"):
            return rough(sum(weight * term for weight, term in terms) * gmpy2.exp2(-order * rung.exponent))

    def resolution(self, order: int, rung: Rung) -> np.ndarray:
        """The reference's own rounding error in a quotient."""
        sizes = abs(rough(self._sampled(rung, np.zeros(self.x.size))))
        return np.ldexp(sizes, 6 - rung.bits - order * rung.exponent)

    def uncertainty(self, order: int, rung: Rung) -> np.ndarray:
        """The same with what cancels inside the function, where that is worth an evaluation to learn."""
        return self.resolution(order, rung)

    def estimate(self, directions: Directions, variant: Any = None) -> np.ndarray:
        order = len(directions)
        stencil = difference(directions, self.x.size)
        return self.quotient(stencil, order, self.ladder(order, directions)[0], variant)

    def quick(self, directions: Directions) -> Estimate:
        order = len(directions)
        rung = self.ladder(order, directions)[0]
        return self.remember(
            "quick",
            directions,
            lambda: Estimate.settled(self.estimate(directions), self.resolution(order, rung)),
        )

    def refined(self, directions: Directions) -> Estimate:
        with np.errstate(all="ignore"):
            return self.remember("refined", directions, lambda: self._refine(directions))

    def _refine(self, directions: Directions) -> Estimate:
        order = len(directions)
        rungs = self.ladder(order, directions)

        def two_sided(rung: Rung) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            stencils = (difference(directions, self.x.size, side) for side in (1, -1))
            ahead, behind = (self.quotient(stencil, order, rung) for stencil in stencils)
            return ahead / 2 + behind / 2, abs(ahead - behind), self.uncertainty(order, rung)

        value, gap, noise = two_sided(rungs[0])
        for coarse, fine in itertools.pairwise(rungs):
            earlier, earlier_gap, earlier_noise = value, gap, noise
            value, gap, noise = two_sided(fine)
            change, shrink = abs(value - earlier), 2.0 ** ((fine.exponent - coarse.exponent) / 4)
            closes = gap <= np.maximum(shrink * earlier_gap, noise + 1e-14 * abs(value))
            agrees = (
                change <= 1e-11 * abs(value) + noise + np.minimum(earlier_noise, 1e-20) + 1e-3 * earlier_gap
            )
            vanishes = abs(value) <= shrink * abs(earlier)
            settled = closes & (agrees | vanishes)
            if settled.all():
                break
        error = noise + np.where(agrees, shrink * change, 2 * abs(value) + gap)
        # Sides that stay apart, or a slope that grows without bound, are the function's own doing.
        # A small gap that grows as the step shrinks is the reference's own rounding.
        rounded = (gap > 4 * earlier_gap) & (gap < abs(value) / 2)
        kinked = (~closes & ~rounded) | ~(abs(value) <= abs(earlier) / shrink)
        value = np.where(settled & (abs(value) <= error), 0.0, value)
        return Estimate(value, 2 * error, np.where(settled, "", np.where(kinked, KINK, NO_CONVERGENCE)))

    def trouble(self, order: int, trial: int = 0) -> str:
        if order > 1 and (lower := self.trouble(order - 1, trial)):
            return lower
        stencils = defects(order, self.x.size, trial)
        with np.errstate(all="ignore"):
            smooth = self.remember(
                ("smooth", order, trial), (), lambda: all(self._vanishes(s, order) for s in stencils)
            )
        return "" if smooth else KINK

    def _vanishes(self, stencil: Stencil, order: int) -> bool:
        """Whether a defect goes to zero with the step."""
        direction = stencil[-2][1]
        rungs = self.ladder(order, (direction,))
        defect = abs(self.quotient(stencil, order, rungs[0]))
        slope = abs(self.quotient(difference((direction,), self.x.size), 1, rungs[0]))
        # What is left of a smooth function is a few steps' worth. A kink is of the slope's own size.
        gone = defect <= 2.0 ** (rungs[0].exponent * 0.7) * slope + np.minimum(
            self.resolution(order, rungs[0]), 1e-20
        )
        for coarse, fine in itertools.pairwise(rungs):
            if gone.all():
                break
            earlier, defect = defect, abs(self.quotient(stencil, order, fine))
            shrink = math.sqrt(2.0 ** ((fine.exponent - coarse.exponent) / 2))
            gone |= defect <= np.maximum(shrink * earlier, self.uncertainty(order, fine))
        return bool(gone.all())


def scaled_ladder(x: np.ndarray) -> list[Rung]:
    """Steps far below the smallest coordinate, with the bits to add them to the largest."""
    exponents = np.frexp(x[x != 0])[1]
    small, large = int(exponents.min(initial=0)), int(exponents.max(initial=0))
    # The first rung has this many bits to spare, and ordinary coordinates cost no more.
    small, large = min(small + 16, 0), max(large - 16, 0)
    return [Rung(256 * times + large - 2 * small, small - 80 * times) for times in (1, 2, 6)]
