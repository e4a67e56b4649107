"""A rough float64 gradient of a program, by one reverse pass.

It only steers a fit with many parameters towards points that are worth checking. No verdict rests on it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.program.analysis import active
from adbench.program.facts import Kind
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.holders import carried, is_branch, is_loop
from adbench.program.interpreter import Interpreter
from adbench.program.primitives import PRIMITIVES
from adbench.reference import clock

_STEP = 2.0**-20
_DIFFERENCED = 64  # entries, for an operation with no rule


class NoRuleError(Exception):
    """The program holds an operation that the reverse pass cannot afford."""


def _matmul(back: Any, _: Any, place: int, left: Any, right: Any) -> Any:
    rows, columns = left if left.ndim > 1 else left[None], right if right.ndim > 1 else right[:, None]
    back = np.reshape(back, (*rows.shape[:-1], columns.shape[-1]))
    found = rows.mT @ back if place else back @ columns.mT
    return found.reshape((left, right)[place].shape)


def _solve(back: Any, result: Any, place: int, matrix: Any, _: Any, lower: bool | None = None) -> Any:
    used = np.asarray if lower is None else np.tril if lower else np.triu
    right = np.linalg.solve(used(matrix).T, back)
    return right if place else -used(right.reshape(len(matrix), -1) @ result.reshape(len(matrix), -1).T)


def _cholesky(back: Any, factor: Any, *_: Any) -> Any:
    def lower_half(matrix: Any) -> Any:
        return np.tril(matrix) * (1 - np.eye(matrix.shape[-1]) / 2)

    inverse = np.linalg.inv(factor)
    whole = inverse.mT @ lower_half(factor.mT @ back) @ inverse
    return lower_half(whole + whole.mT)


def _reduction(slope: Callable[[Any, Any], Any]) -> Any:
    return lambda back, result, _, a, axis: (
        np.expand_dims(back, axis) * slope(a, np.expand_dims(result, axis))
    )


# (the last output's adjoint, that output, the input's place, *inputs, **params) -> that input's adjoint
_RULES: dict[str, Any] = {
    "add": lambda back, *_: back,
    "scale_gradient": lambda back, *_: back,
    "subtract": lambda back, _, place, a, b: -back if place else back,
    "multiply": lambda back, _, place, a, b: back * (a if place else b),
    "where": lambda back, _, place, test, a, b: np.where(test == (place == 1), back, 0.0),
    "sum": _reduction(lambda a, _: np.ones(a.shape)),
    "prod": _reduction(lambda a, result: result / a),
    "max": _reduction(np.equal),
    "min": _reduction(np.equal),
    "logsumexp": _reduction(lambda a, result: np.exp(a - result)),
    "norm": _reduction(np.divide),
    "softmax": lambda back, p, _, a, axis: p * (back - (back * p).sum(axis, keepdims=True)),
    "log_softmax": lambda back, _, __, a, axis: back - sp.softmax(a, axis) * back.sum(axis, keepdims=True),
    "cumsum": lambda back, _, __, a, axis: np.flip(np.flip(back, axis).cumsum(axis), axis),
    "cumprod": lambda back, p, _, a, axis: np.flip(np.flip(back * p, axis).cumsum(axis), axis) / a,
    "sort": lambda back, _, __, a, axis: np.take_along_axis(back, a.argsort(axis).argsort(axis), axis),
    "scatter_add": lambda back, _, __, values, indices, size: back[indices],
    "matmul": _matmul,
    "solve": _solve,
    "solve_triangular": _solve,
    "cholesky": _cholesky,
    "inv": lambda back, inverse, *_: -inverse.mT @ back @ inverse.mT,
    "slogdet": lambda back, _, __, a: np.asarray(back)[..., None, None] * np.linalg.inv(a).mT,
}


class Adjoint(Interpreter):
    """Keeps the arguments of each trip of a loop, and runs the trip again on the way back."""

    def __init__(self, program: Program, max_trips: int) -> None:
        super().__init__()
        self._program, self._active, self.max_trips = program, active(program), max_trips
        self._entered: dict[Block, list[Sequence[Any]]] = {}
        self._adjoints: dict[Value, Any] = {}

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """Of the sum of the outputs."""
        program = self._program
        self.run(program, x)
        self._adjoints = {program.output: np.ones(program.output.shape)}
        with np.errstate(all="ignore"):
            self._back(program.body)
        return self._take(program.x)

    def run_block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        clock.check()
        if block in self._entered:
            self._entered[block].append(arguments)
        return super().run_block(block, arguments)

    def _take(self, value: Value) -> Any:
        return self._adjoints.pop(value) if value in self._adjoints else np.zeros(value.shape)

    def _add(self, value: Value, back: Any) -> None:
        if value not in self._active:
            return
        # A discarded term gives 0 times infinity, which must not spoil the rest.
        back = back if np.isfinite(back).all() else np.where(np.isfinite(back), back, 0.0)
        if back.shape != value.shape:
            back = back.sum(tuple(range(back.ndim - value.ndim)))
            back = back.sum(tuple(np.flatnonzero(np.equal(value.shape, 1))), keepdims=True)
        self._adjoints[value] = self._adjoints.get(value, 0.0) + back

    def _back(self, block: Block) -> None:
        for node in reversed(block.nodes):
            if not any(output in self._adjoints for output in node.outputs):
                continue
            backs, inputs = [*map(self._take, node.outputs)], [*map(self.read, node.inputs)]
            if node.blocks:
                self._through_blocks(node, backs)
                continue
            for place, value in enumerate(node.inputs):
                if value in self._active:
                    self._add(value, np.asarray(self._pulled(node, inputs, place, backs)))

    def _through_blocks(self, node: Node, backs: list[Any]) -> None:
        if not (is_branch(node) or is_loop(node)):
            raise NoRuleError
        blocks = node.blocks if is_branch(node) else node.blocks[-1:]
        self._entered.update((block, []) for block in blocks)
        self.run_block(Block((), [node], ()), ())
        runs = [(block, arguments) for block in blocks for arguments in self._entered.pop(block)]
        count = len(backs) if is_branch(node) else carried(node)
        carry, items = backs[:count], []
        for trip, (block, arguments) in reversed(list(enumerate(runs))):
            self.run_block(block, arguments)
            for result, back in zip(block.results, [*carry, *(rows[trip] for rows in backs[count:])]):
                self._add(result, np.asarray(back))
            self._back(block)
            taken = [*map(self._take, block.parameters)]
            carry = taken[:count]
            items.append(taken[count:])
        for value, back in zip(node.inputs, [*carry, *zip(*items[::-1])]):
            self._add(value, np.asarray(back))

    def _pulled(self, node: Node, inputs: list[Any], place: int, backs: list[Any]) -> Any:
        if rule := _RULES.get(node.op):
            return rule(backs[-1], self.read(node.outputs[-1]), place, *inputs, **node.params)
        given = np.asarray(inputs[place])

        def result(replacement: Any) -> Any:
            return self.apply(node, [*inputs[:place], replacement[()], *inputs[place + 1 :]])

        if PRIMITIVES[node.op].kind is Kind.MOVE or node.op == "put":
            inputs = [np.zeros(v.shape) if v.dtype == "float" else a for v, a in zip(node.inputs, inputs)]
            origins = np.ravel(result(np.arange(1.0, given.size + 1).reshape(given.shape))).astype(int)
            return np.bincount(origins, np.ravel(backs[0]), given.size + 1)[1:].reshape(given.shape)
        steps = _STEP * np.maximum(abs(given), 1)
        if PRIMITIVES[node.op].elementwise:
            # A step in proportion suits a logarithm near 0, and is lost in the rounding of an exponential.
            short = _STEP * abs(given)
            rise = result(given + short) - result(given - short)
            if (lost := ~(abs(rise) > 1e-9 * abs(self.read(node.outputs[0])))).any():
                rise = np.where(lost, result(given + steps) - result(given - steps), rise)
            return backs[0] * rise / (2 * np.where(lost, steps, short))
        if given.size > _DIFFERENCED:
            raise NoRuleError

        def weighted(moved: np.ndarray) -> float:
            outputs = result(moved)
            return sum(np.sum(b * o) for b, o in zip(backs, outputs if len(backs) > 1 else [outputs]))

        moves = np.diag(steps.ravel()).reshape(-1, *given.shape)
        changes = [weighted(given + move) - weighted(given - move) for move in moves]
        return np.reshape(changes, given.shape) / (2 * steps)
