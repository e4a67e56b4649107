"""`scipy.special`. Its ufuncs that are primitives are registered in `elementwise`."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.library.arguments import converted, known, refuse_argument, translation
from adbench.frontends.numpy.library.elementwise import formulas, where
from adbench.frontends.numpy.library.reductions import along, axes_of, reduced, with_axes
from adbench.frontends.numpy.library.shapes import broadcast_arrays
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import Tracer, apply, asarray, is_surely


def always(condition: Any) -> bool:
    return is_surely(condition, Sign.POSITIVE) if isinstance(condition, Tracer) else bool(np.all(condition))


def guarded(keep: Any, value: Any, otherwise: Any) -> Any:
    """`np.where`, which leaves no operation if `keep` is known to hold everywhere."""
    return value if always(keep) else where(keep, value, otherwise)


def both(*conditions: Any) -> Any:
    """Logical and, without the conditions that are known to hold everywhere."""
    open_ones = [each for each in conditions if not always(each)]
    return functools.reduce(np.logical_and, open_ones) if open_ones else np.True_


def log_difference(larger: Any, smaller: Any) -> Any:
    return larger + np.log(-np.expm1(smaller - larger))


def _weighted(logarithm: np.ufunc, product: np.ufunc, harmless: float) -> Callable[[Any, Any], Any]:
    """`xlogy`, for our own formulas: a weight of zero in the data cuts its term out of derivatives too."""

    def weighted(weight: Any, x: Any) -> Any:
        if isinstance(weight, Tracer):
            return product(weight, x)
        # In a loop the mask stays, so that a step with a zero is like the others.
        keep = where if current().running else guarded
        return weight * logarithm(keep(weight != 0, x, harmless))

    return weighted


weighted_log = _weighted(np.log, sp.xlogy, 1.0)
weighted_log1p = _weighted(np.log1p, sp.xlog1py, 0.0)


@translation(sp.logsumexp)
def logsumexp(
    a: Any, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    a = np.atleast_1d(asarray(a))
    if b is None and not return_sign:
        return reduced("logsumexp", a, axis, keepdims)
    a, b = broadcast_arrays(a, 1.0 if b is None else b)
    # The result does not depend on the shift, so holding it changes no derivative.
    top = reduced("max", guarded(b != 0, a, -np.inf), axis, keepdims=True)
    shift = where(np.isfinite(top), apply("scale_gradient", top, 0.0), 0.0)
    # An entry without weight may lie far above the shift. It keeps its derivative unless it overflows.
    terms = b * np.exp(guarded((b != 0) | (a - shift < 700), a - shift, 0.0))
    total = reduced("sum", terms, axis, keepdims)
    result = np.log(abs(total) if return_sign else total) + shift.reshape(total.shape)
    return (result, np.sign(total)) if return_sign else result


def _normalised(op: str, x: Any, axis: Any) -> Any:
    x = asarray(x)
    axes = axes_of(x, axis)
    if len(axes) == 1:
        return along(op, x, axes[0])
    if len(axes) == x.ndim:
        return along(op, x, None).reshape(x.shape)
    logs = x - with_axes(reduced("logsumexp", x, axes), x, axes)
    return np.exp(logs) if op == "softmax" else logs


translation(sp.softmax)(lambda x, axis=None: _normalised("softmax", x, axis))
translation(sp.log_softmax)(lambda x, axis=None: _normalised("log_softmax", x, axis))
if hasattr(sp, "softplus"):  # from SciPy 1.15
    translation(sp.softplus)(lambda x: apply("softplus", x))


def _one_order(order: Any, function: Any) -> int:
    order = known(order, "An order")
    if np.ndim(order) or order != int(order):
        refuse_argument(function, f"the order {order}")
    return int(order)


@translation(sp.polygamma)
def polygamma(n: Any, x: Any) -> Any:
    order = _one_order(n, sp.polygamma)
    return apply("polygamma", x, order=order) if order else apply("digamma", x)


@translation(sp.zeta)
def zeta(x: Any, q: Any = None) -> Any:
    order = _one_order(x, sp.zeta)
    return (-1) ** order / math.factorial(order - 1) * polygamma(order - 1, q)


@translation(sp.multigammaln)
def multigammaln(a: Any, d: Any) -> Any:
    a, d = asarray(a), known(d, "A dimension")
    return d * (d - 1) / 4 * math.log(math.pi) + sp.gammaln(a[..., None] - np.arange(d) / 2).sum(-1)


def _scaled_bessel(v: Any, x: Any) -> Any:
    if known(v, "The order of a Bessel function") not in (0, 1):
        refuse("A Bessel function of an order above 1", "Use its recurrence, from sp.i0e and sp.i1e.")
    return sp.i1e(x) if v else sp.i0e(x)


def _scaled_macdonald(v: Any, x: Any) -> Any:
    """`kve` at the half-integer orders of Matérn kernels, where it is elementary."""
    n = abs(known(v, "The order of a Bessel function")) - 0.5
    if np.ndim(n) or n != int(n):
        refuse(f"The Bessel function K of order {v}", "Use an order such as 0.5, 1.5 or 2.5.")
    terms = [math.comb(int(n), k) * math.perm(int(n) + k, k) for k in range(int(n) + 1)]
    return np.sqrt(math.pi / 2 / x) * np.polyval(terms[::-1], 0.5 / x)


def _gammasgn(x: Any) -> Any:
    return where((x < 0) & (np.floor(x) % 2 == 1), -1.0, 1.0)


def _poch(z: Any, m: Any) -> Any:
    return _gammasgn(z + m) * _gammasgn(z) * np.exp(sp.gammaln(z + m) - sp.gammaln(z))


def _binom(n: Any, k: Any) -> Any:
    sign = _gammasgn(n + 1) * _gammasgn(k + 1) * _gammasgn(n - k + 1)
    return sign * np.exp(sp.gammaln(n + 1) - sp.gammaln(k + 1) - sp.gammaln(n - k + 1))


def _comb(N: Any, k: Any) -> Any:
    possible = (k <= N) & (k >= 0)
    return guarded(possible, _binom(guarded(possible, N, 1.0), guarded(possible, k, 0.0)), 0.0)


def _rel_entr(x: Any, y: Any) -> Any:
    inside = (x > 0) & (y > 0)
    terms = x * np.log(guarded(inside, x, 1.0) / guarded(inside, y, 1.0))
    return guarded(inside | ((x == 0) & (y >= 0)), terms, np.inf)


def divided_limit(function: Any, scale: Any, logarithm: Any) -> Any:
    """`function(scale * logarithm) / scale`, with its limit at a scale of zero to second order."""
    safe = guarded(scale != 0, scale, 1.0)
    curvature = 0.5 if function is np.expm1 else -0.5
    series = logarithm * (1 + scale * logarithm * (curvature + scale * logarithm * (1 / 4 - curvature / 6)))
    return guarded(scale != 0, function(safe * logarithm) / safe, series)


def student_cdf(df: Any, t: Any) -> Any:
    """Each half is computed where it is accurate, and the other is kept away from its singular point."""
    central = abs(t) < 1
    far, near = guarded(~central, t, 1.0), guarded(central & (t != 0), t, 0.5)
    tail = 0.5 * sp.betainc(df / 2, 0.5, df / (df + far * far))
    middle = np.sign(near) * 0.5 * sp.betainc(0.5, df / 2, near * near / (df + near * near))
    middle = guarded(t != 0, middle, t / (np.sqrt(df) * np.exp(sp.betaln(df / 2, 0.5))))
    return where(central, 0.5 + middle, where(t < 0, tail, 1 - tail))


formulas(
    {
        sp.loggamma: lambda x: guarded(x >= 0, sp.gammaln(x), np.nan),
        sp.gammasgn: _gammasgn,
        sp.rgamma: lambda x: 1 / sp.gamma(x),
        sp.beta: lambda a, b: _gammasgn(a) * _gammasgn(b) * _gammasgn(a + b) * np.exp(sp.betaln(a, b)),
        sp.poch: _poch,
        sp.binom: _binom,
        sp.comb: _comb,
        sp.factorial: lambda n: guarded(n >= 0, sp.gamma(n + 1), 0.0),
        sp.betaincc: lambda a, b, x: sp.betainc(b, a, 1 - x),
        sp.erfcinv: lambda y: -sp.ndtri(y / 2) / math.sqrt(2),
        sp.stdtr: student_cdf,
        sp.chdtr: lambda df, x: sp.gammainc(df / 2, x / 2),
        sp.chdtrc: lambda df, x: sp.gammaincc(df / 2, x / 2),
        sp.gdtr: lambda rate, shape, x: sp.gammainc(shape, rate * x),
        sp.gdtrc: lambda rate, shape, x: sp.gammaincc(shape, rate * x),
        sp.pdtr: lambda k, mean: sp.gammaincc(np.floor(k) + 1, mean),
        sp.pdtrc: lambda k, mean: sp.gammainc(np.floor(k) + 1, mean),
        sp.i0: lambda x: sp.i0e(x) * np.exp(abs(x)),
        sp.i1: lambda x: sp.i1e(x) * np.exp(abs(x)),
        sp.ive: _scaled_bessel,
        sp.iv: lambda v, x: _scaled_bessel(v, x) * np.exp(abs(x)),
        sp.kve: _scaled_macdonald,
        sp.kv: lambda v, x: _scaled_macdonald(v, x) * np.exp(-x),
        sp.cosm1: lambda x: -2 * np.sin(x / 2) ** 2,
        sp.log1p: lambda x: np.log1p(x),
        sp.expm1: lambda x: np.expm1(x),
        sp.cbrt: lambda x: np.cbrt(x),
        sp.exp2: lambda x: np.exp2(x),
        sp.exp10: lambda x: 10.0**x,
        sp.exprel: lambda x: divided_limit(np.expm1, x, 1.0),
        sp.entr: lambda x: guarded(x >= 0, -sp.xlogy(x, x), -np.inf),
        sp.rel_entr: _rel_entr,
        sp.kl_div: lambda x, y: _rel_entr(x, y) - x + y,
        sp.boxcox: lambda x, power: divided_limit(np.expm1, power, np.log(x)),
        sp.boxcox1p: lambda x, power: divided_limit(np.expm1, power, np.log1p(x)),
        sp.inv_boxcox: lambda y, power: np.exp(divided_limit(np.log1p, power, converted(y, float))),
        sp.inv_boxcox1p: lambda y, power: np.expm1(divided_limit(np.log1p, power, converted(y, float))),
        sp.huber: lambda delta, r: guarded(
            delta >= 0, where(abs(r) <= delta, 0.5 * r**2, delta * (abs(r) - 0.5 * delta)), np.inf
        ),
        sp.pseudo_huber: lambda delta, r: guarded(
            delta >= 0, delta**2 * np.expm1(0.5 * np.log1p((r / delta) ** 2)), np.inf
        ),
    }
)
