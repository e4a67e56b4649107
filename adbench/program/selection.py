"""Gather and scatter in general, lowered to the few forms of `index`, `put` and `scatter_add`.

Positions are non-negative and in range: each front end applies its own library's rule for others.
"""

import math
from collections.abc import Sequence

import numpy as np

from adbench.program.builder import Builder
from adbench.program.graph import Shape, Value


def whole_key(shape: Shape) -> tuple[slice, ...]:
    return tuple(slice(0, size, 1) for size in shape)


def select(builder: Builder, array: Value, picks: Sequence[range | Value]) -> Value:
    """Index each axis on its own. A scalar drops its axis, and an array of positions is taken as a vector."""
    key: list[slice | None] = []
    scalars: list[Value] = []
    vectors = []
    for pick, size in zip(picks, array.shape, strict=True):
        if isinstance(pick, range):
            if pick.step > 0 and pick:
                key.append(slice(pick.start, pick[-1] + 1, pick.step))
                continue
            pick = builder.lift(np.array(pick, int))
        if pick.shape:
            vectors.append((len(key) - len(scalars), builder.reshape(pick, (pick.size,))))
            key.append(slice(0, size, 1))
        else:
            scalars.append(pick)
            key.append(None)
    if tuple(key) != whole_key(array.shape):
        array = builder.emit("index", array, *scalars, key=tuple(key))
    for axis, vector in vectors:
        whole = whole_key(array.shape)
        array = builder.apply("index", array, vector, key=(*whole[:axis], None, *whole[axis + 1 :]))
    return array


def take(builder: Builder, array: Value, pick: int | range | Value, axis: int) -> Value:
    """As `np.take`: the axis gives way to those of the positions."""
    pick = builder.lift(pick) if isinstance(pick, int) else pick
    taken = select(builder, array, [pick if at == axis else range(n) for at, n in enumerate(array.shape)])
    inner = (len(pick),) if isinstance(pick, range) else pick.shape
    return builder.reshape(taken, (*array.shape[:axis], *inner, *array.shape[axis + 1 :]))


def _rows(builder: Builder, array: Value, positions: Sequence[Value]) -> tuple[Value, Value]:
    """The array with the indexed axes as one, and the positions along that one."""
    row = positions[0]
    for position, size in zip(positions[1:], array.shape[1:]):
        row = builder.apply("add", builder.apply("multiply", row, size), position)
    count = len(positions)
    return builder.reshape(array, (math.prod(array.shape[:count]), *array.shape[count:])), row


def gather(builder: Builder, array: Value, positions: Sequence[Value]) -> Value:
    """`array[tuple(positions)]`: one array of positions for each leading axis, broadcast together."""
    if not any(position.shape for position in positions):
        return select(builder, array, [*positions, *map(range, array.shape[len(positions) :])])
    return take(builder, *_rows(builder, array, positions), axis=0)


def take_along(builder: Builder, array: Value, positions: Value, axis: int) -> Value:
    """As `np.take_along_axis`."""
    return gather(builder, array, along(builder, positions, axis))


def along(builder: Builder, positions: Value, axis: int) -> list[Value]:
    """The full index that `positions` stand for, which say only where to look along one axis."""
    grid = np.indices(positions.shape, sparse=True)
    return [positions if at == axis else builder.lift(each) for at, each in enumerate(grid)]


def _spread(builder: Builder, rows: Value, row: Value, updates: Value) -> tuple[Value, Value]:
    """One update for each position, both along one axis."""
    updates = builder.broadcast_to(builder.cast(updates, rows.dtype), row.shape + rows.shape[1:])
    return builder.reshape(updates, (row.size, *rows.shape[1:])), builder.reshape(row, (row.size,))


def scatter(builder: Builder, array: Value, positions: Sequence[Value], updates: Value) -> Value:
    """A copy of the array after `array[tuple(positions)] = updates`.

    Where a position repeats, the last update stays.
    """
    if not any(position.shape for position in positions):
        rest = array.shape[len(positions) :]
        updates = builder.broadcast_to(builder.cast(updates, array.dtype), rest)
        return builder.emit("put", array, updates, *positions, key=(None,) * len(positions) + whole_key(rest))
    rows, row = _rows(builder, array, positions)
    if not row.size:
        return array
    updates, row = _spread(builder, rows, row, updates)
    if row.constant is not None:
        last = np.sort(row.size - 1 - np.unique(row.constant[::-1], return_index=True)[1])
        if last.size < row.size:
            row, updates = builder.lift(row.constant[last]), take(builder, updates, builder.lift(last), 0)
    changed = builder.emit("put", rows, updates, row, key=(None, *whole_key(rows.shape[1:])))
    return builder.reshape(changed, array.shape)


def scatter_add(builder: Builder, array: Value, positions: Sequence[Value], updates: Value) -> Value:
    """A copy of the array after `np.add.at(array, tuple(positions), updates)`."""
    rows, row = _rows(builder, array, positions)
    if not row.size:
        return array
    sums = builder.apply("scatter_add", *_spread(builder, rows, row, updates), size=rows.shape[0])
    sums = builder.cast(builder.reshape(sums, array.shape), array.dtype)
    return (
        sums if array.constant is not None and not array.constant.any() else builder.apply("add", array, sums)
    )


def diagonal(builder: Builder, array: Value, first: int = -2, second: int = -1, offset: int = 0) -> Value:
    """As `np.diagonal`: the two axes give way to one, which comes last."""
    if array.ndim == 2 and not offset:
        return builder.emit("diagonal", array)
    first, second = first % array.ndim, second % array.ndim
    others = [axis for axis in range(array.ndim) if axis not in (first, second)]
    array = builder.transpose(array, [*others, first, second])
    *batch, rows, columns = array.shape
    positions = np.arange(rows * columns).reshape(rows, columns).diagonal(offset)
    return take(
        builder, builder.reshape(array, (*batch, rows * columns)), builder.lift(positions), len(batch)
    )
