"""Python values taken apart into a structure and its leaves, so that two of them can be joined."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.frontends.numpy.registry import dispatch
from adbench.frontends.numpy.slots import UNDEFINED, Conflict
from adbench.frontends.numpy.storage import Region
from adbench.frontends.numpy.trace import Slot, current
from adbench.frontends.numpy.tracer import Tracer, lift, shadow
from adbench.program.builder import common_dtype
from adbench.program.graph import NUMPY_TYPES, DType, Shape, Value, dtype_of

Kind = tuple[Shape, DType]

_DEEPEST = 5  # objects may refer to each other in a ring
_OPAQUE_PACKAGES = ("numpy", "scipy", "pandas", "builtins")


@dataclass(frozen=True)
class Leaf:
    """`value` is set if `item` was traced, and is its content when it was frozen."""

    item: Any
    value: Value | None = None

    @property
    def kind(self) -> Kind | None:
        """None unless it is a number or an array of them."""
        if self.value is not None:
            return self.value.shape, self.value.dtype
        if isinstance(self.item, int | float | np.ndarray | np.generic) or self._is_series:
            array = np.asarray(self.item)
            return (array.shape, dtype_of(array)) if array.dtype.kind in "biuf" and array.size else None
        return None

    @property
    def _is_series(self) -> bool:
        return type(self.item).__name__ == "Series" and hasattr(self.item, "iloc")

    @property
    def name(self) -> str | None:
        return self.value.name if self.value else None

    @property
    def outlives_scope(self) -> bool:
        """Whether it is an array from before the branch or loop, whose own elements are joined apart."""
        return isinstance(self.item, Tracer) and self.item.buffer.scope.open

    def same(self, other: "Leaf") -> bool:
        if self.outlives_scope and other.outlives_scope and self.item.buffer is other.item.buffer:
            return self.item is other.item or np.array_equal(self.item.positions, other.item.positions)
        if self.value is not None or other.value is not None:
            return self.value is other.value
        if self.item is other.item:
            return True
        if self.kind is not None:
            return self.kind == other.kind and np.array_equal(self.item, other.item, equal_nan=True)
        return isinstance(self.item, str) and isinstance(other.item, str) and self.item == other.item

    def as_value(self, kind: Kind) -> Value:
        """In the current scope. What is undefined is never read, so zeros will do."""
        trace, (shape, dtype) = current(), kind
        if self.item is UNDEFINED:
            return lift(np.zeros(shape, NUMPY_TYPES[dtype]))
        value = trace.cast(self.value or lift(self.item), dtype)
        return value if value.shape == shape else trace.emit("broadcast_to", value, shape=shape)

    def holding(self, value: Value) -> Tracer:
        """A tracer like the item (a traced Series stays one), with this content."""
        tracer = Tracer(value)
        if self._is_series:
            return dispatch(type(self.item), tracer, self.item.index)
        if isinstance(self.item, Tracer) and type(self.item) is not Tracer:
            extras = {name: part for name, part in vars(self.item).items() if not hasattr(Tracer, name)}
            tracer.__dict__ = extras | vars(tracer)
            tracer.__class__ = type(self.item)
        return tracer


ABSENT = Leaf(UNDEFINED)


@dataclass(frozen=True)
class Frozen:
    """`layout` is equal for values of the same structure. `tree` also keeps the containers themselves."""

    tree: Any
    layout: Any
    leaves: list[Leaf]

    def thaw(self, items: list[Any]) -> Any:
        return _thaw(self.tree, iter(items))


def freeze(item: Any) -> Frozen:
    leaves: list[Leaf] = []
    tree, layout = _freeze(item, leaves, _DEEPEST)
    return Frozen(tree, layout, leaves)


def _children(item: Any) -> dict[Any, Any] | None:
    if isinstance(item, list | tuple):
        return dict(enumerate(item))
    if isinstance(item, dict):
        return item
    opaque = callable(item) or isinstance(item, Tracer | Conflict | Value) or item is UNDEFINED
    if opaque or type(item).__module__.partition(".")[0] in _OPAQUE_PACKAGES:
        return None
    return getattr(item, "__dict__", None)


def _freeze(item: Any, leaves: list[Leaf], depth: int) -> tuple[Any, Any]:
    children = _children(item) if depth else None
    if children is None:
        item = shadow(item)
        if isinstance(item, Tracer) and not item.buffer.scope.open:
            item = UNDEFINED  # held by an object that only the other arm made
        leaves.append(
            Leaf(item, item.value if isinstance(item, Tracer) else item if type(item) is Value else None)
        )
        return None, None
    parts = {key: _freeze(child, leaves, depth - 1) for key, child in children.items()}
    layout = type(item), [(key, part[1]) for key, part in parts.items()]
    return (item, {key: part[0] for key, part in parts.items()}), layout


def _thaw(tree: Any, items: Iterator[Any]) -> Any:
    if tree is None:
        return next(items)
    original, branches = tree
    parts = {key: _thaw(branch, items) for key, branch in branches.items()}
    if isinstance(original, list | tuple):
        return getattr(original, "_make", type(original))(parts.values())
    rebuilt = copy.copy(original)
    contents = rebuilt if isinstance(rebuilt, dict) else vars(rebuilt)
    contents.clear()
    contents.update(parts)
    return rebuilt


def aligned(first: Frozen, second: Frozen) -> tuple[Frozen, list[tuple[Leaf, Leaf]]] | Conflict:
    """The structure that two values share, and their leaves in pairs."""
    for frozen, other in ((first, second), (second, first)):
        if other.tree is None and other.leaves[0].item is UNDEFINED:
            return frozen, [(leaf, ABSENT) if frozen is first else (ABSENT, leaf) for leaf in frozen.leaves]
    if first.layout != second.layout:
        return Conflict("its type or its length differs")
    return first, list(zip(first.leaves, second.leaves))


def joint_kind(first: Leaf, second: Leaf) -> Kind | Conflict:
    """The kind of array that can hold either leaf."""
    present = [leaf for leaf in (first, second) if leaf.item is not UNDEFINED]
    kinds = [kind for leaf in present if (kind := leaf.kind)]
    if len(kinds) < len(present):
        known = [leaf.item for leaf in present if isinstance(leaf.item, Conflict)]
        return known[0] if known else Conflict("it differs and is not a number or an array")
    # An early `return -np.inf` or a starting `total = 0` stands for an array of any shape.
    shapes = {
        shape
        for leaf, (shape, _) in zip(present, kinds)
        if shape or leaf.value is not None or (leaf.item != 0 and np.isfinite(leaf.item))
    }
    if len(shapes) > 1:
        return Conflict(f"its shape is {kinds[0][0]} in one case and {kinds[1][0]} in the other")
    return next(iter(shapes), ()), common_dtype(*[Value((), dtype) for _, dtype in kinds])


def write(slot: Slot, item: Any) -> None:
    slot.write(lift(item) if isinstance(slot, Region) and not isinstance(item, Value) else item)
