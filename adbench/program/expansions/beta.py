"""The incomplete beta function with fixed shapes, by its continued fraction (DLMF 8.17.22)."""

import math
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.errors import UnsupportedError
from adbench.program.expansions.terms import Term, repeat

_DEEPEST = 2000


def _level(m: Any, rest: Any, a: Any, b: Any, x: Any) -> Any:
    """Two levels of the fraction, given what lies below them."""
    middle = a + 2.0 * m
    even = (m + 1.0) * (b - m - 1.0) * x / ((middle + 1.0) * (middle + 2.0))
    return 1.0 - (a + m) * (a + b + m) * x / (middle * (middle + 1.0)) / (1.0 + even / rest)


def _depth(a: np.ndarray, b: np.ndarray) -> int:
    """Enough levels where the fraction is slowest, which is where its two sides meet."""
    a, b = np.ravel([a, b]), np.ravel([b, a])
    depth, before, x = 4, np.full(a.shape, np.nan), (a + 1) / (a + b + 2)
    while depth < _DEEPEST:
        fraction = np.ones(a.shape)
        for m in range(depth)[::-1]:
            fraction = _level(m, fraction, a, b, x)
        if np.allclose(fraction, before, 1e-14, 1e-15):
            return depth
        depth, before = math.ceil(1.3 * depth), fraction
    raise UnsupportedError("The library has no incomplete beta function for shapes this large.")


def betainc(a: Term, b: Term, x: Term) -> Term:
    if a.value.constant is None or b.value.constant is None:
        raise UnsupportedError(
            "The library cannot differentiate an incomplete beta function whose shapes vary."
        )
    valid = (a > 0.0) & (b > 0.0) & np.isfinite(a + b)
    a, b = (valid.where(each, 1.0) for each in (a, b))
    depth = _depth(*np.broadcast_arrays(a.value.constant, b.value.constant))
    inside = (x > 0.0) & (x < 1.0)
    z = inside.where(x, 0.5)
    front = np.exp(a * np.log(z) + b * np.log1p(-z) - sp.betaln(a, b))
    lower = z < (a + 1.0) / (a + b + 2.0)
    own, other, z = lower.where(a, b), lower.where(b, a), lower.where(z, 1.0 - z)
    (fraction,) = repeat(
        lambda m, rest: [_level(m, rest, own, other, z)], [1.0 + 0.0 * z], np.arange(depth)[::-1]
    )
    tail = front / (own * fraction)
    at_ends = ((x >= 0.0) & (x <= 1.0)).where((x > 0.5).where(1.0, 0.0), math.nan)
    return valid.where(1.0, math.nan) * inside.where(lower.where(tail, 1.0 - tail), at_ends)
