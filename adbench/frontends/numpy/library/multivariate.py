"""The multivariate distributions of `scipy.stats`."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special as sp
from scipy import stats

from adbench.frontends.numpy.calls import call, followed, may_depend
from adbench.frontends.numpy.failures import fails_if
from adbench.frontends.numpy.library.arguments import converted
from adbench.frontends.numpy.library.covariances import Measures, dimension, log_diagonal, measured
from adbench.frontends.numpy.library.families import LOG_2, LOG_PI, LOG_ROOT_2PI
from adbench.frontends.numpy.library.guards import both, guarded
from adbench.frontends.numpy.library.linalg import cholesky, solve_triangular
from adbench.frontends.numpy.library.products import shaped
from adbench.frontends.numpy.registry import dispatch, translates
from adbench.frontends.numpy.tracer import asarray


def _elliptical(x: Any, mean: Any, cov: Any, singular: Any, formula: Callable[[Measures, int], Any]) -> Any:
    x, mean, cov = asarray(x), None if mean is None else asarray(mean), 1 if cov is None else cov
    size = dimension(cov) if mean is None else mean.size
    if size == 1 and x.ndim < 2:
        x = x[..., None]
    if x.shape[-1:] != (size,):
        x = np.broadcast_to(x, (*x.shape[:-1], size))
    x = x if mean is None else x - mean
    rows = x if x.ndim == 1 else shaped(x, (math.prod(x.shape[:-1]), size))
    return np.squeeze(shaped(formula(measured(rows, cov, singular), size), x.shape[:-1]))[()]


def _normal(x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
    def formula(of: Measures, size: int) -> Any:
        return guarded(
            of.inside, -0.5 * of.distances - (of.half_log_determinant + of.rank * LOG_ROOT_2PI), -np.inf
        )

    return _elliptical(x, mean, cov, allow_singular, formula)


def _student(x: Any, loc: Any = None, shape: Any = 1, df: Any = 1, allow_singular: Any = False) -> Any:
    df = converted(1 if df is None else df, float)
    fails_if(lambda: ~(df > 0), ValueError)
    finite = np.isfinite(df)

    def formula(of: Measures, size: int) -> Any:
        n = guarded(finite, df, 1.0)
        half = (n + size) / 2
        normaliser = sp.gammaln(n / 2) - sp.gammaln(half) + size / 2 * (np.log(n) + LOG_PI)
        student = -half * np.log1p(of.distances / n) - (normaliser + of.half_log_determinant)
        return guarded(
            finite, student, -0.5 * of.distances - (of.half_log_determinant + of.rank * LOG_ROOT_2PI)
        )

    return _elliptical(x, loc, shape, allow_singular, formula)


def _dirichlet(x: Any, alpha: Any) -> Any:
    x, alpha = asarray(x), converted(alpha, float)
    if len(x) + 1 == len(alpha):
        x = np.concatenate([x, 1 - x.sum(0, keepdims=True)])
    fails_if(lambda: (alpha <= 0).any() | (x < 0).any() | (abs(x.sum(0) - 1) > 1e-9).any(), ValueError)
    normaliser = sp.gammaln(alpha).sum() - sp.gammaln(alpha.sum())
    return np.squeeze(sp.xlogy(alpha - 1, x.T).sum(-1))[()] - normaliser


def _counted(x: Any, n: Any, log_weight: Callable[[Any], Any]) -> Any:
    """The log-probability of counts, from that of one sequence of draws with those counts."""
    x, n = converted(x, float), asarray(n)
    counts = guarded(x >= 0, x, 0.0)
    orders = sp.gammaln(n + 1) - sp.gammaln(counts + 1).sum(-1)
    possible = both(((x >= 0) & (x == np.floor(x))).all(-1), x.sum(-1) == n)
    return guarded(possible, orders + log_weight(counts), -np.inf)


def _multinomial(x: Any, n: Any, p: Any) -> Any:
    p = asarray(p)
    # Like SciPy, make up the last probability from the others only if they are clearly off.
    gap = 1 - p.sum(-1, keepdims=True)
    last = np.arange(p.shape[-1]) == p.shape[-1] - 1
    p = p + np.where(last & (abs(gap) > 10 * np.finfo(float).eps), gap, 0.0)
    result = _counted(x, n, lambda counts: sp.xlogy(counts, p).sum(-1))
    return guarded(both(((p >= 0) & (p <= 1)).all(-1), asarray(n) >= 0), result, np.nan)


def _dirichlet_multinomial(x: Any, alpha: Any, n: Any) -> Any:
    alpha = asarray(alpha)
    fails_if(lambda: (alpha <= 0).any(), ValueError)
    total = alpha.sum(-1)
    normaliser = sp.gammaln(total + asarray(n)) - sp.gammaln(total)
    return _counted(
        x, n, lambda counts: (sp.gammaln(counts + alpha) - sp.gammaln(alpha)).sum(-1) - normaliser
    )


def _wishart_family(inverse: bool) -> Callable[..., Any]:
    def factor(matrix: Any) -> Any:
        return cholesky(matrix if matrix.ndim == 2 else np.diag(np.atleast_1d(matrix)))

    def log_density(x: Any, df: Any, scale: Any) -> Any:
        x, outer = asarray(x), factor(converted(scale, float))
        size = len(outer)
        if x.ndim == 3 or (size == 1 and x.ndim == 1):
            return np.squeeze(asarray([log_density(each, df, scale) for each in np.moveaxis(x, -1, 0)]))[()]
        inner = factor(x if x.ndim else x * np.ones(size))
        ratio = solve_triangular(*((inner, outer) if inverse else (outer, inner)), lower=True)
        signed = -df if inverse else df
        volumes = (signed - size - 1) * log_diagonal(inner) - signed * log_diagonal(outer)
        return (
            volumes - 0.5 * (ratio**2).sum() - df * size / 2 * LOG_2 - dispatch(sp.multigammaln, df / 2, size)
        )

    return log_density


# Each distribution's log-density, and the parameters that a frozen one of SciPy's has.
FAMILIES: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "multivariate_normal": (_normal, ("mean", "cov_object")),
    "multivariate_t": (_student, ("loc", "shape", "df")),
    "dirichlet": (_dirichlet, ("alpha",)),
    "multinomial": (_multinomial, ("n", "p")),
    "dirichlet_multinomial": (_dirichlet_multinomial, ("alpha", "n")),
    "wishart": (_wishart_family(inverse=False), ("df", "scale")),
    "invwishart": (_wishart_family(inverse=True), ("df", "scale")),
}
_METHODS = ("logpdf", "pdf", "logpmf", "pmf")


def _evaluate(name: str, method: str, *args: Any, **kwargs: Any) -> Any:
    with np.errstate(all="ignore"):
        result = FAMILIES[name][0](*args, **kwargs)
    return result if method.startswith("log") else np.exp(result)


class _Frozen:
    """Its densities are ours. For anything else SciPy's own frozen distribution is made."""

    def __init__(self, name: str, *args: Any, seed: Any = None, **kwargs: Any) -> None:
        self._name, self._args, self._kwargs = name, args, kwargs

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_"):
            raise AttributeError(method)
        distribution = getattr(stats, self._name)
        if method in _METHODS and hasattr(distribution, method):
            unbound = getattr(type(distribution), method)
            return lambda x: dispatch(unbound, distribution, x, *self._args, **self._kwargs)
        made = followed(type(distribution).__call__)(distribution, *self._args, **self._kwargs)
        described = getattr(type(made), method, None)
        return call(described.fget)(made) if isinstance(described, property) else getattr(made, method)


