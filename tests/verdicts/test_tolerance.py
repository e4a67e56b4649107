"""No false `correct` and no false `wrong`, on closed-form derivatives with and without planted faults."""

import numpy as np
import pytest
import scipy.special as sp

import adbench
from adbench.reference import work

RANDOM = np.random.default_rng(0)


def planted(derivative, where, size=1e-6):
    def faulty(*arguments):
        result = np.array(derivative(*arguments))
        result[where] *= 1 + size
        return result

    return faulty


def wrong_components(judgement):
    return {row["component"] for row in judgement.checks if row["verdict"] == "wrong"}


@pytest.mark.parametrize(("dim", "spread"), [(3, 0), (1000, 0), (1000, 12), (10_000, 3)])
def test_one_part_in_a_million_in_one_component_is_caught(judged, dim, spread):
    weights, x = 10.0 ** np.linspace(-spread, spread, dim), RANDOM.uniform(0.5, 2, dim)

    def f(x, data):
        return np.sum(weights * x * x * x)

    def gradient(x):
        return 3 * weights * x**2

    assert judged(f, x, gradient).verdict == "correct"
    for component in (0, dim // 3):
        found = judged(f, x, planted(gradient, component))
        assert (found.verdict, wrong_components(found)) == ("wrong", {f"x[{component}]"})


def test_directions_catch_a_dropped_component_and_a_nan(judged):
    x = RANDOM.uniform(0.5, 2, 3000)

    def f(x, data):
        return np.sum(x[100:] ** 2)

    def gradient(x):
        return np.where(np.arange(3000) < 100, 0.0, 2 * x)

    right = judged(f, x, gradient)
    assert right.verdict == "correct" and "random directions" in right.checked
    assert wrong_components(judged(f, x, planted(gradient, 700, -1.0))) == {"x[700]"}
    assert wrong_components(judged(f, x, planted(gradient, 5, np.nan))) == {"x[5]"}
    assert wrong_components(judged(f, x, lambda x: gradient(x) + 1e-6 * (np.arange(3000) == 7))) == {"x[7]"}


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e30, 1e150])
def test_tiny_and_huge_coordinates(judged, scale):
    def f(x, data):
        return np.log(x[0]) + np.sin(x[1])

    def gradient(x):
        return np.array([1 / x[0], np.cos(x[1])])

    x = np.array([scale, 1.3 * scale])
    assert judged(f, x, gradient).verdict == "correct"
    assert [judged(f, x, planted(gradient, i)).verdict for i in (0, 1)] == ["wrong", "wrong"]


@pytest.mark.parametrize(("factor", "offset"), [(1e-40, 0), (1e40, 0), (1, 1e60)])
def test_the_size_of_the_function_hides_nothing(judged, factor, offset):
    def f(x, data):
        return offset + factor * np.sum(np.exp(x))

    x = np.array([0.3, 0.0])
    assert judged(f, x, lambda x: factor * np.exp(x)).verdict == "correct"
    assert judged(f, x, planted(lambda x: factor * np.exp(x), 1)).verdict == "wrong"


@pytest.mark.parametrize(("rows", "dim"), [(300, 3), (260, 130)])
@pytest.mark.long
def test_no_alarm_at_an_optimum_but_an_error_there_is_caught(judged, rows, dim):
    design, y = RANDOM.normal(size=(rows, dim)), 1e6 * RANDOM.normal(size=rows)
    optimum = np.linalg.lstsq(design, y)[0]

    def f(x, data):
        return -0.5 * np.sum((y - design @ x) ** 2)

    def gradient(x):
        return design.T @ (y - design @ x)

    assert judged(f, optimum, gradient).verdict == "correct"
    assert judged(f, optimum, lambda x: gradient(x) + 10.0 * (np.arange(dim) == 1)).verdict == "wrong"


def covariance_problem(condition):
    basis = np.linalg.qr(RANDOM.normal(size=(8, 8)))[0]
    base, y = (basis * np.geomspace(1, 1 / condition, 8)) @ basis.T, RANDOM.normal(size=8)

    def f(x, data):
        matrix = x[0] * base + x[1] / condition * np.eye(8)
        return -0.5 * y @ np.linalg.solve(matrix, y) - 0.5 * np.linalg.slogdet(matrix)[1]

    def gradient(x):
        inverse = np.linalg.inv(x[0] * base + x[1] / condition * np.eye(8))
        z = inverse @ y
        return np.array([0.5 * z @ m @ z - 0.5 * np.sum(inverse * m) for m in (base, np.eye(8) / condition)])

    return f, np.array([1.1, 0.7]), gradient


def test_ill_conditioning_is_allowed_for_until_a_pass_would_say_nothing(judged):
    f, x, gradient = covariance_problem(1e9)
    assert judged(f, x, gradient).verdict == "correct"
    assert judged(f, x, planted(gradient, 0, 1e-3)).verdict == "wrong"
    hopeless = judged(*covariance_problem(1e15))
    assert (hopeless.verdict, hopeless.cause) == ("unverified", "ill-conditioned")


