"""Writing into arrays, traced or plain."""

import operator
from collections.abc import Hashable
from typing import Any

import numpy as np

from adbench.frontends.numpy.indexing import around_mask, entries_of, is_dynamic, select, selected_shape
from adbench.frontends.numpy.masks import is_mask, replaced
from adbench.frontends.numpy.memory import zeros_like
from adbench.frontends.numpy.registry import dispatch, translates
from adbench.frontends.numpy.snapshot import CHANGES_DATA
from adbench.frontends.numpy.storage import Buffer, element_key
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import Tracer, is_traced, lift, shadow
from adbench.program.constants import owner_of
from adbench.program.graph import Shape, Value
from adbench.program.selection import scatter


def refuse_changing_data() -> None:
    refuse(*CHANGES_DATA)


class _Content:
    """A plain array's memory, as a `trace.Slot`, so that capture leaves it as it was."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    @property
    def key(self) -> Hashable:
        return "content", id(self.array)

    def save(self) -> np.ndarray:
        return self.array.copy()

    def restore(self, saved: np.ndarray) -> None:
        self.array[...] = saved

    read, write = save, restore


def promote(array: np.ndarray) -> Tracer:
    """From now on let a tracer stand for a plain array and for all its views."""
    trace, owner = current(), owner_of(array)
    if not array.flags.writeable:
        refuse_changing_data()
    if array.dtype.kind == "f" and array.dtype != np.float64:
        refuse(f"Storing a parameter in a {array.dtype} array", "Make the array float64.")
    is_complex = owner.dtype == complex and array.dtype in (complex, float)
    if (owner.dtype != array.dtype and not is_complex) or not (
        owner.flags.c_contiguous or owner.ravel("K").base is not None
    ):
        refuse("Storing a parameter in this view", "Store it in a .copy() of the array.")
    content = owner if owner.flags.c_contiguous else owner.ravel("K")
    if is_complex:
        content = content.reshape(-1).view(float)
    root = Tracer(trace.constants.array(content))
    root.buffer.scope, root.label = trace.root, trace.constants.name_of(owner)
    root.zero_dimensional = not content.ndim
    trace.shadows[id(owner)] = root
    slot = _Content(owner)
    trace.root.journal[slot.key] = (slot, slot.save())
    if content.dtype.kind == "f":
        content.fill(np.nan)  # a use that bypasses the tracer must not pass for right
    return shadow(array)


@translates(operator.setitem)
def setitem(array: Any, key: Any, item: Any) -> None:
    trace, array, entries = current(), shadow(array), entries_of(key)
    if not isinstance(array, Tracer):
        plain = trace.scope is trace.root and not is_traced((array, item)) and not is_dynamic(entries)
        if not plain and array.dtype == complex:
            dispatch(operator.setitem, array, key, item)
            return
        if plain or array.size == 0 or array.dtype.kind not in "biuf":
            if not array.flags.writeable:
                refuse_changing_data()
            array[key] = zeros_like(item) if array.size == 0 else item
            return
        array = promote(array)
    buffer = array.buffer
    buffer.require_readable()
    if any(map(is_mask, entries)):
        view, mask, axis = around_mask(array, entries)
        setitem(view, ..., replaced(view, mask, axis, item))
        return
    shape = selected_shape(array.shape, entries)
    if 0 in shape:
        return
    value = _fitted(lift(item), shape, buffer)
    value.name = value.name or array.label
    if is_dynamic(entries):
        _put(buffer, select(lift(array.positions), entries, shape), value)
    elif shape == array.shape and not array.is_view and all(map(_takes_all, entries)):
        buffer.write(None, value)
    elif any(loop.source in trace.whole_writes for loop in trace.running):
        _put(buffer, lift(np.asarray(array.positions[entries])), value)
    else:
        trace.writes += bool(trace.running)
        buffer.write(np.asarray(array.positions[entries]), value)


def _takes_all(entry: Any) -> bool:
    return entry is Ellipsis or (isinstance(entry, slice) and entry.step in (None, 1))


def _fitted(value: Value, shape: Shape, buffer: Buffer) -> Value:
    trace = current()
    value = trace.cast(value, buffer.base.dtype)
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = trace.reshape(value, value.shape[1:])
    if np.broadcast_shapes(value.shape, shape) != shape:
        raise ValueError(f"could not broadcast input array from shape {value.shape} into shape {shape}")
    return trace.broadcast_to(value, shape)


def _put(buffer: Buffer, positions: Value, value: Value) -> None:
    trace, whole = current(), buffer.read()
    if positions.constant is not None and not positions.shape:
        indices, key = element_key(whole, int(positions.constant))
        changed = trace.emit("put", whole, value, *indices, key=key)
    else:
        flat = trace.reshape(whole, (whole.size,))
        changed = trace.reshape(scatter(trace, flat, [positions], value), whole.shape)
    changed.name = changed.name or value.name
    buffer.write(None, changed)
