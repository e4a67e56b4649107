"""Reshaping and transposing, whose results share memory with their argument as they do in NumPy."""

from typing import Any

import numpy as np

from adbench.frontends.numpy.trace import current
from adbench.frontends.numpy.tracer import Tracer, asarray, wrap
from adbench.program.graph import Shape


def blank(shape: Shape) -> np.ndarray:
    """An array of this shape that takes no memory, on which NumPy checks arguments and works out shapes."""
    return np.broadcast_to(np.False_, shape)


def of_numpy_type(item: Any) -> Any:
    """For questions about its type: what a tracer would be in plain NumPy."""
    if type(item) is not Tracer:
        return item
    return blank(item.shape) if item.is_array else item.dtype.type(0)


def reshape(array: Any, shape: Any) -> Any:
    array = asarray(array)
    if not isinstance(array, Tracer):
        return array.reshape(shape)
    target, trace = blank(array.shape).reshape(shape).shape, current()
    is_plain = not (array.is_view or array.buffer.order)
    shares = is_plain or np.may_share_memory(array.positions, array.positions.reshape(target))
    if not (target and array.is_array and shares):
        return wrap(trace.reshape(array.value, target))
    return array.view_of(target, lambda at: at.reshape(target), lambda value: trace.reshape(value, target))


def transpose(array: Any, axes: Any = None) -> Any:
    array = asarray(array)
    if not isinstance(array, Tracer):
        return array.transpose(axes)
    shape, identity = blank(array.shape).transpose(axes).shape, tuple(range(array.ndim))
    order = identity[::-1] if axes is None else tuple(int(axis) % array.ndim for axis in axes)
    if order == identity:
        return array
    return array.view_of(
        shape, lambda at: at.transpose(order), lambda value: current().emit("transpose", value, axes=order)
    )
