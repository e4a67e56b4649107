"""Each translation here is made from one function, and held against another."""

import dataclasses

import numpy as np
import pytest
import scipy.linalg
from scipy import special

import adbench
from adbench.errors import TranslationError, UntranslatableError
from adbench.frontends.agreement import require_agreement
from adbench.frontends.numpy import recording
from adbench.frontends.registry import translate


def hold(ours, theirs, x0, **fields):
    problem = adbench.Function(lambda x, data: theirs(x), x0=x0)
    program = recording.capture(adbench.Function(lambda x, data: ours(x), x0=x0))
    require_agreement(problem, dataclasses.replace(recording.translate(problem), program=program, **fields))


INCOME = np.linspace(1e4, 9e4, 30)
FAULTS = {
    "a term that is 0 at x0": (lambda x: x[0], lambda x: x[0] + x[1], [1.0, 0.0]),
    "beside a large value": (lambda x: 1e6 + x[0], lambda x: 1e6 + x[0] + x[1], [1.0, 0.0]),
    "beside a tiny scale": (
        lambda x: np.exp(x[0] * INCOME).sum(),
        lambda x: np.exp(x[0] * INCOME).sum() + x[1],
        [0.0, 0.0],
    ),
    "in a narrow support": (
        lambda x: np.log(x).sum(),
        lambda x: np.log(x).sum() + 1e6 * (x[0] - x[1]),
        [1e-7] * 2,
    ),
    "on the other side of 0": (lambda x: x[0], lambda x: abs(x[0]), [0.1]),
    "a number for NaN": (lambda x: x[0], lambda x: x[0] + np.nan, [1.0]),
    "NaN for a number": (lambda x: x[0] + np.nan, lambda x: x[0], [1.0]),
    "NaN for an infinity": (lambda x: x[0] + np.nan, lambda x: x[0] - np.inf, [1.0]),
    "a support that is lost": (lambda x: -x[0], lambda x: -x[0] if x[0] > 0 else -np.inf, [0.1]),
    "beside a missing entry": (lambda x: x * [1, np.nan], lambda x: x * [2, np.nan], [0.0, 0.0]),
    "another size": (lambda x: x, lambda x: x[:1], [1.0, 2.0]),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found(name):
    with pytest.raises(TranslationError, match="fault in adbench"):
        hold(*FAULTS[name])


GRID = np.linspace(0, 1, 12)
WAVE = np.cos(9 * GRID**2)
HILBERT = scipy.linalg.hilbert(10)


def kernel(x):
    return np.exp(x[0] - (GRID[:, None] - GRID) ** 2) + 1e-13 * np.eye(12)


def chaos(x, step):
    state = special.expit(x[0])
    for _ in range(200):
        state = step(state)
    return state


def endless_below_zero(x):
    level, count = x[0], 0.0
    while level < 10:
        level, count = level * 2, count + x[0]
    return count


def strict(x):
    if x[0] < 0:
        raise ValueError
    return x[0]


SOUND = {
    "a kernel that is nearly singular": (
        lambda x: WAVE @ np.linalg.solve(kernel(x), WAVE),
        lambda x: WAVE @ np.linalg.inv(kernel(x)[::-1])[:, ::-1] @ WAVE,
        [0.1],
    ),
    "data that is nearly singular": (
        lambda x: np.linalg.solve(HILBERT, x[0] * WAVE[:10]),
        lambda x: x[0] * (scipy.linalg.invhilbert(10) @ WAVE[:10]),
        [0.1],
    ),
    "chaos": (
        lambda x: chaos(x, lambda s: 3.9 * s * (1 - s)),
        lambda x: chaos(x, lambda s: 3.9 * (s - s * s)),
        [0.3],
    ),
    "a tail that runs out of digits": (
        lambda x: special.log_ndtr(-12 * x[0]) - 50,
        lambda x: np.log(1 - special.ndtr(12 * x[0])) - 50,
        [0.2],
    ),
    "a loop that does not end": (endless_below_zero, endless_below_zero, [0.1]),
    "an exception outside the support": (lambda x: x[0], strict, [0.1]),
    "a start outside the support": (lambda x: np.log(x), lambda x: np.log(x), [-1.0, 0.0]),
    "an index out of range": (lambda x: GRID[int(11 * x[0])], lambda x: GRID[int(11 * x[0])], [0.9]),
}


@pytest.mark.parametrize("name", SOUND)
def test_no_false_alarm(name):
    hold(*SOUND[name])


def test_a_solvers_own_error_is_allowed():
    ours, theirs = (lambda x: x[0]), (lambda x: x[0] + 1e-4)
    hold(ours, theirs, [1.0], accuracy=1e-3)
    with pytest.raises(TranslationError):
        hold(ours, theirs, [1.0], accuracy=1e-6)


def test_a_doubt_is_raised_only_if_the_values_differ():
    hold(lambda x: x[0], lambda x: x[0], [1.0], doubts=("model.py:3",))
    with pytest.raises(UntranslatableError, match=r"model\.py:3"):
        hold(lambda x: x[0], lambda x: x[0] + 1e-6, [1.0], doubts=("model.py:3",))


def test_a_function_with_a_memory_is_refused():
    counter = iter(range(100))
    with pytest.raises(UntranslatableError, match=r"test_agreement.py:\d+: .*another result on each call"):
        translate(adbench.LogDensity(lambda x, data: x[0] + next(counter), None, dim=1))
