"""Explanations name the operation at fault, and each suggested fix works when it is applied."""

import numpy as np
import pytest
import scipy.special as sp
from scipy import stats

import adbench

ANGLES = np.array([2.01, 1.97, 2.04, 1.99])
COUNTS = np.array([2.0, 3, 3, 4, 2])
EDGES = np.array([0.0, 0.7, 3.0, np.inf])
TIMES = np.array([0.5, 2.0, 7.0])


def von_mises(x, data, fixed=False):
    kappa = np.exp(x[0])
    log_normaliser = np.log(sp.i0e(kappa)) + kappa if fixed else np.log(sp.i0(kappa))
    return np.sum(kappa * np.cos(ANGLES - 2) - log_normaliser)


def negative_binomial(x, data, fixed=False):
    size, steps = np.exp(x[0]), np.arange(4)
    if fixed:
        ways = np.sum(np.log(size + steps) * (steps < COUNTS[:, None]), axis=1)
        return np.sum(ways - size * np.log1p(3 / size) - COUNTS * np.log(size + 3)) + x[1]
    ways = sp.gammaln(COUNTS + size) - sp.gammaln(size)
    return np.sum(ways + size * np.log(size / (size + 3)) - COUNTS * np.log(size + 3)) + x[1]


def binned_gamma(x, data, fixed=False):
    ends = np.isinf(EDGES) | (EDGES == 0)
    cdf = sp.gammainc(np.exp(x[0]), np.exp(x[1]) * (np.where(ends, 1.0, EDGES) if fixed else EDGES))
    return np.sum(np.log(np.diff(np.where(ends, EDGES > 0, cdf) if fixed else cdf)))


def half_a_covariance(x, data, fixed=False):
    a = np.array([[x[0], 0.0], [x[1], 2.0]])
    return np.sum(np.linalg.cholesky(np.tril(a) + np.tril(a, -1).T if fixed else a))


def table_of_chances(x, data, fixed=False):
    above = stats.norm.cdf(x[0] * np.array([0.3, 12.0]))
    table, cells = np.column_stack([1 - above, above]), (np.arange(2), np.array([0, 1]))
    return (np.log(table[cells]) if fixed else np.log(table)[cells]).sum()


def two_rates(x, data, fixed=False):
    d = x[0] - x[1]
    if not fixed:
        return np.sum((np.exp(-x[1] * TIMES) - np.exp(-x[0] * TIMES)) / d)
    small = np.abs(d) < 1e-3
    safe = np.where(small, 1.0, d)
    series = sum(TIMES ** (k + 1) * d**k / sp.factorial(k + 1) for k in range(5))
    return np.sum(np.exp(-x[0] * TIMES) * np.where(small, series, (np.exp(safe * TIMES) - 1) / safe))


def first_component(x, data, fixed=False):
    vectors = np.linalg.eigh(np.array([[1.0, 0.2, 0.1], [0.2, 2, 0.3], [0.1, 0.3, 3]]) + np.outer(x, x))[1]
    return np.sum(vectors * np.sign(vectors[0]) if fixed else vectors) - x @ x


def confident_logit(x, data, fixed=False):
    return sp.log_expit(-x[0]) if fixed else np.log(1 - 1 / (1 + np.exp(-x[0])))


def gamma_function(x, data, fixed=False):
    return sp.gammaln(x[0]) if fixed else np.log(sp.gamma(x[0]))


def long_product(x, data, fixed=False):
    factors = x[0] * np.arange(1.0, 200)
    return np.sum(np.log(factors)) if fixed else np.log(np.prod(factors))


def small_hazard(x, data, fixed=False):
    return np.log(-np.expm1(-np.exp(x[0])) if fixed else 1 - np.exp(-np.exp(x[0])))


# A function, x0, the point (None for the default ones), a backend, and words of the explanation and the fix.
CASES = [
    (von_mises, [5.0], None, "torch", ["call of i0 "], ["i0e("]),
    (negative_binomial, [1.0, 0], [24.0, 0], "torch", ["subtraction", "the log"], ["np.log(a + k)", "log1p"]),
    (binned_gamma, [0.5, 0], [-0.5, 0.1], "jax", ["infinity"], ["== 0", "np.where(ends, 1.0"]),
    (half_a_covariance, [1.0, 0.3], [1.0, 0.3], "torch", ["not symmetric"], ["np.tril(a, -1).T"]),
    (table_of_chances, [0.1], [1.0], "torch", ["the log"], ["Index first"]),
    (two_rates, [0.5, 0.2], [0.3, 0.1 * 3], "forwarddiff", ["denominator"], ["np.abs(d) < 1e-3"]),
    (first_component, [0.5, 0.2, 0.9], None, "torch", ["signs"], ["np.sign(vectors[0])"]),
    (confident_logit, [0.0], [30.0], "torch", ["subtraction"], ["log_expit(-t)"]),
    (gamma_function, [3.0], [200.0], "torch", ["gamma"], ["gammaln(t)"]),
    (long_product, [0.01], [1.0], "torch", ["prod"], ["sum of logs"]),
    (small_hazard, [0.0], [-30.0], "torch", ["subtraction"], ["expm1"]),
]


@pytest.mark.parametrize(
    ("function", "x0", "point", "on", "said", "advised"),
    [
        pytest.param(*case, id=case[0].__name__, marks=[pytest.mark.long] * (case[3] != "torch"))
        for case in CASES
    ],
)
def test_the_fix_works(checked, function, x0, point, on, said, advised):
    points = point and [point]
    row = checked(adbench.LogDensity(function, x0=x0), on, points=points)
    assert row.verdict != "correct" and all(word in row.detail for word in said), row.detail
    assert all(word in row.fix for word in advised), row.fix
    row = checked(adbench.LogDensity(lambda x, data: function(x, data, True), x0=x0), on, points=points)
    assert row.verdict == "correct", row.detail


@pytest.mark.long
def test_one_fault_has_one_cause_on_every_backend(shared_module, pool, available_backends):
    problem = adbench.LogDensity(
        shared_module("verdicts/explanations.py").ordered_probit_table, x0=[0.5, -0.5, 0]
    )
    summary = adbench.check(problem, available_backends, pool=pool).summary
    faulty = summary[summary["verdict"] != "correct"]
    assert set(faulty["cause"]) == {"masked-nan"}, list(faulty["detail"])
    assert all("Index first" in fix for fix in faulty["fix"])
