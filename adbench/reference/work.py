"""What one evaluation of a program costs, counted from its operations so that it never depends on a clock.

The unit is roughly a microsecond. Only the choices that follow from it matter: how many points are checked,
in which arithmetic, and whether by axes or by directions.
"""

import contextlib
import functools
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.program.facts import BASIC
from adbench.program.graph import Node, Program
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.program.primitives import PRIMITIVES

_WALK = 1.5  # to visit a node

# Pairs are this much quicker than MPFR, on a node with at least this much work.
_PAIR_GAIN = 10
_LARGE = 500.0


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

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        self.runs[node] += 1
        return super().apply(node, inputs)


def estimate(program: Program, x: np.ndarray) -> Work:
    """The work along the path that the program takes at `x`."""
    counter = _Counter()
    with contextlib.suppress(EndlessLoopError, IndexError):
        counter.run(program, x)
    total = functools.partial(_total, counter.runs)
    return Work(
        plain=total(lambda node: 3 + _operations(node) / 200),
        precise=total(precise_work),
        paired=total(
            lambda node: (
                precise_work(node) / (_PAIR_GAIN if is_large(node) and PRIMITIVES[node.op].cost.paired else 1)
            )
        ),
    )


def _total(runs: Counter[Node], work: Any) -> float:
    return 50 + sum(count * (_WALK + work(node)) for node, count in runs.items())
