"""Functions that depend on signs which each library chooses for itself, as it does for eigenvectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from adbench.errors import UntranslatableError
from adbench.program.facts import Trait
from adbench.program.graph import Node, Program
from adbench.program.primitives import PRIMITIVES, has
from adbench.reference.differences import generic
from adbench.reference.machine import flip_signs
from adbench.verdicts.causes import Diagnosis, place
from adbench.verdicts.choices import Trace

ARBITRARY_SIGN = "arbitrary-sign"


class _Altered(Trace):
    """A run in which `alter(node, result, pattern)` replaces the result of one node."""

    def __init__(
        self, program: Program, x: np.ndarray, node: Node, alter: Callable[..., Any], pattern: int
    ) -> None:
        self._node, self._alter, self._pattern = node, alter, pattern
        super().__init__(program, x)

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        result = super().apply(node, inputs)
        return self._alter(node, result, self._pattern) if node is self._node else result


def _flipped(node: Node, result: Any, pattern: int) -> Any:
    """Pattern 0 flips every vector of the node, and pattern k those whose number has bit k - 1 set."""
    numbers = np.arange(min(node.inputs[0].shape))
    return flip_signs(node, result, (2 * numbers + 1) >> pattern & 1 == 1)


def _reordered(node: Node, result: Any, pattern: int) -> Any:
    """Pattern 0 moves each of the node's values one place on, and pattern 1 reverses them."""
    return tuple(each[..., ::-1] if pattern else np.roll(each, 1, -1) for each in result)


def _matters(program: Program, x: np.ndarray, node: Node, alter: Callable[..., Any], patterns: int) -> bool:
    plain = Trace(program, x).result
    altered = (_Altered(program, x, node, alter, pattern).result for pattern in range(patterns))
    return not all(np.allclose(each, plain, 1e-9, 0, True) for each in altered)


def _order_dependence(program: Program, x: np.ndarray, node: Node) -> Diagnosis | None:
    if not _matters(program, x, node, _reordered, 2):
        return None
    explanation = (
        f"The function depends on the order of the values from {node.op}{place(node.source)}. Each library "
        "chooses that for itself, and may change it from one point to the next."
    )
    return Diagnosis(ARBITRARY_SIGN, explanation, "Sort them, or pick one with np.argmax.", node.source)


def sign_dependence(program: Program | None, x: np.ndarray) -> Diagnosis | None:
    """The factorisation whose signs or order change the function's value at `x`, if there is one."""
    if program is None:
        return None
    for node in program.body.walk():
        if has(node, Trait.UNORDERED) and (found := _order_dependence(program, x, node)):
            return found
        if node.blocks or not PRIMITIVES[node.op].signs:
            continue
        if _matters(program, x, node, _flipped, min(node.inputs[0].shape).bit_length() + 1):
            explanation = (
                f"The function depends on the signs of the vectors from {node.op}{place(node.source)}. Each "
                "library chooses those for itself, and may change them from one point to the next."
            )
            fix = (
                "Choose the signs yourself, as in vectors * np.sign(vectors[0]), or use the vectors only in "
                "products where a sign cancels."
            )
            return Diagnosis(ARBITRARY_SIGN, explanation, fix, node.source)
    return None


def require_one_function(program: Program, x0: np.ndarray) -> None:
    """Refuse to hand over, unchecked, a program that is another function on each library."""
    # Beside x0, since a parameter that starts at 0 can hide the dependence.
    step = 0.01 * generic(np.random.default_rng(0), x0.shape, signed=False)
    if found := sign_dependence(program, x0 + step * np.where(x0 == 0, 1, x0)):
        raise UntranslatableError(f"{found.explanation} {found.fix}")
