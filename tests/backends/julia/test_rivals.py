"""Mooncake and Zygote on the real libraries. Each model takes them many seconds to compile."""

import json

import numpy as np
import pytest

import adbench
from adbench.backends.julia.runtime import RUNTIME
from tests.backends.julia.models import MODELS, X0, X, differences

pytestmark = pytest.mark.rivals

NATIVE = """\
function huber(p, data)
    total = 0.0
    for y in data.y
        r = y - p.centre
        total -= abs(r) <= 1 ? r^2 / 2 : abs(r) - 0.5
    end
    return total + log(p.W[1, 2])
end
"""


@pytest.fixture(params=RUNTIME.optional)
def rival(request, require):
    require(request.param)
    return request.param


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", MODELS)
def test_generated_code_away_from_x0(name, rival, pool):
    with adbench.prepare(MODELS[name], rival, pool=pool, timeout=900) as prepared:
        value, gradient = prepared.value_and_gradient(X)
    assert value == pytest.approx(MODELS[name](X), rel=1e-11)
    assert gradient == pytest.approx(differences(MODELS[name], X), rel=1e-6)


def test_every_operator(rival, pool):
    problem = adbench.Function(
        lambda x, _: adbench.scale_gradient(x[:3] * x[3], -0.5) ** 2 + x[1:] ** 3, x0=X0
    )
    result = adbench.check(problem, rival, operators=problem.operators, points=[X], pool=pool, timeout=900)
    expected = dict.fromkeys(problem.operators, "correct")
    assert dict(zip(result.summary.operator, result.summary.verdict)) == expected


def test_an_arm_that_is_constant_has_a_gradient_of_zero(rival, pool):
    def guarded(x, data):
        if x[0] > 0.5:
            return -np.inf
        return x @ x

    with adbench.prepare(adbench.LogDensity(guarded, x0=X0), rival, pool=pool, timeout=900) as prepared:
        assert prepared.value_and_gradient(X0)[1] == pytest.approx(2 * X0)
        value, gradient = prepared.value_and_gradient(X)
    assert value == -np.inf and not gradient.any()


def test_native_code_recovers_from_a_point_outside_its_domain(rival, pool, tmp_path):
    (tmp_path / "model.jl").write_text(NATIVE)
    x0 = {"centre": 0.2, "W": np.ones((2, 2))}
    problem = adbench.LogDensity(
        native={"julia": f"{tmp_path}/model.jl:huber"}, data={"y": [0.5, 3.0]}, x0=x0
    )
    with adbench.prepare(problem, rival, pool=pool, timeout=900) as prepared:
        assert np.isnan(prepared.value_and_gradient(-np.ones(5))[0])
        assert prepared.value_and_gradient(np.array([2.6, 1, 4, 1, 1]))[1] == pytest.approx(
            [-0.6, 0, 0.25, 0, 0]
        )


def test_exported_code_runs_without_adbench(rival, run_julia, tmp_path):
    problem = adbench.LogDensity(lambda x, y: np.sum(np.log(x) * y), np.arange(4.0), X0)
    adbench.export(problem, rival, tmp_path)
    printed = run_julia(tmp_path / f"{rival}.jl", package=False, backend=rival)
    assert json.loads(printed.partition("gradient: ")[2]) == pytest.approx(np.arange(4.0) / X0)


def test_real_models_give_cmdstans_gradient(posterior, rival, pool):
    problem, expected = posterior
    elsewhere = adbench.LogDensity(problem.function, problem.data, dim=problem.dim)
    with adbench.prepare(elsewhere, rival, pool=pool, timeout=900) as prepared:
        gradient = prepared.value_and_gradient(problem.x0)[1]
    assert abs(gradient - expected).max() <= 1e-9 * abs(expected).max()
