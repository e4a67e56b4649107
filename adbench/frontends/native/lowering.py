"""A builder for another library's low-level graph, which spells out what a person would leave unsaid.

Such a graph broadcasts explicitly, reads an entry as a slice of one, and adds zeros. Backends would be timed
on all that, so it is taken out here.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adbench.frontends.native.code import Native
from adbench.frontends.native.data import is_numeric
from adbench.program import selection
from adbench.program.builder import Builder
from adbench.program.graph import Block, Node, Program, Shape, Source, Value
from adbench.program.interpreter import Interpreter
from adbench.program.primitives import fill_key
from adbench.program.simplify import simplify

Body = Callable[..., Sequence[Value]]

# The number that changes nothing, and whether it may also stand on the left.
_NEUTRAL = {
    "add": (0, True),
    "subtract": (0, False),
    "multiply": (1, True),
    "divide": (1, False),
    "maximum": (-np.inf, True),
    "minimum": (np.inf, True),
    "logical_and": (True, True),
    "logical_or": (False, True),
}
_LARGEST_INTEGER_POWER = 64


# What a refusal may show beside itself: that derivatives stop at its line, or that digits are lost there.
CUT, FLOAT32 = "cut-gradient", "low-precision"


class Refusal(Exception):
    """Something that has no translation. `what` starts a sentence. `cause` is `CUT`, `FLOAT32` or empty."""

    def __init__(self, what: str, source: Source | None = None, cause: str = "") -> None:
        super().__init__(what)
        self.what, self.source, self.cause = what, source, cause


def pairs(names: str) -> dict[str, str]:
    """A library's names and ours. `theirs:ours` stands where they differ."""
    return {name.partition(":")[0]: name.rpartition(":")[2] for name in names.split()}


def like(value: Value, shape: Shape | None = None) -> Value:
    """A new value of the same dtype."""
    return Value(value.shape if shape is None else shape, value.dtype)


def only_number(value: Value) -> Any:
    """The number in every entry of a constant, or None."""
    content = value.constant
    if content is None or not content.size:
        return None
    first = content.flat[0]
    return first.item() if first == content.flat[-1] and (content == first).all() else None


