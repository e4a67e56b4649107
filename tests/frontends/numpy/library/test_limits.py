"""Our own composites at their limits and near them: the value, and two derivatives on real backends."""

import gmpy2
import numpy as np
import pytest
import scipy.special as sp
from scipy import stats

import adbench
from adbench.frontends.numpy.recording import capture
from adbench.program import composites
from adbench.program.interpreter import evaluate

NEAR = np.array([0.0, -2.220446049250313e-16, 1e-300, 1e-12, -1e-8, 1e-4, -0.03, 0.09, 0.1, -0.125, 0.3])
WEIGHTS = 2 + np.cos(np.arange(NEAR.size))
PRICES = np.array([0.6, 1.3, 2.2])
ONE = gmpy2.mpfr(1)


def box_cox(y, power):
    return gmpy2.expm1(power * gmpy2.log(y)) / power


def log_power(z, c):
    return gmpy2.log1p(-c * z) / c


def box_cox_likelihood(power):
    values = [box_cox(gmpy2.mpfr(each), power) for each in PRICES]
    variance = sum((each - sum(values) / 3) ** 2 for each in values) / 3
    return (power - 1) * sum(gmpy2.log(gmpy2.mpfr(each)) for each in PRICES) - 1.5 * gmpy2.log(variance)


def each(function):
    return lambda c: np.array([function(entry) for entry in c])


# What the user writes, and the textbook's formula. That is evaluated in 600 bits, just beside each point.
CASES = {
    "exprel": (sp.exprel, lambda c: gmpy2.expm1(c) / c),
    "boxcox": (lambda c: sp.boxcox(2.5, c), lambda c: box_cox(2.5 * ONE, c)),
    "boxcox at zero": (lambda c: sp.boxcox(0.0, c + 1), lambda c: -1 / (c + 1)),
    "boxcox near one": (lambda c: sp.boxcox1p(c, c + 2), lambda c: box_cox(1 + c, c + 2)),
    "inv_boxcox": (lambda c: sp.inv_boxcox(1.5, c), lambda c: gmpy2.exp(-log_power(1.5, -c))),
    "boxcox_llf": (each(lambda c: stats.boxcox_llf(c, PRICES)), box_cox_likelihood),
    "yeojohnson": (each(lambda c: stats.yeojohnson([-1.5], c + 2)[0]), lambda c: -box_cox(2.5 * ONE, -c)),
    "sinc": (np.sinc, lambda c: gmpy2.sin(gmpy2.const_pi() * c) / (gmpy2.const_pi() * c)),
    "i0": (np.i0, lambda c: sum((c / 2) ** (2 * k) / gmpy2.fac(k) ** 2 for k in range(40))),
    "rgamma": (lambda c: sp.rgamma(c - 1), lambda c: 1 / gmpy2.gamma(c - 1)),
    "poch": (lambda c: sp.poch(c - 2, 2.0), lambda c: (c - 2) * (c - 1)),
    "poch far out": (
        lambda c: sp.poch(2.0**40, c),
        lambda c: gmpy2.exp(gmpy2.lngamma(2**40 + c) - gmpy2.lngamma(2**40 * ONE)),
    ),
    "binom": (lambda c: sp.binom(c + 1, 3.0), lambda c: (c + 1) * c * (c - 1) / 6),
    "zeta": (lambda c: sp.zeta(c + 2.5), lambda c: gmpy2.zeta(c + 2.5)),
    "genextreme": (
        lambda c: stats.genextreme.logpdf(1.5, c),
        lambda c: (1 - c) * log_power(1.5, c) - gmpy2.exp(log_power(1.5, c)),
    ),
    "genextreme.ppf": (lambda c: stats.genextreme.ppf(0.5, c), lambda c: -box_cox(gmpy2.log(2 * ONE), c)),
    "genpareto": (lambda c: stats.genpareto.logsf(1.5, c), lambda c: log_power(1.5, -c)),
    "genpareto.cdf": (lambda c: stats.genpareto.cdf(1.5, c), lambda c: -gmpy2.expm1(log_power(1.5, -c))),
    "skewnorm": (
        lambda c: stats.skewnorm.logpdf(1.5, c) - stats.norm.logpdf(1.5),
        lambda c: gmpy2.log(gmpy2.erfc(-1.5 * c / gmpy2.sqrt(2 * ONE))),
    ),
    "logistic": (stats.logistic.logpdf, lambda c: -c - 2 * gmpy2.log1p(gmpy2.exp(-c))),
    "cauchy": (stats.cauchy.logpdf, lambda c: -gmpy2.log(gmpy2.const_pi() * (1 + c * c))),
    "gennorm.cdf": (lambda c: stats.gennorm.cdf(c / 3, 2.0), lambda c: gmpy2.erfc(-c / 3) / 2),
    "t.cdf": (lambda c: stats.t.cdf(c, 2.0), lambda c: 0.5 + c / (2 * gmpy2.sqrt(2 + c * c))),
    "t": (
        lambda c: stats.t.logpdf(c[:, None], [1, np.inf]).sum(1),
        lambda c: -gmpy2.log(gmpy2.const_pi() * (1 + c * c) * gmpy2.sqrt(2 * gmpy2.const_pi())) - c * c / 2,
    ),
}