def _register(name: str, example: Any) -> None:
    kind = type(getattr(stats, name))

    def unfrozen(method: str, distribution: Any, *args: Any, **kwargs: Any) -> Any:
        if not may_depend((args, kwargs)):
            return getattr(distribution, method)(*args, **kwargs)
        if (name, method) == ("multivariate_t", "logpdf") and len(args) < 5:  # it allows that unasked
            kwargs.setdefault("allow_singular", None)
        return _evaluate(name, method, *args, **kwargs)

    def frozen(method: str, law: Any, x: Any) -> Any:
        options = {"allow_singular": True} if name == "multivariate_t" else {}
        return _evaluate(name, method, x, *[getattr(law, each) for each in FAMILIES[name][1]], **options)

    def freeze(distribution: Any, *args: Any, **kwargs: Any) -> Any:
        return _Frozen(name, *args, **kwargs) if may_depend((args, kwargs)) else distribution(*args, **kwargs)

    # Always, since the parameters may be hidden in a `Covariance`.
    translates(kind.__call__, always=True)(freeze)
    for method in _METHODS:
        if hasattr(kind, method):
            translates(getattr(kind, method), always=True)(functools.partial(unfrozen, method))
            translates(getattr(type(example), method))(functools.partial(frozen, method))


_register("multivariate_normal", stats.multivariate_normal())
_register("multivariate_t", stats.multivariate_t())
_register("dirichlet", stats.dirichlet([1, 1]))
_register("multinomial", stats.multinomial(1, [0.5, 0.5]))
_register("dirichlet_multinomial", stats.dirichlet_multinomial([1, 1], 1))
_register("wishart", stats.wishart(1, 1))
_register("invwishart", stats.invwishart(1, 1))
