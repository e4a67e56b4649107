"""The shape of each primitive's result: `rule(*input shapes, **params)`.

A rule raises `ShapeError` for shapes or parameters that the primitive does not take.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from adbench.program.graph import Shape

Key = tuple[slice | None, ...]


class ShapeError(ValueError):
    """A `ValueError`, as in NumPy, so that the user's own handlers see what they would see there."""


def require(holds: object, needed: str) -> None:
    if not holds:
        raise ShapeError(needed)


def fill_key(key: Key, indices: Iterable[Any]) -> tuple[Any, ...]:
    """The NumPy index that a key and its index inputs stand for."""
    remaining = iter(indices)
    return tuple(next(remaining) if entry is None else entry for entry in key)


def broadcast(*shapes: Shape, **_: Any) -> Shape:
    first = shapes[0]
    if shapes.count(first) == len(shapes):
        return first
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ShapeError("operands that can be broadcast together") from None


def with_scalar(shape: Shape, scalar: Shape) -> Shape:
    require(scalar == (), "a scalar as its second input")
    return shape


def along(shape: Shape, axis: int) -> Shape:
    require(0 <= axis < len(shape), "one of its input's axes")
    return shape


def without_axis(shape: Shape, axis: int) -> Shape:
    return along(shape, axis)[:axis] + shape[axis + 1 :]


def reduced(shape: Shape, axis: tuple[int, ...]) -> Shape:
    kept = tuple(size for position, size in enumerate(shape) if position not in axis)
    require(axis and len(kept) + len(axis) == len(shape), "distinct axes of its input")
    require(list(axis) == sorted(axis), "its axes in order")
    return kept


def reshaped(before: Shape, shape: Shape) -> Shape:
    require(math.prod(before) == math.prod(shape) and min(shape, default=1) >= 0, "a shape of the same size")
    return shape


def spread(before: Shape, shape: Shape) -> Shape:
    require(broadcast(before, shape) == shape, "a shape that its input can be broadcast to")
    return shape


def transposed(shape: Shape, axes: tuple[int, ...]) -> Shape:
    require(sorted(axes) == list(range(len(shape))), "each axis once")
    return tuple(shape[axis] for axis in axes)


def concatenated(*shapes: Shape, axis: int) -> Shape:
    require(len({without_axis(shape, axis) for shape in shapes}) == 1, "shapes that agree off its axis")
    return (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])


def stacked(*shapes: Shape, axis: int) -> Shape:
    require(len(set(shapes)) == 1, "inputs of one shape")
    require(0 <= axis <= len(shapes[0]), "one of its result's axes")
    return (*shapes[0][:axis], len(shapes), *shapes[0][axis:])


def indexed(array: Shape, *indices: Shape, key: Key) -> Shape:
    require(len(key) == len(array), "one entry of its key for each axis")
    require(key.count(None) == len(indices), "one index for each gap in its key")
    require(not any(indices) or [len(each) for each in indices] == [1], "scalar indices, or one vector")
    shape: Shape = ()
    for size, entry in zip(array, fill_key(key, indices)):
        if isinstance(entry, slice):
            picked = range(entry.start, entry.stop, entry.step)
            require(entry.step > 0 and picked and picked[0] >= 0 and picked[-1] < size, "slices within range")
            entry = (len(picked),)
        shape += entry
    return shape


def written(array: Shape, value: Shape, *indices: Shape, key: Key) -> Shape:
    require(indexed(array, *indices, key=key) == value, "a value of the selected shape")
    return array


def scattered(values: Shape, indices: Shape, size: int) -> Shape:
    require(values and indices == values[:1] and size > 0, "one index for each row")
    return (size, *values[1:])


def diagonal(shape: Shape) -> Shape:
    require(len(shape) == 2, "one matrix")
    return (min(shape),)


def product(left: Shape, right: Shape) -> Shape:
    stacks = len(left) == len(right) == 3 and left[0] == right[0]
    require(stacks or {len(left), len(right)} <= {1, 2}, "vectors, matrices, or two stacks of one length")
    require(left[-1] == right[-2 if len(right) > 1 else 0], "inner sizes that agree")
    return left[:-1] + (right[-1:] if len(right) > 1 else ())


def squares(shape: Shape) -> Shape:
    require(len(shape) in (2, 3) and shape[-1] == shape[-2], "a square matrix, or a stack of them")
    return shape


def square(shape: Shape) -> Shape:
    require(len(shape) == 2 and shape[0] == shape[1], "one square matrix")
    return shape


def solved(matrix: Shape, right: Shape, **_: Any) -> Shape:
    require(len(right) in (1, 2) and right[0] == square(matrix)[0], "a right side with as many rows")
    return right


def thin(shape: Shape) -> tuple[Shape, Shape, Shape]:
    """The left factor, the spectrum and the right factor of one matrix."""
    (size,) = diagonal(shape)
    return (shape[0], size), (size,), (size, shape[1])


def inverted(shape: Shape, cutoff: float) -> Shape:
    require(len(shape) == 2 and cutoff >= 0, "one matrix, and a cutoff that is not negative")
    return shape[::-1]


def fitted(matrix: Shape, right: Shape, cutoff: float) -> Shape:
    columns, rows = inverted(matrix, cutoff)
    require(len(right) in (1, 2) and right[0] == rows, "a right side with as many rows")
    return (columns, *right[1:])


def complex_rows(real: Shape, imag: Shape) -> list[Shape]:
    require(real and real == imag, "real and imaginary parts of one shape, with an axis")
    return [real, imag]


def half_spectrum(shape: Shape) -> list[Shape]:
    require(shape, "an axis")
    return [(*shape[:-1], shape[-1] // 2 + 1)] * 2


def signal(real: Shape, imag: Shape, size: int) -> Shape:
    shape = (*real[:-1], size)
    require(size > 0 and complex_rows(real, imag) == half_spectrum(shape), "size // 2 + 1 frequencies")
    return shape
