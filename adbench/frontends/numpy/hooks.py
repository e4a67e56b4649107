"""What rewritten code calls. On plain values each hook does what the syntax that it replaces would do."""

import builtins
import functools
import itertools
import operator
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from adbench.frontends.numpy import branches, calls
from adbench.frontends.numpy.assignment import promote, refuse_changing_data, setitem
from adbench.frontends.numpy.branches import Branch, decide, negate
from adbench.frontends.numpy.calls import CONTAINERS, may_rewrite, steps, touch_contents
from adbench.frontends.numpy.failures import Attempt, fail
from adbench.frontends.numpy.indexing import getitem
from adbench.frontends.numpy.masks import Selection
from adbench.frontends.numpy.memory import GIVE_ARRAYS, as_zero_dimensional
from adbench.frontends.numpy.registry import as_traced, dispatch, translation_of
from adbench.frontends.numpy.slots import UNDEFINED, Attribute, Cell, Conflict, Element, Entry
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import ARITHMETIC, Compound, Traced, Tracer, asarray, is_traced, shadow
from adbench.frontends.numpy.whiles import While

__all__ = ["UNDEFINED", "Attempt", "negate", "steps"]

key = np.s_
locals = builtins.locals

_PLAIN = frozenset({int, float, bool, str, np.float64, np.int64, Tracer})


def load(item: Any, name: str = "") -> Any:
    if type(item) in _PLAIN:
        return item
    if item is UNDEFINED:
        raise NameError(f"{name!r} is used before it is assigned")
    while replacement := current().replaced.get(id(item)):
        item = replacement[1]
    if isinstance(item, Conflict):
        refuse(
            f"{f'`{name}`' if name else 'This value'}, after the branch or loop on the parameters at "
            f"{item.source} ({item.why}),",
            "Give it a number or an array of the same shape on every path, such as 0.0 for a skipped term.",
        )
    return shadow(item)


def call(function: Any) -> Any:
    """What to call in place of `function`."""
    if function is len:
        return _length
    target = calls.call(function)
    is_method = type(function) is functools.partial and function.func is dispatch
    original, *bound = function.args if is_method else (function,)
    if id(original) not in GIVE_ARRAYS:
        return target
    return lambda *args, **kwargs: as_zero_dimensional(
        original, next(iter([*bound, *args]), None), target(*args, **kwargs)
    )


def _length(item: Any) -> Any:
    """`len`, which Python holds to a plain number."""
    shape = getattr(item, "shape", None) if isinstance(item, Compound) else None
    return shape[0] if shape else len(item)


def load_terms(item: Any, name: str) -> Any:
    """`load`, for a name that is about to be summed or appended to."""
    stand_in = current().replaced.get(id(item), (item, item))[1]
    return item if isinstance(stand_in, Conflict) and stand_in.summable else load(item, name)


def entries(items: Any) -> Iterator[tuple[Any, Any]]:
    """Each item, after whether the loop's body is to run for it."""
    if isinstance(items, Selection) and items.axis == -items.ndim:
        return zip(items.keep, items.whole)
    return zip(itertools.repeat(True), items)


def is_open_range(function: Any, bounds: tuple[Any, ...]) -> bool:
    """Whether this is a `range` whose length depends on the parameters."""
    return function is range and any(
        isinstance(each, Tracer) and each.value.constant is None for each in bounds
    )


def range_bounds(*bounds: Any) -> tuple[Any, Any, int]:
    start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    return start, stop, operator.index(step)


def result(item: Any) -> Any:
    return None if item is UNDEFINED else load(item, "return")


def name(item: Any, label: str) -> None:
    if isinstance(item, Tracer):
        item.call_it(label)
    else:
        current().constants.name(item, label)


def branch(test: Any, names: tuple[str, ...]) -> bool | Branch:
    outcome = decide(test)
    if isinstance(outcome, bool):
        return outcome
    frame = sys._getframe(1)
    return Branch(outcome, names, frame.f_locals, frame)


def loop_while(names: tuple[str, ...]) -> While:
    return While(names, sys._getframe(1))


