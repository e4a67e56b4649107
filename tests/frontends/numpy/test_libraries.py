"""Capture goes through other packages' Python code, and says which call is in the way where it cannot."""

import numpy as np
import pytest
from scipy import special, stats

from adbench import LogDensity
from adbench.errors import UntranslatableError
from adbench.frontends.numpy.recording import capture
from adbench.program.interpreter import evaluate

pytestmark = pytest.mark.filterwarnings("ignore")

RANDOM = np.random.default_rng(1)
X = np.column_stack([np.ones(12), RANDOM.normal(size=(12, 2))])
REAL, POSITIVE, COUNTS = RANDOM.normal(size=12), RANDOM.gamma(2, size=12), RANDOM.poisson(2, 12)
BETA = [0.3, -0.2, 0.1]


def require_same(function, x0, data=None):
    problem = LogDensity(function, data, x0=x0)
    x = 1.1 * problem.x0 + 0.01
    program = capture(problem)
    np.testing.assert_allclose(evaluate(program, x), function(x, data), rtol=1e-10)
    return program


class Lindley(stats.rv_continuous):
    def _pdf(self, x, rate):
        density = np.zeros(len(x))  # SciPy hands a subclass vectors of one length
        density[:] = rate**2 / (1 + rate) * (1 + x) * np.exp(-rate * x)
        return density

    def _cdf(self, x, rate):
        return 1 - (1 + rate * x / (1 + rate)) * np.exp(-rate * x)


class Inflated(stats.rv_discrete):
    def _pmf(self, k, share, mean):
        return share * (k == 0) + (1 - share) * stats.poisson.pmf(k, mean)


def closing_over_parameters(x, data):
    class Exponential(stats.rv_continuous):
        def _logpdf(self, z):
            return np.log(x[0]) - x[0] * z

    return Exponential(a=0)().logpdf(POSITIVE).sum()


SCIPY = {
    "subclass": lambda x, _: (
        Lindley(a=0).logpdf(POSITIVE, x[0], scale=x[1]).sum() + Lindley(a=0).cdf(1, x[0])
    ),
    "frozen subclass": lambda x, _: Lindley(a=0)(x[0]).logsf(POSITIVE).sum(),
    "discrete subclass": lambda x, _: Inflated().logpmf(COUNTS, *x).sum() + Inflated().logsf(3, *x),
    "closure": closing_over_parameters,
    "nnlf": lambda x, _: stats.weibull_min.nnlf([x[1], -x[0], 2.0], POSITIVE),
    "moments": lambda x, _: stats.skew(POSITIVE ** x[0]) + stats.gmean(POSITIVE + x[1]),
    "made": lambda x, _: (stats.make_distribution(stats.gamma)(a=x[1]) * x[0]).logpdf(POSITIVE).sum(),
    "values": lambda x, _: stats.rv_discrete(values=([0, 1], special.softmax(x))).logpmf(COUNTS % 2).sum(),
    "matrix normal": lambda x, _: stats.matrix_normal.logpdf(
        X[:2], rowcov=np.eye(2) + x[0], colcov=x[1] * np.eye(3)
    ),
}


@pytest.mark.parametrize("name", SCIPY)
def test_scipys_own_code(name):
    require_same(SCIPY[name], [0.3, 1.2])


def test_scipy_on_data_alone_leaves_no_operations():
    program = require_same(lambda x, _: x[0] * stats.gamma.fit(POSITIVE, floc=0)[0], [0.3])
    assert [node.op for node in program.body.walk()] == ["index", "multiply"]


def test_a_refusal_names_the_users_line_and_call():
    def function(x, data):
        law = stats.levy_stable(x[0], 0.0)
        return law.logpdf(REAL[0])

    with pytest.raises(UntranslatableError) as refusal:
        capture(LogDensity(function, x0=[1.5]))
    message = str(refusal.value)
    assert f"test_libraries.py:{function.__code__.co_firstlineno + 2}: " in message
    assert "The call to `scipy.stats.levy_stable.logpdf` is in the way" in message
    assert "-packages" not in message


class Model:
    def __init__(self):
        super().__init__()
        self.slope = 0.0

    @property
    def square(self):
        return self.slope**2 if self.slope > 0 else 0.0

    @square.setter
    def square(self, square):
        self.slope = np.sqrt(np.asarray(square))


def test_attributes_by_name_are_followed_and_put_back():
    kept = Model()

    def function(x, data):
        setattr(kept, "square", x[0])  # noqa: B010
        return getattr(kept, "square") + getattr(Model(), "absent", 1.0)  # noqa: B009

    require_same(function, [0.3])
    assert isinstance(kept.slope, float)


def statsmodels_cases():
    sm = pytest.importorskip("statsmodels.api")
    from statsmodels.distributions.copula.api import FrankCopula, GaussianCopula
    from statsmodels.othermod.betareg import BetaModel
    from statsmodels.tsa.ar_model import AutoReg

    shares = special.ndtr(X[:, 1:])
    tweedie = sm.families.Tweedie(var_power=1.5)
    return [
        (sm.MNLogit(COUNTS % 2, X).loglike, BETA),
        (sm.ZeroInflatedNegativeBinomialP(COUNTS, X).loglike, [-1, *BETA, 0.4]),
        (sm.GLM(POSITIVE * (COUNTS > 1), X, family=tweedie).loglike, BETA),
        (BetaModel(shares[:, 0], X).loglike, [*BETA, 1]),
        (AutoReg(REAL, 2).loglike, BETA),
        (lambda x: FrankCopula().logpdf(shares, args=(x[0],)).sum(), [1.3]),
        (lambda x: GaussianCopula(x[0]).logpdf(shares).sum(), [0.3]),
        (lambda x: sm.robust.norms.Hampel().rho(3 * REAL - X @ x).sum(), BETA),
    ]


@pytest.mark.long
def test_statsmodels():
    for function, x0 in statsmodels_cases():
        require_same(lambda x, _, function=function: function(x), x0)


@pytest.mark.long
def test_scikit_learn_kernels():
    processes = pytest.importorskip("sklearn.gaussian_process")
    kernels = processes.kernels
    for kernel in (
        kernels.RBF([1, 2]),
        kernels.Matern(),
        kernels.RationalQuadratic(),
        kernels.DotProduct() ** 2,
    ):
        fitted = processes.GaussianProcessRegressor(kernel + kernels.WhiteKernel(), optimizer=None).fit(
            X[:, 1:], REAL
        )
        require_same(lambda x, fitted: fitted.log_marginal_likelihood(x), fitted.kernel_.theta + 0.1, fitted)
    metrics = pytest.importorskip("sklearn.metrics")
    require_same(lambda x, _: metrics.pairwise.rbf_kernel(X * x, gamma=0.3).sum(), BETA)
