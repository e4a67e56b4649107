"""How far float64 rounding can move a result, found by rounding the high-precision run at random.

Each float gets one relative error in its value and another in its change from the point, since a library
rounds a number and its derivative apart. The errors are drawn once, at the point, so the disturbed program
is as smooth as the true one and can be differenced in the same way.
"""

from collections.abc import Callable
from typing import Any

import gmpy2
import numpy as np

from adbench.program.analysis import active
from adbench.program.facts import Kind, Trait
from adbench.program.graph import Node, Program, Value
from adbench.program.primitives import PRIMITIVES, has
from adbench.reference.arithmetic import PRECISE, Arithmetic, rough
from adbench.reference.machine import Machine

EPSILON = 2.0**-52


class NoisyMachine(Machine):
    """With `inherent`, only what no rewriting of a formula avoids: x itself, sums and linear algebra.

    If there are `only` some nodes to round, the others are exact.
    """

    def __init__(
        self,
        program: Program,
        bits: int,
        paired: bool,
        constants: dict[Value, Any],
        seed: int,
        inherent: bool,
        only: frozenset[Node] | None = None,
    ) -> None:
        super().__init__(program, bits, paired, constants)
        self._random = np.random.default_rng([seed, 7])
        self._inherent = inherent
        self._active, self._only = active(program), only
        # Near a repeated eigenvalue the eigenvectors' slopes are huge and cancel in later sums. That is the
        # method's fault and not the problem's.
        vectors = (has(node, Trait.SPECTRAL) and PRIMITIVES[node.op].signs for node in program.body.walk())
        self._sums = not (inherent and any(vectors))

    def start(self, x: np.ndarray) -> np.ndarray:
        # x always moves a little, off any branch's edge, where two arms that are rounded apart would not
        # meet.
        shift = self._errors(x.shape) * (2.0**-16 * abs(x[x != 0]).min(initial=1.0) + self._inherent * abs(x))
        with gmpy2.context(precision=self.bits):
            return super().start(PRECISE.lift(x) + PRECISE.lift(shift))

    def update(self, node: Node, inputs: list[Any], changed: list[bool]) -> Any:
        return None

    def adapt(self, node: Node, numbers: Arithmetic, function: Callable[..., Any]) -> Callable[..., Any]:
        exact, op = super().adapt(node, numbers, function), node.op
        kind, traits = PRIMITIVES[op].kind, PRIMITIVES[op].traits
        if self._only is not None and node not in self._only:
            return exact
        if kind in (Kind.FACTORISATION, Kind.TRANSFORM):
            return lambda *inputs: self._factorise(node, numbers, exact, inputs)
        if node.outputs[0] not in self._active:
            return exact
        if kind is Kind.SUM and self._sums:
            # A sum of n terms in order errs by more than n independent roundings of its terms do.
            terms = node.inputs[0].shape[-1] if op == "matmul" else node.inputs[0].size / node.outputs[0].size
            size = max(terms, node.inputs[0].size if op == "cumsum" else 1) ** 0.75

            def summed(*inputs: Any) -> Any:
                rounded = [
                    self._round((node, place), numbers, array, size) if value in self._active else array
                    for place, (value, array) in enumerate(zip(node.inputs, inputs))
                ]
                return self._round(node, numbers, exact(*rounded))

            return summed
        if self._inherent or kind not in (Kind.ARITHMETIC, Kind.FUNCTION, Kind.SERIES):
            return exact

        def rounded(*inputs: Any) -> Any:
            result = exact(*inputs)
            steepness = 1 + abs(_finite(result)) if Trait.SHIFTED in traits and self.starting else 1.0
            result = self._round(node, numbers, result, 16.0 if kind is Kind.SERIES else 1.0, steepness)
            if Trait.LOG_OF_SUM in traits:
                shift = self.hold((node, "sum"), lambda: numbers.lift(self._errors(np.shape(result))))
                result = result if shift is None else numbers.add(result, shift)
            if Trait.SATURATES in traits:
                size = 1.0 if Trait.LOG_OF_SUM in traits else _finite(result)
                result = self._leak((node, "slope"), numbers, result, inputs[0], size, mixed=False)
            elif Trait.CURVED in traits:
                result = self._leak((node, "slope"), numbers, result, result, 1.0, mixed=False)
            return result

        return rounded

    def _factorise(self, node: Node, numbers: Arithmetic, exact: Callable[..., Any], inputs: Any) -> Any:
        """A stable factorisation is exact for a matrix nearby. That holds for a matrix of data too."""
        size = np.sqrt(node.inputs[0].shape[-1])
        rounded = [self._round((node, place), numbers, array, size) for place, array in enumerate(inputs)]
        if has(node, Trait.NORMWISE):
            largest = abs(_finite(inputs[0])).max()
            shift = self.hold((node, "norm"), lambda: numbers.lift(largest * self._errors(inputs[0].shape)))
            rounded[0] = rounded[0] if shift is None else numbers.add(rounded[0], shift)
        result = exact(*rounded)
        if node.op == "det":
            return self._determinant(node, numbers, inputs[0], result)
        if type(result) is tuple or not node.outputs[0].shape:
            return result
        return self._leak((node, "mixing"), numbers, result, result, 1.0, mixed=True)

    def _determinant(self, node: Node, numbers: Arithmetic, matrices: Any, result: Any) -> Any:
        """Libraries multiply by the inverse, and the products cancel. Without one they expand the terms."""

        def draw() -> tuple[Any, Any, Any]:
            plain = _finite(matrices)
            values = np.linalg.svd(plain, compute_uv=False)
            regular, largest = values[..., -1] > 1e-12 * values[..., 0], np.maximum(values[..., 0], 1e-30)
            inverse = np.linalg.pinv(plain, 1e-12).swapaxes(-1, -2)
            weights = np.where(regular[..., None, None], inverse, 1 / largest[..., None, None])
            size = np.nan_to_num(np.where(regular, _finite(result), largest ** plain.shape[-1]))
            errors = size * self._errors(size.shape), weights * self._errors(plain.shape) / EPSILON
            return matrices, numbers.lift(errors[0]), numbers.lift(errors[1])

        if (drawn := self.hold((node, "products"), draw)) is None:
            return result
        change = numbers.sum(numbers.multiply(numbers.subtract(matrices, drawn[0]), drawn[2]), (-2, -1))
        return numbers.add(
            result, numbers.multiply(drawn[1], numbers.add(numbers.lift(1.0), _both_orders(numbers, change)))
        )

    def _errors(self, shape: tuple[int, ...]) -> Any:
        return EPSILON * self._random.standard_normal(shape or None)

    def _round(
        self, key: Any, numbers: Arithmetic, array: Any, size: float = 1.0, steepness: Any = 1.0
    ) -> Any:
        def draw() -> tuple[Any, Any]:
            plain = _finite(array)
            of_value, of_change = (
                size * self._errors(plain.shape),
                size * steepness * self._errors(plain.shape),
            )
            factor = numbers.add(numbers.lift(1.0), numbers.lift(of_change))
            return factor, numbers.lift((of_value - of_change) * plain)

        drawn = self.hold(key, draw)
        return array if drawn is None else numbers.add(numbers.multiply(array, drawn[0]), drawn[1])

    def _leak(self, key: Any, numbers: Arithmetic, result: Any, source: Any, size: Any, mixed: bool) -> Any:
        """Add a rounding error's share of the change in `source`: entry by entry, or `mixed` from all."""
        shape = np.shape(result)
        drawn = self.hold(
            key, lambda: (source, numbers.lift(size * self._errors(shape)), self._errors(shape))
        )
        if drawn is None:
            return result
        change = numbers.subtract(source, drawn[0])
        change = np.where(np.isfinite(rough(change)), change, numbers.lift(0.0))[()]
        if mixed:
            change = numbers.sum(numbers.multiply(change, numbers.lift(drawn[2] / EPSILON)).ravel(), 0)
        return numbers.add(result, numbers.multiply(drawn[1], _both_orders(numbers, change)))


def _both_orders(numbers: Arithmetic, change: Any) -> Any:
    """A term that disturbs the first derivative and the second."""
    return numbers.add(change, numbers.multiply(change, change))


def _finite(array: Any) -> np.ndarray:
    plain = rough(array)
    return np.where(np.isfinite(plain), plain, 0.0)
