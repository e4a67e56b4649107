"""The discrete distributions of `scipy.stats`."""

import math
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.library.arguments import known
from adbench.frontends.numpy.library.elementwise import where
from adbench.frontends.numpy.library.families import POSITIVE, UNIT, Family, Formula
from adbench.frontends.numpy.library.special import (
    both,
    weighted_log,
    weighted_log1p,
)
from adbench.frontends.numpy.tracer import Tracer


def is_whole(n: Any) -> Any:
    return np.True_ if isinstance(n, Tracer) and n.dtype.kind != "f" else n == np.floor(n)


def _is_count(n: Any) -> Any:
    return (n >= 0) & is_whole(n)


def _log_choose(n: Any, k: Any) -> Any:
    return -np.log1p(n) - sp.betaln(n - k + 1, k + 1)


def _betabinom_kernel(k: Any, n: Any, a: Any, b: Any) -> Any:
    return _log_choose(n, k) + sp.betaln(k + a, n - k + b)


def _betabinom_mass(counted: np.ufunc) -> Formula:
    def mass(*arguments: Any) -> Any:
        k, n, a, b = (np.expand_dims(each, -1) for each in arguments)
        every = np.arange(np.max(known(n, "The beta-binomial's number of trials")) + 1)
        masses = np.exp(_betabinom_kernel(np.minimum(every, n), n, a, b) - sp.betaln(a, b))
        return where(counted(every, k) & (every <= n), masses, 0.0).sum(-1)

    return mass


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
        _betabinom_kernel,
        lambda n, a, b: sp.betaln(a, b),
        lambda n, a, b: (0.0, n),
        valid=lambda n, a, b: both(_is_count(n), a > 0, b > 0),
        cdf=_betabinom_mass(np.less_equal),
        sf=_betabinom_mass(np.greater),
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
    "logser": Family(
        lambda k, p: k * np.log(p) - np.log(k),
        lambda p: np.log(-np.log1p(-p)),
        (1.0, math.inf),
        valid=lambda p: (p > 0) & (p < 1),
    ),
    "geom": Family(
        lambda k, p: weighted_log1p(k - 1, -p),
        lambda p: -np.log(p),
        (1.0, math.inf),
        valid=lambda p: (p > 0) & (p <= 1),
        logsf=lambda k, p: k * np.log1p(-p),
    ),
}
