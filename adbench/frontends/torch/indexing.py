"""ATen's ways to read and write parts of a tensor."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adbench.frontends.native.arrays import moved_axis, scatter_with
from adbench.frontends.native.lowering import Lowering, Refusal
from adbench.program import selection
from adbench.program.graph import Value

_COMBINED = {"multiply": "multiply", "prod": "multiply", "amax": "maximum", "amin": "minimum"}


def _from_front(b: Lowering, index: Value, size: int) -> Value:
    return (
        index
        if index.constant is not None and (index.constant >= 0).all()
        else b.each("remainder", index, size)
    )


def _slice(b: Lowering, a: Value, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Value:
    return selection.take(b, a, range(a.shape[dim])[start:end:step], dim % a.ndim)


def _leading(b: Lowering, a: Value, indices: Sequence[Value | None]) -> tuple[list[int], list[Value], int]:
    """An order with the indexed axes first, their positions, and where the result has the positions' axes."""
    picks: list[Value | None] = []
    for index in indices:
        is_mask = index is not None and index.dtype == "bool"
        picks += map(b.lift, np.nonzero(index.constant)) if index is not None and is_mask else [index]  # type: ignore[arg-type]
    given = {axis: _from_front(b, pick, a.shape[axis]) for axis, pick in enumerate(picks) if pick is not None}
    adjacent = max(given) - min(given) < len(given)
    return (
        [*given, *(axis for axis in range(a.ndim) if axis not in given)],
        list(given.values()),
        min(given) * adjacent,
    )


def _placed(count: int, place: int, ndim: int) -> list[int]:
    """The transposition that moves the first `count` axes to `place`."""
    return [*range(count, count + place), *range(count), *range(count + place, ndim)]


def _index(b: Lowering, a: Value, indices: Sequence[Value | None]) -> Value:
    order, positions, place = _leading(b, a, indices)
    if len(positions) == 1:
        return selection.take(b, a, positions[0], order[0])
    found = selection.gather(b, b.transpose(a, order), positions)
    return b.transpose(found, _placed(found.ndim - a.ndim + len(positions), place, found.ndim))


def _index_put(
    b: Lowering, a: Value, indices: Sequence[Any], values: Value, accumulate: bool = False
) -> Value:
    if any(index is not None and index.dtype == "bool" and index.constant is None for index in indices):
        if len(indices) > 1 or values.size > 1:
            raise Refusal("Assigning an array through a mask that depends on x")
        mask = b.reshape(indices[0], indices[0].shape + (1,) * (a.ndim - indices[0].ndim))
        values = b.reshape(values, ())
        return b.each("where", mask, b.each("add", a, values) if accumulate else values, a)
    order, positions, place = _leading(b, a, indices)
    turned, picked = b.transpose(a, order), np.broadcast_shapes(*[each.shape for each in positions])
    shape = picked + turned.shape[len(positions) :]
    placed = _placed(len(picked), place, len(shape))
    values = b.reshape(values, values.shape[max(values.ndim - len(shape), 0) :])
    values = b.transpose(
        b.broadcast_to(values, [shape[axis] for axis in placed]), np.argsort(placed).tolist()
    )
    changed = (selection.scatter_add if accumulate else selection.scatter)(b, turned, positions, values)
    return b.transpose(changed, np.argsort(order).tolist())


def _gather(b: Lowering, a: Value, dim: int, index: Value, **_: Any) -> Value:
    return selection.take_along(b, a, index, dim % a.ndim) if a.ndim else a


def _scatter(
    b: Lowering,
    a: Value,
    dim: int,
    index: Value,
    source: Any,
    reduce: str | None = None,
    include_self: bool = True,
) -> Value:
    if not include_self or reduce == "mean":
        raise Refusal("`scatter_reduce` with these options")
    source, positions = b.lift(source), selection.along(b, index, dim % a.ndim)
    source = selection.select(b, source, list(map(range, index.shape))) if source.ndim else source
    if reduce in _COMBINED:
        return scatter_with(b, _COMBINED[reduce], a, positions, source)
    return (selection.scatter_add if reduce else selection.scatter)(b, a, positions, source)


def _by_rows(write: Callable[..., Value]) -> Callable[..., Value]:
    def lower(b: Lowering, a: Value, dim: int, index: Value, source: Any, alpha: Any = 1) -> Value:
        axis, source = dim % a.ndim, b.each("multiply", source, b.cast(b.lift(alpha), b.lift(source).dtype))
        source = moved_axis(b, source, axis, 0) if source.ndim else source
        rows = _from_front(b, b.reshape(index, (index.size,)), a.shape[axis])
        return moved_axis(b, write(b, moved_axis(b, a, axis, 0), [rows], source), 0, axis)

    return lower


def _part_scatter(read: Callable[..., Value]) -> Callable[..., Value]:
    """A copy with `source` in the part that `read` takes."""

    def lower(b: Lowering, a: Value, source: Value, *args: Any, **kwargs: Any) -> Value:
        positions = read(b, b.lift(np.arange(a.size).reshape(a.shape)), *args, **kwargs)
        return selection.scatter(b, b.reshape(a, (a.size,)), [positions], source)

    return lower


def _select(b: Lowering, a: Value, dim: int, index: int) -> Value:
    return selection.take(b, a, index % a.shape[dim], dim % a.ndim)


def _diagonal(b: Lowering, a: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    if a.ndim == 2 and dim1 % 2:
        offset, dim1, dim2 = -offset, 0, 1
    return selection.diagonal(b, a, dim1, dim2, offset)


def _take(b: Lowering, a: Value, index: Value) -> Value:
    return selection.take(b, b.reshape(a, (a.size,)), _from_front(b, index, a.size), 0)


def _masked_select(b: Lowering, a: Value, mask: Value) -> Value:
    shape = np.broadcast_shapes(a.shape, mask.shape)
    return _index(b, b.broadcast_to(a, shape), [b.broadcast_to(mask, shape)])


OPERATIONS: dict[str, Callable[..., Any]] = {
    "select": _select,
    "slice": _slice,
    "diagonal": _diagonal,
    "unbind": lambda b, a, dim=0: [_select(b, a, dim, at) for at in range(a.shape[dim])],
    "index": _index,
    "_unsafe_index": _index,
    "index_select": lambda b, a, dim, index: selection.take(b, a, index, dim % a.ndim) if a.ndim else a,
    "embedding": lambda b, weight, index, *_: selection.take(b, weight, index, 0),
    "take": _take,
    "masked_select": _masked_select,
    "gather": _gather,
    "index_put": _index_put,
    "_unsafe_index_put": _index_put,
    "scatter": _scatter,
    "scatter_reduce": _scatter,
    "scatter_add": functools.partial(_scatter, reduce="add"),
    "index_add": _by_rows(selection.scatter_add),
    "index_copy": _by_rows(selection.scatter),
    "index_fill": _by_rows(selection.scatter),
    "select_scatter": _part_scatter(_select),
    "slice_scatter": _part_scatter(_slice),
    "diagonal_scatter": _part_scatter(_diagonal),
}
