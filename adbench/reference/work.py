"""What one evaluation of a program costs, counted from its operations so that it never depends on a clock.

The unit is roughly a microsecond. Only the choices that follow from it matter: how many points are checked,
in which arithmetic, and whether by axes or by directions.
"""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.program.facts import BASIC
from adbench.program.flattening import is_straight
from adbench.program.graph import Node, Program
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.program.primitives import PRIMITIVES
from adbench.program.solving import Solution
from adbench.reference.collocation import MOST_LANDINGS, STAGES

_WALK = 1.5  # to visit a node

# Pairs are this much quicker than MPFR, on a node with at least this much work.
_PAIR_GAIN = 10
_LARGE = 500.0
_FLATTENING_GAIN = 5


@dataclass(frozen=True)
class Work:
    plain: float  # in float64
    precise: float  # in MPFR
    paired: float  # with the large nodes in double-double

    @property
    def needs_pairs(self) -> bool:
        return self.precise > 500_000 and self.precise > 3 * self.paired

    @property
    def is_too_much(self) -> bool:
        """Whether even one point, which takes about ten evaluations, is beyond the reference."""
        return self.evaluation > 40_000_000

    @property
    def evaluation(self) -> float:
        return self.paired if self.needs_pairs else self.precise


def _operations(node: Node) -> float:
    """Sums and products, or function values."""
    return PRIMITIVES[node.op].cost.count(node)


def precise_work(node: Node) -> float:
    return _operations(node) * PRIMITIVES[node.op].cost.price


def is_large(node: Node) -> bool:
    """Whether the node is quicker in pairs."""
    return _operations(node) * BASIC >= _LARGE


class _Counter(Interpreter):
    def __init__(self) -> None:
        super().__init__()
        self.runs: Counter[Node] = Counter()
        self.solves = np.zeros(2)  # their work in float64 and in MPFR

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        self.runs[node] += 1
        return super().apply(node, inputs)

    def solve(self, node: Node, inputs: list[Any]) -> Solution:
        solution, inner = super().solve(node, inputs), _Counter()
        if solution.calls:
            inner.values = {value: self.read(value) for value in node.blocks[0].outer_reads()}
            inner.run_block(node.blocks[0], solution.arguments)
            once = inner.work(4)
            plain = once.plain / (_FLATTENING_GAIN if is_straight(node.blocks[0]) else 1)
            self.solves += 200 + solution.calls * plain, _solver_work(node, solution.calls, once.precise)
        return solution

    def work(self, overhead: float) -> Work:
        def total(work: Callable[[Node], float]) -> float:
            return overhead + sum(count * (_WALK + work(node)) for node, count in self.runs.items())

        def in_pairs(node: Node) -> float:
            return precise_work(node) / (
                _PAIR_GAIN if is_large(node) and PRIMITIVES[node.op].cost.paired else 1
            )

        plain, precise = self.solves
        return Work(
            plain=plain + total(lambda node: 3 + _operations(node) / 200),
            precise=precise + total(precise_work),
            paired=precise + total(in_pairs),
        )


def _solver_work(node: Node, calls: int, once: float) -> float:
    """In MPFR, with its share of the planning. It took `calls` runs of its block in float64."""
    size = node.outputs[0].size
    if node.op != "ode":
        return (
            100
            + once * (calls if node.op == "quad" else 4 + size)
            + BASIC * 6 * size**2 * (node.op == "root")
        )
    times, unknowns = node.inputs[1].size, STAGES * node.inputs[0].size
    steps = max(calls / 30, min(times, MOST_LANDINGS))
    return steps * (4 * STAGES * once + 4 * BASIC * unknowns**2 + 400) + 100 * times


def estimate(program: Program, x: np.ndarray) -> Work:
    """The work along the path that the program takes at `x`."""
    counter = _Counter()
    with contextlib.suppress(EndlessLoopError, IndexError):
        counter.run(program, x)
    return counter.work(50)
