"""The distributions of `scipy.stats` whose own code does not translate, or not with sound derivatives.

All others go through SciPy's `_logpdf`, `_logpmf`, `_cdf` and so on.
"""

import math
from typing import Any

import numpy as np
import scipy.special as sp
from scipy import stats

from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.library.arguments import known
from adbench.frontends.numpy.library.elementwise import where
from adbench.frontends.numpy.library.families import LOG_2, LOG_PI, LOG_ROOT_2PI, Family
from adbench.frontends.numpy.library.guards import applied_where, guarded
from adbench.frontends.numpy.library.limits import divided_limit, polynomial
from adbench.frontends.numpy.library.peaks import log_poisson_mixture
from adbench.frontends.numpy.library.special import log_difference, logsumexp
from adbench.frontends.numpy.tracer import apply


def _log_normal_mass(low: Any, high: Any) -> Any:
    """log(ndtr(high) - ndtr(low)), mirrored into the left tail, where `log_ndtr` is accurate."""
    mirror = low > 0
    low, high = guarded(~mirror, low, -high), guarded(~mirror, high, -low)
    has_low, has_high = low != -np.inf, high != np.inf
    upper = guarded(has_high, sp.log_ndtr(guarded(has_high, high, 0.0)), 0.0)
    lower = guarded(has_low, sp.log_ndtr(guarded(has_low, low, 0.0)), -np.inf)
    return log_difference(upper, lower)


def _student_kernel(z: Any, df: Any) -> Any:
    df = guarded(np.isfinite(df), df, 1e60)  # which is the normal kernel to the last digit
    return -0.5 * (df + 1) * np.log1p(z**2 / df)


def _student_normaliser(df: Any) -> Any:
    return applied_where(
        np.isfinite(df),
        [df],
        lambda df: 0.5 * np.log(df) + sp.betaln(0.5 * df, 0.5),
        lambda: LOG_ROOT_2PI,
        [1],
    )


def _laplace_cdf(z: Any) -> Any:
    half = 0.5 * np.exp(where(z < 0, z, -z))
    return where(z < 0, half, 1 - half)


def _gennorm_cdf(z: Any, beta: Any) -> Any:
    """Near zero the incomplete gamma function is steep and its argument flat, so a series stands in."""
    power = applied_where(z != 0, [z], lambda z: abs(z) ** beta, lambda: 0.0, [1.0])
    near = power < 0.0117
    terms = [1 / (math.factorial(k) * (1 + k * beta)) for k in range(9)]
    central = z * polynomial(-where(near, power, 0.0), terms) / sp.gamma(1 + 1 / beta)
    half = 0.5 * sp.gammaincc(1 / beta, where(near, 1.0, power))
    return where(near, 0.5 + 0.5 * central, where(z < 0, half, 1 - half))


def _end_at(sign: int, c: Any) -> Any:
    """1 / c where c has this sign, and otherwise that side's infinity."""
    bounded = sign * c > 1e-100
    return where(bounded, 1 / where(bounded, c, 1.0), sign * np.inf)


def _log_power(z: Any, c: Any) -> Any:
    """log(1 - c * z) / c."""
    return -divided_limit(np.log1p, -c, z)


def _times(weight: Any, logarithm: Any) -> Any:
    """At the end of a support the logarithm is -inf, and a weight of zero gives zero."""
    return weight * guarded(np.isfinite(logarithm) | (weight != 0), logarithm, 0.0)


def _genextreme_kernel(z: Any, c: Any) -> Any:
    exponent = _log_power(z, c)
    return guarded(c * z < 1, (1 - c) * exponent - np.exp(exponent), where(c == 1, 0.0, -np.inf))


def _kappa_logcdf(z: Any, h: Any, k: Any) -> Any:
    return _log_power(np.exp(_log_power(z, k)), h)


def _inverse_gaussian_kernel(z: Any, p: Any, b: Any) -> Any:
    return (p - 1) * np.log(z) - 0.5 * b * (z - 1) ** 2 / z


def _hyperbolic_kernel(z: Any, p: Any, a: Any, b: Any) -> Any:
    radius = np.hypot(1.0, z)
    return b * z - a * radius + np.log(sp.kve(p - 0.5, a * radius)) + (p - 0.5) * np.log(radius / a)


def _hyperbolic_normaliser(p: Any, a: Any, b: Any) -> Any:
    root = np.sqrt((a - b) * (a + b))
    return LOG_ROOT_2PI + np.log(sp.kve(p, root)) - root - p * np.log(root)


