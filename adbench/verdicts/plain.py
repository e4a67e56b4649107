"""Run one program many times in float64, with nothing watched."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adbench.program.facts import Kind
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.program.primitives import PRIMITIVES
from adbench.program.solving import Solution
from adbench.reference import clock

# On NumPy's scalars, Python's operators are ten times as quick as the ufuncs.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "less": operator.lt,
    "greater": operator.gt,
}

# A function, a getter of its arguments and its output. Or None and a block for the interpreter itself.
_Step = tuple[Callable[..., Any] | None, Any, Value]


class Plain:
    """Calling it gives the flat outputs: NaN if a loop does not end, or an index is out of range."""

    def __init__(self, program: Program, max_trips: int = Interpreter.max_trips) -> None:
        self._program, self.max_trips = program, max_trips
        self.constants = {v: v.constant[()] for v in program.body.reads() if v.constant is not None}
        self.steps: dict[Block, list[_Step]] = {}
        self.solver_calls = 0  # how often solvers have run their functions, in all

    def __call__(self, x: np.ndarray) -> np.ndarray:
        clock.check()
        try:
            return np.ravel(np.asarray(_Run(self).run(self._program, x), dtype=float))
        except (EndlessLoopError, IndexError):
            return np.full(self._program.output.size, np.nan)


def _step(node: Node) -> _Step:
    if node.blocks or len(node.outputs) > 1 or PRIMITIVES[node.op].kind is Kind.FACTORISATION:
        return None, Block((), [node], ()), node.outputs[0]
    function = _OPERATORS.get(node.op) or functools.partial(PRIMITIVES[node.op].numpy, **node.params)
    first = node.inputs[0]
    arguments = operator.itemgetter(*node.inputs) if len(node.inputs) > 1 else lambda values: (values[first],)
    return function, arguments, node.outputs[0]


class _Run(Interpreter):
    def __init__(self, plain: Plain) -> None:
        super().__init__()
        self.values, self._steps, self.max_trips = dict(plain.constants), plain.steps, plain.max_trips
        self._plain = plain

    def solve(self, node: Node, inputs: list[Any]) -> Solution:
        solution = super().solve(node, inputs)
        self._plain.solver_calls += solution.calls
        return solution

    def run_block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        if block not in self._steps:
            self._steps[block] = [*map(_step, block.nodes)]
        values = self.values
        values.update(zip(block.parameters, arguments))
        for function, inputs, output in self._steps[block]:
            if function is None:
                clock.check()
                super().run_block(inputs, ())
            else:
                values[output] = function(*inputs(values))
        return [values[value] for value in block.results]