def raising(kind: Callable[[], Any]) -> bool:
    """Note a `raise` under this function's own branch on the parameters. Any other is really raised."""
    if current().scope.frame is not sys._getframe(1):
        return False
    raised = kind()
    fail(raised if isinstance(raised, type) else Exception)
    return True


def choose(test: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    return load(branches.choose(test, then, otherwise))


def both(first: Any, second: Callable[[], Any]) -> Any:
    return choose(first, second, lambda: first)


def either(first: Any, second: Callable[[], Any]) -> Any:
    return choose(first, lambda: first, second)


def changing(reader: Any) -> None:
    """Called before a global or nonlocal variable is assigned, with a lambda that reads it."""
    cells = reader.__closure__
    current().touch(Cell(cells[0]) if cells else Entry(reader.__globals__, reader.__code__.co_names[0]))


def _user_method(holder: Any, special: str) -> Any:
    method = getattr(type(holder), special, None)
    return call(method) if may_rewrite(method) else None


def binary(op: str, left: Any, right: Any) -> Any:
    if type(left) is str and op == "mod" and is_traced(right):
        return left  # a message, which is no part of the result
    if type(left) not in _PLAIN or type(right) not in _PLAIN:
        for first, second, special in ((left, right, f"__{op}__"), (right, left, f"__r{op}__")):
            method = _user_method(first, special)
            if method and (outcome := method(first, second)) is not NotImplemented:
                return outcome
        # NumPy would try to make a plain array of a list of tracers.
        if isinstance(left, list | tuple) and hasattr(right, "shape") and is_traced(left):
            left = asarray(left)
        elif isinstance(right, list | tuple) and hasattr(left, "shape") and is_traced(right):
            right = asarray(right)
        if isinstance(right, Traced) and hasattr(left, "shape") and op in ARITHMETIC:
            return dispatch(ARITHMETIC[op], left, right)
    return getattr(operator, f"__{op}__")(left, right)


def update(op: str, old: Any, change: Any) -> Any:
    """`old += change` and its like."""
    trace = current()
    is_recorded = is_traced(change) or trace.scope is not trace.root
    if isinstance(old, np.ndarray) and is_recorded:
        setitem(old, ..., binary(op, old, change))
        return shadow(old)
    if _is_pandas(old) and hasattr(old, "iloc") and is_recorded:
        old = _changeable(old, change)
    elif isinstance(old, CONTAINERS):
        touch_contents(old, isinstance(old, list) and op == "add")
    elif method := _user_method(old, f"__i{op}__"):
        return method(old, change)
    elif not isinstance(old, Traced) and (is_recorded or not hasattr(old, f"__i{op}__")):
        return binary(op, old, change)
    return getattr(operator, f"__i{op}__")(old, change)


def _changeable(labelled: Any, new: Any) -> Any:
    """From now on let a stand-in take the place of a plain pandas object."""
    if id(labelled) in current().data_ids:
        refuse_changing_data()
    is_float = isinstance(new, float) or getattr(new, "dtype", None) == np.float64
    stand_in = dispatch(as_traced, labelled, float if is_float else None)
    current().replaced[id(labelled)] = (labelled, stand_in)
    return stand_in


def _through_indexer(holder: Any, convert: Callable[[Any], Any]) -> Any:
    """Convert a pandas object, or the one behind its `.loc` or `.iloc`."""
    return convert(holder) if hasattr(holder, "iloc") else getattr(convert(holder.obj), holder.name)


def _has_cells(holder: Any) -> bool:
    return _is_pandas(holder) and (hasattr(holder, "iloc") or type(holder).__name__.endswith("Indexer"))


def item(holder: Any, index: Any) -> Any:
    if isinstance(holder, Tracer):
        found = holder[index]
        if type(found) is Tracer and found.is_view and not found.shape:
            found.zero_dimensional = True
        return found
    if isinstance(holder, np.flatiter) and is_traced((holder.base, index)):
        return dispatch(np.ndarray.flat, holder.base)[index]
    if type(index) is not int and is_traced(index):
        if isinstance(holder, np.ndarray | list | tuple):
            return getitem(holder, index)
        if translation_of(reader := getattr(type(holder), "__getitem__", None)):
            return dispatch(reader, holder, index)
        if _has_cells(holder):
            return _through_indexer(holder, lambda each: dispatch(as_traced, each))[index]
    method = None if isinstance(holder, np.ndarray) else _user_method(holder, "__getitem__")
    found = method(holder, index) if method else holder[index]
    if isinstance(holder, np.ndarray) and (label := current().constants.name_of(holder)):
        current().constants.name(found, label)
    return load(found)


def attribute(holder: Any, label: str) -> Any:
    described: Any = getattr(type(holder), label, None)
    if isinstance(described, property | cached_property):
        getter = described.fget if isinstance(described, property) else described.func
        if may_rewrite(getter):
            return call(getter)(holder)
    return load(getattr(holder, label), label)


def update_item(op: str, holder: Any, index: Any, change: Any) -> None:
    old = item(holder, index)
    in_array = isinstance(holder, np.ndarray | np.flatiter | Tracer)
    Target(holder)[index] = binary(op, old, change) if in_array else update(op, old, change)


def update_attribute(op: str, holder: Any, label: str, change: Any) -> None:
    setattr(Target(holder), label, update(op, attribute(holder, label), change))


class Target:
    """Wraps the object on the left of `a[i] = ...`, `a.b = ...` or `del`."""

    holder: Any

    def __init__(self, holder: Any) -> None:
        if id(getattr(holder, "obj", holder) if _is_pandas(holder) else holder) in current().data_ids:
            refuse_changing_data()
        vars(self)["holder"] = holder

    def __setitem__(self, index: Any, new: Any) -> None:
        holder, trace = self.holder, current()
        if isinstance(holder, np.ndarray) or type(holder) is Tracer:
            setitem(holder, index, new)
            return
        is_recorded = not isinstance(holder, CONTAINERS) and is_traced((index, new))
        if isinstance(holder, np.flatiter) and (
            is_recorded or is_traced(holder.base) or trace.scope is not trace.root
        ):
            array = shadow(holder.base)
            holder = dispatch(np.ndarray.flat, array if isinstance(array, Tracer) else promote(array))
        if isinstance(holder, list) and isinstance(index, Tracer):
            for position, old in enumerate(holder):
                self[position] = np.where(np.remainder(index, len(holder)) == position, new, old)
            return
        if isinstance(holder, dict):
            trace.touch(Entry(holder, index))
        elif isinstance(holder, list) and isinstance(index, int | np.integer):
            trace.touch(Element(holder, range(len(holder))[index]))
        elif isinstance(holder, CONTAINERS):
            touch_contents(holder)
        elif _has_cells(holder) and is_recorded:
            holder = _through_indexer(holder, lambda each: _changeable(each, new))
        elif _is_pandas(holder):
            trace.scope.irreversible = "Assigning to a pandas object"
        method = _user_method(holder, "__setitem__") or operator.setitem
        method(holder, index, new)

    def __delitem__(self, index: Any) -> None:
        if isinstance(self.holder, CONTAINERS):
            touch_contents(self.holder)
        del self.holder[index]

    def __setattr__(self, label: str, new: Any) -> None:
        holder = self.holder
        if label == "flat" and isinstance(holder, Tracer | np.ndarray):
            Target(holder.flat)[:] = new
            return
        if isinstance(holder, Traced) and label in ("index", "columns", "name") and hasattr(holder, "axes"):
            holder.become(holder.rename(new) if label == "name" else holder.set_axis(new, axis=label))  # type: ignore[attr-defined]
            return
        if is_traced(new) and hasattr(holder, "iloc") and label in getattr(holder, "columns", ()):
            self[label] = new
            return
        if isinstance(holder, Tracer | np.ndarray):
            refuse(f"Setting `.{label}` of an array", "Use .reshape() or an index.")
        described = getattr(type(holder), label, None)
        if isinstance(described, property) and may_rewrite(described.fset):
            call(described.fset)(holder, new)
            return
        stored = getattr(holder, "__dict__", None)
        current().touch(Entry(stored, label) if isinstance(stored, dict) else Attribute(holder, label))
        name(new, label)
        setattr(holder, label, new)

    def __delattr__(self, label: str) -> None:
        delattr(self.holder, label)


def _is_pandas(holder: Any) -> bool:
    return type(holder).__module__.startswith("pandas")
