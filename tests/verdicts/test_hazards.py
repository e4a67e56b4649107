"""The outside cases: known faults of the five backends, and real models that have none."""

import numpy as np
import pytest
import scipy.special as sp

import adbench
from adbench.errors import UserCodeError
from adbench.program.graph import Source

CASES = (
    "huber_branch support_guard halving_loop masked_missing_data infinite_bound norm_at_zero "
    "squared_norm_at_zero cancelling_kinks singular_determinant solve_at_identity normal_lower_tail "
    "large_count_binomial slice_overwrite long_loop optimum_many_rows optimum_large_values"
)


@pytest.fixture(scope="module")
def cases(shared_module):
    return {case.function.__name__: case for case in shared_module("hazards/cases.py").CASES}


def problem_of(case, function=None):
    return adbench.LogDensity(function or case.function, case.data, x0=case.x0)


@pytest.mark.parametrize("name", CASES.split())
def test_the_verdict_agrees_with_what_each_backend_returned(cases, name, pool, available_backends):
    case = cases[name]
    result = adbench.check(problem_of(case), available_backends, points=[case.point], pool=pool)
    for row in result.summary.itertuples():
        if row.verdict == "unsupported":
            assert (name, row.backend) == ("halving_loop", "jax")
        elif case.gradient is None:
            assert (row.verdict, row.cause) == ("unverified", "kink")
        else:
            checks = result.checks[result.checks["backend"] == row.backend]
            truth = [case.value, *case.gradient]
            noise = 1e-6 if name.startswith("optimum") else 1e-15
            right = np.allclose(checks["result"], truth, rtol=1e-8, atol=noise)
            assert row.verdict == ("correct" if right else "wrong"), row.detail
            assert right or row.cause != "unknown"
            np.testing.assert_allclose(checks["reference"], truth, rtol=1e-9, atol=noise)


def test_an_index_out_of_range_is_the_users_error(cases):
    with pytest.raises(UserCodeError, match="IndexError"):
        adbench.check(problem_of(cases["index_out_of_range"]))


def both_arms(x, data):
    miss = np.abs(data["y"] - x[0])
    return np.where(miss <= 1, -0.5 * (data["y"] - x[0]) ** 2, 0.5 - miss)


def masked_trips(x, data):
    step, total = x[0], 0.0
    for _ in range(30):
        total = np.where(step > data["floor"], total - x[1] * step**2, total)
        step = np.where(step > data["floor"], step / 2, step)
    return total


def missing_replaced(x, data):
    safe = np.where(np.isnan(data["y"]), 0.0, data["y"])
    return np.where(np.isnan(data["y"]), 0.0, -0.5 * (safe - x[0]) ** 2).sum()


def limit_put_back(x, data):
    safe = np.where(np.isinf(data["hi"]), 0.0, data["hi"])
    upper = np.where(np.isinf(data["hi"]), 1.0, sp.ndtr((safe - x[0]) / x[1]))
    return -0.5 * ((data["y"] - x[0]) / x[1]) ** 2 - np.log(x[1] * (upper - sp.ndtr(-x[0] / x[1])))


def one_smooth_function(x, data):
    return data["y"] * x[0] - np.logaddexp(0, x[0])


def inverse_for_solve(x, data):
    return -0.5 * np.sum((np.linalg.inv(np.array([[1.0, x[0]], [x[1], 1.0]])) @ data["y"]) ** 2)


@pytest.mark.parametrize(
    ("name", "on", "cause", "line", "advice", "fixed"),
    [
        ("huber_branch", "reversediff-compiled", "frozen-branch", "if abs(r)", "np.where", both_arms),
        ("halving_loop", "reversediff-compiled", "frozen-branch", "while t", "fixed number", masked_trips),
        ("masked_missing_data", "torch", "masked-nan", "np.where", "np.isnan", missing_replaced),
        ("infinite_bound", "forwarddiff", "masked-nan", "mass =", "np.isinf", limit_put_back),
        ("cancelling_kinks", "jax", "kink", "np.maximum", "np.logaddexp", one_smooth_function),
        ("solve_at_identity", "reversediff", "degenerate-matrix", "solve(a", "linalg.inv", inverse_for_solve),
    ],
)
def test_found_unprompted_and_removed_by_the_printed_fix(
    cases, checked, name, on, cause, line, advice, fixed
):
    case = cases[name]
    row = checked(problem_of(case), on)
    assert (row.verdict, row.cause) == ("wrong", cause), row.detail
    assert line in Source(row.file, int(row.line)).text and advice in row.fix
    assert problem_of(case, fixed)(case.point) == pytest.approx(case.value)
    row = checked(problem_of(case, fixed), on)
    assert row.verdict == "correct", row.detail


def test_no_alarm_on_real_models(posterior, checked):
    row = checked(posterior[0], "torch")
    assert row.verdict == "correct", row.detail


def test_real_models_give_cmdstans_gradient(posterior, backend, pool):
    problem, expected = posterior
    elsewhere = adbench.LogDensity(problem.function, problem.data, dim=problem.dim)
    with adbench.prepare(elsewhere, backend, pool=pool) as prepared:
        gradient = prepared.value_and_gradient(problem.x0)[1]
    assert abs(gradient - expected).max() <= 1e-9 * abs(expected).max()
