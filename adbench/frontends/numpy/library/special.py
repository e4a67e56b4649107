"""`scipy.special`. Its ufuncs that are primitives are registered in `elementwise`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.following import is_in_composite
from adbench.frontends.numpy.library import limits
from adbench.frontends.numpy.library.arguments import converted, known, refuse_argument, translation
from adbench.frontends.numpy.library.elementwise import formulas, where
from adbench.frontends.numpy.library.guards import always, applied_where, both, guarded, mod_two
from adbench.frontends.numpy.library.reductions import along, axes_of, reduced, with_axes
from adbench.frontends.numpy.library.shapes import broadcast_arrays
from adbench.frontends.numpy.trace import current
from adbench.frontends.numpy.tracer import Tracer, apply, asarray


def log_difference(larger: Any, smaller: Any) -> Any:
    return larger + np.log(-np.expm1(smaller - larger))


def _weighted(op: str, logarithm: np.ufunc, harmless: float) -> Callable[[Any, Any], Any]:
    """`xlogy`. In a density of ours or of SciPy's, a weight of zero in the data cuts its term out."""

    def weighted(weight: Any, x: Any) -> Any:
        weight = asarray(weight)
        if isinstance(weight, Tracer) or not is_in_composite():
            return apply(op, weight, x)
        # In a loop the mask stays, so that a step with a zero is like the others.
        keep = where if current().running else guarded
        return weight * logarithm(keep(weight != 0, x, harmless))

    return weighted


translation(sp.xlogy)(_weighted("xlogy", np.log, 1.0))
translation(sp.xlog1py)(_weighted("xlog1py", np.log1p, 0.0))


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
    if q is None:
        return limits.riemann_zeta(converted(x, float))
    x, q = converted(x, float), converted(q, float)
    if not isinstance(x, Tracer) and not x.ndim and x in range(2, 20):
        return (-1) ** x / math.factorial(int(x) - 1) * polygamma(x - 1, q)
    above = both(x > 1, q > 0)
    return applied_where(
        above, [x, q], limits.hurwitz_zeta, lambda: where(x == 1, np.inf, np.nan), [2.0, 1.0]
    )


@translation(sp.multigammaln)
def multigammaln(a: Any, d: Any) -> Any:
    a, d = asarray(a), known(d, "A dimension")
    return d * (d - 1) / 4 * math.log(math.pi) + sp.gammaln(a[..., None] - np.arange(d) / 2).sum(-1)


def _gammasgn(x: Any) -> Any:
    return where((x < 0) & (mod_two(np.floor(x)) == 1), -1.0, 1.0)


def _comb(N: Any, k: Any) -> Any:
    return applied_where((k <= N) & (k >= 0), [N, k], limits.binom, lambda: 0.0, [1.0, 0.0])


def _entr(x: Any) -> Any:
    return applied_where(~(x <= 0), [x], lambda x: -x * np.log(x), lambda: where(x < 0, -np.inf, 0.0), [1.0])


def _divergence(formula: Callable[[Any, Any], Any], at_zero: Callable[[Any], Any]) -> Callable[..., Any]:
    def divergence(x: Any, y: Any) -> Any:
        inside = both(x > 0, y > 0)
        if not always(inside):
            inside = inside | np.isnan(x) | np.isnan(y)
        return applied_where(
            inside, [x, y], formula, lambda: where((x == 0) & (y >= 0), at_zero(y), np.inf), [1.0, 1.0]
        )

    return divergence


def _betaincc(a: Any, b: Any, x: Any, rest: Any) -> Any:
    """From `rest`, which is 1 - x, or from 1 - betainc, whichever rounds less away."""
    direct = 1 - sp.betainc(a, b, x)
    flips = x > direct
    return where(flips, sp.betainc(b, a, where(flips, rest, 0.5)), direct)


def _variance_ratio(tail: Callable[..., Any], at_infinity: float) -> Callable[..., Any]:
    def on_its_domain(n: Any, m: Any, x: Any) -> Any:
        result = guarded(~np.isinf(x), tail(n, m, guarded(~np.isinf(x), x, 1.0)), at_infinity)
        return guarded(both(n > 0, m > 0, x >= 0), result, np.nan)

    return on_its_domain


