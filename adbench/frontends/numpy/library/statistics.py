"""Means, variances, quantiles and covariances, with and without NaN."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from adbench.frontends.numpy.library.arguments import converted, known, refuse_argument, translation
from adbench.frontends.numpy.library.rearranging import sort, take, take_along_axis
from adbench.frontends.numpy.library.reductions import axes_of, reduced, total, with_axes
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import Tracer, apply, asarray, is_surely


def _count(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True:
        return math.prod(a.shape[at] for at in axes_of(a, axis))
    return total(np.broadcast_to(asarray(where), a.shape), axis, keepdims=keepdims)


@translation(np.mean, np.ndarray.mean)
def mean(a: Any, axis: Any = None, *, keepdims: bool = False, where: Any = True) -> Any:
    a = asarray(a)
    return total(a, axis, keepdims=keepdims, where=where) / _count(a, axis, keepdims, where)


_mean = mean


@translation(np.var, np.ndarray.var)
def var(
    a: Any,
    axis: Any = None,
    *,
    ddof: Any = 0,
    keepdims: bool = False,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    a = asarray(a)
    centred = a - (_mean(a, axis, keepdims=axis is not None, where=where) if mean is None else mean)
    if where is not True:
        centred = apply("where", where, centred, 0.0)
    freedom = np.maximum(_count(a, axis, keepdims, where) - (ddof if correction is None else correction), 0)
    return total(centred**2, axis, keepdims=keepdims) / freedom


def _after(function: Callable[..., Any], finish: Callable[[Any], Any]) -> Callable[..., Any]:
    def composed(*args: Any, **kwargs: Any) -> Any:
        return finish(function(*args, **kwargs))

    composed.__wrapped__ = function  # type: ignore[attr-defined]
    return composed


std = translation(np.std, np.ndarray.std)(_after(var, np.sqrt))


@translation(np.average)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, keepdims: bool = False
) -> Any:
    a = asarray(a)
    if weights is None:
        result = mean(a, axis, keepdims=keepdims)
        return (result, np.full(result.shape, a.size / result.size)[()]) if returned else result
    weights = asarray(weights)
    if weights.shape != a.shape:
        spread = weights.reshape(weights.shape + (1,) * (a.ndim - weights.ndim))
        weights = np.moveaxis(spread, range(weights.ndim), axis)
    weight = total(weights, axis, keepdims=keepdims)
    result = total(a * weights, axis, keepdims=keepdims) / weight
    return (
        (result, np.broadcast_to(converted(weight, float), result.shape).copy()[()]) if returned else result
    )


def _sorted_first(a: Any, axis: Any) -> Any:
    """The reduced axes as one, in front, and sorted."""
    axes = axes_of(a, axis)
    moved = np.moveaxis(converted(a, float), axes, range(len(axes)))
    return sort(moved.reshape(-1, *moved.shape[len(axes) :]), 0)


_PLACES: dict[str, Callable[[Any], tuple[Any, Any]]] = {
    "linear": lambda at: (np.floor(at), at - np.floor(at)),
    "lower": lambda at: (np.floor(at), 0.0),
    "higher": lambda at: (np.ceil(at), 0.0),
    "nearest": lambda at: (np.rint(at), 0.0),
    "midpoint": lambda at: (np.floor(at), 0.5 * (at != np.floor(at))),
}


def _quantile(skips_nan: bool, whole: float) -> Callable[..., Any]:
    def quantile(a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False) -> Any:
        a, q = asarray(a), asarray(q) / whole
        if method not in _PLACES:
            refuse_argument(np.quantile, f"method={method!r}")
        rows = _sorted_first(a, axis)
        last = np.maximum((~np.isnan(rows)).sum(0) - 1, 0) if skips_nan else len(rows) - 1
        place, share = _PLACES[method](q.reshape(q.shape + (1,) * (rows.ndim - 1)) * last)

        def at(places: Any) -> Any:
            places = converted(np.minimum(places, last), int)
            if not skips_nan:
                return take(rows, places.reshape(q.shape), 0)
            return take_along_axis(rows, places.reshape(-1, *rows.shape[1:]), 0).reshape(places.shape)

        result = at(place)
        if method in ("linear", "midpoint") and not is_surely(a, Sign.FINITE):
            # NumPy starts from the nearer entry, which decides what an infinity gives.
            above = at(place + ((share != 0) | (method == "linear")))
            rise = above - result
            result = np.where(share < 0.5, result + share * rise, above - (1 - share) * rise)
        elif isinstance(share, Tracer) or np.any(share):
            result = result + share * (at(place + 1) - result)
        if not skips_nan:
            result = np.where(np.isnan(rows[-1]), np.nan, result)[()]
        kept = with_axes(np.empty(rows.shape[1:]), a, axis, keepdims).shape
        return result.reshape(q.shape + kept) if keepdims else result

    return quantile


quantile = translation(np.quantile)(_quantile(False, 1))
nanquantile = translation(np.nanquantile)(_quantile(True, 1))
translation(np.percentile)(_quantile(False, 100))
translation(np.nanpercentile)(_quantile(True, 100))


def _median(skips_nan: bool) -> Callable[..., Any]:
    def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        """The mean of the middle entries. Interpolating between them would make NaN of an infinity."""
        a = asarray(a)
        rows = _sorted_first(a, axis)
        count = len(rows)
        if skips_nan and not is_surely(a, Sign.FINITE):
            count = (~np.isnan(rows)).sum(0, keepdims=True)
            low, high = (
                take_along_axis(rows, at, 0)[0] for at in (np.maximum(count - 1, 0) // 2, count // 2)
            )
            result = (low + high) / 2
        else:
            result = rows[count // 2] if count % 2 else (rows[count // 2 - 1] + rows[count // 2]) / 2
            if not is_surely(a, Sign.FINITE):
                result = np.where(np.isnan(rows[-1]), np.nan, result)
        return with_axes(result, a, axis, keepdims)

    return median


translation(np.median)(_median(False))
translation(np.nanmedian)(_median(True))


@translation(np.cov)
def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    parts = [
        np.atleast_2d(asarray(each).T if not rowvar else asarray(each)) for each in (m, y) if each is not None
    ]
    rows = np.concatenate(parts)
    centred = rows - mean(rows, 1, keepdims=True)
    freedom = rows.shape[1] - (
        int(not bias) if ddof is None else known(ddof, "A number of degrees of freedom")
    )
    return np.squeeze(centred @ centred.T / freedom)


@translation(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    matrix = cov(x, y, rowvar)
    if not matrix.ndim:
        return matrix / matrix
    spread = np.sqrt(np.diagonal(matrix))
    return matrix / spread[:, None] / spread


def _filled(a: Any, neutral: float) -> Any:
    a = asarray(a)
    return apply("where", np.isnan(a), neutral, a) if a.dtype.kind == "f" else a


def _filling(function: Callable[..., Any], neutral: float) -> Callable[..., Any]:
    def skipping(a: Any, *args: Any, **kwargs: Any) -> Any:
        return function(_filled(a, neutral), *args, **kwargs)

    return skipping


def _masking(function: Callable[..., Any]) -> Callable[..., Any]:
    def skipping(a: Any, *args: Any, where: Any = True, **kwargs: Any) -> Any:
        present = ~np.isnan(asarray(a))
        return function(_filled(a, 0.0), *args, where=present if where is True else present & where, **kwargs)

    skipping.__wrapped__ = function  # type: ignore[attr-defined]
    return skipping


def _nan_extreme(op: str, neutral: float) -> Callable[..., Any]:
    def extreme(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        empty = reduced("all", np.isnan(asarray(a)), axis, keepdims)
        return apply("where", empty, np.nan, reduced(op, _filled(a, neutral), axis, keepdims))

    return extreme


for _skipping, _plain, _neutral in (
    (np.nansum, np.sum, 0.0),
    (np.nanprod, np.prod, 1.0),
    (np.nancumsum, np.cumsum, 0.0),
    (np.nancumprod, np.cumprod, 1.0),
    (np.nanargmax, np.argmax, -np.inf),
    (np.nanargmin, np.argmin, np.inf),
):
    translation(_skipping)(_filling(_plain, _neutral))
translation(np.nanmean)(_masking(mean))
translation(np.nanvar)(_masking(var))
translation(np.nanstd)(_masking(std))
translation(np.nanmax)(_nan_extreme("max", -np.inf))
translation(np.nanmin)(_nan_extreme("min", np.inf))
