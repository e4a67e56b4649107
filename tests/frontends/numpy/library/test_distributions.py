"""SciPy's univariate distributions: inside the support, at its ends, outside, and in the tails."""

import numpy as np
import pytest
from scipy import stats
from scipy.stats._distr_params import distcont, distdiscrete

from adbench.errors import UntranslatableError
from adbench.frontends.numpy.library.formulas import FAMILIES
from adbench.frontends.numpy.recording import capture
from adbench.problem.definition import Function
from adbench.program.interpreter import evaluate
from tests.frontends.numpy.library import harness

pytestmark = pytest.mark.filterwarnings("ignore")

# SciPy's own examples of valid shapes.
SHAPES = {name: shapes for name, shapes in (distcont + distdiscrete)[::-1] if isinstance(name, str)}
SHAPES.pop("poisson_binom", None)  # its shape is a vector, so it is among `cases`
CONTINUOUS = sorted(name for name in SHAPES if isinstance(getattr(stats, name), stats.rv_continuous))
EVERYDAY = "beta betabinom burr12 chi2 expon f gamma geom gompertz invgauss poisson triang weibull_min"
QUICK = sorted((FAMILIES.keys() | set(EVERYDAY.split())) & SHAPES.keys())
METHODS = ("logpdf", "pdf", "cdf", "sf", "logcdf", "logsf", "ppf", "isf")
POINTS = np.array([-np.inf, -6, -1.5, -0.5, 0, 1e-3, 0.25, 0.6, 1, 2, 3, 3.5, 7, 8, np.inf, np.nan])
SHARES = np.array([-0.1, 0, 1e-4, 0.2, 0.5, 0.9, 1, 1.1, np.nan])


def on_data(x, data):
    method, points, whole = data
    return method(points, *[x[at] if each is None else each for at, each in enumerate(whole)])


def on_parameters(x, data):
    method, points, whole = data
    return on_data(x[len(points) :], (method, x[: len(points)], whole))


def require_close(found, expected, points):
    # Where SciPy has rounded a tail away, or gives NaN at an infinite point, the exact answer is welcome.
    lost = np.isneginf(expected) & (found < -30) | np.isnan(expected) & np.isinf(points)
    np.testing.assert_allclose(np.where(lost, expected, found), expected, rtol=1e-7, atol=1e-12)


def require_agreement(name, method):
    """With every parameter traced, but for the whole numbers of a discrete distribution."""
    distribution, shapes = getattr(stats, name), SHAPES[name]
    discrete = isinstance(distribution, stats.rv_discrete)
    function = getattr(distribution, method.replace("pdf", "pmf") if discrete else method)
    whole = [each if discrete and not isinstance(each, float) else None for each in shapes] + [None] * (
        2 - discrete
    )
    start = np.array(
        [*[each if kept is None else 0 for each, kept in zip(shapes, whole)], 0, 1][: len(whole)], float
    )
    data = (function, SHARES if method in ("ppf", "isf") else POINTS, whole)
    program = capture(Function(on_data, data, x0=start))
    moved = np.array([*start[: len(shapes)], 1.0, 0.5][: len(whole)])
    for x in (start, moved):
        require_close(evaluate(program, x), on_data(x, data), data[1])

    data = (function, data[1][np.isfinite(data[1])], whole)
    program = capture(Function(on_parameters, data, x0=[*data[1], *start]))
    require_close(evaluate(program, np.array([*data[1], *moved])), on_data(moved, data), data[1])
    for at, bad in ((at, bad) for at in range(len(start)) for bad in (-1.5, 0.0)):
        x = np.array([*start[:at], bad, *start[at + 1 :]])
        if not distribution._argcheck(
            *[x[i] if each is None else each for i, each in enumerate(whole)][: len(shapes)]
        ) or (not discrete and x[-1] <= 0):
            assert np.isnan(evaluate(program, np.array([*data[1], *x]))).all(), x


def translates(name, method):
    """Whether it does. It must then be right."""
    try:
        require_agreement(name, method)
    except UntranslatableError as refusal:
        assert "test_distributions.py" in str(refusal).partition(": ")[0]
        assert f"{name}." in str(refusal) or "The call" not in str(refusal)
        return False
    return True


@pytest.mark.parametrize("name", QUICK)
def test_agrees_with_scipy(name):
    require_agreement(name, "logpdf")
    for method in ("cdf", "logsf"):
        translates(name, method)


@pytest.mark.long
def test_nine_in_ten_continuous_log_densities_translate():
    refused = [name for name in CONTINUOUS if not translates(name, "logpdf")]
    assert len(refused) <= 0.1 * len(CONTINUOUS), refused


@pytest.mark.long
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", sorted(SHAPES.keys() - {"levy_stable", "studentized_range", "kstwo"}))
def test_every_method_is_right_or_refused(name, method):
    translates(name, method)


def density_case(name):
    shapes = "".join(f"{each} * (1 + s / 50), " for each in SHAPES[name])
    return f"stats.{name}.pdf([-9, -0.7, 0.13, 0.3, 0.8, 1.1, 1.4, 2.5, 7, 30], {shapes}s / 9, t / 2)"


@pytest.mark.long
@pytest.mark.parametrize("backend", ["torch", "reversediff"])
def test_points_outside_the_support_put_no_nan_into_gradients(backend, require, pool):
    """Less those whose shapes need a derivative that a backend may lack, and one whose formula overflows."""
    require(backend)
    lacking = ("argus", "genhyperbolic", "geninvgauss", "ncx2", "exponpow")
    cases = [density_case(name) for name in CONTINUOUS if name not in lacking and translates(name, "pdf")]
    assert harness.faults(backend, cases, pool) == {}