def test_a_formula_that_loses_its_digits_is_not_excused_as_rounding(judged):
    def f(x, data):
        return np.log(1 - sp.ndtr(x[0]))

    def gradient(x):
        return -np.exp(-0.5 * x**2) / np.sqrt(2 * np.pi) / (1 - sp.ndtr(x))

    assert judged(f, [2.0], gradient).verdict == "correct"
    assert [judged(f, [x], gradient).verdict for x in (7.5, 12.0)] == ["wrong", "wrong"]


KINKS = {
    "abs": lambda x, data: abs(x[0]) + x[1],
    "tiny beside a large slope": lambda x, data: 1e-12 * abs(x[0]) + 1e6 * x[1],
    "on no axis": lambda x, data: np.sqrt(abs(x[0] * x[1])),
    "odd": lambda x, data: np.cbrt(x[0] ** 3 + x[1] ** 3),
    "in a narrow cone": lambda x, data: np.maximum(np.min(x), 0),
    "jump": lambda x, data: np.floor(x[0]) + x[1],
    "edge of the support": lambda x, data: np.sqrt(x[0]) ** 3 + x[1],
    "infinite slope": lambda x, data: np.cbrt(x[0]) + x[1],
}


@pytest.mark.parametrize("name", KINKS)
@pytest.mark.parametrize("answer", [0.0, 1.0, np.nan])
def test_a_true_kink_is_unverified_whatever_was_returned(judged, name, answer):
    found = judged(KINKS[name], np.zeros(6), lambda x: np.full(6, answer))
    assert (found.verdict, found.cause) == ("unverified", "kink")


@pytest.mark.parametrize(
    "f",
    [
        lambda x, data: abs(x[0]) ** 1.5,
        lambda x, data: x[0] * abs(x[0]),
        lambda x, data: np.maximum(x[0], 0) + np.minimum(x[0], 0) - x[0],
        lambda x, data: x[0] ** 3,
        lambda x, data: np.linalg.norm(x) ** 2,
    ],
)
def test_a_smooth_function_written_with_kinks_is_judged(judged, f):
    assert judged(f, [0.0], lambda x: np.zeros(1)).verdict == "correct"
    assert judged(f, [0.0], lambda x: np.full(1, 1e-6)).verdict == "wrong"


def test_a_kink_within_rounding_blames_nobody(judged):
    def f(x, data):
        return abs(x[0] + 1000.0 - 1000.1)

    assert judged(f, [0.1], lambda x: np.sign(x + 1000.0 - 1000.1)).cause == "kink"
    assert judged(f, [0.1], lambda x: np.full(1, 5.0)).verdict == "wrong"


def test_a_second_order_kink_matters_to_second_derivatives_alone(judged):
    def f(x, data):
        return x[0] * abs(x[0]) + x[1] ** 2

    x = np.array([0.0, 1.0])
    assert judged(f, x, lambda x: np.array([0.0, 2.0])).verdict == "correct"
    assert judged(f, x, lambda x: np.diag([2.0, 2.0]), "hessian").cause == "kink"


MIXING = RANDOM.normal(size=(3, 4))
CLOSED_FORMS = {
    "jacobian": lambda x: np.cos(MIXING @ x)[:, None] * MIXING,
    "vjp": lambda x, c: (c * np.cos(MIXING @ x)) @ MIXING,
    "jvp": lambda x, t: np.cos(MIXING @ x) * (MIXING @ t),
    "hessian": lambda x: -np.einsum("k,ki,kj->kij", np.sin(MIXING @ x), MIXING, MIXING),
    "hvp": lambda x, t: -(np.sin(MIXING @ x) * (MIXING @ t))[:, None] * MIXING,
    "vjp-input": lambda x, c, t: -(c * np.sin(MIXING @ x) * (MIXING @ t)) @ MIXING,
    "vjp-cotangent": lambda x, c, t: np.cos(MIXING @ x) * (MIXING @ t),
}


@pytest.mark.parametrize("operator", CLOSED_FORMS)
def test_every_operator(judged, operator):
    problem = adbench.Function(lambda x, data: np.sin(MIXING @ x), dim=4)
    derivative = CLOSED_FORMS[operator]
    assert judged(problem, None, derivative, operator, probes=True).verdict == "correct"
    where = (2, 3, 1)[: len(adbench.problem.operators.OPERATORS[operator].axes)]
    found = judged(problem, problem.x0, planted(derivative, where), operator)
    assert (found.verdict, len(wrong_components(found))) == ("wrong", 1)


def test_a_large_hessian_is_checked_by_directions(judged):
    x = RANDOM.uniform(0.5, 1, 300)

    def f(x, data):
        return np.sum(x[1:] * x[:-1] ** 2)

    def hessian(x):
        return np.diag(np.append(2 * x[1:], 0)) + np.diag(2 * x[:-1], 1) + np.diag(2 * x[:-1], -1)

    right = judged(f, x, hessian, "hessian")
    assert right.verdict == "correct" and "random directions" in right.checked
    assert judged(f, x, planted(hessian, (40, 41)), "hessian").verdict == "wrong"


