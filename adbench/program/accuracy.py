"""What a program's solvers are like at x0, and how far their tolerances let a result be from the truth."""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from adbench.errors import EndlessLoopError, InputError, SolverError
from adbench.program import solving
from adbench.program.graph import Node, Program
from adbench.program.holders import named, solvers
from adbench.program.interpreter import Interpreter

# A solver controls an estimate of each step's error. A derivative may be this many times further out.
SAFETY = 200
SAMPLES = 4

# At another point a solver may run its function this often, or this many times as often as at x0.
_FEWEST_CALLS, _GROWTH = {"ode": 5000, "quad": 800, "root": 2000}, 5


class _Survey(Interpreter):
    def __init__(self, found: dict[Node, tuple[int, float]]) -> None:
        super().__init__()
        self._found = found

    def solve(self, node: Node, inputs: list[Any]) -> solving.Solution:
        solution = super().solve(replace(node, params=node.params | {"stiff": True}), inputs)
        calls, steps = self._found.get(node, (0, 0.0))
        self._found[node] = max(calls, solution.calls), max(steps, solution.explicit_steps)
        return solution

    def inner(self) -> Interpreter:
        return _Survey(self._found)


def surveyed(program: Program, x0: np.ndarray) -> Program:
    """Set each solver's `stiff` and `most_calls` by how it does at x0, and add notes that say so."""
    if not (nodes := solvers(program.body)):
        return program
    found: dict[Node, tuple[int, float]] = {}
    try:
        _Survey(found).run(program, x0)
    except SolverError as error:
        raise InputError(
            f"{error} That is at x0: choose one where it succeeds, or change the call."
        ) from None
    for node, (calls, steps) in found.items():
        node.params = node.params | {"most_calls": max(_FEWEST_CALLS[node.op], _GROWTH * calls)}
        if steps > solving.STIFF_STEPS / 2:
            node.params |= {"stiff": True, "implicit": True}
    return replace(program, notes=tuple(dict.fromkeys([*program.notes, *map(_described, nodes)])))


def _described(node: Node) -> str:
    stiff = " It is stiff at x0." if node.params.get("stiff") else ""
    return (
        f"The {named(node)} runs at rtol={node.params['rtol']:.2g} and "
        f"atol={np.max(node.params['atol']):.2g}, and the check allows for that.{stiff} "
        "Points where it fails, or is far harder than at x0, are left out."
    )


def permitted_error(node: Node, solution: solving.Solution, inputs: list[Any]) -> np.ndarray:
    """How far each entry of a solver's output may be from the solution, before `SAFETY`."""
    params, size = node.params, np.nan_to_num(abs(solution.value))
    size = size.max() + 0 * size if node.op != "ode" else size
    error = np.asarray(params["atol"]) + max(params["rtol"], solving.ACCURACY) * size
    if node.op == "ode" and np.isfinite(solution.value).all():
        error = error * _accumulation(node, solution, error, *inputs)
        error[0] = 0.0
    return error


def _accumulation(
    node: Node, solution: solving.Solution, tolerance: np.ndarray, start: np.ndarray, times: np.ndarray
) -> Any:
    """By how much the errors of the steps add up along the way, as an ordinary solver shows."""
    from scipy.integrate import solve_ivp

    times, rows = solving.distinct_times(times)
    options = {name: node.params[name] for name in ("atol", "max_step")}
    with np.errstate(all="ignore"):
        found = solve_ivp(
            lambda t, y: solution.function(np.float64(t), y),
            times[[0, -1]],
            start,
            "BDF" if node.params["stiff"] else "RK45",
            times,
            rtol=max(node.params["rtol"], solving.ACCURACY),
            **options,
        )
        if not found.success:
            return 1.0
        shares = np.nan_to_num(abs(found.y.T[rows] - solution.value) / tolerance, posinf=0.0)
    return np.maximum.accumulate(np.maximum(shares, 1.0))


class _Loose(Interpreter):
    def __init__(self, seed: int) -> None:
        super().__init__()
        self._random = np.random.default_rng([seed, 23])

    def solve(self, node: Node, inputs: list[Any]) -> solving.Solution:
        solution = super().solve(node, inputs)
        error = permitted_error(node, solution, inputs)
        return replace(solution, value=solution.value + error * self._random.standard_normal(error.shape))


def within_slack(program: Program, x: np.ndarray, exact: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Which `gaps` from the program's `exact` result at x the tolerances of its solvers account for."""
    explained = gaps == 0
    for seed in range(SAMPLES if solvers(program.body) else 0):
        if explained.all():
            break
        moved = np.full(exact.shape, np.nan)
        with contextlib.suppress(EndlessLoopError, IndexError):
            moved = np.ravel(_Loose(seed).run(program, x))
        explained |= ~(abs(gaps) > SAFETY * abs(moved - exact))
    return explained
