"""What the translations leave in a program: few operations, loops that fold, and no needless NaN."""

import subprocess
import sys

import numpy as np
import pytest

from adbench.frontends.numpy.recording import capture
from adbench.program.interpreter import evaluate
from tests.frontends.numpy.library import harness
from tests.frontends.numpy.library.harness import operations, table


@pytest.mark.parametrize(
    ("case", "expected"),
    {
        "np.logaddexp(0, v)": "softplus",
        "v**2": "integer_power",
        "np.log(1 + np.exp(v))": "exp add log",
        "np.einsum('ij,j->i', X, v)": "matmul",
        "sp.logsumexp(M, axis=1)": "logsumexp",
        "np.linalg.norm(v)": "norm",
        "sl.cho_solve(sl.cho_factor(S, True), b)": "cholesky solve_triangular transpose solve_triangular",
        "stats.norm.logpdf(v)": "integer_power multiply subtract",
        "stats.norm.logpdf(Y, v, 2.0)": "subtract divide integer_power multiply subtract",
        # The data are known to be in the support, and the scale needs no test.
        "stats.expon.logpdf(COUNTS, scale=s)": "divide negative log subtract",
    }.items(),
)
def test_operations(case, expected):
    assert operations(case) == expected.split()


@pytest.mark.parametrize(
    "case",
    table("""
    sum(stats.poisson.logpmf(k % 3, t) for k in range(COUNT))
    sum([stats.norm.logpdf(0.3, k % 2, s) for k in range(COUNT)])
    np.vstack([np.sin(v * k) for k in range(COUNT)])  |  np.concatenate([np.sin(v * k) for k in range(COUNT)])
    np.column_stack([np.sin(v * k) for k in range(COUNT)])  |  max(np.sin(s * k) for k in range(COUNT))
    math.fsum(s**k for k in range(COUNT))  |  np.vectorize(lambda y: math.exp(-s * y))(np.arange(COUNT))
    signal.lfilter([1], [1, -s, 0.1], np.cos(np.arange(COUNT)))
    np.linalg.solve(N + np.arange(COUNT)[:, None, None] * np.eye(3), b)
    """),
)
def test_a_program_does_not_grow_with_a_loop(case):
    short, long = (harness.require_same_as_numpy(case.replace("COUNT", count)) for count in ("40", "80"))
    assert sum(1 for _ in short.body.walk()) == sum(1 for _ in long.body.walk())


# Each is finite, with a derivative, although part of it is masked out.
MASKED = table("""
    np.logaddexp(stats.gamma.logpdf(GRID, t, loc=-s, scale=s), 0), np.exp(stats.lognorm.logpdf(v, s))
    stats.norm.cdf([-inf, 0, inf], s, t), stats.weibull_min.sf([-1, 0, 1, inf], t, scale=s)
    stats.truncnorm.logpdf(p, -s, inf), stats.truncnorm.logcdf(-p, -inf, s)
    stats.poisson.logpmf(COUNTS, COUNTS * t), stats.bernoulli.logpmf([1, 0], sp.expit([50 + s, -800 * t]))
    stats.gamma.logpdf(COUNTS, 1, scale=t), stats.beta.pdf(GRID, t, s)
    stats.genpareto.pdf(COUNTS, -s, scale=t)
    np.log(v * MASK, out=np.zeros(4), where=v * MASK > 0), np.divide(v, COUNTS, out=w, where=COUNTS > 0)
    np.piecewise(v, [v > 0], [np.sqrt, 0.0]), distance.pdist(M[GROUP]), sp.boxcox(p, u * MASK)
    ((FRAME.gaps - s) ** 2 / t).sum(), np.exp(FRAME[["y", "gaps"]] @ b[:2]).mean()
    (((FRAME.y * s).shift(1) - t) ** 2).sum(), np.exp((FRAME.gaps * s).rolling(2).mean() * t).sum()
""")


@pytest.mark.parametrize("name", ["torch", pytest.param("forwarddiff", marks=pytest.mark.long)])
def test_our_masks_put_no_nan_into_gradients(name, require, pool):
    require(name)
    assert harness.faults(name, MASKED, pool) == {}


def test_skipped_cells_are_reported_by_column():
    (note,) = capture(harness.problem_of("((FRAME.gaps - FRAME.y * s) ** 2).sum()")).notes
    assert "`gaps` has 1 missing cell" in note
    assert capture(harness.problem_of("(FRAME.y * s).sum()")).notes == ()


@pytest.mark.parametrize(
    ("attempt", "error"),
    [
        ("np.linalg.cholesky(np.diag([1, s]))[0, 0]", "np.linalg.LinAlgError"),
        ("np.linalg.solve(np.diag([1, max(s, 0)]), [1, 1])[0]", "np.linalg.LinAlgError"),
        ("stats.multivariate_normal.logpdf([0, 0], cov=np.diag([1, s]))", "ValueError"),
        ("stats.dirichlet.logpdf([0.5, 0.5], [1, s])", "ValueError"),
        ("math.log(s)", "ValueError"),
        ("math.exp(-1000 * s)", "OverflowError"),
    ],
)
def test_errors_that_the_user_catches(attempt, error):
    problem = harness.problem_of(f"try:\n    r = {attempt}\nexcept {error}:\n    r = -7.0\nr")
    x = np.array([-1.0])
    assert evaluate(capture(problem), x)[-1] == problem(x)[-1] == -7


def test_slow_libraries_are_imported_only_by_models_that_use_them():
    script = (
        "import sys, adbench, adbench.frontends.numpy.recording\n"
        "adbench.frontends.numpy.recording.capture(adbench.LogDensity(lambda x, data: x @ x, dim=2))\n"
        "assert not {'scipy.stats', 'scipy.signal', 'scipy.integrate'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
