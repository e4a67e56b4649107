"""The univariate distributions of `scipy.stats`, in standard form: without location and scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.capture.library.elementwise import where
from adbench.capture.library.special import (
    both,
    divided_limit,
    guarded,
    student_cdf,
    weighted_log,
    weighted_log1p,
)
from adbench.capture.tracer import Tracer

Formula = Callable[..., Any]

LOG_2, LOG_PI, LOG_ROOT_2PI = math.log(2), math.log(math.pi), 0.5 * math.log(2 * math.pi)


@dataclass(frozen=True)
class Family:
    """The log-density is `kernel(z, *shapes) - normaliser(*shapes)`.

    The functions of z see only points of the support. Of the distribution functions a family gives those
    that it has an accurate form for, and the others are derived. `valid` defaults to positive shapes.
    """

    kernel: Formula
    normaliser: Formula | float = 0.0
    support: Formula | tuple[float, float] = (-math.inf, math.inf)
    open_ends: bool = False
    valid: Formula | None = None
    symmetric: bool = False
    cdf: Formula | None = None
    sf: Formula | None = None
    logcdf: Formula | None = None
    logsf: Formula | None = None
    ppf: Formula | None = None


POSITIVE, UNIT = (0.0, math.inf), (0.0, 1.0)


def _log_difference(larger: Any, smaller: Any) -> Any:
    return larger + np.log(-np.expm1(smaller - larger))


def _log_normal_mass(low: Any, high: Any) -> Any:
    """log(ndtr(high) - ndtr(low)), mirrored into the left tail, where `log_ndtr` is accurate."""
    mirror = low > 0
    low, high = guarded(~mirror, low, -high), guarded(~mirror, high, -low)
    has_low, has_high = low != -np.inf, high != np.inf
    upper = guarded(has_high, sp.log_ndtr(guarded(has_high, high, 0.0)), 0.0)
    lower = guarded(has_low, sp.log_ndtr(guarded(has_low, low, 0.0)), -np.inf)
    return _log_difference(upper, lower)


def _student_normaliser(df: Any) -> Any:
    return 0.5 * np.log(df) + sp.betaln(0.5 * df, 0.5)


def _logs_of_invgauss(z: Any, mu: Any, side: int) -> tuple[Any, Any]:
    root = np.sqrt(z)
    return sp.log_ndtr(side * (z / mu - 1) / root), 2 / mu + sp.log_ndtr(-(z / mu + 1) / root)


def _shifted_normal(z: Any, k: Any) -> Any:
    return (0.5 / k - z) / k + sp.log_ndtr(z - 1 / k)


def _laplace_cdf(z: Any) -> Any:
    half = 0.5 * np.exp(where(z < 0, z, -z))
    return where(z < 0, half, 1 - half)


def _gennorm_cdf(z: Any, beta: Any) -> Any:
    half = 0.5 * sp.gammaincc(1 / beta, abs(z) ** beta)
    return where(z < 0, half, 1 - half)


def _end_at(sign: int, c: Any) -> Any:
    """1 / c where c has this sign, and otherwise that side's infinity."""
    bounded = sign * c > 0
    return where(bounded, 1 / where(bounded, c, 1.0), sign * np.inf)


def _genextreme_kernel(z: Any, c: Any) -> Any:
    exponent = -divided_limit(np.log1p, -c, z)
    return (1 - c) * exponent - np.exp(exponent)


def _triangle(z: Any, c: Any, rising: Formula, falling: Formula) -> Any:
    left = (z < c) | (c == 1)
    return where(left, rising(z, where(left, c, 1.0)), falling(1 - z, where(left, 1.0, 1 - c)))


def _rising_mass(z: Any, width: Any) -> Any:
    return z**2 / width


def _gamma(shape: Formula, argument: Formula) -> dict[str, Any]:
    """The distribution functions of a transformed gamma variable."""
    return {
        "support": POSITIVE,
        "cdf": lambda z, a: sp.gammainc(shape(a), argument(z, a)),
        "sf": lambda z, a: sp.gammaincc(shape(a), argument(z, a)),
    }