class Lowering(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._compact: dict[Value, Value] = {}
        self._made_by: dict[Value, Node] = {}

    @property
    def position(self) -> int:
        """How many nodes the open block has so far."""
        return len(self._nodes)

    def add(self, node: Node) -> Node:
        self._made_by[node.outputs[0]] = node
        return super().add(node)

    def compact(self, value: Value) -> Value:
        """The smallest known value that broadcasts to this one."""
        if value.shape and (number := only_number(value)) is not None:
            return self.lift(number)
        return self._compact.get(value, value)

    def broadcast_to(self, value: Value, shape: Sequence[int]) -> Value:
        if value.shape == tuple(shape):
            return value
        small = self.compact(value)
        if small.size == math.prod(shape):
            return self.reshape(small, shape)
        spread = super().broadcast_to(small, shape)
        if spread.shape != small.shape:
            self._compact[spread] = small
        return spread

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        shape, small = tuple(shape), self.compact(value)
        if value.shape == shape:
            return value
        if small.size == 1 and value.size > 1:
            return self.broadcast_to(self.reshape(small, ()), shape)
        while (made := self._made_by.get(value)) and made.op == "reshape":
            value = made.inputs[0]
        if made and made.op == "index" and len(shape) < value.ndim and 1 in value.shape:
            value = self._without_unit_slices(made)
        lead = next((at for at, size in enumerate(shape) if size != 1), len(shape))
        reshaped = super().reshape(value, shape)
        if lead and reshaped is not value:
            self._compact[reshaped] = super().reshape(value, shape[lead:])
        return reshaped

    def _without_unit_slices(self, index: Node) -> Value:
        array, *positions = index.inputs
        if any(position.shape for position in positions):
            return index.outputs[0]
        picks = [
            range(each.start, each.stop, each.step) if isinstance(each, slice) else each
            for each in fill_key(index.params["key"], positions)
        ]
        picks = [self.lift(each[0]) if isinstance(each, range) and len(each) == 1 else each for each in picks]
        return selection.select(self, array, picks)

    def each(self, op: str, *operands: Any, **params: Any) -> Value:
        """An elementwise primitive, computed on as few entries as will do."""
        values = [self.lift(operand) for operand in operands]
        shape = np.broadcast_shapes(*[value.shape for value in values])
        if 0 in shape:
            return self.apply(op, *values, **params)
        return self.broadcast_to(self._plainest(op, [self.compact(value) for value in values], params), shape)

    def _plainest(self, op: str, values: list[Value], params: dict[str, Any]) -> Value:
        numbers = [None if value.shape else only_number(value) for value in values]
        alike = len({value.dtype for value in values[op == "where" :]}) == 1
        if op == "where" and alike and numbers[0] is not None:
            return values[1 if numbers[0] else 2]
        if op in _NEUTRAL and alike and (op != "divide" or values[0].dtype == "float"):
            neutral, commutes = _NEUTRAL[op]
            if numbers[1] == neutral or (commutes and numbers[0] == neutral):
                return values[0 if numbers[1] == neutral else 1]
        if op == "negative" and (made := self._made_by.get(values[0])) and made.op == op:
            return made.inputs[0]
        if op in ("equal", "not_equal") and values[0] is values[1] and values[0].dtype == "float":
            # A test for NaN, which as a comparison would look like a tie at every point.
            is_nan = self.apply("isnan", values[0])
            return self.apply("logical_not", is_nan) if op == "equal" else is_nan
        if op == "logaddexp" and 0 in numbers:
            return self.apply("softplus", values[numbers[0] == 0])
        if op == "power" and numbers[1] is not None and abs(numbers[1]) <= _LARGEST_INTEGER_POWER:
            if numbers[1] == 1:
                return self.cast(values[0], "float")
            if numbers[1] % 1 == 0:
                return self.apply("integer_power", values[0], exponent=int(numbers[1]))
        return self.apply(op, *values, **params)

    def reduce(self, op: str, value: Value, axes: Sequence[int]) -> Value:
        if op == "norm" or any(value.shape[axis] != 1 for axis in axes):
            return super().reduce(op, value, axes)
        return self.reshape(value, [size for axis, size in enumerate(value.shape) if axis not in axes])

    def convert(self, value: Value, dtype: Any) -> Value:
        if value.dtype == dtype:
            return value
        return self.broadcast_to(self.cast(self.compact(value), dtype), value.shape)

    def at_least(self, number: Value, least: int) -> Value:
        """For a truth value, or a number made from one, the test for 1 is that value itself."""
        made = self._made_by.get(number)
        number = made.inputs[0] if made and made.op == "cast" and made.inputs[0].dtype == "bool" else number
        return number if (number.dtype, least) == ("bool", 1) else self.each("greater_equal", number, least)

    def is_stepwise(self, value: Value) -> bool:
        """Whether it is known to depend on x through truth values and integers alone."""
        waiting, seen = [value], {value}
        while waiting:
            if (each := waiting.pop()).constant is None and each.dtype == "float":
                if (made := self._made_by.get(each)) is None or made.blocks:
                    return False
                waiting += set(made.inputs) - seen
                seen.update(made.inputs)
        return True

    def detach(self, value: Value) -> Value:
        return value if value.constant is not None or value.dtype != "float" else self.emit("detach", value)

    def rearranged(self, arrays: Sequence[Value], origins: np.ndarray) -> Value:
        """Entry i is entry `origins[i]` of all the arrays, laid end to end."""
        flat = [self.reshape(array, (array.size,)) for array in arrays]
        whole = self.apply("concatenate", *flat, axis=0) if len(flat) > 1 else flat[0]
        return selection.take(self, whole, self.lift(origins), 0)

    def cond(self, predicate: Value, then: Body, otherwise: Body) -> Sequence[Value]:
        if predicate.constant is not None:
            return then() if predicate.constant else otherwise()
        arms = self.record((), then), self.record((), otherwise)
        return self._hold("cond", (predicate,), arms, [like(result) for result in arms[0].results])

    def scan(
        self, body: Body, initial: Sequence[Value], sequences: Sequence[Value], length: int
    ) -> Sequence[Value]:
        items = [like(sequence, sequence.shape[1:]) for sequence in sequences]
        block = self.record([*map(like, initial), *items], body)
        stacks = [like(row, (length, *row.shape)) for row in block.results[len(initial) :]]
        if not length:
            return [*initial, *(self.zeros(stack.shape, stack.dtype) for stack in stacks)]
        outputs = [*map(like, initial), *stacks]
        return self._hold(
            "scan", (*initial, *sequences), (block,), outputs, carried=len(initial), length=length
        )

    def while_loop(self, test: Body, body: Body, initial: Sequence[Value]) -> Sequence[Value]:
        carry = [like(value) for value in initial]
        blocks = self.record(carry, test), self.record(carry, body)
        return self._hold("while", tuple(initial), blocks, [like(value) for value in initial])

    def _hold(
        self,
        op: str,
        inputs: tuple[Value, ...],
        blocks: tuple[Block, ...],
        outputs: list[Value],
        **params: Any,
    ) -> Sequence[Value]:
        """Record an operation that holds blocks, or run it now if it reads nothing but data."""
        node = Node(op, inputs, tuple(outputs), params, blocks, self.line)
        alone = Block((), [node], node.outputs)
        own = {value for each in alone.walk() for value in each.outputs}
        own.update(value for each in alone.walk() for block in each.blocks for value in block.parameters)
        if any(value.constant is None and value not in own for value in alone.reads()):
            return self.add(node).outputs if outputs else ()
        results = Interpreter().run_block(alone, ())
        return [self.cast(self.lift(result), output.dtype) for result, output in zip(results, outputs)]


def finished(native: Native, body: Block, definition: Source | None, notes: tuple[str, ...] = ()) -> Program:
    """Operations on no line of the user's, such as those that cut x into parts, get the function's first."""
    program = Program(native.problem.name, simplify(body), native.shape, notes)
    for node in program.body.walk():
        node.source = node.source or definition
    entries = native.data.items() if isinstance(native.data, dict) else ()
    arrays = {str(name): entry for name, entry in entries if is_numeric(entry)}
    for value in program.data():
        same = (name for name, array in arrays.items() if np.array_equal(array, value.constant))  # type: ignore[arg-type]
        value.name = value.name or next(same, None)
    return program
