"""Whether numbers from a backend are right: 1e-8 relative, plus what rounding can account for.

The work is staged. Most numbers pass against the quick estimate alone. Only the others pay for a converged
estimate, then for samples of the rounding error, then for the derivative's natural size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.program import accuracy
from adbench.reference.differences import NO_CONVERGENCE, Directions, Estimate, Neighbourhood
from adbench.reference.noise import EPSILON

RELATIVE = 1e-8
ILL_CONDITIONED, LOST, LOOSE = "ill-conditioned", "tail-precision", "loose-solver"

# The allowance is this many times the largest sample. Four samples all fall short once in about a million.
_SAFETY, _SAMPLES = 16, 4
# Rounding is allowed for only up to these shares of the natural size: in a formula, and in a problem that
# is ill-conditioned however it is written. Beyond them a pass would say nothing.
_FORMULA_LIMIT, _INHERENT_LIMIT = 1e-6, 1e-4
# The same for the error that a solver's tolerances permit.
_SOLVER_LIMIT = 0.02
# A component that is this much smaller than the largest, or than 1, has cancelled to nothing.
_NOTHING = 1e-6
# Roundings of the largest component that may remain of an exact zero. Each order of derivative multiplies
# them, since a rule divides by what a pivot has left.
_RESIDUE = 32
# The reference's own error needs no account below this.
_NEGLIGIBLE = 1e-20


@dataclass(frozen=True)
class Quantity:
    """A derivative of every output or, with a `cotangent`, of their weighted sum."""

    near: Neighbourhood
    directions: Directions
    cotangent: np.ndarray | None = None
    relative: float = RELATIVE

    def quick(self) -> Estimate:
        return self._weighted(self.near.quick(self.directions))

    def refined(self) -> Estimate:
        return self._weighted(self.near.refined(self.directions))

    def rounding(self, sample: int, inherent: bool) -> np.ndarray:
        return self._bound(self.near.rounding(self.directions, sample, inherent))

    def slack(self, needed: np.ndarray) -> np.ndarray:
        """What the tolerances of the function's solvers allow. Sampling stops once that covers `needed`."""
        found = np.zeros(needed.shape)
        for sample in range(accuracy.SAMPLES):
            if (needed > found).any():
                found = np.maximum(
                    found, accuracy.SAFETY * self._bound(self.near.slack(self.directions, sample))
                )
        return found

    def variation(self) -> np.ndarray:
        return self._bound(self.near.variation(self.directions))

    def _bound(self, sizes: np.ndarray) -> np.ndarray:
        return sizes if self.cotangent is None else np.atleast_1d(abs(self.cotangent) @ sizes)

    def _weighted(self, estimate: Estimate) -> Estimate:
        if self.cotangent is None:
            return estimate
        error = self._bound(estimate.error + 16 * EPSILON * abs(estimate.value))
        return Estimate(np.atleast_1d(self.cotangent @ estimate.value), error, np.sort(estimate.trouble)[-1:])


@dataclass
class Column:
    """The backend's numbers for one quantity, each with its verdict. `causes` says why one is not correct."""

    result: np.ndarray
    reference: np.ndarray
    tolerance: np.ndarray
    wrong: np.ndarray
    causes: np.ndarray
    name: Callable[[int], str] = str
    place: Any = None  # the axis or axes of x that it belongs to

    @property
    def error(self) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return abs(self.result - self.reference)

    @property
    def excess(self) -> float:
        """The largest error of a decided number, over its tolerance. NaN is infinitely far out."""
        with np.errstate(all="ignore"):
            ratios = np.where(self.error == 0, 0.0, self.error / self.tolerance)[~self.undecided]
        return float(np.where(np.isnan(ratios), np.inf, ratios).max(initial=0.0))

    @property
    def undecided(self) -> np.ndarray:
        return ~self.wrong & (self.causes != "")


def glance(result: np.ndarray, quantity: Quantity, base: np.ndarray | None = None) -> Column | None:
    """The column, if every number agrees with the quick estimate. `base` replaces the relative tolerance."""
    quick = quantity.quick()
    tolerance = (quantity.relative * abs(quick.value) if base is None else base) + np.minimum(
        quick.error, _NEGLIGIBLE
    )
    if not (np.isfinite(tolerance) & (abs(result - quick.value) <= tolerance) & (quick.trouble == "")).all():
        return None
    return Column(result, quick.value, tolerance, np.zeros(len(result), bool), quick.trouble)


