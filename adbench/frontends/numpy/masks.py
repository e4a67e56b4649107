"""What a mask that depends on the parameters selects.

Its size is not fixed, so the program keeps every entry beside the mask, and drops the others only where
entries are combined. `library/selections.py` has the functions that take one.
"""

import functools
import math
from typing import Any, NoReturn

import numpy as np

from adbench.frontends.numpy.registry import dispatch, translation_of
from adbench.frontends.numpy.slots import Entry
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import Compound, Tracer, apply, asarray, lift, wrap
from adbench.frontends.numpy.views import reshape
from adbench.program.graph import Node, Value


def refuse_selection(use: str) -> NoReturn:
    refuse(
        f"{use} a selection by a mask that depends on the parameters",
        "It has no fixed size. Sum it, or keep every entry with np.where(mask, values, 0.0).",
    )


class Selection(Compound):
    """The entries of `whole` where the vector `keep` holds, along an `axis` that counts from the end.

    It is `shielded` if no derivative can pass from its dropped entries to the parameters. Only then may
    those entries become NaN. `labels` is the index of the pandas object that it was selected from, if any.
    """

    def __init__(self, whole: Any, keep: Any, axis: int, shielded: bool = False, labels: Any = None) -> None:
        self.whole, self.keep, self.axis, self.labels = whole, keep, axis, labels
        self.shielded = shielded or not isinstance(whole, Tracer)

    def holding(self, whole: Any, axis: int | None = None) -> "Selection":
        return Selection(whole, self.keep, self.axis if axis is None else axis, self.shielded, self.labels)

    def become(self, result: Any) -> "Selection":
        for name in ("whole", "shielded"):
            Entry(vars(self), name).write(getattr(result, name))
        return self

    @property
    def mask(self) -> Any:
        """`keep`, in a shape that broadcasts against `whole`."""
        return self.keep if self.axis == -1 else reshape(self.keep, (-1, *[1] * (-self.axis - 1)))

    def filled(self, neutral: Any) -> Any:
        return apply("where", self.mask, self.whole, neutral)

    def require_same_rows(self, keep: Any, axis: int) -> None:
        if axis != self.axis or not _same(lift(keep), lift(self.keep)):
            refuse_selection("Combining entries of another mask or axis with")

    def as_array(self) -> NoReturn:
        refuse_selection("This use of")

    @property
    def ndim(self) -> int:
        return self.whole.ndim

    @property
    def dtype(self) -> np.dtype:
        return self.whole.dtype

    @property
    def shape(self) -> tuple[Any, ...]:
        sizes = list(self.whole.shape)
        sizes[self.axis] = self.keep.sum()
        return tuple(sizes)

    @property
    def size(self) -> Any:
        return functools.reduce(lambda a, b: a * b, self.shape)

    @property
    def T(self) -> "Selection":
        return self.holding(self.whole.T, -1 - self.ndim - self.axis)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "whole" not in vars(self):
            raise AttributeError(name)
        if self.labels is not None and name in ("values", "to_numpy"):
            bare = Selection(self.whole, self.keep, self.axis, self.shielded)
            return bare if name == "values" else lambda: bare
        if self.labels is not None and name in ("abs", "count", "median", "pow"):
            return functools.partial(dispatch, np.size if name == "count" else getattr(np, name), self)
        if not translation_of(method := getattr(np.ndarray, name, None)):
            refuse_selection(f"`.{name}` of")
        return functools.partial(dispatch, method, self)

    def __iter__(self) -> NoReturn:
        refuse_selection("This kind of loop over")

    def __len__(self) -> int:
        refuse_selection("This use of")  # the user's own `len` reads `shape`

    def __bool__(self) -> NoReturn:
        refuse_selection("The truth value of")


def is_mask(entry: Any) -> bool:
    return isinstance(entry, Selection) or (isinstance(entry, Tracer) and entry.dtype.kind == "b")


def selected(array: Any, mask: Any, first: int = 0) -> Selection:
    """`array[:, ..., mask]`, with the mask from axis `first` on. It may be a selection of positions."""
    shape = array.shape
    if isinstance(mask, Selection):
        if mask.ndim != 1 or mask.dtype.kind not in "iu":
            refuse_selection("This indexing with")
        positions = mask.whole
        if isinstance(positions, np.ndarray):  # a dropped entry may hold any code
            positions = np.where((-shape[first] <= positions) & (positions < shape[first]), positions, 0)
        return Selection(np.take(array, positions, first), mask.keep, first - len(shape))
    if shape[first : first + mask.ndim] != mask.shape:
        raise IndexError(f"boolean index of shape {mask.shape} did not match indexed array of shape {shape}")
    flat = (*shape[:first], math.prod(mask.shape), *shape[first + mask.ndim :])
    whole, keep = (current().reshape(lift(each), to) for each, to in ((array, flat), (mask, (mask.size,))))
    return Selection(wrap(whole), Tracer(keep), first - len(flat))


def replaced(array: Any, mask: Any, first: int, item: Any) -> Any:
    """The array, with `item` in place of what `selected` would give."""
    if isinstance(mask, Selection):
        if not (isinstance(mask.whole, np.ndarray) and np.array_equal(mask.whole, range(array.shape[first]))):
            refuse_selection("Assigning at the positions in")
        mask = mask.keep
    old = selected(array, mask, first)
    if isinstance(item, Selection):
        item.require_same_rows(old.keep, old.axis)
        item = item.whole
    else:
        item = spread_over(old, item)
    return reshape(apply("where", old.mask, item, old.whole), array.shape)


def spread_over(selection: Selection, item: Any) -> Any:
    """An operand beside a selection, which must not have a length of its own along the selected axis."""
    array = asarray(item)
    if array.ndim >= -selection.axis and array.shape[selection.axis] != 1:
        refuse_selection("Combining an array of a fixed size with")
    return array if array.ndim else item


def _same(first: Value, second: Value) -> bool:
    """Whether the two are computed alike, as a mask is that was written out twice."""
    makers: dict[Value, Node] = {}
    nodes = current().latest_nodes()

    def maker(value: Value) -> Node | None:
        while value not in makers and (node := next(nodes, None)):
            makers.update(dict.fromkeys(node.outputs, node))
        return makers.get(value)

    pairs, seen = [(first, second)], set()
    while pairs:
        one, other = pair = pairs.pop()
        if one is other or pair in seen:
            continue
        seen.add(pair)
        if one.constant is not None or other.constant is not None:
            if not np.array_equal(np.asarray(one.constant), np.asarray(other.constant)):
                return False
            continue
        a, b = maker(one), maker(other)
        if not (a and b) or a.blocks or (a.op, a.params, len(a.inputs)) != (b.op, b.params, len(b.inputs)):
            return False
        if a.outputs.index(one) != b.outputs.index(other):
            return False
        pairs += zip(a.inputs, b.inputs)
    return True
