"""Quotients such as expm1(u) / u, whose plain form is 0 / 0 at a point and loses its derivatives near it.

Each is a series in a whole interval around that point. So the value and two derivatives are accurate on both
sides of the change, and nothing hangs on a test for equality. The intervals end at odd numbers, since a
checked point should not fall on an end.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.library.guards import applied_where, both, guarded, mod_two
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import Tracer, asarray, is_surely

_NEAR = 0.1173
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)
_LARGE = 28.37  # from here on, the terms above give log-gamma in full


def polynomial(x: Any, coefficients: Sequence[Any]) -> Any:
    """The constant term comes first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def near_zero(x: Any, series: Callable[[Any], Any], plain: Callable[[Any], Any]) -> Any:
    near = abs(x) < _NEAR
    return applied_where(near, [x], series, lambda: plain(guarded(~near, x, 0.5)), [0.0])


def _expm1_series(u: Any) -> Any:
    return polynomial(u, [1 / math.factorial(k + 1) for k in range(12)])


def _log1p_series(u: Any) -> Any:
    """By way of artanh, whose series is much shorter."""
    factor = 1 / (2 + u)
    return factor * polynomial((u * factor) ** 2, [2 / (2 * k + 1) for k in range(7)])


def exprel(x: Any) -> Any:
    return guarded(~np.isposinf(x), near_zero(x, _expm1_series, lambda u: np.expm1(u) / u), np.inf)


def sinc(x: Any) -> Any:
    terms = [(-(math.pi**2)) ** k / math.factorial(2 * k + 1) for k in range(8)]
    return near_zero(x, lambda u: polynomial(u * u, terms), lambda u: np.sin(math.pi * u) / (math.pi * u))


def bessel_i(order: int, x: Any) -> Any:
    """Of order 0 or 1. The scaled functions have a kink at zero, which their product with exp|x| has not."""
    terms = [1 / (2 ** (2 * k + order) * math.factorial(k) * math.factorial(k + order)) for k in range(6)]
    return near_zero(
        x,
        lambda u: polynomial(u * u, terms) * u if order else polynomial(u * u, terms),
        lambda u: (sp.i1e(u) if order else sp.i0e(u)) * np.exp(abs(u)),
    )


def divided_limit(function: np.ufunc, scale: Any, x: Any) -> Any:
    """`function(scale * x) / scale`, which is x at a scale of zero. The function is expm1 or log1p."""
    scale, x = asarray(scale), asarray(x)
    positive = scale > 0
    nonzero = ~(abs(scale) <= 1e-100)
    divisor = guarded(nonzero, scale, 1.0)
    if not isinstance(scale, Tracer):
        return guarded(nonzero, function(guarded(nonzero, x, 0.0) * divisor) / divisor, x)

    def bounded(x: Any) -> Any:
        u = scale * x
        near = abs(u) < _NEAR
        series = _expm1_series if function is np.expm1 else _log1p_series
        # Where every entry is near, the scale may be zero.
        return applied_where(
            near, [u], lambda u: x * series(u), lambda: function(u) / guarded(~near, divisor, 1.0), [0.0]
        )

    def unbounded() -> Any:
        # Only expm1(-inf) is finite. It is written as a number, since its slope would be 0 * inf.
        finite = both(nonzero, function is np.expm1, positive != (x > 0), np.isinf(x))
        undefined = both(nonzero, function is np.log1p, positive != (x > 0))
        return np.where(
            finite, -1 / guarded(finite, divisor, 1.0), np.where(undefined | np.isnan(scale), np.nan, x)
        )

    return applied_where(np.isfinite(x), [x], bounded, unbounded, [0.0])


def _sin_pi(*terms: Any) -> Any:
    """Of the sum of the terms. It is exactly zero at the whole numbers, and keeps its digits near them."""
    whole, rest = 0.0, 0.0
    for term in terms:
        nearest = np.rint(rest + term)
        whole, rest = whole + nearest, rest + (term - nearest)
    return (1 - 2 * mod_two(whole)) * np.sin(math.pi * rest)


def _reflected(*terms: Any) -> tuple[Any, Any, Any]:
    """For x, the sum of the terms: whether it is kept, then f and y > 0.

    1 / gamma(x) is 1 / gamma(y) where x is kept, and f * gamma(y) elsewhere.
    """
    x = sum(terms[1:], terms[0])
    kept = np.True_ if is_surely(x, Sign.POSITIVE) else x > _NEAR
    factor = applied_where(
        ~kept, terms, lambda *each: _sin_pi(*each) / math.pi, lambda: 1.0, [0.2] * len(terms)
    )
    return kept, factor, guarded(kept, x, 1 - x)


