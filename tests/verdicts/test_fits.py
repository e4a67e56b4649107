"""Default verdicts hold along a fit from x0, whatever the seed, and faults beyond it are limits."""

import itertools
import re
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.special as sp

import adbench
from adbench import verdicts
from adbench.frontends.registry import translate
from adbench.program.graph import Source
from adbench.reference import clock
from adbench.verdicts.adjoint import Adjoint
from adbench.verdicts.plain import Plain
from adbench.verdicts.truth import ProgramTruth
from tests.verdicts import fitted_models as models

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 5))]


def named(cases):
    """Every other case is left to the long run."""
    return [
        pytest.param(*case, id=case[0].__name__, marks=[pytest.mark.long] * (number % 2 == 0))
        for number, case in enumerate(cases)
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("function", "x0"), named(models.SOUND))
def test_no_alarm_where_no_fit_is_misled(checked, function, x0, seed):
    row = checked(adbench.LogDensity(function, x0=x0), "torch", seed=seed)
    assert row.verdict == "correct" and row.error_over_tolerance <= 1, row.detail


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("function", "x0", "cause"), named(models.FAULTY))
def test_what_misleads_a_fit_is_found(checked, function, x0, cause, seed):
    row = checked(adbench.LogDensity(function, x0=x0), "torch", seed=seed)
    assert (row.verdict, row.cause) == ("wrong", cause), row.detail
    assert Source(row.file, int(row.line)).text.endswith("# here") and row.error_over_tolerance > 1


@pytest.mark.long
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("number", range(8))
def test_the_outside_cases(shared_module, pool, require, number, seed):
    cases = shared_module("verdicts/cases.py")
    case = (cases.SOUND + cases.FAULTY)[number]
    for backend in case.backends.split(","):
        require(backend)
    problem = adbench.LogDensity(case.function, x0=case.x0)
    summary = adbench.check(problem, case.backends, seed=seed, pool=pool).summary
    assert set(summary["verdict"]) == {"correct" if case.at is None else "wrong"}, list(summary["detail"])
    if case.at is not None and seed == 0:
        checks = adbench.check(problem, case.backends, points=[case.at], pool=pool).checks
        np.testing.assert_allclose(checks["reference"][1 : 1 + problem.dim], case.gradient, rtol=1e-8)


def fit_of(function, x0):
    problem = adbench.LogDensity(function, x0=x0)
    [fit] = ProgramTruth(translate(problem).program, problem.x0).survey(problem, 0).fits
    return fit


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dim", [3, 30])
def test_a_fit_finds_the_optimum_and_its_scales_in_any_units(sign, dim):
    spreads = np.geomspace(1e-5, 1e3, dim)
    fit = fit_of(lambda x, data: -sign * (7 + np.sum((x / spreads - 40) ** 2) / 2), np.zeros(dim))
    assert fit.finished and fit.climb.sign == sign
    np.testing.assert_allclose(fit.optimum / spreads, 40, atol=0.05)
    radii = np.linalg.norm(np.array(fit.rim) / spreads - 40, axis=1)
    assert 0.8 < radii.max() / np.sqrt(2 * fit.margin) < 1.01 and radii.min() > 3.5


def test_a_fault_beyond_a_fit_is_a_limit_that_says_where_it_starts(judged):
    def f(x, data):
        return -0.5 * np.sum(((x - 300) / 2) ** 2)

    def wrong_from(start):
        return judged(f, [299.0], lambda x: -(x - 300) / 4 * np.where(x > start, 1.01, 1), probes=True)

    assert wrong_from(306).verdict == "wrong"
    found = wrong_from(330)
    assert found.verdict == "correct" and found.error_over_tolerance <= 1
    assert 330 < float(re.search(r"Limit: .* x\[0\] is ([\d.]+), against 300 ", found.detail)[1]) < 335


def test_a_fault_on_the_way_to_the_optimum_counts(judged):
    def gradient(x):
        return -(x - 5000) * np.where((x > 1000) & (x < 1500), 0.9, 1)

    assert judged(lambda x, data: -0.5 * (x[0] - 5000) ** 2, [0.0], gradient, probes=True).verdict == "wrong"


def test_a_pole_does_not_leave_the_verdict_open(judged):
    found = judged(
        lambda x, data: -np.log(abs(x[0] - 0.7)) - x[0] ** 2,
        [0.3],
        lambda x: 1 / (0.7 - x) - 2 * x,
        probes=True,
    )
    assert found.verdict == "correct", found.detail


