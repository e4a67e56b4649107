"""ATen's padding, convolution and pooling."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adbench.frontends.native import arrays
from adbench.frontends.native.lowering import Lowering, Refusal
from adbench.program.graph import Value


def _pad(b: Lowering, a: Value, pad: Sequence[int], value: float = 0) -> Value:
    for axis, ends in zip(reversed(range(a.ndim)), zip(pad[::2], pad[1::2])):
        a = arrays.padded(b, a, b.cast(b.lift(value), a.dtype), axis, *ends)
    return a


def _convolution(
    b: Lowering, a: Value, kernel: Value, bias: Any, stride: Any, padding: Any, dilation: Any, *rest: Any
) -> Value:
    transposed, _, groups = rest
    if transposed:
        raise Refusal("A transposed convolution")
    stride, padding, dilation = (
        np.broadcast_to(each, a.ndim - 2).tolist() for each in (stride, padding, dilation)
    )
    a = _pad(b, a, np.repeat(padding[::-1], 2).tolist())
    result = arrays.convolved(b, a, kernel, stride, dilation, groups)
    return (
        result if bias is None else b.each("add", result, b.reshape(bias, (bias.size, *[1] * (a.ndim - 2))))
    )


def _pooling(b: Lowering, op: str, a: Value, size: Any, stride: Any, padding: Any, dilation: Any) -> Value:
    size, stride, padding, dilation = (
        np.broadcast_to(each, 2).tolist() for each in (size, stride or size, padding, dilation)
    )
    a = _pad(b, a, np.repeat(padding[::-1], 2).tolist(), -math.inf if op == "max" else 0.0)
    for axis, window in enumerate(zip(size, stride, dilation), a.ndim - 2):
        a = b.reduce(op, arrays.windows(b, a, axis, *window), [axis + 1])
    return a if op == "max" else b.each("divide", a, float(math.prod(size)))


def _max_pool(
    b: Lowering,
    a: Value,
    size: Any,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil: bool = False,
) -> Any:
    if ceil:
        raise Refusal("Pooling with `ceil_mode`")
    return [_pooling(b, "max", a, size, stride, padding, dilation), Refusal("Where a pooled maximum lies")]


def _average_pool(
    b: Lowering, a: Value, size: Any, stride: Any = (), padding: Any = 0, *options: Any
) -> Value:
    if options != (False, True, None)[: len(options)]:
        raise Refusal("Average pooling with these options")
    return _pooling(b, "sum", a, size, stride, padding, 1)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "constant_pad_nd": _pad,
    "convolution": _convolution,
    "max_pool2d_with_indices": _max_pool,
    "avg_pool2d": _average_pool,
}
