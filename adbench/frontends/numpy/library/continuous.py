"""The continuous distributions of `scipy.stats`."""

import math
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.library.elementwise import where
from adbench.frontends.numpy.library.families import (
    LOG_2,
    LOG_PI,
    LOG_ROOT_2PI,
    POSITIVE,
    UNIT,
    Family,
    Formula,
)
from adbench.frontends.numpy.library.nonnegative import NONNEGATIVE
from adbench.frontends.numpy.library.special import (
    divided_limit,
    guarded,
    log_difference,
    student_cdf,
)


def _log_normal_mass(low: Any, high: Any) -> Any:
    """log(ndtr(high) - ndtr(low)), mirrored into the left tail, where `log_ndtr` is accurate."""
    mirror = low > 0
    low, high = guarded(~mirror, low, -high), guarded(~mirror, high, -low)
    has_low, has_high = low != -np.inf, high != np.inf
    upper = guarded(has_high, sp.log_ndtr(guarded(has_high, high, 0.0)), 0.0)
    lower = guarded(has_low, sp.log_ndtr(guarded(has_low, low, 0.0)), -np.inf)
    return log_difference(upper, lower)


def _student_normaliser(df: Any) -> Any:
    return 0.5 * np.log(df) + sp.betaln(0.5 * df, 0.5)


def _shifted_normal(z: Any, k: Any) -> Any:
    return (0.5 / k - z) / k + sp.log_ndtr(z - 1 / k)


def _laplace_cdf(z: Any) -> Any:
    half = 0.5 * np.exp(where(z < 0, z, -z))
    return where(z < 0, half, 1 - half)


def _laplace_ppf(q: Any) -> Any:
    return where(q < 0.5, 1.0, -1.0) * np.log(2 * where(q < 0.5, q, 1 - q))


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


CONTINUOUS: dict[str, Family] = {
    **NONNEGATIVE,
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
    "laplace": Family(lambda z: -abs(z), LOG_2, symmetric=True, cdf=_laplace_cdf, ppf=_laplace_ppf),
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
CONTINUOUS["reciprocal"] = CONTINUOUS["loguniform"]
