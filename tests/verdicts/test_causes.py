"""Faults of each kind on the real backends: found unprompted, at the marked line, and gone once fixed."""

import json
import math
import re

import numpy as np
import pytest
import scipy.special as sp
from scipy import stats

import adbench

Y = np.array([1.2, np.nan, 0.4, 2.0, np.nan, 1.1])
SERIES = np.sin(np.arange(60.0))
TAPE = "reversediff-compiled"


def missing_on_several_lines(x, data):
    scale = np.exp(x[1])
    residual = Y - x[0]  # here
    terms = -0.5 * (residual / scale) ** 2 - x[1]
    return np.sum(np.where(np.isnan(Y), 0.0, terms))


def missing_replaced(x, data):
    safe = np.where(np.isnan(Y), 0.0, Y)
    return np.sum(np.where(np.isnan(Y), 0.0, -0.5 * ((safe - x[0]) / np.exp(x[1])) ** 2 - x[1]))


def root_in_a_discarded_arm(x, data):
    shifted = x + 1
    root = np.sqrt(shifted)  # here
    return np.sum(np.where(shifted > 0, root, shifted))


def root_of_a_safe_argument(x, data):
    shifted = x + 1
    return np.sum(np.where(shifted > 0, np.sqrt(np.where(shifted > 0, shifted, 1.0)), shifted))


def distances_with_a_zero_diagonal(x, data):
    squares = (x[:, None] - x) ** 2 + 1 - np.eye(2)
    distance = np.sqrt(squares)  # here
    return np.sum(np.exp(-distance))


def distances_made_safe(x, data):
    squares = (x[:, None] - x) ** 2 + 1 - np.eye(2)
    return np.sum(np.exp(-np.where(squares == 0, 0.0, np.sqrt(np.where(squares == 0, 1.0, squares)))))


def impossible_state(x, data):
    paths = np.array([[0.0, -1.0], [-np.inf, -np.inf]]) + x  # here
    return sp.logsumexp(sp.logsumexp(paths, axis=1))


def very_unlikely_state(x, data):
    return sp.logsumexp(sp.logsumexp(np.array([[0.0, -1.0], [-1e30, -1e30]]) + x, axis=1))


def kinks_at_an_offset(x, data):
    t = x[0] - 2.75
    top = np.maximum(t, 0)  # here
    return x[1] * t - top - np.log1p(np.exp(-np.abs(t)))


def logaddexp_at_an_offset(x, data):
    return x[1] * (x[0] - 2.75) - np.logaddexp(0, x[0] - 2.75)


def norm_inside_a_distribution(x, data):
    distance = np.linalg.norm(x - 0.375)  # here
    return stats.norm.logpdf(0.2, distance**2, np.exp(x[0]))


def squares_inside_a_distribution(x, data):
    return stats.norm.logpdf(0.2, np.sum((x - 0.375) ** 2), np.exp(x[0]))


def constant_special_case(x, data):
    if x[0] == 0:  # here
        return x[1] ** 2 + 1.0
    return x[1] ** 2 + np.expm1(x[0]) / x[0]


def series_special_case(x, data):
    if x[0] == 0:
        return x[1] ** 2 + 1.0 + x[0] / 2
    return x[1] ** 2 + np.expm1(x[0]) / x[0]


def repeated_eigenvalue(x, data):
    matrix = np.array([[2.0 + x[0], x[1]], [x[1], 2.0 - x[0]]]) + 20 * np.eye(2)
    values, vectors = np.linalg.eigh(matrix)  # here
    return np.sum((vectors.T @ Y[2:4]) ** 2 / values)


def solved_instead(x, data):
    matrix = np.array([[2.0 + x[0], x[1]], [x[1], 2.0 - x[0]]]) + 20 * np.eye(2)
    return Y[2:4] @ np.linalg.solve(matrix, Y[2:4])


def singular_away_from_special_points(x, data):
    matrix = np.array([[x[0] + 3, 1.0], [2.0, x[1] + 0.25]])
    volume = np.linalg.det(matrix)  # here
    return np.tanh(volume)


