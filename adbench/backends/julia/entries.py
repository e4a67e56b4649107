"""Operations on small arrays, in terms of their entries. An array is a NumPy array of scalar `Value`s."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adbench.program.graph import Node, Value, constant
from adbench.program.primitives import PRIMITIVES

Entries = np.ndarray
# Records one primitive, and gives its result.
Add = Callable[..., Value]

MOVES = {"reshape", "broadcast_to", "transpose", "concatenate", "stack", "diagonal", "index", "put"}
_FOLDS = {
    "sum": "add",
    "prod": "multiply",
    "max": "maximum",
    "min": "minimum",
    "any": "logical_or",
    "all": "logical_and",
}
_LARGEST_SYSTEM = 3
_LARGEST_PATTERN = 4


def gathered(values: Sequence[Value], shape: tuple[int, ...]) -> Entries:
    return np.fromiter(values, object, len(values)).reshape(shape)


def numeric(node: Node) -> Sequence[Value]:
    """The inputs that are not positions."""
    return node.inputs[: {"index": 1, "put": 2}.get(node.op)]


def moved(node: Node, arrays: Sequence[Entries]) -> Entries:
    """The result of one of `MOVES`, whose positions are constants."""
    starts = np.cumsum([0, *(array.size for array in arrays)])
    numbered = [start + np.arange(array.size).reshape(array.shape) for start, array in zip(starts, arrays)]
    positions = [value.constant for value in node.inputs[len(arrays) :]]
    places = np.asarray(PRIMITIVES[node.op].numpy(*numbered, *positions, **node.params))
    return np.concatenate([array.ravel() for array in arrays])[places.ravel()].reshape(places.shape)


def can_compute(node: Node) -> bool:
    shapes = [value.shape for value in node.inputs]
    if node.op in _SYSTEMS:
        return len(shapes[0]) == 2 and shapes[0][0] <= (2 if node.op == "det" else _LARGEST_SYSTEM)
    if node.op == "matmul":
        return len(shapes[0]) < 3
    return (
        node.op in (*_FOLDS, "logsumexp", "cumsum", "scale_gradient", "detach")
        or PRIMITIVES[node.op].elementwise
    )


def computed(node: Node, arrays: Sequence[Entries], add: Add) -> list[Entries]:
    """The entries of each output."""
    shape, first = node.outputs[0].shape, arrays[0]
    if node.op in _SYSTEMS:
        return _SYSTEMS[node.op](_Algebra(add), *arrays, **node.params)
    if node.op == "matmul":
        left, right = map(_with_its_pattern, node.inputs, arrays)
        rows, columns = left.reshape(-1, left.shape[-1]), right.reshape(left.shape[-1], -1).T
        return [gathered([_Algebra(add).dot(row, column) for row in rows for column in columns], shape)]
    if node.op == "cumsum":
        totals = np.moveaxis(first.copy(), node.params["axis"], 0)
        for at in np.ndindex(totals.shape):
            if at[0]:
                totals[at] = add("add", totals[at[0] - 1, *at[1:]], totals[at])
        return [np.moveaxis(totals, 0, node.params["axis"])]
    if node.op in _FOLDS or node.op == "logsumexp":
        axes = node.params["axis"]
        lines = np.moveaxis(first, axes, range(-len(axes), 0)).reshape(math.prod(shape), -1)
        if node.op == "logsumexp":
            return [gathered([add(node.op, add("stack", *line, axis=0), axis=(0,)) for line in lines], shape)]
        fold = functools.partial(add, _FOLDS[node.op])
        return [gathered([functools.reduce(fold, line) for line in lines], shape)]
    if node.op == "cast" and node.inputs[0].dtype == node.outputs[0].dtype:
        return [first]
    operands = zip(*(np.broadcast_to(array, shape).flat for array in arrays))
    return [gathered([add(node.op, *each, **node.params) for each in operands], shape)]


def _number(number: float) -> Value:
    return constant(number, literal=True)


def _with_its_pattern(array: Value, found: Entries) -> Entries:
    """Spell out the zeros and ones of a tiny constant, such as a transition matrix, to save products."""
    if array.constant is None or max(array.shape) > _LARGEST_PATTERN:
        return found
    pairs = zip(array.constant.flat, found.flat)
    return gathered([_number(number) if number in (0, 1) else entry for number, entry in pairs], array.shape)


def _is_literal(value: Value, number: float) -> bool:
    return value.literal and value.constant == number


class _Algebra:
    """The textbook algorithms, as Julia's own generic ones have them. A pivot is chosen by `where`."""

    def __init__(self, add: Add) -> None:
        self._add = add

    def dot(self, left: Entries, right: Entries) -> Value:
        pairs = [pair for pair in zip(left, right) if not any(_is_literal(each, 0) for each in pair)]
        terms = [self._times(*pair) for pair in pairs] or [_number(0.0)]
        return functools.reduce(functools.partial(self._add, "add"), terms)

    def _times(self, a: Value, b: Value) -> Value:
        return b if _is_literal(a, 1) else a if _is_literal(b, 1) else self._add("multiply", a, b)

    def _less(self, start: Value, left: Entries, right: Entries) -> Value:
        return self._add("subtract", start, self.dot(left, right)) if len(left) else start

    def _unless_zero(self, test: Value, number: Value, otherwise: float) -> Value:
        return self._add("where", self._add("cast", test, dtype="bool"), number, _number(otherwise))

    def cholesky(self, matrix: Entries) -> list[Entries]:
        factor = np.full(matrix.shape, _number(0.0), object)
        for i, j in zip(*np.tril_indices(len(matrix))):
            rest = self._less(matrix[i, j], factor[i, :j], factor[j, :j])
            factor[i, j] = self._add("sqrt", rest) if i == j else self._add("divide", rest, factor[j, j])
        # The last entry is NaN or zero if any step failed, and then all are NaN.
        worked = self._add("greater", factor[-1, -1], _number(0.0))
        for at in zip(*np.tril_indices(len(matrix))):
            factor[at] = self._add("where", worked, factor[at], _number(math.nan))
        return [factor]

    def solve_triangular(self, matrix: Entries, right: Entries, lower: bool) -> list[Entries]:
        if not lower:
            return [self.solve_triangular(matrix[::-1, ::-1], right[::-1], True)[0][::-1]]
        solution = right.reshape(len(matrix), -1).copy()
        for i, row in enumerate(matrix):
            pivot = self._unless_zero(row[i], row[i], math.nan)
            for column in solution.T:
                column[i] = self._add("divide", self._less(column[i], row[:i], column[:i]), pivot)
        return [solution.reshape(right.shape)]

    def _eliminated(self, rows: Entries) -> tuple[Entries, Value]:
        """Gaussian elimination with partial pivoting, and the sign of its permutation."""
        rows, sign = rows.copy(), _number(1.0)
        for k in range(len(rows)):
            for i in range(k + 1, len(rows)):
                swap = self._add("greater", self._add("abs", rows[i, k]), self._add("abs", rows[k, k]))
                sign = self._add("where", swap, self._add("negative", sign), sign)
                for j in range(k, rows.shape[1]):
                    pair = rows[i, j], rows[k, j]
                    rows[k, j], rows[i, j] = (self._add("where", swap, *each) for each in (pair, pair[::-1]))
            for i in range(k + 1, len(rows)):
                ratio = self._unless_zero(rows[k, k], self._add("divide", rows[i, k], rows[k, k]), 0.0)
                for j in range(k + 1, rows.shape[1]):
                    rows[i, j] = self._add("subtract", rows[i, j], self._times(ratio, rows[k, j]))
        return rows, sign

    def solve(self, matrix: Entries, right: Entries) -> list[Entries]:
        rows, _ = self._eliminated(np.column_stack([matrix, right]))
        return self.solve_triangular(
            rows[:, : len(matrix)], rows[:, len(matrix) :].reshape(right.shape), False
        )

    def inv(self, matrix: Entries) -> list[Entries]:
        return self.solve(
            matrix, gathered([_number(each) for each in np.eye(len(matrix)).flat], matrix.shape)
        )

    def det(self, matrix: Entries) -> list[Entries]:
        main = functools.reduce(self._times, matrix.diagonal())
        return [gathered([self._less(main, matrix[0, 1:], matrix[1:, 0])], ())]

    def slogdet(self, matrix: Entries) -> list[Entries]:
        rows, sign = self._eliminated(matrix)
        signs = [sign, *(self._add("sign", pivot) for pivot in rows.diagonal())]
        logs = [self._add("log", self._add("abs", pivot)) for pivot in rows.diagonal()]
        total = functools.reduce(functools.partial(self._add, "add"), logs)
        return [gathered([functools.reduce(self._times, signs)], ()), gathered([total], ())]


_SYSTEMS: dict[str, Any] = {
    name: getattr(_Algebra, name)
    for name in ("cholesky", "solve_triangular", "solve", "inv", "det", "slogdet")
}
