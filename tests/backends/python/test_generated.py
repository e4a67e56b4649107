"""Generated code on both libraries: its control flow, its operators and its text."""

import ast
import subprocess
import sys

import numpy as np
import pytest
from scipy import special

import adbench
from adbench.backends.registry import runtime_of
from adbench.errors import UnsupportedError
from adbench.frontends.numpy.recording import capture
from adbench.handover.export import export

LIBRARIES = ["torch", "jax"]
X = np.array([0.4, -0.3, 1.2])
Y = np.random.default_rng(0).normal(size=40)


def volatility(x, data):
    omega, alpha, beta = np.exp(x - 2)
    h, total = 1.0, 0.0
    for r in data["y"]:
        total -= 0.5 * (np.log(h) + r**2 / h)
        h = omega + alpha * r**2 + beta * h
    return total * data["weight"]


def swapping(x, data):
    a, b, total = x[0], x[1], 0.0
    for y in data["y"]:
        a, b = b, 0.5 * a + y * x[2]
        if a > b:
            total += a * a
        elif b > 1:
            total -= b
    return total + a


def nested(x, data):
    total = 0.0
    for y in data["y"]:
        level = x[0]
        for other in data["y"]:
            level = np.tanh(level * x[1] + other * y)
            total += level * x[2]
    return total


def filling(x, data):
    y = data["y"]
    level = np.empty(len(y))
    level[0] = x[0]
    for t in range(1, len(y)):
        level[t] = np.sin(level[t - 1]) * x[1] + y[t] * x[t % 3]
    return level @ level


def halving(x, data):
    t, trips = 5 * x[2], 0
    while t * t > 1:
        t, trips = t / 2 + 0.1 * x[0], trips + 1
    return t * x[1] + trips / 3


def precedence(x, data):
    a, b, c = x
    return (
        a - (b - c) + a / (b / c) + (-a) ** 2 + -(b**2) + (c**a) ** b + 2 ** -(a * b) + 1 / (a * c) - (1 - b)
    )


def problem_of(function, y=Y):
    return adbench.LogDensity(function, {"y": y, "weight": 0.987654}, X)