def _kolmogorov_kernel(z: Any) -> Any:
    """The two theta series, cut off and joined where SciPy does it."""
    odd, k = math.pi**2 / 8 * np.arange(1, 11, 2) ** 2, np.arange(1, 4)

    def left(z: Any) -> Any:
        square = z[..., None] ** 2
        terms = (2 * odd - square) * np.exp((odd[0] - odd) / square)
        return LOG_ROOT_2PI - 4 * np.log(z) - odd[0] / z**2 + np.log(terms.sum(-1))

    def right(z: Any) -> Any:
        terms = -((-1.0) ** k) * k**2 * np.exp(2 * (1 - k**2) * z[..., None] ** 2)
        return np.log(8 * z * terms.sum(-1)) - 2 * z**2

    small = z <= 0.82
    inner = applied_where(small & (z > 0.04067), [z], left, lambda: -np.inf, [0.5])
    return applied_where(~small, [z], right, lambda: inner, [1.0])


def _pearson_kernel(z: Any, skew: Any) -> Any:
    def shifted_gamma(z: Any, skew: Any) -> Any:
        return np.log(2 / abs(skew)) + call(stats.gamma.logpdf)((z + 2 / skew) * (2 / skew), 4 / skew**2)

    skewed = abs(skew) >= 1.6e-5  # below this SciPy takes the normal density
    return guarded(skewed, shifted_gamma(z, guarded(skewed, skew, 1.0)), -0.5 * z**2 - LOG_ROOT_2PI)


def _noncentral_f_kernel(z: Any, n: Any, m: Any, nc: Any) -> Any:
    def mixture(z: Any) -> Any:
        odds, first, second = n / m * z, n / 2, m / 2
        pull = nc / 2 * odds / (1 + odds)
        peak = (pull - first + np.sqrt((pull - first) ** 2 + 4 * pull * (first + second))) / 2

        def log_term(j: Any) -> Any:
            shape = first[..., None] + j
            return -shape * np.log1p(1 / odds)[..., None] - sp.betaln(shape, second[..., None])

        return log_poisson_mixture(nc / 2, log_term, peak) - second * np.log1p(odds) - np.log(z)

    at_zero = where(n == 2, -nc / 2, where(n < 2, np.inf, -np.inf))
    return applied_where(z != 0, [z], mixture, lambda: at_zero, [1.0])


def _noncentral_t_kernel(z: Any, df: Any, nc: Any) -> Any:
    """An integral over the denominator's logarithm, where the trapezoid rule is exact to rounding."""
    power, square, linear = df + 1, df + z**2, z * nc
    peak = (linear + np.sqrt(linear**2 + 4 * square * power)) / (2 * square)
    # The integral does not depend on where the nodes lie.
    centre, step = (
        apply("detach", each) for each in (np.log(peak), 1 / np.sqrt(100 + 3 * (power + square * peak**2)))
    )
    u = centre[..., None] + step[..., None] * np.arange(-380, 60)
    ratio = np.exp(u)
    logs = power[..., None] * u - 0.5 * (
        df[..., None] * np.expm1(2 * u) + (z[..., None] * ratio - nc[..., None]) ** 2
    )
    return logsumexp(logs, -1) + np.log(step)


def _noncentral_t_normaliser(df: Any, nc: Any) -> Any:
    return LOG_ROOT_2PI - LOG_2 + sp.gammaln(df / 2) - df / 2 * (np.log(df / 2) - 1)


def _skellam_kernel(k: Any, first: Any, second: Any) -> Any:
    bessel = np.log(sp.ive(abs(k), 2 * np.sqrt(first * second)))
    return k / 2 * np.log(first / second) - (np.sqrt(first) - np.sqrt(second)) ** 2 + bessel


def _log_harmonic(a: Any, n: Any) -> Any:
    ranks = np.arange(1.0, np.max(known(n, "The number of ranks")) + 1)
    return np.log(guarded(ranks <= n[..., None], ranks ** -a[..., None], 0.0).sum(-1))


def _poisson_binomial_kernel(k: Any, *chances: Any) -> Any:
    masses = np.zeros((*chances[0].shape, len(chances) + 1))
    masses[..., 0] = 1
    for p in chances:
        masses = masses + p[..., None] * (np.roll(masses, 1, -1) - masses)
    return np.log(where(k[..., None] == np.arange(len(chances) + 1), masses, 0.0).sum(-1))


