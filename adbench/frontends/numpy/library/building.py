"""Making arrays, and joining them."""

import itertools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from adbench.frontends.numpy.assignment import setitem
from adbench.frontends.numpy.library.arguments import converted, copied, known, refuse_argument, translation
from adbench.frontends.numpy.library.shapes import broadcast_arrays, broadcast_to, diagonal
from adbench.frontends.numpy.masks import Selection, refuse_selection, selected
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.trace import current
from adbench.frontends.numpy.tracer import Tracer, apply, asarray, is_traced, lift
from adbench.frontends.numpy.views import blank, reshape, transpose

# Up to this many arrays are joined as written. More probably come from a loop, and are stacked first.
_FEW = 3


@translation(np.array)
def array(item: Any, dtype: Any = None, *, copy: Any = True, ndmin: int = 0, order: Any = None) -> Any:
    copy = None if copy is np._CopyMode.IF_NEEDED else copy
    result = asarray(item) if dtype is None else converted(item, dtype)
    if order in ("C", "F") and not copy and isinstance(result, Tracer):
        copy = not result.positions.flags[order]
    if result.ndim < ndmin:
        result = reshape(result, (1,) * (ndmin - result.ndim) + result.shape)
    return copied(result) if copy else result


@translation(np.asarray, np.asanyarray, np.asarray_chkfinite)
def as_array(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return array(a, dtype, copy=copy, order=order)


@translation(np.require)
def require(a: Any, dtype: Any = None, requirements: Any = None) -> Any:
    flags = {flag[0].upper() for flag in requirements or ()}
    must_copy = "O" in flags and getattr(a, "is_view", False)
    return array(a, dtype, copy=must_copy, order=next(iter(flags & {"C", "F"}), None))


@translation(np.ascontiguousarray)
def contiguous(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=False, ndmin=1, order="C")


translation(np.asfortranarray)(lambda a, dtype=None: array(a, dtype, copy=False, ndmin=1, order="F"))


translation(np.copy, np.ndarray.copy)(lambda a, order=None: copied(a))
translation(np.ndarray.astype, np.astype)(lambda a, dtype, copy=True: array(a, dtype, copy=copy))
for _type in (np.float64, np.float32, np.int64, np.int32, np.bool_):
    translates(_type)(lambda item, dtype=_type: array(item, dtype))


@translates(np.fromiter, always=True)
def fromiter(iter: Any, dtype: Any, count: int = -1, **options: Any) -> Any:
    items = list(iter if count < 0 else itertools.islice(iter, count))
    return array(items, dtype) if is_traced(items) else np.fromiter(items, dtype, count, **options)


@translation(np.ndarray.tolist)
def tolist(a: Any) -> Any:
    a, current().has_python_floats = asarray(a), True
    return [tolist(row) for row in a] if a.ndim else a if isinstance(a, Tracer) else a.item()


@translation(np.ndarray.item)
def item(a: Any, *position: Any) -> Any:
    a, current().has_python_floats = asarray(a), True
    return reshape(a, -1)[np.arange(a.size).reshape(a.shape).item(*position)]


@translation(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return array(broadcast_to(fill_value, shape), dtype)


@translation(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    a = asarray(a)
    return full(a.shape if shape is None else shape, fill_value, dtype or a.dtype)


@translation(np.linspace)
def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, *, axis: int = 0
) -> Any:
    start, stop = broadcast_arrays(start, stop)
    shares, step = np.linspace(0.0, 1.0, known(num, "A number of points"), endpoint, retstep=True)
    shares = shares.reshape(-1, *[1] * start.ndim)
    points = np.moveaxis(np.where(shares == 1, stop, start + shares * (stop - start)), 0, axis)
    return (points, step * (stop - start)) if retstep else points


@translation(np.logspace)
def logspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0) -> Any:
    if np.ndim(base):
        refuse_argument(np.logspace, "an array as base=")
    return base ** linspace(start, stop, num, endpoint)


@translation(np.geomspace)
def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    start, stop = asarray(start), asarray(stop)
    return np.sign(start) * np.exp(linspace(np.log(abs(start)), np.log(abs(stop)), num, endpoint))


@translation(np.stack)
def stack(arrays: Any, axis: int = 0) -> Any:
    parts = [asarray(each) for each in arrays]
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    if len(parts) <= _FEW:
        return apply("stack", *parts, axis=axis)
    return np.moveaxis(apply("stack", *parts, axis=0), 0, axis)


def _joined(arrays: Any, axis: int, lifted: Any = None) -> Any:
    """Concatenate, after giving each array the shape that the NumPy function `lifted` would."""
    if isinstance(arrays, list | tuple) and any(isinstance(each, Selection) for each in arrays):
        return _joined_selections(arrays, axis)
    parts = []
    # Arrays of one shape are stacked, so that a loop that made them can become a scan.
    for shape, group in itertools.groupby(map(asarray, arrays), lambda each: each.shape):
        run, target = list(group), shape if lifted is None else lifted(blank(shape)).shape
        at = normalize_axis_index(axis, len(target))
        if len(run) == 1 or (len(run) <= _FEW and target == shape):
            parts += [each if target == shape else reshape(each, target) for each in run]
            continue
        merged = (*target[:at], len(run) * target[at], *target[at + 1 :])
        if target[at] == 1 and target[:at] + target[at + 1 :] == shape:
            parts.append(stack(run, at))
        else:
            parts.append(reshape(np.moveaxis(reshape(stack(run), (len(run), *target)), 0, at), merged))
    if len({each.shape[:at] + each.shape[at + 1 :] + (each.ndim,) for each in parts}) != 1:
        raise ValueError(
            "all the input array dimensions except for the concatenation axis must match exactly"
        )
    return apply("concatenate", *parts, axis=at) if len(parts) > 1 else copied(parts[0])


def _joined_selections(parts: Any, axis: int) -> Selection:
    wholes = [each.whole if isinstance(each, Selection) else np.atleast_1d(asarray(each)) for each in parts]
    if axis not in (0, -1) or any(whole.ndim != 1 for whole in wholes):
        refuse_selection("Joining the rows or columns of")
    keeps = [getattr(part, "keep", np.ones(len(whole), bool)) for part, whole in zip(parts, wholes)]
    return Selection(_joined(wholes, 0), _joined(keeps, 0), -1)


@translation(np.concatenate)
def concatenate(arrays: Any, axis: Any = 0) -> Any:
    return _joined(arrays, 0, np.ravel) if axis is None else _joined(arrays, axis)


@translation(np.hstack)
def hstack(arrays: Any) -> Any:
    return _joined(arrays, 1 if np.ndim(arrays[0]) > 1 else 0, np.atleast_1d)


translation(np.vstack)(lambda arrays: _joined(arrays, 0, np.atleast_2d))
translation(np.dstack)(lambda arrays: _joined(arrays, 2, np.atleast_3d))
translation(np.append)(lambda arr, values, axis=None: concatenate([arr, values], axis))


@translation(np.column_stack)
def column_stack(arrays: Any) -> Any:
    return _joined(arrays, 1, lambda each: each if each.ndim > 1 else each.reshape(-1, 1))


@translation(np.block)
def block(arrays: Any) -> Any:
    def depth(level: Any) -> int:
        return 1 + depth(level[0]) if isinstance(level, list) else 0

    def rank(level: Any) -> int:
        return max(map(rank, level)) if isinstance(level, list) else asarray(level).ndim

    def join(level: Any) -> Any:
        if isinstance(level, list):
            return concatenate([join(each) for each in level], -depth(level))
        return array(level, ndmin=ndim)

    ndim = max(depth(arrays), rank(arrays))
    return join(arrays)


@translates(type(np.r_).__getitem__)
def index_trick(trick: Any, key: Any) -> Any:
    """`np.r_[...]` and `np.c_[...]`."""
    entries = key if isinstance(key, tuple) else (key,)
    if isinstance(entries[0], str):
        refuse_argument("np.r_", repr(entries[0]))
    parts = [np.r_[each] if isinstance(each, slice) else each for each in entries]
    return column_stack(parts) if trick is np.c_ else _joined(parts, 0, np.atleast_1d)


@translation(np.meshgrid)
def meshgrid(*vectors: Any, indexing: str = "xy", sparse: bool = False, copy: bool = True) -> Any:
    parts = [asarray(each) for each in vectors]
    lines = np.meshgrid(*[blank(each.shape) for each in parts], indexing=indexing, sparse=True)  # type: ignore[call-overload]
    grids = [reshape(part, line.shape) for part, line in zip(parts, lines)]
    return tuple(array(each, copy=copy) for each in (grids if sparse else broadcast_arrays(*grids)))


@translation(np.diag)
def diag(v: Any, k: int = 0) -> Any:
    v = asarray(v)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    columns = np.pad(v, (max(k, 0), max(-k, 0))) if k else v
    return apply("where", np.eye(len(columns), k=k, dtype=bool), columns, False)


translation(np.diagflat)(lambda v, k=0: diag(reshape(v, -1), k))


def _below(m: Any, k: int) -> np.ndarray:
    return np.tril(np.ones(asarray(m).shape[-2:], bool), k)


@translation(np.tril)
def tril(m: Any, k: int = 0) -> Any:
    return apply("where", _below(m, k), m, False)


@translation(np.triu)
def triu(m: Any, k: int = 0) -> Any:
    return apply("where", ~_below(m, k - 1), m, False)


@translation(np.ndarray.fill)
def fill(a: Any, value: Any) -> None:
    setitem(a, ..., value)


@translation(np.copyto)
def copyto(dst: Any, src: Any, *, where: Any = True) -> None:
    setitem(dst, ..., src if where is True else apply("where", where, src, dst))


def _cycled(values: Any, count: int) -> Any:
    values = asarray(values)
    return values if not values.ndim or values.shape == (count,) else np.resize(values, count)


@translation(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any) -> None:
    setitem(a, np.diag_indices(min(a.shape), a.ndim), _cycled(val, min(a.shape)))


@translation(np.put, np.ndarray.put)
def put(a: Any, indices: Any, values: Any) -> None:
    flat = np.arange(a.size)[np.ravel(known(indices, "A position for `np.put`"))]
    setitem(a[None], np.unravel_index(flat, (1, *a.shape)), _cycled(values, len(flat)))


@translation(np.putmask)
def putmask(a: Any, mask: Any, values: Any) -> None:
    values = _cycled(values, a.size)
    copyto(a, reshape(values, a.shape) if values.ndim else values, where=mask)


@translation(np.place)
def place(arr: Any, mask: Any, values: Any) -> None:
    if is_traced(mask) and lift(mask).constant is None:
        if not isinstance(values, Selection) and asarray(values).size > 1:
            places = np.cumsum(converted(mask, bool)) - 1
            values = selected(np.take(values, places, mode="wrap"), reshape(converted(mask, bool), -1))
        setitem(arr, reshape(converted(mask, bool), arr.shape), values)
    else:
        put(arr, np.flatnonzero(known(mask, "A mask")), values)


@translation(np.vander)
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    x = asarray(x)
    powers = [np.ones(len(x))]
    for _ in range((len(x) if N is None else N) - 1):
        powers.append(powers[-1] * x)
    return transpose(stack(powers if increasing else powers[::-1]))
