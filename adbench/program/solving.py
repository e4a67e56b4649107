"""The solvers in float64, far more accurately than their callers usually ask.

A solve that fails raises `SolverError`. So does one that a backend could not finish in reasonable time: it
is stiff and was not at x0, or it needs more runs of its function than the node's `most_calls`.
"""

import contextlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.errors import SolverError
from adbench.program.graph import Node
from adbench.program.holders import named

Function = Callable[..., Any]

ACCURACY = 1e-11
# An explicit method is too slow where stability alone would take it this many steps.
STIFF_STEPS = 1000
_MOST_CALLS = 300_000
_STABILITY = 3.3  # the largest step of Dormand and Prince's method, times the fastest rate
_LARGEST_JACOBIAN = 200


@dataclass(frozen=True)
class Solution:
    value: Any
    function: Function
    calls: int
    arguments: tuple[Any, ...]  # of one call
    explicit_steps: float = 0.0  # that stability would force on an explicit method


class _FailedError(Exception):
    """Its text follows the solver's name in a sentence."""


def solve(node: Node, function: Function, inputs: Sequence[Any]) -> Solution:
    calls, most, last = 0, node.params.get("most_calls", _MOST_CALLS), tuple[Any, ...]()

    def counted(first: Any, *rest: Any) -> Any:
        nonlocal calls, last
        calls, last = calls + 1, (first, *rest)
        if calls > most:
            raise _FailedError(f"has not ended after {most:,} runs of its function")
        # Python's own floats would raise where IEEE gives an infinity.
        return function(np.float64(first), *rest)

    value, steps = None, 0.0
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if all(np.isfinite(each).all() for each in inputs):
                value = _METHODS[node.op](node, counted, *inputs)
            if node.op == "ode" and value is not None:
                steps = _explicit_steps(function, inputs[1], value)
                if steps > STIFF_STEPS and not node.params["stiff"]:
                    raise _FailedError("is stiff here, and was not at x0")
    except _FailedError as failure:
        raise SolverError(f"The {named(node)} {failure}.") from None
    value = np.full(node.outputs[0].shape, np.nan) if value is None else np.asarray(value, dtype=float)
    return Solution(value[()], function, calls, tuple(np.array(each)[()] for each in last), steps)


def _ode(node: Node, slope: Function, start: np.ndarray, times: np.ndarray) -> np.ndarray | None:
    from scipy import integrate

    if not np.isfinite(slope(times[0], start)).all():
        return None
    steps = np.diff(times)
    if (steps > 0).any() == (steps < 0).any():
        raise _FailedError("has times that neither rise nor fall")
    if not steps.all():
        distinct, rows = distinct_times(times)
        path = _ode(node, slope, start, distinct)
        return None if path is None else path[rows]
    longest = node.params["max_step"]
    accuracy = {"rtol": ACCURACY, "atol": np.clip(np.multiply(node.params["atol"], 1e-3), 1e-30, 1e-12)}
    found_path, report = integrate.odeint(
        slope,
        start,
        times,
        tfirst=True,
        full_output=True,
        tcrit=times[-1:] if steps[0] > 0 else None,
        hmax=longest if np.isfinite(longest) else 0.0,
        mxstep=_MOST_CALLS,
        **accuracy,
    )
    if "success" in report["message"] and np.isfinite(found_path).all():
        return found_path
    # LSODA does not recover from a trial step that leaves the function's domain.
    found = integrate.solve_ivp(slope, times[[0, -1]], start, "DOP853", times, max_step=longest, **accuracy)
    if not found.success or not np.isfinite(found.y).all():
        raise _FailedError("fails: its solution does not reach the last time")
    return found.y.T


def distinct_times(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ordered times without their repeats, and the place of each time among those."""
    new = np.r_[True, np.diff(times) != 0]
    return times[new], np.cumsum(new) - 1


def _explicit_steps(slope: Function, times: np.ndarray, path: np.ndarray) -> float:
    """From the fastest rate of the linearised system, at a few of the times."""
    if path.shape[1] > _LARGEST_JACOBIAN:
        return 0.0
    rows = np.unique(np.linspace(1, len(times) - 1, 4).round().astype(int))
    rates = []
    for t, y in zip(times[rows], path[rows]):
        matrix = _jacobian(lambda moved, t=t: slope(t, moved), y, slope(t, y))
        rates.append(abs(np.linalg.eigvals(np.nan_to_num(matrix, posinf=0.0, neginf=0.0))).max())
    return float(np.dot(rates, abs(np.diff(times[[0, *rows]]))) / _STABILITY)


def _jacobian(function: Function, z: np.ndarray, value: np.ndarray) -> np.ndarray:
    steps = 1e-7 * np.maximum(abs(z), 1e-4 * abs(z).max() or 1.0)
    return np.array([(function(z + move) - value) / step for move, step in zip(np.diag(steps), steps)]).T


def _quad(node: Node, integrand: Function, low: float, high: float) -> Any:
    from scipy import integrate

    if node.outputs[0].shape:
        total, error = integrate.quad_vec(integrand, low, high, 1e-300, ACCURACY, "max", limit=200)
    else:
        total, error, *_ = integrate.quad(integrand, low, high, (), True, 0.0, ACCURACY, 200)
    if not np.isfinite(total).all():
        return None
    if error > max(node.params["atol"], max(node.params["rtol"], 1e-9) * np.max(abs(total))):
        raise _FailedError("does not converge")
    return total


def _root(node: Node, residual: Function, *given: Any) -> Any:
    if len(given) == 2:
        return _between(residual, *given)
    shape = node.outputs[0].shape
    found = _from_guess(lambda z: np.ravel(residual(z.reshape(shape)[()])), np.ravel(given[0]))
    return None if found is None else found.reshape(shape)


def _between(residual: Function, low: float, high: float) -> float | None:
    from scipy import optimize

    if not np.sign(residual(low)) * np.sign(residual(high)) <= 0:
        return None
    with contextlib.suppress(ValueError, RuntimeError):
        root = optimize.brentq(residual, low, high, xtol=1e-30 * abs(high - low) or 1e-300, maxiter=300)
        # Some backends bisect, and must come to the same root.
        near = 1e-5 * abs(high - low) or 1e-300
        if abs(optimize.bisect(residual, low, high, xtol=near) - root) > 2 * near:
            raise _FailedError("has several roots in its bracket")
        return root
    raise _FailedError("does not converge")


def _from_guess(residual: Function, z: np.ndarray) -> np.ndarray | None:
    value = residual(z)
    if not np.isfinite(value).all():
        return None
    with contextlib.suppress(np.linalg.LinAlgError):
        for _ in range(100):
            step = np.linalg.solve(_jacobian(residual, z, value), -value) if value.any() else 0 * z
            if (abs(step) <= 1e-10 * (abs(z) + 1e-4 * abs(z).max()) + 1e-30).all():
                return z + step
            for share in 0.5 ** np.arange(30):
                moved = residual(z + share * step)
                if moved @ moved <= (1 - 0.2 * share) * (value @ value):
                    z, value = z + share * step, moved
                    break
            else:
                if abs(step).max() <= 1e-8 * max(abs(z).max(), 1e-6):  # only rounding is left
                    return z
                break
    raise _FailedError("does not converge by Newton's method from its guess")


_METHODS: dict[str, Callable[..., Any]] = {"ode": _ode, "quad": _quad, "root": _root}