def differences(function, x):
    return np.array([(function(x + step) - function(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]).T


def source(problem, library):
    return runtime_of(library).emit(capture(problem), library).source


@pytest.mark.parametrize("function", [volatility, swapping, nested, filling, halving, precedence])
@pytest.mark.parametrize("backend", ["torch", "jax", "jax:forward"])
def test_control_flow_holds_away_from_x0(pool, function, backend):
    problem = problem_of(function)
    with adbench.prepare(problem, backend, pool=pool) as prepared:
        if (function, backend) == (halving, "jax"):
            with pytest.raises(UnsupportedError, match="jax:forward"):
                prepared.value_and_gradient(X)
            assert prepared.jvp(X, [0, 1, 0]) == pytest.approx(differences(problem, X)[1])
            return
        for x in (X, X * [-1.5, 2, 0.3]):
            value, gradient = prepared.value_and_gradient(x)
            assert value == pytest.approx(problem(x), rel=1e-12)
            assert gradient == pytest.approx(differences(problem, x), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("library", LIBRARIES)
def test_source_has_the_users_names_no_data_and_a_fixed_length(library):
    short, long = (source(problem_of(volatility, np.resize(Y, size)), library) for size in (40, 4000))
    assert short == long
    assert all(f"{name} " in short for name in ("total", "h", "omega"))
    assert "98765" not in short
    assert ("lax.scan" if library == "jax" else "for ") in short


@pytest.mark.parametrize("library", LIBRARIES)
def test_names_from_the_user_stay_names(pool, library):
    keys = ['a"); import os #', "lambda", "torch", "jnp", "data", "x", "zip", "1st"]

    def load(p, data):
        return sum(np.exp(p[key]) * data[key] @ data[key] for key in keys)

    problem = adbench.LogDensity(load, dict.fromkeys(keys, X), dict.fromkeys(keys, 0.5))
    imports = [node for node in ast.walk(ast.parse(source(problem, library))) if isinstance(node, ast.Import)]
    assert "os" not in [alias.name for node in imports for alias in node.names]
    with adbench.prepare(problem, library, pool=pool) as prepared:
        assert prepared.value_and_gradient(problem.x0)[1] == pytest.approx(np.full(8, np.exp(0.5) * X @ X))


# Wide and tall Jacobians take different routes.
@pytest.mark.parametrize(("backend", "rows"), [("torch", 2), ("torch", 70), ("jax", 2), ("jax:forward", 4)])
def test_every_operator_follows_a_scaled_gradient(pool, backend, rows):
    def f(x, data):
        return np.exp(data @ adbench.scale_gradient(x, -0.5)) + adbench.stop_gradient(x @ x)

    rng = np.random.default_rng(1)
    matrix, u, v = rng.normal(size=(rows, 3)), rng.normal(size=rows), rng.normal(size=3)
    jacobian = -0.5 * np.exp(matrix @ X)[:, None] * matrix
    hessian = -0.5 * jacobian[:, :, None] * matrix[:, None, :]
    with adbench.prepare(adbench.Function(f, matrix, X + 1), backend, pool=pool) as prepared:
        for found, expected in [
            (prepared.jacobian(X), jacobian),
            (prepared.vjp(X, u), u @ jacobian),
            (prepared.jvp(X, v), jacobian @ v),
            (prepared.hessian(X), hessian),
            (prepared.hvp(X, v), hessian @ v),
            (prepared.vjp_input(X, u, v), u @ (hessian @ v)),
            (prepared.vjp_cotangent(X, u, v), jacobian @ v),
        ]:
            np.testing.assert_allclose(found, expected, rtol=1e-11)


@pytest.mark.parametrize("library", LIBRARIES)
def test_edges_of_the_domain_give_numbers_not_errors(pool, library):
    def f(x, data):
        if x[2] > 5:
            return 1.0
        factor = np.linalg.cholesky(np.array([[1.0, x[0]], [x[0], 1.0]]))
        return factor[1, 1] + np.logaddexp(0, x[1]) + adbench.scale_gradient(np.log(x[2]), 2.0)

    with adbench.prepare(problem_of(f), library, pool=pool) as prepared:
        assert np.isnan(prepared.value_and_gradient([2, 0, 1])[0])
        assert prepared.value_and_gradient([0, 0, 0])[0] == -np.inf
        value, gradient = prepared.value_and_gradient([0, 20.5, 1])
        assert (value, gradient[1]) == pytest.approx(
            (1 + np.logaddexp(0, 20.5), special.expit(20.5)), rel=1e-14
        )
        assert not prepared.hessian([0, 0, 6]).any()


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("function", "missing"),
    [
        (lambda x, data: special.betainc(x[0], 2.0, 0.3), "(?i)betainc"),
        (lambda x, data: special.gammainc(x[0], 2.0), "igamma"),
    ],
)
def test_what_the_library_lacks_is_unsupported(pool, library, function, missing):
    with (
        pytest.raises(UnsupportedError, match=missing),
        adbench.prepare(problem_of(function), library, pool=pool) as prepared,
    ):
        prepared.hessian(X)


def test_an_operation_without_a_forward_rule_still_has_a_jvp(pool):
    problem = adbench.Function(lambda x, data: special.gammainc(2.5, x**2), x0=X)
    with adbench.prepare(problem, "torch", pool=pool) as prepared:
        assert prepared.jvp(X, X) == pytest.approx(differences(problem, X) @ X, rel=1e-7)


@pytest.mark.parametrize(("library", "function"), [("torch", volatility), ("jax", halving)])
def test_an_export_runs_without_adbench(tmp_path, library, function):
    problem = problem_of(function)
    script, _ = export(problem, library, tmp_path / "out")
    run = "import sys, runpy; sys.modules['adbench'] = None; runpy.run_path(sys.argv[1], run_name='__main__')"
    printed = subprocess.run(
        [sys.executable, "-c", run, script], capture_output=True, text=True, check=True
    ).stdout
    found = {line.split()[0]: ast.literal_eval(line.partition(" ")[2]) for line in printed.splitlines()}
    assert found["value"] == pytest.approx(problem(X), rel=1e-12)
    assert found["gradient"] == pytest.approx(differences(problem, X), rel=1e-5)