def determinant_written_out(x, data):
    return np.tanh((x[0] + 3) * (x[1] + 0.25) - 2.0)


def upper_tail(x, data):
    survival = 1 - sp.ndtr(np.abs(x[0]) + 6)  # here
    return np.log(survival) - x[1] ** 2


def upper_tail_on_the_log_scale(x, data):
    return sp.log_ndtr(-np.abs(x[0]) - 6) - x[1] ** 2


def outlier_in_a_loop(x, data):
    level, total = x[1], 0.0
    for y in np.where(np.arange(60) == 37, -7.5, SERIES):
        level = 0.5 * level + 0.01 * np.tanh(x[0])
        mass = sp.ndtr(y + np.tanh(level))  # here
        total = total + np.log(mass)
    return total


def outlier_on_the_log_scale(x, data):
    level, total = x[1], 0.0
    for y in np.where(np.arange(60) == 37, -7.5, SERIES):
        level = 0.5 * level + 0.01 * np.tanh(x[0])
        total = total + sp.log_ndtr(y + np.tanh(level))
    return total


def missing_in_a_branch_in_a_loop(x, data):
    total = 0.0
    for y in np.tile(Y, 10):
        total = 0.9 * total + x[1]
        if x[0] < 100:
            term = (y - x[0]) ** 2  # here
            total = total - np.where(np.isnan(y), 0.0, term)
    return total


def far_threshold(x, data):
    if np.exp(x[0] / 100) + x[1] ** 2 / 1e9 > 500:  # here
        return -x[0]
    return -0.5 * x @ x


def narrow_window(x, data):
    if 3.21 < x[0] < 3.2101 and x[1] > 40:  # here
        return x[0] * x[1]
    return -0.5 * x @ x


def small_ball(x, data):
    if math.hypot(x[0] - 5, x[1] + 7) < 1e-3:  # here
        return x[0]
    return -0.5 * x @ x


def sorted_weights(x, data):
    ordered = np.sort(x)  # here
    return ordered @ Y[2:4]


FAULTS = [
    (missing_on_several_lines, "torch", "masked-nan", missing_replaced),
    (root_in_a_discarded_arm, "torch", "masked-nan", root_of_a_safe_argument),
    (distances_with_a_zero_diagonal, "torch", "masked-nan", distances_made_safe),
    (missing_in_a_branch_in_a_loop, "torch", "masked-nan", None),
    (impossible_state, "torch", "masked-nan", very_unlikely_state),
    (kinks_at_an_offset, "jax", "kink", logaddexp_at_an_offset),
    (norm_inside_a_distribution, "jax", "kink", squares_inside_a_distribution),
    (constant_special_case, "torch", "kink", series_special_case),
    (repeated_eigenvalue, "torch", "degenerate-matrix", solved_instead),
    (singular_away_from_special_points, "torch", "degenerate-matrix", determinant_written_out),
    (upper_tail, "torch", "tail-precision", upper_tail_on_the_log_scale),
    (outlier_in_a_loop, "torch", "tail-precision", outlier_on_the_log_scale),
    (narrow_window, TAPE, "frozen-branch", None),
    (small_ball, TAPE, "frozen-branch", None),
    (sorted_weights, TAPE, "frozen-branch", None),
]


def marked(row):
    return row.file == __file__ and adbench.program.graph.Source(row.file, int(row.line)).text.endswith(
        "# here"
    )


@pytest.mark.parametrize(("function", "name", "cause", "fixed"), FAULTS, ids=[f[0].__name__ for f in FAULTS])
def test_found_unprompted_and_gone_once_fixed(checked, function, name, cause, fixed):
    row = checked(adbench.LogDensity(function, x0=[0.3, 0.8]), name)
    assert (row.verdict, row.cause, marked(row)) == ("wrong", cause, True), row.detail
    assert row.fix in row.detail and f"point {row.point} (" in row.detail
    if fixed:
        row = checked(adbench.LogDensity(fixed, x0=[0.3, 0.8]), name)
        assert row.verdict == "correct", row.detail