def exact(formula):
    """The value and two derivatives at each point."""
    with gmpy2.context(precision=600):
        step = gmpy2.exp2(-100)
        rows = [[formula(gmpy2.mpfr(at) + step * k) for k in (-0.5, 0.5, 1.5)] for at in NEAR]
        return np.array([[b, (b - a) / step, (c - 2 * b + a) / step**2] for a, b, c in rows], float).T


@pytest.mark.parametrize("name", CASES)
def test_values(name):
    program = capture(adbench.Function(lambda x, data: CASES[name][0](x), x0=np.full(NEAR.size, 0.2)))
    np.testing.assert_allclose(evaluate(program, NEAR), exact(CASES[name][1])[0], rtol=1e-13, atol=1e-15)


def weighted(x, names):
    """Each case has one parameter, which shifts all its points."""
    return np.sum([CASES[name][0](NEAR + x[at]) @ WEIGHTS for at, name in enumerate(names)])


@pytest.mark.parametrize(
    "backend", ["torch", *[pytest.param(each, marks=pytest.mark.long) for each in ("jax", "forwarddiff")]]
)
def test_two_derivatives(backend, require, pool):
    require(backend)
    names = [name for name in CASES if backend == "jax" or name not in ("t.cdf", "gennorm.cdf")]
    x = np.zeros(len(names))
    with adbench.prepare(adbench.LogDensity(weighted, names, x0=x + 0.05), backend, pool=pool) as prepared:
        found = np.column_stack([prepared.value_and_gradient(x)[1], prepared.hvp(x, x + 1)])
    for name, ours in zip(names, found):
        np.testing.assert_allclose(ours, exact(CASES[name][1])[1:] @ WEIGHTS, 1e-8, 1e-11, err_msg=name)


def rounded_chance(x, data):
    """The chance rounds to 1. ForwardDiff's own `<=` would find it above 1, by its partials."""
    return stats.bernoulli.logpmf(1, 1 + 1e-30 * x[0]) + np.where(x[0] == 7, 0.0, x[0])


def test_only_our_own_comparisons_are_made_on_values():
    nodes = capture(adbench.LogDensity(rounded_chance, x0=[0.5])).body.walk()
    marks = {node.op: composites.is_marked(node) for node in nodes if node.op.endswith("equal")}
    assert marks == {"greater_equal": True, "less_equal": True, "equal": False}


@pytest.mark.long
def test_a_tie_in_our_own_comparison_is_not_broken_by_partials(require, pool):
    require("forwarddiff")
    with adbench.prepare(adbench.LogDensity(rounded_chance, x0=[0.5]), "forwarddiff", pool=pool) as prepared:
        value, gradient = prepared.value_and_gradient([0.5])
    assert (value, *gradient) == (0.5, 1.0)


RANK_TWO = np.array([[1.0, 0.5], [0.2, -1.0], [0.3, 0.4], [2.0, 0.1]])


def low_rank(x, data):
    """The zero eigenvalue repeats, and the span turns with x."""
    root = RANK_TWO + np.outer(np.arange(4), x)
    return stats.multivariate_normal.logpdf(root @ [0.3, -1.0], cov=root @ root.T, allow_singular=True)


def spherical(x, data):
    return stats.multivariate_normal.logpdf([x[0], 1, 2], cov=np.exp(x[1]) * np.eye(3), allow_singular=True)


@pytest.mark.parametrize("function", [low_rank, spherical])
def test_a_covariance_that_may_be_singular(function, require, pool):
    require("torch")
    problem, x, steps = adbench.LogDensity(function, x0=[0.0, 0.1]), np.array([0.2, -0.3]), 1e-5 * np.eye(2)
    with adbench.prepare(problem, "torch", pool=pool) as prepared:
        value, gradient = prepared.value_and_gradient(x)
        bends = [
            (prepared.value_and_gradient(x + step)[1] - prepared.value_and_gradient(x - step)[1]) / 2e-5
            for step in steps
        ]
        np.testing.assert_allclose(prepared.hessian(x), bends, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(value, problem(x), rtol=1e-12)
    np.testing.assert_allclose(
        gradient, [(problem(x + step) - problem(x - step)) / 2e-5 for step in steps], rtol=1e-7
    )


def test_eigenvalues_are_computed_only_on_request():
    def function(x, data):
        try:
            normal = stats.multivariate_normal.logpdf([0, 1], cov=np.eye(2) + x[0])
        except ValueError:
            normal = -np.inf
        return normal + stats.multivariate_t.logpdf([0, 1], shape=np.eye(2) + x[0])

    program = capture(adbench.LogDensity(function, x0=[0.5]))
    assert not {"eigh", "eigvalsh"} & {node.op for node in program.body.walk()}
    assert np.isnan(evaluate(program, np.array([1e10])))  # where SciPy drops one