FAMILIES: dict[str, Family] = {
    # SciPy's forms take extra passes over the data, which nobody would port and so must not be timed.
    "norm": Family(lambda z: -0.5 * z**2, LOG_ROOT_2PI),
    "lognorm": Family(
        lambda z, s: -0.5 * ((log_z := np.log(z)) / s) ** 2 - log_z, lambda s: LOG_ROOT_2PI + np.log(s)
    ),
    "uniform": Family(lambda z: 0.0 * z),  # multiplying by zero keeps the shape, and a NaN
    "bernoulli": Family(
        lambda k, p: sp.xlogy(k, p) + sp.xlog1py(1 - k, -p), cdf=lambda k, p: 1 - p + k, sf=lambda k, p: p + k
    ),
    # SciPy treats one value of a shape apart, and its formula for that value has no slope in the shape.
    "t": Family(_student_kernel, _student_normaliser),
    "skewnorm": Family(lambda z, a: sp.log_ndtr(a * z) - 0.5 * z**2, LOG_ROOT_2PI - LOG_2),
    "genextreme": Family(
        _genextreme_kernel,
        support=lambda c: (_end_at(-1, c), _end_at(1, c)),
        logcdf=lambda z, c: -np.exp(_log_power(z, c)),
        ppf=lambda q, c: -divided_limit(np.expm1, c, np.log(-np.log(q))),
        isf=lambda q, c: -divided_limit(np.expm1, c, np.log(-np.log1p(-q))),
    ),
    "genpareto": Family(
        lambda z, c: _times(1 + c, _log_power(z, -c)),
        support=lambda c: (0.0, _end_at(1, -c)),
        logsf=lambda z, c: _log_power(z, -c),
    ),
    "kappa4": Family(
        lambda z, h, k: _times(1 - k, _log_power(z, k)) + _times(1 - h, _kappa_logcdf(z, h, k)),
        logcdf=_kappa_logcdf,
        ppf=lambda q, h, k: -divided_limit(np.expm1, k, np.log(-divided_limit(np.expm1, h, np.log(q)))),
    ),
    # SciPy writes a smooth function with `abs` or `sign`, which leaves wrong derivatives at zero.
    "cauchy": Family(
        lambda z: -np.log1p(z**2), LOG_PI, symmetric=True, ppf=lambda q: -1 / np.tan(math.pi * q)
    ),
    "logistic": Family(lambda z: 2 * sp.log_expit(z) - z),
    "genlogistic": Family(lambda z, c: (c + 1) * sp.log_expit(z) - z, lambda c: -np.log(c)),
    "gennorm": Family(symmetric=True, cdf=_gennorm_cdf),
    # SciPy's forms overflow or cancel in the tails, which is where these are used.
    "laplace": Family(lambda z: -abs(z), LOG_2, symmetric=True, cdf=_laplace_cdf),
    "pareto": Family(
        lambda z, b: -(b + 1) * np.log(z), lambda b: -np.log(b), logsf=lambda z, b: -b * np.log(z)
    ),
    "fisk": Family(
        lambda z, c: sp.xlogy(c - 1, z) - 2 * np.logaddexp(0, c * np.log(z)),
        lambda c: -np.log(c),
        logcdf=lambda z, c: sp.log_expit(c * np.log(z)),
        logsf=lambda z, c: sp.log_expit(-c * np.log(z)),
    ),
    # SciPy's code is compiled, passes through complex numbers, or makes arrays whose size varies.
    "truncnorm": Family(
        lambda z, a, b: -0.5 * z**2,
        lambda a, b: LOG_ROOT_2PI + _log_normal_mass(a, b),
        logcdf=lambda z, a, b: _log_normal_mass(a, z) - _log_normal_mass(a, b),
        logsf=lambda z, a, b: _log_normal_mass(z, b) - _log_normal_mass(a, b),
    ),
    "geninvgauss": Family(
        lambda z, p, b: applied_where(z > 0, [z, p, b], _inverse_gaussian_kernel, lambda: -np.inf, [1, 1, 1]),
        lambda p, b: np.log(2 * sp.kve(p, b)),
    ),
    "genhyperbolic": Family(_hyperbolic_kernel, _hyperbolic_normaliser),
    "pearson3": Family(_pearson_kernel),
    "ncf": Family(_noncentral_f_kernel),
    "nct": Family(_noncentral_t_kernel, _noncentral_t_normaliser),
    "kstwobign": Family(_kolmogorov_kernel),
    "nbinom": Family(
        cdf=lambda k, n, p: sp.betainc(n, k + 1, p), sf=lambda k, n, p: sp.betainc(k + 1, n, 1 - p)
    ),
    "skellam": Family(_skellam_kernel),
    "zipfian": Family(lambda k, a, n: -a * np.log(k), _log_harmonic),
    "poisson_binom": Family(_poisson_binomial_kernel),
}