def _pseudo_huber(delta: Any, r: Any) -> Any:
    def smooth(delta: Any, r: Any) -> Any:
        return delta**2 * np.expm1(0.5 * np.log1p((r / delta) ** 2))

    return applied_where(~(delta <= 0), [delta, r], smooth, lambda: where(delta < 0, np.inf, 0.0), [1.0, 0.0])


def _counting(tail: np.ufunc) -> Callable[[Any, Any], Any]:
    return lambda k, mean: guarded(k >= 0, tail(np.floor(k) + 1, mean), np.nan)


formulas(
    {
        sp.loggamma: lambda x: guarded(x >= 0, sp.gammaln(x), np.nan),
        sp.gammasgn: lambda x: np.sign(sp.gamma(np.where(x < -100, mod_two(x) - 2, np.minimum(x, 2)))),
        sp.rgamma: limits.rgamma,
        sp.beta: lambda a, b: _gammasgn(a) * _gammasgn(b) * _gammasgn(a + b) * np.exp(sp.betaln(a, b)),
        sp.poch: limits.poch,
        sp.binom: limits.binom,
        sp.comb: _comb,
        sp.factorial: lambda n: applied_where(~(n < 0), [n + 1], sp.gamma, lambda: 0.0, [1.0]),
        sp.betaincc: lambda a, b, x: _betaincc(a, b, x, 1 - x),
        sp.erfcinv: lambda y: -sp.ndtri(y / 2) / math.sqrt(2),
        sp.stdtr: limits.student_cdf,
        sp.fdtr: _variance_ratio(lambda n, m, x: sp.betainc(n / 2, m / 2, n * x / (m + n * x)), 1.0),
        sp.fdtrc: _variance_ratio(
            lambda n, m, x: _betaincc(n / 2, m / 2, n * x / (m + n * x), m / (m + n * x)), 0.0
        ),
        sp.chdtr: lambda df, x: sp.gammainc(df / 2, x / 2),
        sp.chdtrc: lambda df, x: sp.gammaincc(df / 2, x / 2),
        sp.gdtr: lambda rate, shape, x: guarded(x >= 0, sp.gammainc(shape, rate * x), np.nan),
        sp.gdtrc: lambda rate, shape, x: guarded(x >= 0, sp.gammaincc(shape, rate * x), np.nan),
        sp.pdtr: _counting(sp.gammaincc),
        sp.pdtrc: _counting(sp.gammainc),
        sp.i0: lambda x: limits.bessel_i(0, x),
        sp.i1: lambda x: limits.bessel_i(1, x),
        sp.cosm1: lambda x: -2 * np.sin(x / 2) ** 2,
        sp.log1p: lambda x: np.log1p(x),
        sp.expm1: lambda x: np.expm1(x),
        sp.cbrt: lambda x: np.cbrt(x),
        sp.exp2: lambda x: np.exp2(x),
        sp.exp10: lambda x: 10.0**x,
        sp.exprel: limits.exprel,
        sp.powm1: lambda x, y: applied_where(
            x > 0, [x, y], lambda x, y: np.expm1(y * np.log(x)), lambda: where(x > 0, 1.0, x) ** y - 1, [1, 1]
        ),
        sp.entr: _entr,
        sp.rel_entr: _divergence(lambda x, y: x * np.log(x / y), lambda y: 0.0),
        sp.kl_div: _divergence(lambda x, y: x * np.log(x / y) - x + y, lambda y: y),
        sp.boxcox: lambda x, power: limits.divided_limit(np.expm1, power, np.log(x)),
        sp.boxcox1p: lambda x, power: limits.divided_limit(np.expm1, power, np.log1p(x)),
        sp.inv_boxcox: lambda y, power: np.exp(limits.divided_limit(np.log1p, power, converted(y, float))),
        sp.inv_boxcox1p: lambda y, power: np.expm1(
            limits.divided_limit(np.log1p, power, converted(y, float))
        ),
        sp.huber: lambda delta, r: guarded(
            ~(delta < 0), where(abs(r) <= delta, 0.5 * r**2, delta * (abs(r) - 0.5 * delta)), np.inf
        ),
        sp.pseudo_huber: _pseudo_huber,
    }
)
