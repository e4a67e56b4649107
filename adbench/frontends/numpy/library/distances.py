"""`scipy.spatial.distance`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial import distance

from adbench.frontends.numpy.library.arguments import refuse_argument, translation
from adbench.frontends.numpy.library.guards import guarded
from adbench.frontends.numpy.library.linalg import vector_norm
from adbench.frontends.numpy.library.rearranging import rearranged
from adbench.frontends.numpy.tracer import asarray, is_traced


def _weighted_sum(terms: Any, w: Any) -> Any:
    return (terms if w is None else terms * asarray(w)).sum(-1)


def _root(total: Any, p: Any = None) -> Any:
    """The distance between equal rows, as on a kernel's diagonal, is zero with a derivative of zero."""
    apart = total != 0
    safe = guarded(apart, total, 1.0)
    return guarded(apart, np.sqrt(safe) if p is None else safe ** (1 / p), 0.0)


def _minkowski(u: Any, v: Any, p: Any = 2, w: Any = None) -> Any:
    if not is_traced(p) and p == np.inf:
        return (abs(u - v) if w is None else abs(u - v) * (asarray(w) > 0)).max(-1)
    squared = not is_traced(p) and p == 2
    return _root(_weighted_sum((u - v) ** 2, w)) if squared else _root(_weighted_sum(abs(u - v) ** p, w), p)


def _cosine(u: Any, v: Any) -> Any:
    return 1 - (u * v).sum(-1) / (vector_norm(u, axis=-1) * vector_norm(v, axis=-1))


# Each takes rows that broadcast, and the metric's own arguments.
METRICS: dict[str, Callable[..., Any]] = {
    "euclidean": lambda u, v, w=None: _minkowski(u, v, 2, w),
    "sqeuclidean": lambda u, v, w=None: _weighted_sum((u - v) ** 2, w),
    "cityblock": lambda u, v, w=None: _weighted_sum(abs(u - v), w),
    "chebyshev": lambda u, v: _minkowski(u, v, np.inf),
    "minkowski": _minkowski,
    "seuclidean": lambda u, v, V: _minkowski(u, v, 2, 1 / asarray(V)),
    "mahalanobis": lambda u, v, VI: _root((((u - v) @ asarray(VI)) * (u - v)).sum(-1)),
    "cosine": _cosine,
    "correlation": lambda u, v: _cosine(u - u.mean(-1, keepdims=True), v - v.mean(-1, keepdims=True)),
}


def _measure(function: Any, metric: Any, u: Any, v: Any, options: dict[str, Any]) -> Any:
    options = {name: item for name, item in options.items() if item is not None}
    if not isinstance(metric, str) or metric not in METRICS:
        refuse_argument(function, f"metric={metric!r}")
    try:
        inspect.signature(METRICS[metric]).bind(u, v, **options)
    except TypeError:
        refuse_argument(function, f"metric={metric!r} and {sorted(options) or 'its default arguments'}")
    return METRICS[metric](u, v, **options)


@translation(distance.pdist)
def pdist(X: Any, metric: Any = "euclidean", **options: Any) -> Any:
    X = asarray(X)
    first, second = np.triu_indices(len(X), 1)
    return _measure(distance.pdist, metric, X[first], X[second], options)


@translation(distance.cdist)
def cdist(XA: Any, XB: Any, metric: Any = "euclidean", **options: Any) -> Any:
    return _measure(distance.cdist, metric, asarray(XA)[:, None], asarray(XB), options)


@translation(distance.squareform)
def squareform(X: Any, force: str = "no", checks: bool = True) -> Any:
    return rearranged(lambda positions: distance.squareform(positions, force, checks=False), X)


def _between_vectors(metric: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(metric)
    def between(u: Any, v: Any, *args: Any, **kwargs: Any) -> Any:
        return metric(asarray(u), asarray(v), *args, **kwargs)

    return between


for _name, _metric in METRICS.items():
    translation(getattr(distance, _name))(_between_vectors(_metric))
