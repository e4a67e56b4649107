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

from adbench.program.graph import Node, Program
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.reference.kernels import FACTORISING, REARRANGING
from adbench.reference.scalars import FUNCTIONS

_WALK = 1.5  # to visit a node
_BASIC = 0.25  # one MPFR sum or product
_ELEMENTARY = 7.0
_SPECIAL = {
    **dict.fromkeys(("integer_power", "sqrt", "floor", "ceil", "rint"), 0.6),
    **dict.fromkeys(("gammaln", "digamma", "erf", "erfc", "erfcx", "ndtr", "log_ndtr"), 25.0),
    **dict.fromkeys(("gamma", "betaln", "polygamma", "erfinv", "ndtri", "i0e", "i1e"), 80.0),
    **dict.fromkeys(("gammainc", "gammaincc", "betainc"), 200.0),
}
_CUBES = {"cholesky": 0.4, "inv": 2.7, "eigh": 30.0, "eigvalsh": 30.0, "solve_triangular": 0.0}
_MPFR_ONLY = frozenset({"eigh", "eigvalsh", "gammainc", "gammaincc", "betainc", "arctan2", "scatter_add"})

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
    if node.op in REARRANGING or node.op == "put":
        return node.outputs[0].size / 20
    if node.op == "matmul":
        return 2 * node.outputs[0].size * node.inputs[0].shape[-1]
    if node.op in FACTORISING:
        matrix = node.inputs[0]
        solving = 2 * node.inputs[1].size if len(node.inputs) > 1 else 0
        return matrix.shape[-1] * (matrix.size * _CUBES.get(node.op, 0.7) + solving)
    return max(value.size for value in (*node.inputs, *node.outputs))


def precise_work(node: Node) -> float:
    elementary = node.op in FUNCTIONS or node.op in ("logsumexp", "softmax", "log_softmax")
    return _operations(node) * _SPECIAL.get(node.op, _ELEMENTARY if elementary else _BASIC)


def is_large(node: Node) -> bool:
    """Whether the node is quicker in pairs."""
    return _operations(node) * _BASIC >= _LARGE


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
                precise_work(node) / (_PAIR_GAIN if is_large(node) and node.op not in _MPFR_ONLY else 1)
            )
        ),
    )


def _total(runs: Counter[Node], work: Any) -> float:
    return 50 + sum(count * (_WALK + work(node)) for node, count in runs.items())