def test_a_threshold_that_no_fit_reaches_is_a_limit_of_the_tape(checked):
    row = checked(adbench.LogDensity(far_threshold, x0=[0.3, 0.8]), TAPE)
    assert row.verdict == "correct" and "replays the branch" in row.detail, row.detail
    assert 621 < float(re.search(r"Limit: .* x\[0\] is ([\d.]+),", row.detail)[1]) < 750


def test_a_fault_at_special_points_alone_is_called_isolated(checked):
    problem = adbench.LogDensity(constant_special_case, x0=[0.3, 0.8])
    assert checked(problem, "torch").isolated
    assert checked(adbench.LogDensity(constant_special_case, x0=[0.0, 0.8]), "torch").isolated
    assert not checked(adbench.LogDensity(missing_on_several_lines, dim=2), "torch").isolated
    assert checked(problem, "torch", points=[[0.5, 0.0]]).verdict == "correct"


def test_an_overflow_at_a_given_point_is_a_finding(checked):
    def f(x, data):
        grown = np.exp(x[0])  # here
        return np.log(1 + grown)

    row = checked(adbench.LogDensity(f, dim=1), "torch", points=[[800.0]])
    assert (row.verdict, row.cause, marked(row)) == ("wrong", "tail-precision", True)


def test_a_tape_whose_other_side_is_never_checked_is_unverified(checked):
    def unreachable(x, data):
        if np.sin(x[0]) > 2:  # here
            return x[0]
        return -(x[0] ** 2)

    def guarded(x, data):
        if x[0] <= 0:  # here
            return -np.inf
        return -(x[0] ** 2)

    for function in (unreachable, guarded):
        problem = adbench.LogDensity(function, x0=[0.7])
        row = checked(problem, TAPE)
        assert (row.verdict, row.cause, marked(row)) == ("unverified", "frozen-branch", True)
    assert checked(problem, TAPE, points=[[2.0]]).verdict == "correct"


def test_a_tape_that_was_recorded_at_a_special_matrix_is_stale(checked):
    def f(x, data):
        matrix = np.array([[9.0, x[0]], [x[1], 11.0]])
        z = np.linalg.solve(matrix, Y[2:4])  # here
        return -0.5 * z @ z

    row = checked(adbench.LogDensity(f, x0=[0.0, 0.0]), TAPE, points=[[0.3, -0.4]])
    assert (row.verdict, row.cause, marked(row)) == ("wrong", "stale-tape", True), row.detail


def test_a_fault_of_fused_code_is_named_and_its_fix_works(checked):
    import jax

    places, y = np.random.default_rng(0).normal(size=(10, 1)), np.random.default_rng(1).normal(size=10)

    def matern(x, data, xp=np):
        scaled = places / xp.exp(x[0])
        squares = (scaled**2).sum(1)
        apart = -2 * (scaled @ scaled.T) + squares[:, None] + squares[None, :]
        r = xp.sqrt(xp.where(apart < 0, 0, apart) + 1e-12)
        kernel = (1 + 5**0.5 * r + 5 / 3 * r * r) * xp.exp(-(5**0.5) * r)
        factor = xp.linalg.cholesky(kernel + xp.exp(x[1]) * np.eye(10))
        return -0.5 * xp.sum(xp.linalg.solve(factor, y) ** 2) - xp.log(xp.diag(factor)).sum()

    def in_jax(x, data):
        return matern(x, data, jax.numpy)

    x = np.array([0.3, 0.7])
    generated, native = (
        checked(problem, "jax", points=[x])
        for problem in (adbench.LogDensity(matern, x0=x), adbench.LogDensity(native={"jax": in_jax}, x0=x))
    )
    if generated.verdict == native.verdict == "correct":
        pytest.skip("this XLA and this processor round alike in fused code")
    for row in (generated, native):
        assert (row.verdict, row.cause) == ("wrong", "fusion") and "apart < 0" in row.detail, row.detail
    options = json.loads(re.search(r"compiler_options=(\{.*?\})", native.detail)[1])
    with jax.enable_x64():
        mended = jax.jit(jax.grad(in_jax), compiler_options=options)(x, None)
    slopes = [(matern(x + step, None) - matern(x - step, None)) / 2e-6 for step in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(mended, slopes, rtol=1e-6)
