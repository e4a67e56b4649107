"""Python's mutable state as `trace.Slot`s, so that an arm of a branch can be run and then taken back."""

from collections.abc import Hashable
from types import CellType
from typing import Any

from adbench.frontends.numpy.trace import current

UNDEFINED: Any = type("Undefined", (), {"__repr__": lambda self: "<undefined>"})()


class Conflict:
    """Stands for what differs between the arms of a branch in a way that no array can hold.

    Most such values are never read again, so it is an error only to use one.
    """

    def __init__(self, why: str, summable: bool = False) -> None:
        self.why, self.source = why, current().source()
        self.summable = summable  # a list that was padded with zeros, which only a sum does not notice


class _PythonSlot:
    def __init__(self, holder: Any, name: Any = None) -> None:
        self.holder, self.name = holder, name

    @property
    def key(self) -> Hashable:
        return id(self.holder), self.name

    def save(self) -> Any:
        raise NotImplementedError

    def restore(self, saved: Any) -> None:
        raise NotImplementedError

    def read(self) -> Any:
        return self.save()

    def write(self, item: Any) -> None:
        current().touch(self)
        self.restore(item)


class Entry(_PythonSlot):
    """One key of a dict."""

    def save(self) -> Any:
        return self.holder.get(self.name, UNDEFINED)

    def restore(self, saved: Any) -> None:
        if saved is UNDEFINED:
            self.holder.pop(self.name, None)
        else:
            self.holder[self.name] = saved


class Element(_PythonSlot):
    """One position of a list."""

    def save(self) -> Any:
        return self.holder[self.name] if self.name < len(self.holder) else UNDEFINED

    def restore(self, saved: Any) -> None:
        if self.name < len(self.holder):
            self.holder[self.name] = saved


class Attribute(_PythonSlot):
    """An attribute of an object without a `__dict__`."""

    def save(self) -> Any:
        return getattr(self.holder, self.name, UNDEFINED)

    def restore(self, saved: Any) -> None:
        kind: Any = type if isinstance(self.holder, type) else object
        if saved is not UNDEFINED:
            kind.__setattr__(self.holder, self.name, saved)
        elif hasattr(self.holder, self.name):
            kind.__delattr__(self.holder, self.name)


class Cell(_PythonSlot):
    """A variable that is declared `nonlocal`."""

    holder: CellType

    def save(self) -> Any:
        try:
            return self.holder.cell_contents
        except ValueError:
            return UNDEFINED

    def restore(self, saved: Any) -> None:
        self.holder.cell_contents = saved


class Contents(_PythonSlot):
    """All of a list, deque, set or dict, or with `start` just the end of a list that is appended to."""

    def __init__(self, holder: Any, start: int | None = None) -> None:
        super().__init__(holder, ("from", start))
        self.start, self.appended = start, start is not None

    def save(self) -> Any:
        if isinstance(self.holder, list):
            return self.holder[self.start :]
        return self.holder.copy() if isinstance(self.holder, dict | set) else list(self.holder)

    def restore(self, saved: Any) -> None:
        holder = self.holder
        if isinstance(saved, Conflict):
            current().replaced[id(holder)] = (holder, saved)
        elif isinstance(holder, list):
            holder[self.start :] = saved
        else:
            holder.clear()
            (holder.update if isinstance(holder, dict | set) else holder.extend)(saved)
