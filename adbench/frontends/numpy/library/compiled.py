"""The private compiled functions that SciPy's distributions call."""

import math
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.library.elementwise import formulas, where
from adbench.frontends.numpy.library.guards import applied_where
from adbench.frontends.numpy.library.lazy import private
from adbench.frontends.numpy.library.limits import near_zero, polynomial


def _binom_pmf(k: Any, n: Any, p: Any) -> Any:
    return np.exp(sp.xlogy(k, p) + sp.xlog1py(n - k, -p) - np.log1p(n) - sp.betaln(n - k + 1, k + 1))


def _binom_cdf(k: Any, n: Any, p: Any) -> Any:
    return applied_where(k < n, [k, n], lambda k, n: sp.betainc(n - k, k + 1, 1 - p), lambda: 1.0, [0, 1])


def _binom_sf(k: Any, n: Any, p: Any) -> Any:
    return applied_where(k < n, [k, n], lambda k, n: sp.betainc(k + 1, n - k, p), lambda: 0.0, [0, 1])


def _cosine_cdf(x: Any) -> Any:
    terms = [(-1) ** k / math.factorial(2 * k + 3) for k in range(6)]
    area = near_zero(x + math.pi, lambda u: u**3 * polynomial(u * u, terms), lambda u: u - np.sin(u))
    return area / (2 * math.pi)


def _log1mexp(x: Any) -> Any:
    near = x > -0.6173
    return where(near, np.log(-np.expm1(where(near, x, -1.0))), np.log1p(-np.exp(where(near, -1.0, x))))


for _formula in (_binom_pmf, _binom_cdf, _binom_sf, _cosine_cdf, _log1mexp):
    formulas(dict.fromkeys(private("scipy.special._ufuncs", _formula.__name__), _formula))
