"""Run a program. The base class does so in float64; a subclass brings its own arithmetic."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adbench.errors import EndlessLoopError
from adbench.program import solving
from adbench.program.facts import Kind
from adbench.program.flattening import flattened, is_straight
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.primitives import PRIMITIVES

__all__ = ["EndlessLoopError", "Interpreter", "evaluate"]

# On scalars these are ten times quicker than NumPy's functions.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
}


class Interpreter:
    """Walks the graph. Override `constant`, `apply`, `choose` and `stack` to change or watch the walk."""

    # A probe can land where the user's loop never ends, and must not hang there.
    max_trips = 200_000

    def __init__(self) -> None:
        self.values: dict[Value, Any] = {}

    def run(self, program: Program, x: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.run_block(program.body, [x])[0]

    def constant(self, value: Value) -> Any:
        assert value.constant is not None
        return value.constant[()]

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        """A primitive's result, or a tuple of them if it has several outputs."""
        try:
            return PRIMITIVES[node.op].numpy(*inputs, **node.params)
        except np.linalg.LinAlgError:
            failed = tuple(np.full(output.shape, np.nan) for output in node.outputs)
            return failed if len(failed) > 1 else failed[0]

    def choose(self, node: Node, predicate: Any) -> bool:
        """Whether a `cond` takes its first block, or a `while` runs once more."""
        return bool(predicate)

    def stack(self, rows: Sequence[Any]) -> Any:
        return np.array(rows)

    def read(self, value: Value) -> Any:
        if value not in self.values:
            self.values[value] = self.constant(value)
        return self.values[value]

    def run_block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        values, read = self.values, self.read
        values.update(zip(block.parameters, arguments))
        for node in block.nodes:
            inputs = [read(value) for value in node.inputs]
            if node.blocks:
                values.update(zip(node.outputs, getattr(self, f"run_{node.op}")(node, inputs)))
            elif len(node.outputs) == 1:
                values[node.outputs[0]] = self.apply(node, inputs)
            else:
                values.update(zip(node.outputs, self.apply(node, inputs)))
        return [read(value) for value in block.results]

    def run_cond(self, node: Node, inputs: list[Any]) -> list[Any]:
        return self.run_block(node.blocks[0 if self.choose(node, inputs[0]) else 1], [])

    def run_scan(self, node: Node, inputs: list[Any]) -> list[Any]:
        carried = node.params["carried"]
        carry, sequences, collected = inputs[:carried], inputs[carried:], []
        for step in range(node.params["length"]):
            results = self.run_block(node.blocks[0], [*carry, *(sequence[step] for sequence in sequences)])
            carry = results[:carried]
            collected.append(results[carried:])
        return [*carry, *(self.stack(rows) for rows in zip(*collected))]

    def run_while(self, node: Node, carry: list[Any]) -> list[Any]:
        test, body = node.blocks
        for _ in range(self.max_trips):
            if not self.choose(node, self.run_block(test, carry)[0]):
                return carry
            carry = self.run_block(body, carry)
        raise EndlessLoopError(f"The while loop at {node.source} did not end in {self.max_trips:,} trips.")

    def run_solver(self, node: Node, inputs: list[Any]) -> list[Any]:
        return [self.solve(node, inputs).value]

    def run_ode(self, node: Node, inputs: list[Any]) -> list[Any]:
        return self.run_solver(node, inputs)

    run_quad = run_root = run_ode

    def solve(self, node: Node, inputs: list[Any]) -> solving.Solution:
        return solving.solve(node, self.function(node.blocks[0]), inputs)

    def function(self, block: Block) -> Callable[..., Any]:
        """A solver's block as a function of its parameters. Its many runs are no part of a watched walk."""
        outer = {value: self.read(value) for value in block.outer_reads()}
        if is_straight(block):
            return functools.partial(flattened(block, _kernel), *outer.values())
        inner = self.inner()
        inner.values.update(outer)
        return lambda *arguments: inner.run_block(block, arguments)[0]

    def inner(self) -> "Interpreter":
        """What runs the branches, loops and solvers inside a solver's block."""
        return Interpreter()


def _kernel(node: Node) -> Callable[..., Any]:
    primitive = PRIMITIVES[node.op]
    if primitive.kind is Kind.FACTORISATION:
        return lambda *inputs: Interpreter().apply(node, list(inputs))
    return _OPERATORS.get(node.op) or functools.partial(primitive.numpy, **node.params)


def evaluate(program: Program, x: np.ndarray) -> np.ndarray:
    """The program's result in float64. A factorisation that fails gives NaN."""
    return np.asarray(Interpreter().run(program, x), dtype=float)
