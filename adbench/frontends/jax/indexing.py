"""XLA's gather and scatter, and its dynamic slices, with its rules for positions that are out of range."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jax.lax import GatherScatterMode

from adbench.frontends.native.arrays import scatter_with
from adbench.frontends.native.lowering import Lowering, Refusal
from adbench.program import selection
from adbench.program.graph import Shape, Value


def _clipped(b: Lowering, start: Value, last: int) -> Value:
    return b.each("clip", start, 0, last) if last else b.zeros(start.shape, "int")


def _span(b: Lowering, start: Value, size: int) -> range | Value:
    """The positions of a window along one axis. For a window of one, a scalar."""
    if size == 1:
        return start
    return (
        b.each("add", start, np.arange(size))
        if start.constant is None
        else range(start.constant, start.constant + size)
    )


def _put(b: Lowering, array: Value, starts: Sequence[Value], update: Value) -> Value:
    """Write one window, which is in range."""
    if any(start.constant is None and size > 1 for start, size in zip(starts, update.shape)):
        grid = np.indices(update.shape, sparse=True)
        return selection.scatter(b, array, [b.each("add", *each) for each in zip(starts, grid)], update)
    spans = [_span(b, start, size) for start, size in zip(starts, update.shape)]
    key = tuple(slice(span.start, span.stop, 1) if isinstance(span, range) else None for span in spans)
    update = b.reshape(update, [size for size in update.shape if size > 1])
    return b.emit("put", array, update, *[span for span in spans if isinstance(span, Value)], key=key)


def _dynamic_slice(b: Lowering, a: Value, *starts: Value, slice_sizes: Shape) -> Value:
    picks = [
        _span(b, _clipped(b, start, n - size), size) for start, n, size in zip(starts, a.shape, slice_sizes)
    ]
    return b.reshape(selection.select(b, a, picks), slice_sizes)


def _dynamic_update_slice(b: Lowering, a: Value, update: Value, *starts: Value) -> Value:
    if not update.size or update.shape == a.shape:
        return update if update.size else a
    return _put(
        b, a, [_clipped(b, start, n - size) for start, n, size in zip(starts, a.shape, update.shape)], update
    )


@dataclass
class _Windows:
    """One window of the operand for each row of the indices, with the axes that they move along first.

    Gathering from the operand, transposed by `order`, gives the axes `batch + sizes` in that order.
    """

    batch: Shape
    sizes: Shape
    order: list[int]
    starts: list[Value]  # for each axis that is not taken whole, with the shape `batch` or ()
    inside: Value  # whether each window was in range before it was moved there

    @classmethod
    def of(
        cls, b: Lowering, shape: Shape, indices: Value, sizes: Shape, mapped: Shape, paired: dict[int, int]
    ) -> "_Windows":
        """`mapped` are the axes of the indices' columns. `paired` maps an axis to a batch axis."""
        batch, inside = indices.shape[:-1], b.lift(True)
        starts = {axis: b.lift(0) for axis, size in enumerate(sizes) if size < shape[axis]}
        for column, axis in enumerate(mapped):
            start = (
                b.reshape(indices, batch)
                if len(mapped) == 1
                else selection.take(b, indices, column, len(batch))
            )
            moved = _clipped(b, start, shape[axis] - sizes[axis])
            inside = b.each("logical_and", inside, b.each("equal", moved, start))
            if axis in starts:
                starts[axis] = moved
        for axis, along in paired.items():
            starts[axis] = b.broadcast_to(b.lift(np.indices(batch, sparse=True)[along]), batch)
        starts = starts or {0: b.lift(0)}
        order = [*sorted(starts), *(axis for axis in range(len(shape)) if axis not in starts)]
        return cls(
            batch,
            tuple(sizes[axis] for axis in order),
            order,
            [starts[axis] for axis in sorted(starts)],
            inside,
        )

    def positions(self, b: Lowering) -> list[Value]:
        moving = self.sizes[: len(self.starts)]
        offsets = np.indices(moving, sparse=True)
        return [
            b.each(
                "add", b.reshape(b.broadcast_to(start, self.batch), self.batch + (1,) * len(moving)), offset
            )
            for start, offset in zip(self.starts, offsets)
        ]

    def gather(self, b: Lowering, a: Value) -> Value:
        positions = self.positions(b)
        if math.prod(self.batch + self.sizes[: len(positions)]) == 1:
            positions = [b.reshape(position, ()) for position in positions]
        return b.reshape(selection.gather(b, b.transpose(a, self.order), positions), self.batch + self.sizes)

    def unless_outside(self, b: Lowering, windows: Value, otherwise: Callable[[], Any]) -> Value:
        if self.inside.constant is not None and self.inside.constant.all():
            return windows
        inside = b.reshape(self.inside, self.inside.shape + (1,) * len(self.sizes))
        return b.each("where", inside, windows, otherwise())

    def layout(self, window_axes: Shape, dropped: Shape) -> tuple[Shape, list[int]]:
        """The shape without the axes that XLA drops, and where in XLA's own array each of its axes is."""
        kept = [axis for axis in self.order if axis not in dropped]
        shape = self.batch + tuple(size for axis, size in zip(self.order, self.sizes) if axis in kept)
        places = [at for at in range(len(shape)) if at not in window_axes]
        return shape, places + [int(window_axes[sorted(kept).index(axis)]) for axis in kept]


