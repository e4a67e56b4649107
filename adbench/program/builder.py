"""Build a program in the normal form of `primitives`: with explicit casts, and with work on data done now.

Every front end records through a `Builder`. Indexing is in `selection`, and products are in `products`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adbench.program.constants import Constants
from adbench.program.graph import NUMPY_TYPES, Block, DType, Node, Shape, Source, Value
from adbench.program.primitives import PRIMITIVES, make_node


def common_dtype(*values: Value) -> DType:
    dtypes = {value.dtype for value in values}
    return "float" if "float" in dtypes else "int" if "int" in dtypes else "bool"


def numeric_inputs(op: str, count: int) -> list[int]:
    """Which of a primitive's `count` inputs share its dtype: all but positions and conditions."""
    others = range(count)[PRIMITIVES[op].indices or slice(0)]
    return [at for at in range(count) if at not in others]


class Builder:
    """Collects nodes, each marked with `line`. To keep either elsewhere, override `add` or `source`."""

    def __init__(self) -> None:
        self.constants = Constants()
        self.line: Source | None = None
        self._nodes: list[Node] = []

    def source(self) -> Source | None:
        return self.line

    def add(self, node: Node) -> Node:
        self._nodes.append(node)
        return node

    def record(self, parameters: Sequence[Value], body: Callable[..., Sequence[Value]]) -> Block:
        """What `body(*parameters)` emits and returns, as a block of its own."""
        outer, self._nodes = self._nodes, []
        try:
            results = tuple(body(*parameters))
            return Block(tuple(parameters), self._nodes, results)
        finally:
            self._nodes = outer

    def lift(self, item: Any) -> Value:
        """A value as it is, and numbers as a constant."""
        if isinstance(item, Value):
            return item
        if type(item) in (int, float, bool):
            return self.constants.scalar(item)
        return self.constants.array(np.asarray(item))

    def emit_all(self, op: str, *inputs: Value, **params: Any) -> tuple[Value, ...]:
        """Record a primitive whose inputs are in normal form, or compute it now if all are constants."""
        for value in inputs:
            if value.constant is None:
                return self.add(make_node(op, *inputs, source=self.source(), **params)).outputs
        return self._computed(op, [value.constant for value in inputs], params)

    def emit(self, op: str, *inputs: Value, **params: Any) -> Value:
        return self.emit_all(op, *inputs, **params)[0]

    def _computed(self, op: str, arrays: list[Any], params: dict[str, Any]) -> tuple[Value, ...]:
        result = PRIMITIVES[op].numpy(*arrays, **params)
        parts = result if isinstance(result, tuple) else (result,)
        return tuple(self.constants.array(np.asarray(part)) for part in parts)

    def apply_all(self, op: str, *operands: Any, **params: Any) -> tuple[Value, ...]:
        """Like `emit_all`, for values or numbers of any dtype. A result from an empty array is a constant."""
        primitive = PRIMITIVES[op]
        values = [self.lift(operand) for operand in operands]
        numeric = numeric_inputs(op, len(values))
        if op == "where":
            values[0] = self.cast(values[0], "bool")
        dtype = common_dtype(*[values[at] for at in numeric])
        if primitive.takes == "float" or (primitive.takes, dtype) == ("number", "bool"):
            dtype = "float" if primitive.takes == "float" else "int"
        for at in numeric:
            values[at] = self.cast(values[at], "bool" if primitive.takes == "bool" else dtype)
        if op == "stack" and any(value.shape != values[0].shape for value in values):
            raise ValueError("all input arrays must have the same shape")
        if any(0 in value.shape for value in values):
            if op != "concatenate":
                return self._computed(op, [_zeros(value.shape, value.dtype) for value in values], params)
            values = [value for value in values if value.size] or values[:1]
        return self.emit_all(op, *values, **params)

    def apply(self, op: str, *operands: Any, **params: Any) -> Value:
        return self.apply_all(op, *operands, **params)[0]

    def zeros(self, shape: Shape, dtype: DType = "float") -> Value:
        return self.lift(_zeros(shape, dtype))

    def cast(self, value: Value, dtype: DType) -> Value:
        """To "bool" as Python's `bool` would have it, and from "float" to "int" towards zero."""
        if value.dtype == dtype:
            return value
        if value.constant is not None:
            return self.constants.cast(value, dtype)
        if dtype == "bool":
            return self.emit("not_equal", value, self.zeros((), value.dtype))
        return self.emit("cast", value, dtype=dtype)

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        shape = tuple(shape)
        return value if value.shape == shape else self.emit("reshape", value, shape=shape)

    def broadcast_to(self, value: Value, shape: Sequence[int]) -> Value:
        shape = tuple(shape)
        if 0 in shape:
            return self.zeros(shape, value.dtype)
        return value if value.shape == shape else self.emit("broadcast_to", value, shape=shape)

    def transpose(self, value: Value, axes: Sequence[int]) -> Value:
        axes = tuple(axes)
        return value if list(axes) == sorted(axes) else self.emit("transpose", value, axes=axes)

    def reduce(self, op: str, value: Value, axes: Sequence[int]) -> Value:
        """A reduction over any axes, or over none."""
        return self.apply(op, value, axis=tuple(sorted(axes))) if axes else value


def _zeros(shape: Shape, dtype: DType) -> np.ndarray:
    return np.zeros(shape, NUMPY_TYPES[dtype])
