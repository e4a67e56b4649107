"""The multivariate distributions of `scipy.stats`, and its few functions of samples."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.special as sp
from scipy import stats

from adbench.frontends.numpy.failures import fails_if
from adbench.frontends.numpy.library.arguments import converted, refuse_argument, translation
from adbench.frontends.numpy.library.distributions import refuse_method
from adbench.frontends.numpy.library.families import LOG_2, LOG_PI, LOG_ROOT_2PI
from adbench.frontends.numpy.library.linalg import cholesky, solve_triangular
from adbench.frontends.numpy.library.products import shaped
from adbench.frontends.numpy.library.special import both, guarded, weighted_log
from adbench.frontends.numpy.registry import dispatch, translates
from adbench.frontends.numpy.trace import note
from adbench.frontends.numpy.tracer import Tracer, asarray


class _Spread(NamedTuple):
    """A covariance matrix. `whiten` works on a vector, or on the columns of a matrix."""

    root: Any  # in a tuple, so that a call with it is seen to be traced
    whiten: Callable[[Any], Any]
    half_log_determinant: Callable[[int], Any]

    def distances(self, centred: Any) -> Any:
        """The squared Mahalanobis length of each row."""
        rows = (
            centred
            if centred.ndim == 1
            else shaped(centred, (math.prod(centred.shape[:-1]), centred.shape[-1]))
        )
        return np.squeeze(shaped((self.whiten(rows.T) ** 2).sum(0), centred.shape[:-1]))[()]


def _log_diagonal(factor: Any) -> Any:
    return np.log(np.diagonal(factor)).sum()


@translation(stats.Covariance.from_cholesky)
def _from_cholesky(factor: Any) -> _Spread:
    factor = asarray(factor)
    return _Spread(factor, lambda v: solve_triangular(factor, v, lower=True), lambda _: _log_diagonal(factor))


@translation(stats.Covariance.from_precision)
def _from_precision(precision: Any) -> _Spread:
    factor = cholesky(precision)
    return _Spread(factor, lambda v: factor.T @ v, lambda _: -_log_diagonal(factor))


@translation(stats.Covariance.from_diagonal)
def _from_diagonal(variances: Any) -> _Spread:
    root = np.sqrt(asarray(variances))
    if not root.ndim:
        return _Spread(root, lambda v: v / root, lambda size: size * np.log(root))
    return _Spread(root, lambda v: (v.T / root).T, lambda _: np.log(root).sum())


def _spread(cov: Any, allow_singular: bool) -> _Spread:
    if isinstance(cov, _Spread):
        return cov
    cov = converted(cov.covariance if isinstance(cov, stats.Covariance) else cov, float)
    if cov.ndim < 2:
        fails_if(lambda: (cov <= 0).any(), np.linalg.LinAlgError)
        return _from_diagonal(cov)
    if allow_singular and isinstance(cov, Tracer):
        note("Despite allow_singular=True, the translated density needs a positive definite covariance.")
    elif allow_singular and np.linalg.matrix_rank(cov) < len(cov):
        refuse_argument("scipy.stats.multivariate_normal", "a singular covariance")
    # SciPy raises ValueError for a negative eigenvalue, and LinAlgError, which is one, for a zero.
    return _from_cholesky(cholesky(cov))


def _centred(x: Any, mean: Any, spread: _Spread) -> Any:
    x, mean = asarray(x), None if mean is None else asarray(mean)
    size = len(np.atleast_1d(spread.root)) if mean is None else mean.size
    if size == 1 and x.ndim < 2:
        x = x[..., None]
    if x.shape[-1:] != (size,):
        x = np.broadcast_to(x, (*x.shape[:-1], size))
    return x if mean is None else x - mean


def _normal(x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
    spread = _spread(1 if cov is None else cov, allow_singular)
    centred = _centred(x, mean, spread)
    size = centred.shape[-1]
    return -0.5 * spread.distances(centred) - (spread.half_log_determinant(size) + size * LOG_ROOT_2PI)


def _student(x: Any, loc: Any = None, shape: Any = 1, df: Any = 1, allow_singular: bool = False) -> Any:
    if not isinstance(df, Tracer) and df == math.inf:
        return _normal(x, loc, shape, allow_singular)
    spread = _spread(shape, allow_singular)
    centred = _centred(x, loc, spread)
    size = centred.shape[-1]
    half = (df + size) / 2
    normaliser = sp.gammaln(df / 2) - sp.gammaln(half) + size / 2 * (np.log(df) + LOG_PI)
    return -half * np.log1p(spread.distances(centred) / df) - (normaliser + spread.half_log_determinant(size))


def _dirichlet(x: Any, alpha: Any) -> Any:
    x, alpha = asarray(x), converted(alpha, float)
    if len(x) + 1 == len(alpha):
        x = np.concatenate([x, 1 - x.sum(0, keepdims=True)])
    fails_if(lambda: (alpha <= 0).any() | (x < 0).any() | (abs(x.sum(0) - 1) > 1e-9).any(), ValueError)
    normaliser = sp.gammaln(alpha).sum() - sp.gammaln(alpha.sum())
    return np.squeeze(weighted_log(alpha - 1, x.T).sum(-1))[()] - normaliser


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
    result = _counted(x, n, lambda counts: weighted_log(counts, p).sum(-1))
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
        volumes = (signed - size - 1) * _log_diagonal(inner) - signed * _log_diagonal(outer)
        return (
            volumes - 0.5 * (ratio**2).sum() - df * size / 2 * LOG_2 - dispatch(sp.multigammaln, df / 2, size)
        )

    return log_density


# Each distribution's log-density, and the parameters that a frozen one of SciPy's has.
FAMILIES: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "multivariate_normal": (_normal, ("mean", "cov", "allow_singular")),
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
    def __init__(self, name: str, *args: Any, seed: Any = None, **kwargs: Any) -> None:
        self._name, self._args, self._kwargs = name, args, kwargs

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_") or not hasattr(getattr(stats, self._name), method):
            raise AttributeError(method)
        if method not in _METHODS:
            refuse_method(self._name, method)
        distribution = getattr(stats, self._name)
        unbound = getattr(type(distribution), method)
        return lambda x: dispatch(unbound, distribution, x, *self._args, **self._kwargs)


def _register(name: str, example: Any) -> None:
    def unfrozen(method: str, _: Any, *args: Any, **kwargs: Any) -> Any:
        return _evaluate(name, method, *args, **kwargs)

    def frozen(method: str, law: Any, x: Any) -> Any:
        return _evaluate(name, method, x, *[getattr(law, each) for each in FAMILIES[name][1]])

    kind = type(getattr(stats, name))
    translates(kind.__call__)(lambda _, *args, **kwargs: _Frozen(name, *args, **kwargs))
    for method in _METHODS:
        if hasattr(kind, method):
            translates(getattr(kind, method))(functools.partial(unfrozen, method))
            translates(getattr(type(example), method))(functools.partial(frozen, method))


_register("multivariate_normal", stats.multivariate_normal())
_register("multivariate_t", stats.multivariate_t())
_register("dirichlet", stats.dirichlet([1, 1]))
_register("multinomial", stats.multinomial(1, [0.5, 0.5]))
_register("dirichlet_multinomial", stats.dirichlet_multinomial([1, 1], 1))
_register("wishart", stats.wishart(1, 1))
_register("invwishart", stats.invwishart(1, 1))


@translation(stats.zscore)
def zscore(a: Any, axis: Any = 0, ddof: int = 0) -> Any:
    a = asarray(a)
    return (a - a.mean(axis, keepdims=True)) / a.std(axis, ddof=ddof, keepdims=True)


@translation(stats.entropy)
def entropy(pk: Any, qk: Any = None, base: Any = None, axis: int = 0) -> Any:
    shares = [asarray(each) / asarray(each).sum(axis, keepdims=True) for each in (pk, qk) if each is not None]
    nats = (sp.entr if qk is None else sp.rel_entr)(*shares).sum(axis)
    return nats if base is None else nats / np.log(base)
