"""Functions that are sums of positive terms with one peak, at a place that depends on the parameters."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.library.elementwise import formulas
from adbench.frontends.numpy.library.guards import applied_where, both, guarded
from adbench.frontends.numpy.library.special import logsumexp

_TERMS = 128


def log_series(log_term: Callable[[Any], Any], peak: Any, width: Any) -> Any:
    """The logarithm of the sum of the terms for j = 0, 1, 2, ... These lie along a new last axis.

    `width` is the peak's standard deviation. Across a wide peak every so-manyth term stands for its
    neighbours, which for smooth terms is exact to the last digit. So the number of terms is fixed.
    """
    stride = np.maximum(np.floor(width / 3.17), 1.0)
    first = np.maximum(np.floor(peak + 0.37) - _TERMS // 2 * stride, 0.0)
    return np.log(stride) + logsumexp(log_term(first[..., None] + stride[..., None] * np.arange(_TERMS)), -1)


def _log_wright_bessel(a: Any, b: Any, x: Any) -> Any:
    def positive(a: Any, b: Any, x: Any) -> Any:
        log_x = np.log(x)
        # The ratio of two neighbouring terms is x / (j * (a * j + b) ** a), which is 1 at the peak.
        log_peak = np.maximum(log_x / (1 + a), 0.0)
        for _ in range(4):
            grown = a * np.exp(log_peak) + 1e-300
            miss = log_peak + a * np.log(grown + b) - log_x
            log_peak = np.maximum(log_peak - miss / (1 + a * grown / (grown + b)), 0.0)
        peak = np.exp(log_peak)
        width = np.sqrt(peak / (1 + a * grown / (grown + b)))

        def log_term(j: Any) -> Any:
            order = a[..., None] * j + b[..., None]
            divisor = applied_where(order > 0, [order], sp.gammaln, lambda: np.inf, [1.0])
            return j * log_x[..., None] - sp.gammaln(j + 1) - divisor

        return log_series(log_term, peak, width)

    result = applied_where(
        x > 0, [a, b, x], positive, lambda: -sp.gammaln(guarded(x <= 0, b, 1.0)), [1.0] * 3
    )
    return guarded(both(a >= 0, b >= 0, x >= 0), result, np.nan)


def log_poisson_mixture(mean: Any, log_term: Callable[[Any], Any], peak: Any) -> Any:
    """Of the terms, weighted by the Poisson probabilities of j."""

    def weighted(j: Any) -> Any:
        power = applied_where(
            j > 0, [j, mean[..., None]], lambda j, m: j * np.log(m), lambda: 0.0, [1.0, 1.0]
        )
        return power - sp.gammaln(j + 1) + log_term(j)

    return log_series(weighted, peak, np.sqrt(0.5 * peak + 1)) - mean


formulas(
    {
        sp.log_wright_bessel: _log_wright_bessel,
        sp.wright_bessel: lambda a, b, x: np.exp(_log_wright_bessel(a, b, x)),
    }
)
