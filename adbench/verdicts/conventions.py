"""Functions that depend on signs which each library chooses for itself, as it does for eigenvectors."""

from typing import Any

import numpy as np

from adbench.program.facts import Trait
from adbench.program.graph import Node, Program
from adbench.program.primitives import PRIMITIVES, has
from adbench.reference.machine import flip_signs
from adbench.verdicts.causes import Diagnosis, place
from adbench.verdicts.choices import Trace

ARBITRARY_SIGN = "arbitrary-sign"


class _Flipped(Trace):
    """Pattern 0 flips every vector of the node, and pattern k those whose number has bit k - 1 set."""

    def __init__(self, program: Program, x: np.ndarray, node: Node, pattern: int) -> None:
        self._node, self._pattern = node, pattern
        super().__init__(program, x)

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        result = super().apply(node, inputs)
        if node is not self._node:
            return result
        numbers = np.arange(min(node.inputs[0].shape))
        return flip_signs(node, result, (2 * numbers + 1) >> self._pattern & 1 == 1)


class _Reordered(Trace):
    """Pattern 0 moves each of the node's values one place on, and pattern 1 reverses them."""

    def __init__(self, program: Program, x: np.ndarray, node: Node, pattern: int) -> None:
        self._node, self._pattern = node, pattern
        super().__init__(program, x)

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        result = super().apply(node, inputs)
        if node is not self._node:
            return result
        return tuple(each[..., ::-1] if self._pattern else np.roll(each, 1, -1) for each in result)


def _order_dependence(program: Program, x: np.ndarray, node: Node) -> Diagnosis | None:
    plain = Trace(program, x).result
    if all(np.allclose(_Reordered(program, x, node, k).result, plain, 1e-9, 0, True) for k in (0, 1)):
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
        plain = Trace(program, x).result
        patterns = range(min(node.inputs[0].shape).bit_length() + 1)
        if not all(np.allclose(_Flipped(program, x, node, k).result, plain, 1e-9, 0, True) for k in patterns):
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
