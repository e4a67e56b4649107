"""Functions of samples in `scipy.stats` whose own code is compiled, or has unsound derivatives."""

from typing import Any

import numpy as np
import scipy.special as sp
from scipy import stats

from adbench.frontends.numpy.calls import call, may_depend
from adbench.frontends.numpy.library import compiled, distributions, multivariate, quantiles, variables  # noqa: F401
from adbench.frontends.numpy.library.arguments import converted, refuse_argument, translation
from adbench.frontends.numpy.library.covariances import log_diagonal
from adbench.frontends.numpy.library.families import LOG_ROOT_2PI
from adbench.frontends.numpy.library.lazy import private
from adbench.frontends.numpy.library.limits import divided_limit
from adbench.frontends.numpy.library.linalg import solve_triangular
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.tracer import asarray


def _contains_nan(original: Any) -> Any:
    def contains_nan(a: Any, nan_policy: str = "propagate", *args: Any, **kwargs: Any) -> Any:
        """SciPy looks for NaN in order to return it, which the arithmetic does anyway."""
        if nan_policy == "omit":
            refuse_argument("scipy.stats", "nan_policy='omit'")
        return original(np.zeros(asarray(a).shape), nan_policy, *args, **kwargs)

    return contains_nan


for _original in private("scipy._lib._util", "_contains_nan"):
    translates(_original)(_contains_nan(_original))


@translation(stats.zscore)
def zscore(a: Any, axis: Any = 0, ddof: int = 0) -> Any:
    a = asarray(a)
    return (a - a.mean(axis, keepdims=True)) / a.std(axis, ddof=ddof, keepdims=True)


@translation(stats.entropy)
def entropy(pk: Any, qk: Any = None, base: Any = None, axis: Any = 0, keepdims: bool = False) -> Any:
    given = np.broadcast_arrays(
        *[np.atleast_1d(converted(each, float)) for each in (pk, qk) if each is not None]
    )
    shares = [each / each.sum(axis, keepdims=True) for each in given]
    nats = (sp.entr if qk is None else sp.rel_entr)(*shares).sum(axis, keepdims=keepdims)
    return nats if base is None else nats / np.log(base)


# SciPy branches on a power of exactly 0 or 2, and there its formulas have no slope in the power.
@translation(stats.boxcox_llf)
def boxcox_llf(lmb: Any, data: Any, axis: Any = 0, keepdims: bool = False) -> Any:
    logs = np.log(converted(data, float))
    # Measured from the largest term, no power overflows.
    origin = np.where(lmb > 0, logs.max(axis, keepdims=True), logs.min(axis, keepdims=True))
    spread = np.log(divided_limit(np.expm1, lmb, logs - origin).var(axis, keepdims=True))
    count = logs.size // spread.size
    result = (lmb - 1) * logs.sum(axis, keepdims=True) - count * (lmb * origin + spread / 2)
    return result if keepdims else np.squeeze(result, axis)[()]


@translates(*private("scipy.stats._morestats", "_yeojohnson_transform"))
def yeo_johnson(x: Any, lmbda: Any, xp: Any = None) -> Any:
    x = converted(x, float)
    side = np.where(x >= 0, 1.0, -1.0)
    return side * divided_limit(np.expm1, 1 + side * (lmbda - 1), np.log1p(side * x))


@translates(stats.gaussian_kde.logpdf, always=True)
def kde_log_density(kde: Any, x: Any) -> Any:
    if not may_depend((kde, x)):
        return kde.logpdf(x)
    points = np.atleast_2d(converted(x, float))
    points, centres = (
        solve_triangular(kde.cho_cov, each, lower=True) for each in (points.reshape(kde.d, -1), kde.dataset)
    )
    squares = ((points[:, :, None] - centres[:, None]) ** 2).sum(0)
    logs = np.log(kde.weights) - 0.5 * squares
    return call(sp.logsumexp)(logs, -1) - log_diagonal(kde.cho_cov) - kde.d * LOG_ROOT_2PI


@translates(stats.gaussian_kde.evaluate, always=True)
def kde_density(kde: Any, points: Any) -> Any:
    return np.exp(kde_log_density(kde, points)) if may_depend((kde, points)) else kde.evaluate(points)
