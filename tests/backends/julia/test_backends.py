"""Generated code on the real libraries, always away from the point where it was prepared."""

import numpy as np
import pytest
import scipy.special as sp

import adbench
from tests.backends.julia.models import MODELS, differences

X0, X = np.array([0.2, 0.7, 0.4, 0.9]), np.array([0.8, 0.3, 0.6, 0.1])


def assert_right(function, backend, pool, data=None, x=X):
    problem = adbench.LogDensity(function, data, x0=X0)
    with adbench.prepare(problem, backend, pool=pool) as prepared:
        value, gradient = prepared.value_and_gradient(x)
    differences = [(problem(x + step) - problem(x - step)) / 2e-6 for step in 1e-6 * np.eye(4)]
    assert value == pytest.approx(problem(x), rel=1e-12)
    assert gradient == pytest.approx(differences, rel=1e-6, abs=1e-7)


def test_a_compiled_tape_chooses_afresh_where_no_choice_is_reported(require, pool):
    def selections(x, data):
        large = x > 0.5
        scalar = np.where((x[0] > x[1]) & ~large[3], x[2] ** 2, x[3])
        steps = np.floor(3 * x[0]) * x[1] + np.sum(large) * x[2]
        # ReverseDiff's own ./ would replay the x[3] of the call before.
        return np.where(large, x**2, x[0]).sum() + scalar + steps + np.max(x) + np.sum(data / x[3])

    require("reversediff-compiled")
    assert_right(selections, "reversediff-compiled", pool, np.array([1.0, 2.0]))


@pytest.mark.parametrize(
    "name", ["regression", "local_trend", pytest.param("two_series", marks=pytest.mark.long)]
)
def test_loops_over_numbers(name, require, pool):
    require("forwarddiff")
    with adbench.prepare(MODELS[name], "forwarddiff", pool=pool) as prepared:
        value, gradient = prepared.value_and_gradient(X)
    assert value == pytest.approx(MODELS[name](X), rel=1e-12)
    assert gradient == pytest.approx(differences(MODELS[name], X), rel=1e-6)


def test_a_replayed_logsumexp_survives_another_largest_entry(require, pool):
    require("reversediff-compiled")
    assert_right(lambda x, _: sp.logsumexp(3000 * x) / 3000, "reversediff-compiled", pool)


@pytest.mark.parametrize("backend", ["forwarddiff", "reversediff"])
def test_writing_in_place_spares_what_is_read_later(backend, require, pool):
    def rotating(x, data):
        state, a, b = x.copy(), x[0], x[1]
        while state.sum() < 9:
            before, first = state.copy(), state[0]
            state[0] = state[1] + 1
            if a > b:
                state[1] = first * x[2] + 1
            state[2] = before[0] * b
            a, b = b, a * 1.1
        return state @ x + a - b

    require(backend)
    assert_right(rotating, backend, pool)


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("masked_missing_data", "right right right"),
        ("cancelling_kinks", "wrong wrong wrong"),
        ("solve_at_identity", "right wrong right"),
        ("squared_norm_at_zero", "nan right nan"),
        ("infinite_bound", "nan nan nan"),
    ],
)
def test_hazards_are_those_of_a_hand_written_port(name, outcomes, shared_module, require, pool):
    require("forwarddiff")
    case = next(case for case in shared_module("hazards/cases.py").CASES if case.function.__name__ == name)
    found = []
    for backend in ("forwarddiff", "reversediff", "reversediff-compiled"):
        with adbench.prepare(adbench.LogDensity(case.function, case.data, case.x0), backend, pool=pool) as f:
            gradient = f.value_and_gradient(case.point)[1]
        right = np.allclose(gradient, case.gradient, rtol=1e-8)
        found.append("nan" if np.isnan(gradient).any() else "right" if right else "wrong")
    assert found == outcomes.split()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_discarded_arm_outside_its_domain_does_not_throw(require, pool):
    require("forwarddiff")
    assert_right(lambda x, _: np.where(x > 0.5, np.log(x - 0.5), x).sum(), "forwarddiff:chunk=3", pool)


@pytest.mark.long
def test_nan_safe_mode_is_really_on(require, pool):
    require("forwarddiff:nansafe")
    problem = adbench.LogDensity(lambda x, _: np.sqrt(x[0]) + 2 * x[1], x0=[1.0, 1.0])
    slopes = []
    for backend in ("forwarddiff", "forwarddiff:nansafe"):
        with adbench.prepare(problem, backend, pool=pool) as prepared:
            slopes.append(prepared.value_and_gradient([0.0, 1.0])[1][1])
    assert np.isnan(slopes[0]) and slopes[1] == 2


def test_results_have_numpy_layout_and_a_warm_worker_says_so(require, pool):
    require("forwarddiff")
    matrix = np.arange(12.0).reshape(3, 4)
    problem = adbench.Function(lambda x, data: x[0] * (data @ x), matrix, x0=X0)
    with adbench.prepare(problem, "forwarddiff", pool=pool) as prepared:
        hessian = prepared.hessian(X)
    half = np.einsum("j,ik->ijk", np.eye(4)[0], matrix)
    np.testing.assert_allclose(hessian, half + half.transpose(0, 2, 1))

    again = adbench.check(problem, backends="forwarddiff", operators="hessian", points=[X], pool=pool)
    assert "compiled already" in again.summary.to_csv()