def _gather(
    b: Lowering,
    a: Value,
    indices: Value,
    *,
    dimension_numbers: Any,
    slice_sizes: Shape,
    mode: Any,
    **params: Any,
) -> Value:
    numbers = dimension_numbers
    paired = dict(zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims))
    windows = _Windows.of(b, a.shape, indices, slice_sizes, numbers.start_index_map, paired)
    found = windows.gather(b, a)
    if mode == GatherScatterMode.FILL_OR_DROP:
        found = windows.unless_outside(b, found, lambda: b.cast(b.lift(params["fill_value"]), a.dtype))
    shape, places = windows.layout(numbers.offset_dims, (*numbers.collapsed_slice_dims, *paired))
    return b.transpose(b.reshape(found, shape), np.argsort(places).tolist())


def _scatter(
    op: str, b: Lowering, a: Value, indices: Value, updates: Value, *, dimension_numbers: Any, **params: Any
) -> Value:
    if not updates.size:
        return a
    if op == "put" and params["update_jaxpr"] is not None:
        raise Refusal("A scatter that applies a function")
    numbers = dimension_numbers
    paired = dict(zip(numbers.operand_batching_dims, numbers.scatter_indices_batching_dims))
    dropped, given = (*numbers.inserted_window_dims, *paired), iter(numbers.update_window_dims)
    sizes = tuple(1 if axis in dropped else updates.shape[next(given)] for axis in range(a.ndim))
    if not a.ndim:
        return updates if op == "put" else b.each(op, a, updates)
    windows = _Windows.of(b, a.shape, indices, sizes, numbers.scatter_dims_to_operand_dims, paired)
    _, places = windows.layout(numbers.update_window_dims, dropped)
    updates = b.reshape(b.transpose(updates, places), windows.batch + windows.sizes)
    if op == "subtract":
        op, updates = "add", b.each("negative", updates)
    if params["mode"] != GatherScatterMode.CLIP:
        idle = {"add": 0, "multiply": 1}.get(op)
        updates = windows.unless_outside(b, updates, lambda: windows.gather(b, a) if idle is None else idle)
    turned, positions = b.transpose(a, windows.order), windows.positions(b)
    if math.prod(windows.batch) == 1:
        updates = updates if op == "put" else b.each(op, windows.gather(b, a), updates)
        starts = [b.reshape(start, ()) for start in windows.starts]
        starts += [b.lift(0)] * (a.ndim - len(starts))
        changed = _put(b, turned, starts, b.reshape(updates, windows.sizes))
    elif op == "put":
        changed = selection.scatter(b, turned, positions, updates)
    elif op == "add":
        changed = selection.scatter_add(b, turned, positions, updates)
    else:
        changed = scatter_with(b, op, turned, positions, updates)
    return b.transpose(changed, np.argsort(windows.order).tolist())


_SCATTERS = {
    "": "put",
    "-add": "add",
    "-sub": "subtract",
    "-mul": "multiply",
    "-max": "maximum",
    "-min": "minimum",
}

OPERATIONS: dict[str, Callable[..., Value]] = {
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
    **{f"scatter{suffix}": functools.partial(_scatter, op) for suffix, op in _SCATTERS.items()},
}