CONTINUOUS: dict[str, Family] = {
    "norm": Family(
        lambda z: -0.5 * z**2, LOG_ROOT_2PI, symmetric=True, cdf=sp.ndtr, logcdf=sp.log_ndtr, ppf=sp.ndtri
    ),
    "halfnorm": Family(
        lambda z: -0.5 * z**2,
        LOG_ROOT_2PI - LOG_2,
        POSITIVE,
        cdf=lambda z: sp.erf(z / math.sqrt(2)),
        sf=lambda z: sp.erfc(z / math.sqrt(2)),
        ppf=lambda q: math.sqrt(2) * sp.erfinv(q),
    ),
    "truncnorm": Family(
        lambda z, a, b: -0.5 * z**2,
        lambda a, b: LOG_ROOT_2PI + _log_normal_mass(a, b),
        lambda a, b: (a, b),
        valid=lambda a, b: a < b,
        logcdf=lambda z, a, b: _log_normal_mass(a, z) - _log_normal_mass(a, b),
        logsf=lambda z, a, b: _log_normal_mass(z, b) - _log_normal_mass(a, b),
    ),
    "lognorm": Family(
        lambda z, s: -0.5 * ((log_z := np.log(z)) / s) ** 2 - log_z,
        lambda s: LOG_ROOT_2PI + np.log(s),
        POSITIVE,
        open_ends=True,
        logcdf=lambda z, s: sp.log_ndtr(np.log(z) / s),
        logsf=lambda z, s: sp.log_ndtr(-np.log(z) / s),
        ppf=lambda q, s: np.exp(s * sp.ndtri(q)),
    ),
    "skewnorm": Family(lambda z, a: sp.log_ndtr(a * z) - 0.5 * z**2, LOG_ROOT_2PI - LOG_2, valid=np.isfinite),
    "exponnorm": Family(
        _shifted_normal,
        np.log,
        cdf=lambda z, k: sp.ndtr(z) - np.exp(_shifted_normal(z, k)),
        sf=lambda z, k: sp.ndtr(-z) + np.exp(_shifted_normal(z, k)),
    ),
    "gennorm": Family(
        lambda z, beta: -(abs(z) ** beta),
        lambda beta: sp.gammaln(1 / beta) - np.log(0.5 * beta),
        symmetric=True,
        cdf=_gennorm_cdf,
    ),
    "t": Family(
        lambda z, df: -0.5 * (df + 1) * np.log1p(z**2 / df),
        _student_normaliser,
        symmetric=True,
        cdf=lambda z, df: student_cdf(df, z),
    ),
    "cauchy": Family(
        lambda z: -np.log1p(z**2),
        LOG_PI,
        symmetric=True,
        cdf=lambda z: np.arctan2(1.0, -z) / math.pi,
        ppf=lambda q: -1 / np.tan(math.pi * q),
    ),
    "halfcauchy": Family(
        lambda z: -np.log1p(z**2),
        LOG_PI - LOG_2,
        POSITIVE,
        cdf=lambda z: 2 / math.pi * np.arctan(z),
        sf=lambda z: 2 / math.pi * np.arctan2(1.0, z),
        ppf=lambda q: np.tan(math.pi / 2 * q),
    ),
    "laplace": Family(lambda z: -abs(z), LOG_2, symmetric=True, cdf=_laplace_cdf),
    "logistic": Family(
        lambda z: 2 * sp.log_expit(z) - z, symmetric=True, cdf=sp.expit, logcdf=sp.log_expit, ppf=sp.logit
    ),
    "gumbel_r": Family(
        lambda z: -z - np.exp(-z), logcdf=lambda z: -np.exp(-z), ppf=lambda q: -np.log(-np.log(q))
    ),
    "gumbel_l": Family(
        lambda z: z - np.exp(z), logsf=lambda z: -np.exp(z), ppf=lambda q: np.log(-np.log1p(-q))
    ),
    "genextreme": Family(
        _genextreme_kernel,
        support=lambda c: (_end_at(-1, c), _end_at(1, c)),
        open_ends=True,
        valid=np.isfinite,
        logcdf=lambda z, c: -np.exp(-divided_limit(np.log1p, -c, z)),
    ),
    "genpareto": Family(
        lambda z, c: -(1 + c) * divided_limit(np.log1p, c, z),
        support=lambda c: (0.0, _end_at(1, -c)),
        valid=np.isfinite,
        logsf=lambda z, c: -divided_limit(np.log1p, c, z),
    ),
    "vonmises": Family(
        lambda z, kappa: -2 * kappa * np.sin(0.5 * z) ** 2,
        lambda kappa: 2 * LOG_ROOT_2PI + np.log(sp.i0e(kappa)),
        valid=lambda kappa: kappa >= 0,
    ),
    "expon": Family(lambda z: -z, 0.0, POSITIVE, logsf=lambda z: -z, ppf=lambda q: -np.log1p(-q)),
    "gamma": Family(
        lambda z, a: weighted_log(a - 1, z) - z, sp.gammaln, **_gamma(lambda a: a, lambda z, a: z)
    ),
    "chi2": Family(
        lambda z, df: weighted_log(df / 2 - 1, z) - z / 2,
        lambda df: sp.gammaln(df / 2) + LOG_2 / 2 * df,
        **_gamma(lambda df: df / 2, lambda z, df: z / 2),
    ),
    "chi": Family(
        lambda z, df: weighted_log(df - 1, z) - z**2 / 2,
        lambda df: sp.gammaln(df / 2) + LOG_2 * (df / 2 - 1),
        **_gamma(lambda df: df / 2, lambda z, df: z**2 / 2),
    ),
    "nakagami": Family(
        lambda z, nu: weighted_log(2 * nu - 1, z) - nu * z**2,
        lambda nu: sp.gammaln(nu) - nu * np.log(nu) - LOG_2,
        **_gamma(lambda nu: nu, lambda z, nu: nu * z**2),
    ),
    "invgamma": Family(
        lambda z, a: -(a + 1) * np.log(z) - 1 / z,
        sp.gammaln,
        POSITIVE,
        open_ends=True,
        cdf=lambda z, a: sp.gammaincc(a, 1 / z),
        sf=lambda z, a: sp.gammainc(a, 1 / z),
    ),
    "invgauss": Family(
        lambda z, mu: -1.5 * np.log(z) - (z / mu - 1) ** 2 / (2 * z),
        LOG_ROOT_2PI,
        POSITIVE,
        open_ends=True,
        logcdf=lambda z, mu: np.logaddexp(*_logs_of_invgauss(z, mu, 1)),
        logsf=lambda z, mu: _log_difference(*_logs_of_invgauss(z, mu, -1)),
    ),
    "weibull_min": Family(
        lambda z, c: weighted_log(c - 1, z) - z**c,
        lambda c: -np.log(c),
        POSITIVE,
        logsf=lambda z, c: -(z**c),
        ppf=lambda q, c: (-np.log1p(-q)) ** (1 / c),
    ),
    "weibull_max": Family(
        lambda z, c: weighted_log(c - 1, -z) - (-z) ** c,
        lambda c: -np.log(c),
        (-math.inf, 0.0),
        logcdf=lambda z, c: -((-z) ** c),
    ),
    "invweibull": Family(
        lambda z, c: -(c + 1) * np.log(z) - z**-c,
        lambda c: -np.log(c),
        POSITIVE,
        open_ends=True,
        logcdf=lambda z, c: -(z**-c),
    ),
    "rayleigh": Family(
        lambda z: np.log(z) - 0.5 * z**2, 0.0, POSITIVE, open_ends=True, logsf=lambda z: -0.5 * z**2
    ),
    "gompertz": Family(
        lambda z, c: z - c * np.expm1(z), lambda c: -np.log(c), POSITIVE, logsf=lambda z, c: -c * np.expm1(z)
    ),
    "fisk": Family(
        lambda z, c: weighted_log(c - 1, z) - 2 * np.logaddexp(0, c * np.log(z)),
        lambda c: -np.log(c),
        POSITIVE,
        logcdf=lambda z, c: sp.log_expit(c * np.log(z)),
        logsf=lambda z, c: sp.log_expit(-c * np.log(z)),
    ),
    "pareto": Family(
        lambda z, b: -(b + 1) * np.log(z),
        lambda b: -np.log(b),
        (1.0, math.inf),
        logsf=lambda z, b: -b * np.log(z),
    ),
    "lomax": Family(
        lambda z, c: -(c + 1) * np.log1p(z),
        lambda c: -np.log(c),
        POSITIVE,
        logsf=lambda z, c: -c * np.log1p(z),
    ),
    "beta": Family(
        lambda z, a, b: weighted_log(a - 1, z) + weighted_log1p(b - 1, -z),
        sp.betaln,
        UNIT,
        cdf=lambda z, a, b: sp.betainc(a, b, z),
        sf=lambda z, a, b: sp.betainc(b, a, 1 - z),
    ),
    "betaprime": Family(
        lambda z, a, b: (a - 1) * np.log(z) - (a + b) * np.log1p(z),
        sp.betaln,
        POSITIVE,
        open_ends=True,
        cdf=lambda z, a, b: sp.betainc(a, b, z / (1 + z)),
        sf=lambda z, a, b: sp.betainc(b, a, 1 / (1 + z)),
    ),
    "f": Family(
        lambda z, n, m: weighted_log(n / 2 - 1, z) - (n + m) / 2 * np.log1p(n / m * z),
        lambda n, m: sp.betaln(n / 2, m / 2) - n / 2 * np.log(n / m),
        POSITIVE,
        cdf=lambda z, n, m: sp.betainc(n / 2, m / 2, n * z / (m + n * z)),
        sf=lambda z, n, m: sp.betainc(m / 2, n / 2, m / (m + n * z)),
    ),
    # Multiplying by zero keeps the shape, and a NaN.
    "uniform": Family(lambda z: 0.0 * z, 0.0, UNIT, cdf=lambda z: z, sf=lambda z: 1 - z, ppf=lambda q: q),
    "loguniform": Family(
        lambda z, a, b: -np.log(z),
        lambda a, b: np.log(np.log(b / a)),
        lambda a, b: (a, b),
        valid=lambda a, b: (a > 0) & (b > a),
        cdf=lambda z, a, b: np.log(z / a) / np.log(b / a),
        sf=lambda z, a, b: np.log(b / z) / np.log(b / a),
    ),
    "triang": Family(
        lambda z, c: np.log(_triangle(z, c, np.divide, np.divide)),
        -LOG_2,
        UNIT,
        valid=lambda c: (c >= 0) & (c <= 1),
        cdf=lambda z, c: _triangle(z, c, _rising_mass, lambda rest, width: 1 - _rising_mass(rest, width)),
        sf=lambda z, c: _triangle(z, c, lambda z, width: 1 - _rising_mass(z, width), _rising_mass),
    ),
}
CONTINUOUS["erlang"] = CONTINUOUS["gamma"]
CONTINUOUS["reciprocal"] = CONTINUOUS["loguniform"]


