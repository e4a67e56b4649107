"""The continuous distributions of waiting times, sizes and scales."""

import math
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.library.elementwise import where
from adbench.frontends.numpy.library.families import LOG_2, LOG_ROOT_2PI, POSITIVE, UNIT, Family, Formula
from adbench.frontends.numpy.library.special import log_difference, weighted_log, weighted_log1p


def _logs_of_invgauss(z: Any, mu: Any, side: int) -> tuple[Any, Any]:
    root = np.sqrt(z)
    return sp.log_ndtr(side * (z / mu - 1) / root), 2 / mu + sp.log_ndtr(-(z / mu + 1) / root)


def _gamma(shape: Formula, argument: Formula) -> dict[str, Any]:
    """The distribution functions of a transformed gamma variable."""
    return {
        "support": POSITIVE,
        "cdf": lambda z, a: sp.gammainc(shape(a), argument(z, a)),
        "sf": lambda z, a: sp.gammaincc(shape(a), argument(z, a)),
    }


NONNEGATIVE: dict[str, Family] = {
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
        logsf=lambda z, mu: log_difference(*_logs_of_invgauss(z, mu, -1)),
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
    "gengamma": Family(
        lambda z, a, c: weighted_log(a * c - 1, z) - z**c,
        lambda a, c: sp.gammaln(a) - np.log(abs(c)),
        POSITIVE,
        valid=lambda a, c: (a > 0) & (c != 0),
        cdf=lambda z, a, c: where(c > 0, sp.gammainc(a, z**c), sp.gammaincc(a, z**c)),
        sf=lambda z, a, c: where(c > 0, sp.gammaincc(a, z**c), sp.gammainc(a, z**c)),
    ),
    "burr12": Family(
        lambda z, c, d: weighted_log(c - 1, z) + (d + 1) * sp.log_expit(-c * np.log(z)),
        lambda c, d: -np.log(c * d),
        POSITIVE,
        logsf=lambda z, c, d: d * sp.log_expit(-c * np.log(z)),
    ),
    "halflogistic": Family(
        lambda z: 2 * sp.log_expit(z) - z,
        -LOG_2,
        POSITIVE,
        cdf=lambda z: np.tanh(z / 2),
        sf=lambda z: 2 * sp.expit(-z),
    ),
    "levy": Family(
        lambda z: -1.5 * np.log(z) - 0.5 / z,
        LOG_ROOT_2PI,
        POSITIVE,
        open_ends=True,
        cdf=lambda z: sp.erfc(np.sqrt(0.5 / z)),
        sf=lambda z: sp.erf(np.sqrt(0.5 / z)),
    ),
    "powerlaw": Family(
        lambda z, a: weighted_log(a - 1, z), lambda a: -np.log(a), UNIT, logcdf=lambda z, a: a * np.log(z)
    ),
}
NONNEGATIVE["erlang"] = NONNEGATIVE["gamma"]
