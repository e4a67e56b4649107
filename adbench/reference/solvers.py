"""One call of a solver in the reference: planned once at the point, and then run in MPFR beside it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gmpy2
import numpy as np

from adbench.errors import SolverError
from adbench.program.accuracy import permitted_error
from adbench.program.holders import deciders
from adbench.program.interpreter import Interpreter
from adbench.program.solving import Solution
from adbench.reference.arithmetic import PRECISE, rough
from adbench.reference.collocation import Planner
from adbench.reference.functions import Function, Held, jacobian
from adbench.reference.quadrature import Integral

_BITS = 256  # at least: a plan takes differences of its own
_KEPT_NUMBERS = 20_000


class _Root:
    """Newton's method from the float64 root, with one matrix. Each step gets one more derivative right."""

    switches = False

    def __init__(self, f: Function, near: Any) -> None:
        self._held, self._z, moves = Held(), np.ravel(PRECISE.lift(near)), []
        for _ in range(3):
            value = self._residual(f, self._z)
            try:
                self._inverse = np.linalg.inv(jacobian(lambda z: self._residual(f, z), self._z, value))
            except np.linalg.LinAlgError:
                raise f.failure("has a singular Jacobian at its root") from None
            move = self._inverse @ value
            self._z = self._z - move
            moves.append(abs(rough(move)).max())
        if not moves[-1] <= 1e-6 * moves[0] + 1e-60:
            raise f.failure("ends at a jump or at a multiple root")

    def _residual(self, f: Function, z: np.ndarray) -> np.ndarray:
        return np.ravel(f(self._held, z.reshape(f.node.outputs[0].shape)[()]))

    def solve(self, f: Function, *inputs: Any) -> Any:
        z = self._z
        for _ in range(3):
            z = z - self._inverse @ self._residual(f, z)
        return z.reshape(f.node.outputs[0].shape)[()]


class Plan:
    """Made from the call's inputs at the point."""

    def __init__(self, f: Function, inputs: Sequence[Any]) -> None:
        self._node = f.node
        self._moving = [value.constant is None and value.dtype == "float" for value in deciders(f.node)]
        self._inputs = [rough(each)[()] for each in inputs]
        self._plain = Interpreter()
        self._plain.values = {
            value: rough(each)[()] if value.dtype == "float" else each
            for value, each in zip(f.node.blocks[0].outer_reads(), f.outer)
        }
        self._results: dict[Any, Any] = {}
        self._method: Any = None  # stays so where there is no solution, which then is NaN
        self._failure = ""
        try:
            with gmpy2.context(precision=_BITS):
                self._method = self._planned(f, inputs) if np.isfinite(self._solution.value).all() else None
        except SolverError as error:
            self._failure = str(error)

    @cached_property
    def _solution(self) -> Solution:
        return self._plain.solve(self._node, self._inputs)

    @cached_property
    def permitted_error(self) -> np.ndarray:
        return permitted_error(self._node, self._solution, self._inputs)

    def _planned(self, f: Function, inputs: Sequence[Any]) -> Any:
        if self._node.op == "root":
            return _Root(f, self._solution.value)
        twin = f.twin(self._moving[len(inputs) :])
        # Far finer than the caller's tolerance, which is all that any backend is held to.
        accuracy = float(np.clip(1e-4 * self._node.params["rtol"], 1e-12, 1e-9))
        if self._node.op == "quad":
            return Integral(f, twin, accuracy, *inputs)
        start, times = self._inputs
        return Planner(f, twin, self._solution.function, accuracy).plan(start, times, self._moving[0])

    @property
    def switches(self) -> bool:
        """Whether the solver meets a kink or a jump of its function."""
        return self._method is not None and self._method.switches

    def variables(self, f: Function, inputs: Sequence[Any]) -> np.ndarray:
        """Every number that the solution can change with, as one vector."""
        given = [np.ravel(each) for each, moves in zip([*inputs, *f.outer], self._moving) if moves]
        return np.concatenate([np.empty(0, object), *given])

    def solve(self, f: Function, inputs: Sequence[Any]) -> Any:
        if self._failure:
            raise SolverError(self._failure)
        if self._method is None:
            return PRECISE.lift(np.full(self._node.outputs[0].shape, np.nan))
        bits = max(gmpy2.get_context().precision, _BITS)
        # Most parameters of a model never reach its solver.
        key = bits, *self.variables(f, inputs)
        if (found := self._results.get(key)) is None:
            with gmpy2.context(precision=bits):
                found = self._method.solve(f, *inputs)
            if len(self._results) * (len(key) + np.size(found)) < _KEPT_NUMBERS:
                self._results[key] = found
        return found