def is_whole(n: Any) -> Any:
    return np.True_ if isinstance(n, Tracer) and n.dtype.kind != "f" else n == np.floor(n)


def _is_count(n: Any) -> Any:
    return (n >= 0) & is_whole(n)


def _log_choose(n: Any, k: Any) -> Any:
    return -np.log1p(n) - sp.betaln(n - k + 1, k + 1)


DISCRETE: dict[str, Family] = {
    "bernoulli": Family(
        lambda k, p: weighted_log(k, p) + weighted_log1p(1 - k, -p),
        support=UNIT,
        valid=lambda p: (p >= 0) & (p <= 1),
        cdf=lambda k, p: 1 - p + k,
        sf=lambda k, p: p + k,
    ),
    "binom": Family(
        lambda k, n, p: _log_choose(n, k) + weighted_log(k, p) + weighted_log1p(n - k, -p),
        support=lambda n, p: (0.0, n),
        valid=lambda n, p: both(_is_count(n), (p >= 0) & (p <= 1)),
        cdf=lambda k, n, p: sp.betainc(n - k, k + 1, 1 - p),
        sf=lambda k, n, p: sp.betainc(k + 1, n - k, p),
    ),
    "betabinom": Family(
        lambda k, n, a, b: _log_choose(n, k) + sp.betaln(k + a, n - k + b),
        lambda n, a, b: sp.betaln(a, b),
        lambda n, a, b: (0.0, n),
        valid=lambda n, a, b: both(_is_count(n), a > 0, b > 0),
    ),
    "poisson": Family(
        lambda k, mu: weighted_log(k, mu) - mu - sp.gammaln(k + 1),
        support=POSITIVE,
        valid=lambda mu: mu >= 0,
        cdf=lambda k, mu: sp.gammaincc(k + 1, mu),
        sf=lambda k, mu: sp.gammainc(k + 1, mu),
    ),
    "nbinom": Family(
        lambda k, n, p: sp.gammaln(n + k) - sp.gammaln(k + 1) + weighted_log1p(k, -p),
        lambda n, p: sp.gammaln(n) - n * np.log(p),
        POSITIVE,
        valid=lambda n, p: both(n > 0, (p > 0) & (p <= 1)),
        cdf=lambda k, n, p: sp.betainc(n, k + 1, p),
        sf=lambda k, n, p: sp.betainc(k + 1, n, 1 - p),
    ),
    "geom": Family(
        lambda k, p: weighted_log1p(k - 1, -p),
        lambda p: -np.log(p),
        (1.0, math.inf),
        valid=lambda p: (p > 0) & (p <= 1),
        logsf=lambda k, p: k * np.log1p(-p),
    ),
}