def test_the_checks_of_a_huge_result_are_bounded_and_keep_the_fault(judged):
    design = RANDOM.normal(size=(6000, 5))
    problem = adbench.LogDensity(lambda x, data: (design @ x) ** 2, dim=5, pointwise=True)
    gradients = planted(lambda x: 2 * (design @ x)[:, None] * design, (4321, 2))
    found = judged(problem, problem.x0, gradients, "per-sample")
    assert wrong_components(found) == {"f[4321],x[2]"}
    assert len(found.checks) <= 20_000 and "largest errors" in found.checked


def test_scale_gradient_holds_its_value_at_each_trip_of_a_loop(judged):
    def f(x, data):
        v = x[0]
        for _ in range(40):
            v = np.sin(adbench.scale_gradient(v, -1.1)) + adbench.stop_gradient(x[0])
        return v

    def derivatives(x):
        v, first, second = x[0], 1.0, 0.0
        for _ in range(40):
            first, second = -1.1 * first, -1.1 * second
            v, first, second = np.sin(v) + x[0], np.cos(v) * first, np.cos(v) * second - np.sin(v) * first**2
        return np.array([first]), np.array([[second]])

    for order, operator in enumerate(("gradient", "hessian")):
        assert judged(f, [0.01], lambda x, order=order: derivatives(x)[order], operator).verdict == "correct"
    assert judged(f, [0.01], planted(lambda x: derivatives(x)[0], 0)).verdict == "wrong"


def test_a_function_of_an_eigenvectors_sign_is_correct_on_no_library(judged):
    def vector(x):
        return np.linalg.eigh(np.array([[1.0, x[0]], [x[0], 2.0]]))[1][:, 0]

    def slope(x):
        return (vector(x + 1e-5) - vector(x - 1e-5))[1:] / 2e-5

    def exact_slope(x):
        values, other = np.linalg.eigvalsh([[1.0, x[0]], [x[0], 2.0]]), vector(x)[::-1] * [-1, 1]
        return np.array([other[1] * (other @ vector(x)[::-1]) / (values[0] - values[1])])

    x = np.array([0.4])
    assert judged(lambda x, data: vector(x)[1], x, lambda x: -slope(x)).verdict == "wrong"
    problem = adbench.LogDensity(lambda x, data: vector(x)[1] - 50 * (x[0] - 0.4) ** 2, x0=x)
    agreeing = judged(problem, x, lambda x: exact_slope(x) - 100 * (x - 0.4), probes=True)
    assert (agreeing.verdict, agreeing.cause) == ("unverified", "arbitrary-sign")
    assert (
        judged(lambda x, data: vector(x)[1] ** 2, x, lambda x: 2 * vector(x)[1] * slope(x)).verdict
        == "correct"
    )
    assert (
        judged(lambda x, data: vector(x)[1] ** 2, x, lambda x: -2 * vector(x)[1] * slope(x)).verdict
        == "wrong"
    )


@pytest.mark.long
def test_large_data_is_checked_in_pairs_and_as_strictly(judged, monkeypatch):
    monkeypatch.setattr(work.Work, "needs_pairs", True)
    design = RANDOM.normal(size=(3000, 3))
    y = 1.0 * (RANDOM.random(3000) < 0.4)

    def f(x, data):
        eta = design @ x
        return y @ eta - np.sum(np.logaddexp(0, eta)) - x @ x

    def gradient(x):
        return design.T @ (y - sp.expit(design @ x)) - 2 * x

    def hessian(x):
        return -(design.T * sp.expit(design @ x) * sp.expit(-design @ x)) @ design - 2 * np.eye(3)

    optimum = np.zeros(3)
    for _ in range(8):
        optimum -= np.linalg.solve(hessian(optimum), gradient(optimum))
    for x in (optimum, np.array([0.3, -2.0, 0.0])):
        right = judged(f, x, gradient)
        assert right.verdict == "correct" and "double-double" in right.checked
    assert judged(f, x, planted(gradient, 2)).verdict == "wrong"
    assert judged(f, x, hessian, "hessian").verdict == "correct"
    assert judged(f, x, planted(hessian, (0, 1)), "hessian").verdict == "wrong"


@pytest.mark.parametrize("solve", [lambda A, y: np.linalg.lstsq(A, y)[0], lambda A, y: np.linalg.pinv(A) @ y])
def test_least_squares_by_svd_may_round_a_tiny_column_like_a_large_one(checked, solve):
    t, y = np.linspace(0.5, 6, 9), np.random.default_rng(2).gamma(2, size=9)

    def profile(x, data):
        basis = np.exp(-np.outer(t, np.exp(x)))
        return -np.sum((y - basis @ solve(basis, y)) ** 2)

    row = checked(adbench.LogDensity(profile, x0=[-1, 0.3]), "torch", points=[[-1, 0.3], [4.05, -11]])
    assert row.verdict == "correct", row.detail
