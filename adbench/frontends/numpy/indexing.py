"""Reading with every kind of NumPy index."""

import operator
from typing import Any

import numpy as np

from adbench.frontends.numpy.masks import Selection, is_mask, refuse_selection, selected
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import Traced, Tracer, apply, asarray, lift, wrap
from adbench.frontends.numpy.views import blank
from adbench.program import selection
from adbench.program.graph import Shape, Value

# In a loop a short slice is recorded as a vector of positions, so that moving windows fold into one step.
_LONGEST_WINDOW = 10_000


def entries_of(key: Any) -> tuple[Any, ...]:
    """An index as a tuple of ints, slices, None, Ellipsis, NumPy arrays and tracers."""
    return tuple(map(_entry, key if isinstance(key, tuple) else (key,)))


def _entry(entry: Any) -> Any:
    if type(entry) is int or entry is None or entry is Ellipsis or isinstance(entry, slice):
        return entry
    if isinstance(entry, np.integer):
        return int(entry)
    if isinstance(entry, Selection):
        return entry
    array = asarray(entry)
    if isinstance(array, Tracer):
        if array.value.constant is None:
            return array
        array = array.value.constant
    if array.size == 0 and array.dtype.kind == "f":
        return array.astype(int)
    return int(array) if array.ndim == 0 and array.dtype.kind in "iu" else array


def is_dynamic(entries: tuple[Any, ...]) -> bool:
    return any(isinstance(entry, Tracer | Selection) for entry in entries)


def around_mask(array: Any, entries: tuple[Any, ...]) -> tuple[Any, Any, int]:
    """For an index with a traced mask: the view that the other entries give, the mask, and its axis."""
    at = next(at for at, entry in enumerate(entries) if is_mask(entry))
    mask, before, after = entries[at], entries[:at], entries[at + 1 :]
    others = before + after
    # NumPy moves the selected axis to the front where a slice parts it from a whole number.
    numbers = [place for place, entry in enumerate(entries) if type(entry) is int or place == at]
    if any(isinstance(entry, np.ndarray | Traced) for entry in others) or np.ptp(numbers) >= len(numbers):
        refuse_selection("Other indices beside")
    view = getitem(array, (*before, *[slice(None)] * mask.ndim, *after)) if others else array
    if Ellipsis in before:
        return view, mask, view.ndim - mask.ndim - sum(type(entry) is not int for entry in after)
    return view, mask, sum(type(entry) is not int for entry in before)


def selected_shape(shape: Shape, entries: tuple[Any, ...]) -> Shape:
    """The shape that NumPy would give. Raises NumPy's own error for a bad index."""
    plain = [np.zeros(entry.shape, entry.dtype) if isinstance(entry, Tracer) else entry for entry in entries]
    return blank(shape)[tuple(plain)].shape


@translates(operator.getitem)
def getitem(array: Any, key: Any) -> Any:
    array, entries = asarray(array), entries_of(key)
    if not isinstance(array, Tracer):
        if not is_dynamic(entries):
            return array[entries]
        array = array if any(map(is_mask, entries)) else Tracer(lift(array))
    if any(map(is_mask, entries)):
        return selected(*around_mask(array, entries))
    shape = selected_shape(array.shape, entries)
    if 0 in shape:
        return np.empty(shape, array.dtype)
    basic = not any(isinstance(entry, np.ndarray | Tracer) for entry in entries)
    if basic and array.is_array and (shape or Ellipsis in entries):
        return array.view_of(shape, lambda at: at[entries], lambda value: select(value, entries, shape))
    if array.buffer.owners is None or is_dynamic(entries):
        return wrap(select(array.value, entries, shape))
    array.buffer.require_readable()
    return wrap(array.buffer.read(np.asarray(array.positions[entries])))


def select(value: Value, entries: tuple[Any, ...], shape: Shape) -> Value:
    """`value[entries]`, whose shape is known, in the few forms of index that programs have."""
    trace = current()
    arrays = [entry for entry in entries if isinstance(entry, np.ndarray | Tracer) and entry.shape != ()]
    scalars = [
        entry for entry in entries if isinstance(entry, int | np.ndarray | Tracer) and not np.shape(entry)
    ]
    masks = [entry for entry in entries if isinstance(entry, np.ndarray) and entry.dtype == bool]
    if len(arrays) > 1 or (arrays and scalars) or any(mask.ndim != 1 for mask in masks):
        return _select_pointwise(value, entries, shape)

    used = [entry for entry in entries if entry is not None]
    gap = next((at for at, entry in enumerate(used) if entry is Ellipsis), len(used))
    used[gap : gap + 1] = [slice(None)] * (value.ndim - len(used[:gap] + used[gap + 1 :]))
    picks = [_pick(entry, size) for entry, size in zip(used, value.shape)]
    return trace.reshape(selection.select(trace, value, picks), shape)


def _pick(entry: Any, size: int) -> range | Value:
    if not isinstance(entry, slice):
        return _position(entry, size)
    span = range(size)[entry]
    moves = current().running and len(span) < min(size, _LONGEST_WINDOW)
    return lift(np.array(span)) if moves else span


def _position(entry: Any, size: int) -> Value:
    """An index along one axis, counted from the front."""
    if isinstance(entry, Tracer):
        return lift(apply("remainder", entry, size))
    if isinstance(entry, int):
        return current().constants.scalar(entry % size)
    if entry.dtype == bool:
        return lift(np.flatnonzero(entry))
    return lift(entry if entry.min() >= 0 else entry.astype(int) % size)


def _select_pointwise(value: Value, entries: tuple[Any, ...], shape: Shape) -> Value:
    trace = current()
    if not is_dynamic(entries):
        flat = lift(np.arange(value.size).reshape(value.shape)[entries].reshape(-1))
        return trace.reshape(selection.gather(trace, trace.reshape(value, (value.size,)), [flat]), shape)
    while entries[-1] is Ellipsis or (isinstance(entries[-1], slice) and entries[-1] == slice(None)):
        entries = entries[:-1]
    if not all(isinstance(entry, int | np.ndarray | Tracer) for entry in entries):
        refuse(
            "This mix of slices and indices that depend on the parameters",
            "Index one axis at a time, as in a[i][:, j].",
        )
    positions = [_position(entry, size) for entry, size in zip(entries, value.shape)]
    return trace.reshape(selection.gather(trace, value, positions), shape)
