"""A branch on the parameters: run both arms, take back what each changed, and join the two states."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

import numpy as np

from adbench.frontends.numpy.assignment import promote
from adbench.frontends.numpy.exits import OWN_PREFIX, RETURNED
from adbench.frontends.numpy.frozen import Frozen, Leaf, aligned, freeze, joint_kind, write
from adbench.frontends.numpy.slots import UNDEFINED, Conflict, Contents
from adbench.frontends.numpy.trace import Scope, Slot, current
from adbench.frontends.numpy.tracer import Tracer, shadow, truth
from adbench.program.graph import Block, Node, Value
from adbench.program.primitives import PRIMITIVES


def decide(test: Any) -> bool | Value:
    """A test's outcome, or its boolean value if that depends on the parameters."""
    if not isinstance(test, Tracer) or test.value.constant is not None:
        return bool(test)
    if test.size != 1:
        raise ValueError("The truth value of an array with more than one element is ambiguous.")
    return truth(current().reshape(test.value, ()))


@dataclass
class _Arm:
    scope: Scope
    variables: dict[str, Any]
    reached: list[tuple[Slot, Any]]

    @property
    def has_returned(self) -> bool:
        return self.variables.get(RETURNED) is True


class Branch:
    """Opens the first arm. Call `switch` after it and `merge` after the second.

    Each takes the caller's variables, and returns what those in `names` must be set to.
    """

    def __init__(
        self, predicate: Value, names: tuple[str, ...], variables: Mapping[str, Any], frame: FrameType | None
    ) -> None:
        self._trace, self._predicate = current(), predicate
        self._source = self._trace.source()
        self._before = {name: variables.get(name, UNDEFINED) for name in names}
        self._arms: list[_Arm] = []
        self._joins: dict[tuple[Any, Any], tuple[tuple[Leaf, Leaf], Value]] = {}
        self._scope = self._trace.enter(Scope(frame))

    def _close(self, variables: Mapping[str, Any]) -> None:
        self._trace.leave(self._scope)
        values = {name: variables.get(name, UNDEFINED) for name in self._before}
        if values.get(RETURNED) is True:
            # Nothing reads the variables of an arm that has returned.
            values = {
                name: item if name.startswith(OWN_PREFIX) else UNDEFINED for name, item in values.items()
            }
        self._arms.append(_Arm(self._scope, values, self._scope.undo()))

    def switch(self, variables: Mapping[str, Any]) -> tuple[Any, ...]:
        self._close(variables)
        self._scope = self._trace.enter(Scope(self._scope.frame))
        return tuple(self._before.values())

    def merge(self, variables: Mapping[str, Any]) -> tuple[Any, ...]:
        self._close(variables)
        for arm, other in zip(self._arms, self._arms[::-1]):
            if not other.has_returned:
                self._trace.require_reversible(arm.scope)
            self._trace.scope.irreversible = self._trace.scope.irreversible or arm.scope.irreversible
        merged, names = dict(self._before), []
        for name, before in self._before.items():
            first, second = (arm.variables[name] for arm in self._arms)
            if first is second:
                merged[name] = first
            elif {id(first), id(second)} != {id(before), id(UNDEFINED)}:
                names.append(name)
        slots = list({slot.key: slot for arm in self._arms for slot, _ in arm.reached}.values())
        states = [self._freeze(arm, names, slots) for arm in self._arms]
        for position, slot in enumerate(slots, len(names)):
            states[0][position], states[1][position] = self._padded(
                slot, states[0][position], states[1][position]
            )
        self._inner = {out for arm in self._arms for node in arm.scope.nodes for out in node.outputs}
        joined = list(map(self._join, *states, [*names, *[None] * len(slots)]))
        self._record()
        for slot, item in zip(slots, joined[len(names) :]):
            write(slot, item)
        return tuple((merged | dict(zip(names, joined))).values())

    def _freeze(self, arm: _Arm, names: list[str], slots: list[Slot]) -> list[Frozen]:
        """Go back into an arm, to read there what either arm changed."""
        self._trace.enter(arm.scope)
        for slot, saved in arm.reached:
            self._trace.touch(slot)
            slot.restore(saved)
        state = [freeze(arm.variables[name]) for name in names] + [freeze(slot.read()) for slot in slots]
        arm.scope.undo()
        self._trace.leave(arm.scope)
        return state

    def _padded(self, slot: Slot, first: Frozen, second: Frozen) -> tuple[Frozen, Frozen]:
        """Where the arms appended different numbers of terms to a list, zeros make up the difference."""
        pair = (first, second)
        grown = isinstance(slot, Contents) and slot.appended and first.layout != second.layout
        if not grown or any(arm.has_returned for arm in self._arms):
            return pair
        if not all(leaf.kind and not leaf.kind[0] for each in pair for leaf in each.leaves) or any(
            len(each.leaves) != len(each.tree[0]) for each in pair
        ):
            return pair
        assert isinstance(slot, Contents)
        self._trace.replaced[id(slot.holder)] = (slot.holder, Conflict("its length differs", summable=True))
        longer = max(pair, key=lambda each: len(each.leaves))
        first, second = (
            replace(longer, leaves=each.leaves + [Leaf(0.0)] * (len(longer.leaves) - len(each.leaves)))
            for each in pair
        )
        return first, second

    def _join(self, first: Frozen, second: Frozen, name: str | None) -> Any:
        match = aligned(first, second)
        if isinstance(match, Conflict):
            # A list that grew in one arm is whole wherever the function goes on, if the other arm returned.
            going_on = [state for state, arm in zip((first, second), self._arms) if not arm.has_returned]
            if name is not None or len(going_on) != 1:
                return match
            pair = (first, freeze(UNDEFINED)) if going_on[0] is first else (freeze(UNDEFINED), second)
            return self._join(*pair, name)
        structure, pairs = match
        return structure.thaw([self._join_leaves(*pair, name) for pair in pairs])

    def _join_leaves(self, first: Leaf, second: Leaf, name: str | None) -> Any:
        leaf = second if first.item is UNDEFINED else first
        if first.same(second) or first.item is UNDEFINED or second.item is UNDEFINED:
            if leaf.value is None or leaf.outlives_scope:
                return leaf.item
            if leaf.value not in self._inner:
                return leaf.holding(leaf.value)
        kind = joint_kind(first, second)
        if isinstance(kind, Conflict):
            return kind
        label = name
        if name is None or name.startswith(OWN_PREFIX):
            label = first.name or second.name or (name or "").removeprefix(OWN_PREFIX) or None
        key = (first.value or id(first), second.value or id(second))
        output = self._joins.setdefault(key, ((first, second), Value(*kind, label)))[1]
        tracer = (first if first.value else second).holding(output)
        for origin in (first, second):
            array = origin.item if origin.outlives_scope else _writable(origin.item)
            if array is not None and array.shape:
                tracer.buffer.twins += (array.buffer,)
                array.buffer.twins += (tracer.buffer,)
        return tracer

    def _record(self) -> None:
        trace, blocks = self._trace, []
        outputs = tuple(output for _, output in self._joins.values())
        for side, arm in enumerate(self._arms):
            trace.enter(arm.scope)
            results = [pair[side].as_value((out.shape, out.dtype)) for pair, out in self._joins.values()]
            trace.leave(arm.scope)
            blocks.append(trace.block(arm.scope, (), tuple(results)))
        if outputs and not self._as_logic(blocks, outputs):
            trace.add(Node("cond", (self._predicate,), outputs, {}, tuple(blocks), self._source))

    def _as_logic(self, blocks: list[Block], outputs: tuple[Value, ...]) -> bool:
        """`a and b` of simple comparisons needs no branch: no derivative passes through either."""
        if [(output.shape, output.dtype) for output in outputs] != [((), "bool")] or not all(
            _is_harmless(node) for block in blocks for node in block.nodes
        ):
            return False
        for op, (rest, fixed), outcome in (
            ("logical_and", blocks, False),
            ("logical_or", blocks[::-1], True),
        ):
            known = fixed.results[0]
            if known is self._predicate or (known.constant is not None and bool(known.constant) is outcome):
                self._trace.scope.nodes += rest.nodes
                self._trace.add(Node(op, (self._predicate, rest.results[0]), outputs, source=self._source))
                return True
        return False


def _writable(item: Any) -> Tracer | None:
    """The tracer for a plain array that later code could write to under either of two names."""
    plain = isinstance(item, np.ndarray) and item.flags.writeable and item.dtype == float
    return promote(item) if plain and shadow(item) is item else None


def _is_harmless(node: Node) -> bool:
    """Whether running it on the wrong side of a test costs next to nothing and cannot fail."""
    fixed_index = node.op == "index" and all(index.constant is not None for index in node.inputs[1:])
    return not node.blocks and not node.outputs[0].shape and (fixed_index or PRIMITIVES[node.op].elementwise)


def choose(test: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """`then() if test else otherwise()`."""
    outcome = decide(test)
    if isinstance(outcome, bool):
        return then() if outcome else otherwise()
    name = OWN_PREFIX
    branch = Branch(outcome, (name,), {}, None)
    branch.switch({name: then()})
    return branch.merge({name: otherwise()})[0]


def negate(test: Any) -> Any:
    outcome = decide(test)
    return not outcome if isinstance(outcome, bool) else Tracer(current().emit("logical_not", outcome))