def settle(
    result: np.ndarray,
    quantity: Quantity,
    largest: float,
    elsewhere: Callable[[], Any],
    base: np.ndarray | None = None,
) -> Column:
    """Judge each number. `largest` is of the whole result, and `elsewhere()` the size at ordinary points."""
    if column := glance(result, quantity, base):
        return column
    if not quantity.near.has_solvers:
        return _allowing_rounding(result, quantity, largest, elsewhere, base)
    reference = quantity.quick().value
    error, base = abs(result - reference), quantity.relative * abs(reference) if base is None else base
    slack = quantity.slack(error - base)
    size = np.maximum(abs(reference), _NOTHING * max(largest, 1.0))
    for larger in (elsewhere, quantity.variation):
        if (np.minimum(error, slack) > _SOLVER_LIMIT * size).any():
            size = np.fmax(size, larger())
    base = base + np.minimum(slack, _SOLVER_LIMIT * size)
    column = glance(result, quantity, base) or _allowing_rounding(result, quantity, largest, elsewhere, base)
    if (loose := column.wrong & (error <= slack) & np.isfinite(result)).any():
        column.causes[loose], column.wrong = LOOSE, column.wrong & ~loose
    return column


def _allowing_rounding(
    result: np.ndarray,
    quantity: Quantity,
    largest: float,
    elsewhere: Callable[[], Any],
    base: np.ndarray | None,
) -> Column:
    estimate = quantity.refined()
    reference, error = estimate.value, abs(result - estimate.value)
    causes = np.where(np.isfinite(reference) | (estimate.trouble != ""), estimate.trouble, "overflow").astype(
        object
    )
    relative = quantity.relative * abs(reference) if base is None else base
    # An exact zero has no digits of its own. Whatever cancelled to give it leaves the rounding of the rest.
    left_over = _RESIDUE ** max(len(quantity.directions), 1) * EPSILON * largest
    residue = np.where(abs(reference) <= np.minimum(estimate.error, _NEGLIGIBLE), left_over, 0.0)
    relative = relative + residue
    tolerance = relative + np.minimum(estimate.error, _NEGLIGIBLE)
    failing = (causes == "") & ~(error <= tolerance)
    if not failing.any():
        return Column(result, reference, tolerance, failing, causes)

    def allowance(inherent: bool, needed: np.ndarray, least: Any = 0.0) -> np.ndarray:
        found = estimate.error + least
        for sample in range(_SAMPLES):
            if not (needed > found).any():
                break
            found = np.maximum(found, estimate.error + _SAFETY * quantity.rounding(sample, inherent))
        return found

    finite = np.isfinite(result)
    excess = np.where(failing & finite, error - relative, 0.0)
    size = np.maximum(abs(reference), _NOTHING * max(largest, 1.0))
    # Where a quantity has shrunk far below its usual size, the rounding of that size may remain.
    usual = np.nan_to_num(elsewhere(), posinf=0.0) if (excess[failing] < 1e-3 * size[failing]).any() else 0.0
    formula = allowance(False, excess, 16 * EPSILON * usual)
    explained = failing & finite & (excess <= formula)
    if (explained & (excess > _FORMULA_LIMIT * size)).any():
        size = np.fmax(size, elsewhere())
    if (explained & (excess > _FORMULA_LIMIT * size)).any():
        size = np.maximum(size, quantity.variation())
    allowed = np.minimum(formula, _FORMULA_LIMIT * size)

    # What is still too large is the formula's fault, unless no formula could do better.
    beyond = explained & (excess > allowed)
    inherent = allowance(True, np.where(beyond, excess, 0.0))
    unavoidable = beyond & (excess <= inherent)
    allowed = np.where(unavoidable, np.minimum(inherent, _INHERENT_LIMIT * size), allowed)
    causes[beyond & ~unavoidable] = LOST
    hopeless = unavoidable & ((excess > allowed) | np.isinf(inherent))
    if not finite[failing].all():
        # A factorisation may fail outright where rounding alone can change everything.
        spread = _SAFETY * np.maximum(quantity.rounding(0, True), quantity.rounding(1, True))
        if (spread > 0.1 * size).any():
            hopeless |= failing & ~finite & (spread > 0.1 * np.maximum(size, quantity.variation()))
    causes[hopeless] = np.where(excess <= estimate.error, NO_CONVERGENCE, ILL_CONDITIONED)[hopeless]
    causes[hopeless & ~finite] = ILL_CONDITIONED
    tolerance = np.where(failing, relative + allowed, tolerance)
    return Column(result, reference, tolerance, failing & ~hopeless & ~(error <= tolerance), causes)


def largest_of(numbers: np.ndarray) -> float:
    return float(abs(numbers[np.isfinite(numbers)]).max(initial=0.0))


def within_rounding(values: np.ndarray, near: Neighbourhood) -> bool:
    """Whether float64 values are the function's own, however much its formula loses."""
    with np.errstate(invalid="ignore"):
        excess = abs(values - near.value) - RELATIVE * abs(near.value) - 1e-13
    for sample in range(_SAMPLES):
        if (excess <= 0).all() or not np.isfinite(excess).all():
            break
        excess = np.where(excess <= _SAFETY * near.rounding((), sample, False), 0.0, excess)
    return bool((excess <= 0).all())
