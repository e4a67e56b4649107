"""Sums, extremes, running totals and the methods of ufuncs."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from adbench.frontends.numpy.assignment import setitem
from adbench.frontends.numpy.indexing import getitem
from adbench.frontends.numpy.library.arguments import converted, copied, known, translation
from adbench.frontends.numpy.registry import dispatch, public_name
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import Tracer, apply, asarray
from adbench.frontends.numpy.views import reshape


def axes_of(array: Any, axis: Any) -> tuple[int, ...]:
    if axis is None or (not array.ndim and axis in (0, -1)):
        return tuple(range(array.ndim))
    return tuple(sorted(normalize_axis_tuple(axis, array.ndim)))


def with_axes(result: Any, array: Any, axis: Any, keepdims: bool = True) -> Any:
    """A reduction's result with the reduced axes back in, at length one."""
    if not keepdims:
        return result
    axes = axes_of(array, axis)
    return reshape(result, [1 if at in axes else size for at, size in enumerate(array.shape)])


def reduced(op: str, a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    a = asarray(a)
    axes = axes_of(a, axis)
    result = apply(op, a, axis=axes) if axes else apply(op, reshape(a, (*a.shape, 1)), axis=(a.ndim,))
    return with_axes(result, a, axis, keepdims)


def along(op: str, a: Any, axis: Any) -> Any:
    """A primitive that works along one axis, which is all of the array if `axis` is None."""
    a = asarray(a)
    if axis is None or not a.ndim:
        a, axis = reshape(a, -1), 0
    return apply(op, a, axis=normalize_axis_index(axis, a.ndim))


def _like_input(result: Any, a: Any) -> Any:
    """Products are taken in floats, but those of whole numbers are whole."""
    return result if a.dtype.kind == "f" else converted(result, int)[()]


def _reduction(op: str, ufunc: np.ufunc, neutral: Any) -> Callable[..., Any]:
    def reduce(
        a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        a = asarray(a)
        if where is not True:
            a = apply("where", where, a, initial if neutral is None else neutral)
        result = reduced(op, a, axis, keepdims)
        if op == "prod":
            result = _like_input(result, a)
        elif op != "sum" and a.dtype == bool:
            result = converted(result, bool)[()]
        return result if initial is None else ufunc(result, initial)

    return reduce


total = translation(np.sum, np.ndarray.sum)(_reduction("sum", np.add, False))
product = translation(np.prod, np.ndarray.prod)(_reduction("prod", np.multiply, True))
largest = translation(np.max, np.amax, np.ndarray.max)(_reduction("max", np.maximum, None))
smallest = translation(np.min, np.amin, np.ndarray.min)(_reduction("min", np.minimum, None))
some = translation(np.any, np.ndarray.any)(_reduction("any", np.logical_or, False))
every = translation(np.all, np.ndarray.all)(_reduction("all", np.logical_and, True))


@translation(np.ptp)
def ptp(a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return largest(a, axis, keepdims=keepdims) - smallest(a, axis, keepdims=keepdims)


@translation(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return total(converted(a, bool), axis, keepdims=keepdims)


@translation(np.argmax, np.ndarray.argmax)
def argmax(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return with_axes(along("argmax", a, axis), asarray(a), axis, keepdims)


@translation(np.argmin, np.ndarray.argmin)
def argmin(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return with_axes(along("argmin", a, axis), asarray(a), axis, keepdims)


@translation(np.cumsum, np.ndarray.cumsum)
def cumsum(a: Any, axis: Any = None) -> Any:
    return along("cumsum", a, axis)


@translation(np.cumprod, np.ndarray.cumprod)
def cumprod(a: Any, axis: Any = None) -> Any:
    return _like_input(along("cumprod", a, axis), asarray(a))


def _cumulative(running: Callable[..., Any], neutral: int) -> Callable[..., Any]:
    def cumulative(x: Any, axis: Any = None, include_initial: bool = False) -> Any:
        result = running(x, axis)
        return np.insert(result, 0, neutral, axis) if include_initial else result

    return cumulative


translation(np.cumulative_sum)(_cumulative(cumsum, 0))
translation(np.cumulative_prod)(_cumulative(cumprod, 1))

_REDUCTIONS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: total,
    np.multiply: product,
    np.maximum: largest,
    np.minimum: smallest,
    np.logical_or: some,
    np.logical_and: every,
}


@translation(np.ufunc.reduce)
def ufunc_reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    if ufunc in _REDUCTIONS:
        return _REDUCTIONS[ufunc](array, axis, keepdims=keepdims, initial=initial, where=where)
    if where is not True:
        refuse(f"`{public_name(ufunc)}.reduce` with `where=`", "Mask the array with np.where first.")
    array = asarray(array)
    if ufunc is np.logaddexp:
        result = reduced("logsumexp", array, axis, keepdims)
        return result if initial is None else ufunc(result, initial)
    rows = list(array.ravel() if axis is None else np.moveaxis(array, axis, 0))
    result = functools.reduce(ufunc, rows if initial is None else [initial, *rows])
    return with_axes(copied(result), array, axis, keepdims)


@translation(np.ufunc.accumulate)
def ufunc_accumulate(ufunc: np.ufunc, array: Any, axis: int = 0) -> Any:
    if ufunc in (np.add, np.multiply):
        return (cumsum if ufunc is np.add else cumprod)(array, axis)
    rows = np.moveaxis(asarray(array), axis, 0)
    if ufunc in _REDUCTIONS or ufunc is np.logaddexp:
        # An associative operation takes log2(n) steps on whole arrays.
        for doubling in range((len(rows) - 1).bit_length()):
            gap = 2**doubling
            rows = np.concatenate([rows[:gap], ufunc(rows[:-gap], rows[gap:])])
    else:
        running = [rows[0]]
        for row in rows[1:]:
            running.append(ufunc(running[-1], row))
        rows = asarray(running)
    return copied(np.moveaxis(rows, 0, axis))


@translation(np.ufunc.outer)
def ufunc_outer(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    return dispatch(ufunc, reshape(a, a.shape + (1,) * b.ndim), b)


def group_sums(values: Any, groups: Any, size: int) -> Any:
    """Row i of the result is the sum of the rows of `values` whose group is i."""
    return apply("scatter_add", values, groups, size=int(size))


def _require_add(ufunc: np.ufunc, method: str) -> None:
    if ufunc is not np.add:
        refuse(f"`{public_name(ufunc)}.{method}`", f"Use np.add.{method}, or write a loop.")


@translation(np.ufunc.at)
def ufunc_at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None) -> None:
    if ufunc is np.subtract:
        ufunc, b = np.add, -asarray(b)
    _require_add(ufunc, "at")
    target = asarray(a)
    positions = asarray(getitem(np.arange(target.size).reshape(target.shape), indices))
    values = np.broadcast_to(asarray(b), positions.shape)
    sums = group_sums(reshape(values, -1), reshape(positions, -1), target.size)
    setitem(a, ..., target + reshape(sums, target.shape))


@translation(np.ufunc.reduceat)
def ufunc_reduceat(ufunc: np.ufunc, array: Any, indices: Any, axis: int = 0) -> Any:
    _require_add(ufunc, "reduceat")
    rows, starts = np.moveaxis(asarray(array), axis, 0), np.asarray(known(indices, "A list of starts"))
    lengths = np.maximum(np.diff(starts, append=len(rows)), 1)
    taken = np.concatenate([np.arange(start, start + length) for start, length in zip(starts, lengths)])
    rows = rows if np.array_equal(taken, np.arange(len(rows))) else rows[taken]
    return np.moveaxis(group_sums(rows, np.repeat(np.arange(len(starts)), lengths), len(starts)), 0, axis)


@translation(np.bincount)
def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    groups = asarray(x)
    if isinstance(groups, Tracer):
        if not minlength:
            refuse(
                "`np.bincount` of groups that depend on the parameters", "Give their number as minlength=."
            )
        size = minlength
    else:
        groups, size = groups.astype(int, casting="safe"), len(np.bincount(groups, minlength=minlength))
    if weights is None:
        return converted(group_sums(np.ones(len(groups)), groups, size), int)
    if asarray(weights).shape != groups.shape:
        raise ValueError("The weights and list don't have the same length.")
    return group_sums(weights, groups, size)
