"""How far the tolerances of a program's solvers can move a result, found by disturbing their outputs.

The disturbance is drawn once, at the point, and is smooth in the solver's inputs as a real solver's error is.
It is `shrink` times the real size, so that the steps which were planned for later solvers still fit.
"""

from typing import Any

import numpy as np

from adbench.program.accuracy import SAFETY
from adbench.program.graph import Node, Program, Value
from adbench.program.holders import solvers
from adbench.reference.arithmetic import PRECISE, rough
from adbench.reference.machine import Machine

# Near an equilibrium a solver's steps suit the small motion and not its derivative, by up to this factor.
_STILLNESS = 1000


def shrink(program: Program) -> float:
    return 1e-9 / max(1e-9, *(node.params["rtol"] for node in solvers(program.body)))


class LooseMachine(Machine):
    def __init__(
        self, program: Program, bits: int, paired: bool, constants: dict[Value, Any], seed: int
    ) -> None:
        super().__init__(program, bits, paired, constants)
        self._random, self._shrink = np.random.default_rng([seed, 37]), shrink(program)

    def run_solver(self, node: Node, inputs: list[Any]) -> list[Any]:
        plan, f, inputs = self.planned(node, inputs)
        result, variables = plan.solve(f, inputs), plan.variables(f, inputs)

        def draw() -> tuple[Any, ...]:
            error, plain, sizes = plan.permitted_error, rough(result), abs(rough(variables))
            scale = abs(plain)
            if node.op == "ode":
                scale = np.clip(np.ptp(plain, axis=0), scale / _STILLNESS, scale)
            share = np.nan_to_num(error / np.maximum(scale, error))
            if plan.switches:
                # A kink is a jump in the derivative, whose error goes as the step there, not as its square.
                share = np.maximum(share, 10 * np.sqrt(share) / SAFETY)
            draws = self._shrink * self._random.standard_normal((3, *plain.shape))
            weights = self._random.standard_normal(sizes.shape) / np.where(sizes == 0, 1.0, sizes)
            return result, variables, weights, *map(PRECISE.lift, draws * [error, error, share])

        if (drawn := self.hold((node, "slack"), draw)) is None:
            return [result]
        at_start, variables_at_start, weights, of_value, of_inputs, of_change = drawn
        finite = np.isfinite(rough(variables_at_start))
        moved = (variables - variables_at_start)[finite] @ weights[finite] if finite.any() else 0.0
        return [result + of_value + of_inputs * (moved + moved * moved) + of_change * (result - at_start)]
