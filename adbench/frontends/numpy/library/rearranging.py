"""Functions that only move entries. NumPy runs them on positions, and the program gathers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
from numpy.lib.array_utils import normalize_axis_index

from adbench.frontends.numpy.assignment import setitem
from adbench.frontends.numpy.indexing import getitem
from adbench.frontends.numpy.library.arguments import converted, copied, known, refuse_argument, translation
from adbench.frontends.numpy.library.building import concatenate
from adbench.frontends.numpy.library.products import shaped
from adbench.frontends.numpy.library.reductions import along
from adbench.frontends.numpy.masks import selected
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import Tracer, apply, asarray, is_surely, is_traced, lift


def rearranged(function: Callable[..., Any], *sources: Any) -> Any:
    """`function(*sources)`, whose result holds nothing but entries of the sources, and zeros."""
    arrays = [asarray(each) for each in sources]
    starts = np.cumsum([1] + [each.size for each in arrays])
    numbered = [
        np.arange(start, start + each.size).reshape(each.shape) for start, each in zip(starts, arrays)
    ]
    positions = np.asarray(function(*numbered)).astype(int) - 1
    if positions.size and positions.min() < 0:
        arrays.append(np.zeros(1, arrays[0].dtype))
    pool = concatenate(arrays, None) if len(arrays) > 1 else shaped(arrays[0], (arrays[0].size,))
    return getitem(pool, positions)


def _moves(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that takes its entries from its first argument."""

    def moved(*args: Any, **kwargs: Any) -> Any:
        source, *others = args or [kwargs.pop(next(iter(kwargs)))]
        what = f"An argument of `{function.__name__}`, other than the array,"
        others, kwargs = (
            [known(each, what) for each in others],
            {k: known(v, what) for k, v in kwargs.items()},
        )
        return rearranged(lambda positions: function(positions, *others, **kwargs), source)

    return moved


_function: Any
for _function in (
    np.tile,
    np.repeat,
    np.ndarray.repeat,
    np.roll,
    np.delete,
    np.resize,
    scipy.linalg.circulant,
):
    translates(_function)(_moves(_function))


def _optional_second(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda c, r=None: rearranged(function, *([c] if r is None else [c, r]))


translation(scipy.linalg.toeplitz)(_optional_second(scipy.linalg.toeplitz))
translation(scipy.linalg.hankel)(_optional_second(scipy.linalg.hankel))
translation(scipy.linalg.block_diag)(lambda *blocks: rearranged(scipy.linalg.block_diag, *blocks))


@translation(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    obj, arr = known(obj, "A place to insert at"), asarray(arr)
    values = asarray(values).astype(arr.dtype)
    return rearranged(lambda old, new: np.insert(old, obj, new, axis), arr, values)


@translation(np.pad)
def pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    pad_width = known(pad_width, "A width to pad by")
    if mode == "constant":
        return rearranged(
            lambda old, new: np.pad(old, pad_width, constant_values=new), array, constant_values
        )
    if mode not in ("edge", "reflect", "symmetric", "wrap"):
        refuse_argument(np.pad, f"mode={mode!r}")
    return rearranged(lambda old: np.pad(old, pad_width, mode), array)  # type: ignore[call-overload]


@translation(np.take, np.ndarray.take)
def take(a: Any, indices: Any, axis: Any = None, *, mode: str = "raise") -> Any:
    a, indices = asarray(a), asarray(indices)
    if axis is None:
        a, axis = shaped(a, (a.size,)), 0
    axis = normalize_axis_index(axis, a.ndim)
    if mode != "raise":
        indices = indices % a.shape[axis] if mode == "wrap" else np.clip(indices, 0, a.shape[axis] - 1)
    taken = getitem(a, (*[slice(None)] * axis, indices.astype(int) if indices.dtype == bool else indices))
    return taken if indices.ndim else copied(taken)[()]


def _along_axis(shape: tuple[int, ...], indices: Any, axis: int) -> tuple[Any, ...]:
    grid: list[Any] = list(np.indices(shape, sparse=True))
    grid[axis] = indices
    return tuple(grid)


@translation(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    arr = asarray(arr)
    return take(arr, indices) if axis is None else getitem(arr, _along_axis(arr.shape, indices, axis))


@translation(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    setitem(arr, _along_axis(arr.shape, indices, axis), values)


def nonzero(mask: Any) -> tuple[Any, ...]:
    mask = converted(mask, bool)
    if not is_traced(mask) or lift(mask).constant is not None:
        return np.nonzero(known(mask, "A mask"))
    return tuple(selected(positions, mask) for positions in np.indices(mask.shape))


@translation(np.compress)
def compress(condition: Any, a: Any, axis: Any = None) -> Any:
    a = asarray(a)
    if axis is None:
        a, axis = shaped(a, (a.size,)), 0
    return getitem(a, (*[slice(None)] * normalize_axis_index(axis, a.ndim), *nonzero(np.ravel(condition))))


translation(np.ndarray.compress)(lambda a, condition, axis=None: compress(condition, a, axis))
translation(np.extract)(lambda condition, arr: compress(condition, arr))
translation(np.nonzero, np.ndarray.nonzero)(nonzero)
translation(np.flatnonzero)(lambda a: nonzero(np.ravel(a))[0])
translation(np.argwhere)(lambda a: np.argwhere(known(a, "A mask for `np.argwhere`")))


@translation(np.sort)
def sort(a: Any, axis: Any = -1) -> Any:
    a = asarray(a)
    return along("sort", a, axis).astype(a.dtype, copy=False)


translation(np.ndarray.sort)(lambda a, axis=-1: setitem(a, ..., sort(a, axis)))
translation(np.argsort, np.ndarray.argsort)(lambda a, axis=-1: along("argsort", a, axis))
# A sorted array is partitioned at every place.
translation(np.partition)(lambda a, kth, axis=-1: sort(a, axis))
translation(np.argpartition)(lambda a, kth, axis=-1: along("argsort", a, axis))


@translation(np.searchsorted, np.ndarray.searchsorted)
def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    a, v = asarray(a), asarray(v)
    if not isinstance(a, Tracer) and not isinstance(v, Tracer):
        return np.searchsorted(a, v, side)  # type: ignore[call-overload]
    # Counted from the right, so that NaN comes last as it does in NumPy.
    after = apply("greater_equal" if side == "left" else "greater", a, v[..., None] if v.ndim else v)
    if a.dtype.kind == "f" and not is_surely(a, Sign.FINITE):
        after = after | (np.isnan(a) & ((side == "left") | (v == v)[..., None]))
    return len(a) - after.sum(-1)


@translation(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    bins, side = asarray(bins), "left" if right else "right"
    return np.where(
        ~(bins[0] > bins[-1]), searchsorted(bins, x, side), len(bins) - searchsorted(bins[::-1], x, side)
    )
