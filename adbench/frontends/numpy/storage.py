"""The memory behind traced arrays.

An assignment records no operation: it notes which value now owns which elements, and a read collects them.
So `v[t] = f(v[t - 1])` becomes a loop that carries one number, and no backend has to mutate an array.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

from adbench.frontends.numpy.trace import Scope, current, refuse
from adbench.program.graph import Value


class Buffer:
    """`positions` are row-major offsets into the buffer, in the shape of what is read or written."""

    __slots__ = ("base", "offsets", "order", "owners", "scope", "stale", "twins", "version")

    def __init__(self, base: Value, scope: Scope) -> None:
        self.base = base  # the whole content, while `owners` is None
        self.scope = scope
        self.owners: Any = None
        self.offsets: Any = None
        self.version = 0
        self.order: tuple[int, ...] | None = None  # of the axes in NumPy's memory, if not row-major
        # Buffers that are this one's memory on one side of a branch only. A write makes them unknown.
        self.twins: tuple[Buffer, ...] = ()
        self.stale = False

    def require_readable(self) -> None:
        if not self.scope.open:
            refuse(
                "A value that leaves a branch on the parameters inside this kind of object",
                "Assign it to a variable in both arms.",
            )
        if self.stale:
            refuse(
                "An array that a branch on the parameters may have aliased, and that was changed since",
                "Use .copy() in the branch.",
            )

    def everywhere(self) -> np.ndarray:
        """With the strides that NumPy's array would have, so that NumPy can tell a view of it from a copy."""
        positions = np.arange(self.base.size).reshape(self.base.shape)
        if self.order is None:
            return positions
        return positions.transpose(self.order).copy().transpose(np.argsort(self.order))

    def read(self, positions: np.ndarray | None = None) -> Value:
        if positions is None and self.owners is None:
            return self.base
        positions = self.everywhere() if positions is None else positions
        if self.owners is None:
            return _pick(self.base, positions)
        flat = positions.reshape(-1)
        return _collect(self.owners[flat], self.offsets[flat], positions.shape)

    def write(self, positions: np.ndarray | None, value: Value) -> None:
        """`value` has the shape of `positions`, or of the buffer, and the buffer's dtype."""
        trace = current()
        if self.scope is not trace.scope:
            trace.touch(Region(self, positions))
        for twin in self.twins:
            twin.stale = True
        self.version += 1
        if positions is None:
            self.base, self.owners, self.offsets = value, None, None
        else:
            self.assign(positions.reshape(-1), value, np.arange(value.size))

    def assign(self, flat: np.ndarray, owners: Any, offsets: np.ndarray) -> None:
        if self.owners is None:
            self.owners, self.offsets = np.full(self.base.size, self.base), np.arange(self.base.size)
        self.owners[flat], self.offsets[flat] = owners, offsets


class Region:
    """Some elements of a buffer, or all of it, as a `trace.Slot`."""

    def __init__(self, buffer: Buffer, positions: np.ndarray | None) -> None:
        self.buffer, self.positions = buffer, positions

    @property
    def key(self) -> Hashable:
        return self.buffer, None if self.positions is None else self.positions.tobytes()

    def save(self) -> Any:
        buffer = self.buffer
        if self.positions is None:
            parts = (buffer.owners, buffer.offsets)
            return buffer.base, *(None if part is None else part.copy() for part in parts)
        flat = self.positions.reshape(-1)
        return (buffer.base, flat) if buffer.owners is None else (buffer.owners[flat], buffer.offsets[flat])

    def restore(self, saved: Any) -> None:
        buffer = self.buffer
        buffer.version += 1
        if self.positions is None:
            buffer.base = saved[0]
            buffer.owners, buffer.offsets = (None if part is None else part.copy() for part in saved[1:])
        else:
            buffer.assign(self.positions.reshape(-1), *saved)

    def read(self) -> Value:
        return self.buffer.read(self.positions)

    def write(self, item: Value) -> None:
        self.buffer.write(self.positions, item)


def element_key(value: Value, offset: int) -> tuple[list[Value], tuple[None, ...]]:
    """The index inputs and the key that select one element."""
    scalar = current().constants.scalar
    return [scalar(int(at)) for at in np.unravel_index(offset, value.shape)], (None,) * value.ndim


def _pick(value: Value, offsets: np.ndarray) -> Value:
    trace, flat = current(), offsets.reshape(-1)
    if flat.size == value.size and (flat.size == 1 or np.array_equal(flat, np.arange(flat.size))):
        picked = value
    elif flat.size == 1:
        indices, key = element_key(value, flat[0])
        picked = trace.emit("index", value, *indices, key=key)
    else:
        picked = trace.emit(
            "index", trace.reshape(value, (value.size,)), trace.constants.array(flat), key=(None,)
        )
    return trace.reshape(picked, offsets.shape)


def _collect(owners: np.ndarray, offsets: np.ndarray, shape: tuple[int, ...]) -> Value:
    """One value from elements of several, in a number of operations that does not grow with theirs."""
    listed = owners.tolist()
    numbers = {owner: number for number, owner in enumerate(dict.fromkeys(listed))}
    if len(numbers) == 1:
        return _pick(owners[0], offsets.reshape(shape))
    trace = current()
    which = np.array([numbers[owner] for owner in listed])
    counts = np.bincount(which)
    members = np.split(np.argsort(which, kind="stable"), np.cumsum(counts)[:-1])

    # Values that are used whole are stacked by shape. Constants join in one array.
    groups: dict[Hashable, list[Value]] = {}
    for owner, count, places in zip(numbers, counts, members):
        is_whole = count == owner.size and (count == 1 or len(np.unique(offsets[places])) == count)
        kind = "constant" if owner.constant is not None else owner.shape if is_whole else owner
        groups.setdefault(kind, []).append(owner)
    parts, order, filled = [], np.empty(len(listed), int), 0
    for kind, group in groups.items():
        at = [members[numbers[owner]] for owner in group]
        if kind == "constant":
            taken = [np.asarray(owner.constant).reshape(-1)[offsets[each]] for owner, each in zip(group, at)]
            part = trace.constants.array(np.concatenate(taken))
        elif isinstance(kind, Value):
            part = _pick(kind, offsets[at[0]])
        else:
            part = trace.emit("stack", *group, axis=0) if len(group) > 1 else group[0]
            at = [each[np.argsort(offsets[each])] for each in at]
        order[np.concatenate(at)] = np.arange(filled, filled + part.size)
        filled += part.size
        parts.append(part)
    if len(parts) > 1:
        parts = [trace.emit("concatenate", *[trace.reshape(part, (part.size,)) for part in parts], axis=0)]
    return _pick(parts[0], order.reshape(shape))