def rgamma(x: Any) -> Any:
    kept, factor, y = _reflected(x)
    return factor * np.exp(guarded(kept, -1.0, 1.0) * sp.gammaln(y))


def log_rising(z: Any, m: Any) -> Any:
    """gammaln(z + m) - gammaln(z) for positive z and z + m, without the cancellation at a large z."""

    def stirling(z: Any, m: Any) -> Any:
        after, before = (polynomial(each**-2, _STIRLING) / each for each in (z + m, z))
        return (z - 0.5) * np.log1p(m / z) + m * (np.log(z + m) - 1) + (after - before)

    large = (z > _LARGE) & (z + m > _LARGE)
    return applied_where(large, [z, m], stirling, lambda: sp.gammaln(z + m) - sp.gammaln(z), [_LARGE, 0.0])


def _gamma_ratio(z: Any, m: Any) -> tuple[Any, Any]:
    """gamma(z + m) / gamma(z) as a factor and a logarithm. The factor passes through zero at a pole of z."""
    (below_kept, below, low), (above_kept, above, high) = _reflected(z), _reflected(z, m)
    # With a whole m two poles cancel. If m is a parameter, that can only be said at the poles themselves.
    cancels = ~below_kept & ~above_kept & (m == np.floor(m)) & ((above == 0) | (not isinstance(m, Tracer)))
    factor = guarded(~cancels, below / guarded(~cancels, above, 1.0), 1 - 2 * mod_two(np.floor(m)))
    side = guarded(below_kept, 1.0, -1.0)
    alike = below_kept == above_kept
    logarithm = guarded(
        alike, log_rising(low, guarded(alike, side * m, 0.0)), -sp.gammaln(high) - sp.gammaln(low)
    )
    return factor, side * logarithm


def poch(z: Any, m: Any) -> Any:
    factor, logarithm = _gamma_ratio(z, m)
    return factor * np.exp(logarithm)


def binom(n: Any, k: Any) -> Any:
    factor, logarithm = _gamma_ratio(n - k + 1, k)
    kept, reciprocal, y = _reflected(k + 1)
    result = factor * reciprocal * np.exp(logarithm + guarded(kept, -1.0, 1.0) * sp.gammaln(y))
    return guarded((n >= 0) | (n != np.floor(n)), result, np.nan)


def student_cdf(df: Any, t: Any) -> Any:
    """Each part is computed where it is accurate, and the others are kept away from their singular points."""

    def series(df: Any, t: Any) -> Any:
        total, ratio = 1 / 15, t * t / df
        for k in range(6, -1, -1):
            total = 1 / (2 * k + 1) - ratio * total * (((df + 1) / 2 + k) / (k + 1))
        return t * total / (np.sqrt(df) * np.exp(sp.betaln(df / 2, 0.5)))

    def finite(df: Any, t: Any) -> Any:
        near, far = t * t * (1 + 1 / df) < 0.0031, abs(t) > 1.0173
        square = guarded(~near & ~np.isinf(t), t, 0.5) ** 2
        shapes = np.where(far, df / 2, 0.5), np.where(far, 0.5, df / 2)
        part = guarded(
            ~np.isinf(t), 0.5 * sp.betainc(*shapes, np.where(far, df, square) / (df + square)), 0.0
        )
        central = np.where(near, series(df, guarded(near, t, 0.0)), np.sign(t) * part)
        return np.where(far & ~near, np.where(t < 0, part, 1 - part), 0.5 + central)

    bounded = np.isfinite(df)
    return guarded(df > 0, guarded(bounded, finite(guarded(bounded, df, 1.0), t), sp.ndtr(t)), np.nan)


def hurwitz_zeta(s: Any, q: Any) -> Any:
    """For s > -1 and q > 0: twelve terms, and the rest by the Euler-Maclaurin formula."""
    head, start = ((q[..., None] + np.arange(12)) ** -s[..., None]).sum(-1), q + 12
    bernoulli, rest, rising = sp.bernoulli(20), start / (s - 1) + 0.5, s / start
    for k in range(2, 21, 2):
        rest = rest + bernoulli[k] / math.factorial(k) * rising
        rising = rising * ((s + (k - 1)) * (s + k) / start**2)
    return head + rest * start**-s


def riemann_zeta(s: Any) -> Any:
    def mirrored(s: Any) -> Any:
        return (2 * math.pi) ** s / math.pi * _sin_pi(s / 2) * sp.gamma(1 - s) * riemann(1 - s)

    def riemann(s: Any) -> Any:
        return hurwitz_zeta(np.minimum(s, 100.0), np.ones(()))

    left = s < -_NEAR
    return applied_where(left, [s], mirrored, lambda: riemann(guarded(~left, s, 2.0)), [-1.0])
