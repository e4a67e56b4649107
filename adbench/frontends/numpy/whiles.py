"""A `while` loop. It runs as plain Python until its test depends on the parameters.

From there the body is traced on placeholders, again and again until the set of things that it changes stops
growing. The last of these passes becomes the program's loop.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any

from adbench.frontends.numpy.branches import decide
from adbench.frontends.numpy.exits import OWN_PREFIX
from adbench.frontends.numpy.frozen import Frozen, Leaf, aligned, freeze, joint_kind, write
from adbench.frontends.numpy.slots import UNDEFINED, Conflict, Entry
from adbench.frontends.numpy.storage import Region
from adbench.frontends.numpy.trace import Loop, Scope, Slot, current, refuse
from adbench.frontends.numpy.tracer import lift
from adbench.program.graph import Node, Value

_MOST_PASSES = 12


@dataclass
class _Carry:
    """A slot that the loop changes. A leaf's state is None while it is the same on every trip."""

    slot: Slot
    match: tuple[Frozen, list[tuple[Leaf, Leaf]]] | Conflict
    states: list[Value | Conflict | None]

    def types(self) -> list[Any]:
        return [
            (state.shape, state.dtype) if isinstance(state, Value) else type(state) for state in self.states
        ]

    def fill(self, replacements: Mapping[Value, Value]) -> None:
        if isinstance(self.match, Conflict):
            self.slot.write(self.match)
            return
        structure, pairs = self.match
        items: list[Any] = []
        for (before, after), state in zip(pairs, self.states):
            if isinstance(state, Value):
                items.append(after.holding(replacements.get(state, state)))
            else:
                items.append(state or (after if before.item is UNDEFINED else before).item)
        write(self.slot, structure.thaw(items))


class While:
    """The rewritten loop calls `begin` before each test and `test` with its outcome, until `done`."""

    def __init__(self, names: tuple[str, ...], frame: FrameType) -> None:
        self._trace, self._names, self._frame = current(), names, frame
        self._plain = Loop(self._trace.source())
        self._trace.scope.loops.append(self._plain)
        self._trace.running.append(self._plain)
        self._variables: dict[str, Any] = {}
        self._carries: dict[Hashable, _Carry] = {}
        self._seen: dict[Hashable, Slot] = {}
        self._passes = 0
        self._traced = self.done = False

    def begin(self, variables: Mapping[str, Any]) -> tuple[Any, ...]:
        if not self._traced:
            self._plain.marks.append(len(self._trace.scope.nodes))
            return tuple(variables.get(name, UNDEFINED) for name in self._names)
        if self._passes == 0:
            self._variables.update((name, variables[name]) for name in self._names if name in variables)
        else:
            self._end_pass(variables)
        if not self.done:
            self._start_pass()
        return tuple(self._variables.get(name, UNDEFINED) for name in self._names)

    def test(self, test: Any) -> bool:
        """Whether the body runs now."""
        outcome = decide(test)
        if self._traced:
            self._predicate = lift(outcome) if isinstance(outcome, bool) else outcome
            if self._test.journal:
                refuse("A `while` test that changes something", "Make the change in the loop's body.")
            self._trace.leave(self._test)
            self._body = self._trace.enter(Scope(self._frame))
            return True
        if outcome is not True:
            self._traced, self.done = outcome is not False, outcome is False
            self._trace.running[:] = [loop for loop in self._trace.running if loop is not self._plain]
        return outcome is True

    def _start_pass(self) -> None:
        self._passes += 1
        if self._passes > _MOST_PASSES:
            refuse("This `while` loop", "Let it change only numbers and arrays of a fixed shape.")
        self._holder = self._trace.enter(Scope())
        for carry in self._carries.values():
            carry.fill({})
        self._test = self._trace.enter(Scope())

    def _end_pass(self, variables: Mapping[str, Any]) -> None:
        trace = self._trace
        trace.require_reversible(self._body)
        for name in self._names:
            if variables.get(name, UNDEFINED) is not self._variables.get(name, UNDEFINED):
                Entry(self._variables, name).write(variables.get(name, UNDEFINED))
        # An object that the body makes is a new one in every pass, so only slots that recur are carried.
        changed = {
            key: slot for key, (slot, _) in self._body.journal.items() if not self._is_placeholder(slot)
        }
        slots = {key: carry.slot for key, carry in self._carries.items()}
        slots |= {
            key: slot
            for key, slot in changed.items()
            if key in self._seen or getattr(slot, "holder", None) is self._variables
        }
        self._seen |= changed
        after = {key: freeze(slot.read()) for key, slot in slots.items()}
        for scope in (self._body, self._holder):
            scope.undo()
            trace.leave(scope)

        previous = self._carries
        self._carries = {key: self._carry(slots[key], after[key], previous.get(key)) for key in slots}
        settled = all(
            key in previous and previous[key].types() == c.types() for key, c in self._carries.items()
        )
        sure = changed.keys() <= slots.keys() or (self._passes > 1 and self._was_settled)
        self._was_settled: bool = settled
        if settled and sure:
            self._record()

    def _is_placeholder(self, slot: Slot) -> bool:
        return isinstance(slot, Region) and slot.buffer.scope is self._holder

    def _carry(self, slot: Slot, after: Frozen, previous: _Carry | None) -> _Carry:
        match = aligned(freeze(slot.read()), after)
        if isinstance(match, Conflict):
            return _Carry(slot, match, [match])
        old = (
            previous.states if previous and len(previous.states) == len(match[1]) else [None] * len(match[1])
        )
        states: list[Value | Conflict | None] = []
        for (first, last), state in zip(match[1], old):
            fixed = first.same(last) or (first.item is UNDEFINED and last.value is None and last.kind is None)
            kind = None if fixed and not isinstance(state, Value) else joint_kind(first, last)
            if isinstance(kind, tuple):
                name = getattr(slot, "name", None)
                label = name.removeprefix(OWN_PREFIX) if isinstance(name, str) else last.name
                unchanged = isinstance(state, Value) and (state.shape, state.dtype) == kind
                states.append(state if unchanged else Value(*kind, label))
            else:
                states.append(kind)
        return _Carry(slot, match, states)

    def _record(self) -> None:
        trace = self._trace
        carried = {
            state: pair
            for carry in self._carries.values()
            if not isinstance(carry.match, Conflict)
            for state, pair in zip(carry.states, carry.match[1])
            if isinstance(state, Value)
        }
        initial = tuple(first.as_value((state.shape, state.dtype)) for state, (first, _) in carried.items())
        trace.enter(self._body)
        results = tuple(last.as_value((state.shape, state.dtype)) for state, (_, last) in carried.items())
        trace.leave(self._body)
        outputs = {state: Value(state.shape, state.dtype, state.name) for state in carried}
        blocks = (
            trace.block(self._test, tuple(carried), (self._predicate,)),
            trace.block(self._body, tuple(carried), results),
        )
        trace.add(Node("while", initial, tuple(outputs.values()), {}, blocks, self._plain.source))
        for carry in self._carries.values():
            carry.fill(outputs)
        for name in self._names:
            trace.scope.journal.pop(Entry(self._variables, name).key, None)
        self.done = True