def test_a_staircase_is_judged_by_its_slope(judged):
    def f(x, data):
        return -0.5 * (models.bisect(x[0], 60) - 2) ** 2

    def implicit(x):
        root = models.bisect(x[0], 60)
        return np.array([(2 - root) / (3 * root**2 + 1)])

    assert judged(f, [5.0], implicit).verdict == "correct"
    assert judged(f, [5.0], lambda x: 1.00001 * implicit(x)).verdict == "wrong"


def test_a_special_case_with_a_rounded_constant_is_still_checked(judged):
    def f(x, data):
        return np.log(3.0) + np.log(3.0) ** 2 / 2 * x[0] if x[0] == 0 else (3.0 ** x[0] - 1) / x[0]

    assert judged(f, [0.0], lambda x: np.full(1, np.log(3.0) ** 2 / 2)).verdict == "correct"
    assert judged(f, [0.0], lambda x: np.full(1, np.nan)).verdict == "wrong"


@pytest.mark.parametrize("seed", range(3))
def test_formulas_that_meet_with_a_rounded_constant_raise_no_alarm(judged, seed):
    """PyMC writes the normal's log-cdf so, and an ordered probit starts with many rows on the seam."""
    rows, root = np.random.default_rng(seed).normal(size=(12, 3)), float(np.float32(2**0.5))

    def f(x, data):
        z = rows @ x - 1
        tail = np.log(sp.erfcx(-z / root) / 2) - z * z / 2
        return np.sum(np.where(z < -1, tail, np.log1p(-sp.erfc(z / root) / 2)))

    slope = rows.sum(0) * 2 / np.sqrt(np.pi) / root / sp.erfcx(1 / root)
    assert judged(f, np.zeros(3), lambda x: slope).verdict == "correct"
    assert judged(f, np.zeros(3), lambda x: 1.002 * slope).verdict == "wrong"


def test_the_steering_gradient_is_near_the_true_one():
    def f(x, data):
        matrix = x[:9].reshape(3, 3)
        factor = np.linalg.cholesky(matrix @ matrix.T + np.eye(3))
        level, total = x[9], np.linalg.slogdet(factor)[1] + sp.logsumexp(np.linalg.solve(factor, x[9:12]))
        for y in models.NORMAL:
            level = np.tanh(level * x[10] + y) if y > level else level + x[11] * y
            total = total + np.sort(x[:3])[1] * level
        return total + np.sum(sp.log_softmax(np.cumsum(x))[models.GROUP % 12]) + np.linalg.det(matrix)

    x = np.random.default_rng(1).normal(size=12) / 3
    program = translate(adbench.LogDensity(f, x0=x)).program
    plain = Plain(program)
    expected = [(plain(x + move) - plain(x - move))[0] / 2e-6 for move in 1e-6 * np.eye(12)]
    np.testing.assert_allclose(Adjoint(program, 100).gradient(x), expected, rtol=1e-5)


@pytest.mark.parametrize("points", [None, [[0.3] * 9, [0.4] * 9]])
def test_what_runs_out_of_time_is_unverified(monkeypatch, closed_form, points):
    problem = adbench.LogDensity(lambda x, data: -np.sum(np.cosh(x - 0.123)), dim=9)
    translations, said = {"gradient": translate(problem)}, []
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    settings = {"points": points, "timeout": 60, "progress": said.append}
    plan = verdicts.plan(problem, translations, ["gradient"], **settings)
    found = plan.judge(closed_form(problem, lambda x: -np.sinh(x - 0.123)), "gradient")
    assert (found.verdict, found.cause) == ("unverified", "budget") and "--timeout" in found.detail
    assert any("point 1 of" in line for line in said)


@pytest.mark.long
def test_a_dear_network_is_checked_along_one_direction_and_a_fault_is_located(judged):
    inputs = np.random.default_rng(2).normal(size=(400, 40))

    def f(x, data):
        return -np.sum((inputs @ x.reshape(40, 30) - 1) ** 2)

    def gradient(x):
        return -2 * (inputs.T @ (inputs @ x.reshape(40, 30) - 1)).ravel()

    x = np.random.default_rng(3).normal(size=1200)
    assert len(judged(f, x, gradient).checks) == 2
    found = judged(f, x, lambda x: gradient(x) * np.where(np.arange(1200) == 777, 1.00001, 1))
    assert [row["component"] for row in found.checks if row["verdict"] == "wrong"] == ["x[777]"]
