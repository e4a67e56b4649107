"""Run a program in high precision: once at a point, and then at points a tiny step from it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import gmpy2
import numpy as np

from adbench.program.facts import Kind
from adbench.program.flattening import flattened, is_straight
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.program.primitives import PRIMITIVES
from adbench.reference import clock
from adbench.reference.arithmetic import PRECISE, Arithmetic, is_precise, rough
from adbench.reference.functions import Function, Held, is_switch
from adbench.reference.kernels import kernel
from adbench.reference.pairs import PAIRS
from adbench.reference.scalars import FUNCTIONS
from adbench.reference.solvers import Plan
from adbench.reference.work import is_large


def flip_signs(node: Node, results: tuple[Any, ...], flipped: Any) -> tuple[Any, ...]:
    """The other result of a factorisation in which the `flipped` vectors have changed their signs."""
    return tuple(
        each if axis is None else np.where(np.expand_dims(flipped, 1 - axis), -each, each)
        for each, axis in zip(results, PRIMITIVES[node.op].signs)
    )


class Machine(Interpreter):
    """`start` runs at the point, and `moved` beside it.

    With `paired`, large nodes run in double-double. `constants` may be shared by machines of one program.
    """

    def __init__(
        self, program: Program, bits: int, paired: bool = False, constants: dict[Value, Any] | None = None
    ) -> None:
        super().__init__()
        self.program, self.bits, self.paired = program, bits, paired
        self.starting = True
        self.held: dict[Any, Any] = {}
        # Machines at one point share their solvers' plans, or their results could not be compared.
        self.plans: dict[Any, Plan] = {}
        self._functions: dict[Node, Function] = {}
        self._constants = {} if constants is None else constants
        self._kernels: dict[Node, Callable[..., Any]] = {}
        self._trips: list[int] = []
        self._at_start: dict[Value, Any] = {}
        self._x: Any = None

    def start(self, x: np.ndarray) -> np.ndarray:
        """The flat result at `x`, as MPFR numbers."""
        with gmpy2.context(precision=self.bits):
            self._x = PRECISE.lift(x)
            result = self._result(self._x)
        # Pairs keep nothing, since their arrays are the ones that fill memory.
        self.starting, self._at_start, self.values = False, {} if self.paired else self.values, {}
        return result

    def moved(self, direction: np.ndarray, exponent: int) -> np.ndarray:
        """The flat result at `x + direction * 2**exponent`."""
        with gmpy2.context(precision=self.bits):
            x, moving = self._x.copy(), np.flatnonzero(direction)
            x[moving] += PRECISE.lift(direction[moving]) * gmpy2.exp2(exponent)
            result = self._result(x)
        self.values = {}
        return result

    def _result(self, x: np.ndarray) -> np.ndarray:
        self._trips = []
        try:
            with np.errstate(all="ignore"):
                self.values[self.program.x] = x
                for node in self.program.body.nodes:
                    self._run_changed(node)
                return np.ravel(PRECISE.lift(self.read(self.program.output)))
        except (EndlessLoopError, IndexError):
            return np.full(self.program.output.size, gmpy2.nan())

    def _run_changed(self, node: Node) -> None:
        """Run an outermost node, unless its inputs are what they were at the start."""
        before, output = self._at_start, node.outputs[0]
        if output in before and not node.blocks:
            inputs = [self.read(value) for value in node.inputs]
            changed = [now is not before[value] for value, now in zip(node.inputs, inputs)]
            if not any(changed):
                self.values.update((value, before[value]) for value in node.outputs)
                return
            if (result := self.update(node, inputs, changed)) is not None:
                self.values[output] = result
                return
        self.run_block(Block((), [node], ()), ())
        if node.op == "index" and output in before and np.all(self.values[output] == before[output]):
            self.values[output] = before[output]

    def update(self, node: Node, inputs: list[Any], changed: list[bool]) -> Any:
        """A costly node's result from its result at the start, if few of its inputs' entries have moved."""
        before, result = self._at_start[node.inputs[-1]], self._at_start[node.outputs[0]]
        if node.op == "matmul" and changed == [False, True] and before.ndim == 1:
            moving = np.flatnonzero(inputs[1] != before)
            if 0 < 2 * len(moving) < len(before) and np.isfinite(rough(result)).all():
                return result + inputs[0][..., moving] @ (inputs[1][moving] - before[moving])
        elif node.op in FUNCTIONS and len(inputs) == 1 and node.outputs[0].shape:
            moving, result = inputs[0] != before, result.copy()
            result[moving] = PRECISE.map(node.op, inputs[0][moving], **node.params)
            return result
        return None

    def constant(self, value: Value) -> Any:
        plain = super().constant(value)
        if value.dtype != "float" or (self.paired and value.shape):
            return plain
        if value not in self._constants:
            self._constants[value] = PRECISE.lift(plain)
        return self._constants[value]

    def arithmetic(self, node: Node) -> Arithmetic:
        return PAIRS if self.paired and is_large(node) else PRECISE

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        try:
            function = self._kernels[node]
        except KeyError:
            function = self._kernels[node] = self.compile(node)
        return function(*inputs)

    def compile(self, node: Node) -> Callable[..., Any]:
        numbers = self.arithmetic(node)
        function = self.adapt(node, numbers, kernel(node, numbers))
        moves = PRIMITIVES[node.op].kind is Kind.MOVE
        if not self.paired or (moves and node.op not in ("concatenate", "stack")):
            return function
        floats = [value.dtype == "float" for value in node.inputs]
        return lambda *inputs: function(*(numbers.lift(a) if lift else a for a, lift in zip(inputs, floats)))

    def adapt(self, node: Node, numbers: Arithmetic, function: Callable[..., Any]) -> Callable[..., Any]:
        """The kernel as this machine runs it."""
        signs = PRIMITIVES[node.op].signs
        if not signs and node.op != "scale_gradient":
            return function

        def scale_gradient(value: Any, factor: Any) -> Any:
            # Nothing is held in an arm that the point itself does not take: it lies on that branch's edge.
            held = self.hold((node, "value"), lambda: value)
            if held is None:
                return numbers.multiply(value, numbers.lift(np.nan))
            scaled = numbers.add(held, numbers.multiply(factor, numbers.subtract(value, held)))
            return np.where(value == held, value, scaled)[()]

        def keep_signs(matrix: Any) -> Any:
            results = function(matrix)
            vectors, axis = next((rough(a), axis) for a, axis in zip(results, signs) if axis is not None)
            held = self.hold((node, "signs"), lambda: vectors)
            return results if held is None else flip_signs(node, results, (held * vectors).sum(1 - axis) < 0)

        return keep_signs if signs else scale_gradient

    def hold(self, key: Any, make: Callable[[], Any]) -> Any:
        """What `make` gave at the start, in this same trip of every loop. None if it never came here."""
        key = (key, *self._trips)
        if self.starting:
            self.held[key] = make()
        return self.held.get(key)

    def run_block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        clock.check()
        if block.parameters:
            self._trips[-1] += 1
        return super().run_block(block, arguments)

    def run_scan(self, node: Node, inputs: list[Any]) -> list[Any]:
        self._trips.append(0)
        results = super().run_scan(node, inputs)
        self._trips.pop()
        return results

    def run_while(self, node: Node, carry: list[Any]) -> list[Any]:
        self._trips.append(0)
        results = super().run_while(node, carry)
        self._trips.pop()
        return results

    def run_solver(self, node: Node, inputs: list[Any]) -> list[Any]:
        plan, f, inputs = self.planned(node, inputs)
        return [plan.solve(f, inputs)]

    def planned(self, node: Node, inputs: list[Any]) -> tuple[Plan, Function, list[Any]]:
        """A solver's plan for this trip of every loop, with its function and its inputs in MPFR."""
        if node not in self._functions:
            self._functions[node] = Machine(self.program, self.bits)._function(node)
        inputs, outer = [PRECISE.lift(each) for each in inputs], self._functions[node].outer
        f = replace(
            self._functions[node],
            outer=[PRECISE.lift(self.read(v)) if v.dtype == "float" else self.read(v) for v in outer],
        )
        if (key := (node, *self._trips)) not in self.plans:
            self.plans[key] = Plan(f, inputs)
        return self.plans[key], f, inputs

    def _function(self, solver: Node) -> Function:
        """Give this machine over to a solver's block. The result's `outer` holds values, not numbers."""
        (block,), seen = solver.blocks, list[tuple[Node, Sequence[Any]]]()
        outer = block.outer_reads()

        def watched(node: Node) -> Callable[..., Any]:
            function = self.compile(node)

            def watch(*inputs: Any) -> Any:
                seen.append((node, inputs))
                return function(*inputs)

            return watch if is_switch(node) else function

        self._kernels = {node: watched(node) for node in block.walk() if not node.blocks}
        straight = flattened(block, self._kernels.__getitem__) if is_straight(block) else None

        def run(held: Held, *values: Any) -> Any:
            self.held, self.plans, self.starting, self._trips = held, held, not held, [0]
            if straight:
                return straight(*values)
            self.values = dict(zip(outer, values))
            return self.run_block(block, values[len(outer) :])[0]

        return Function(solver, run, seen, outer)

    def stack(self, rows: Sequence[Any]) -> Any:
        if self.paired and any(type(row) is not bool and is_precise(row) for row in rows):
            rows = [PRECISE.lift(row) for row in rows]
        return np.array(rows)
