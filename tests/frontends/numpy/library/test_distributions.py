"""Every univariate distribution against SciPy: inside the support, at its ends, outside, and in the tails."""

import numpy as np
import pytest
from scipy import stats

from adbench.frontends.numpy.library import distributions
from adbench.frontends.numpy.library.continuous import CONTINUOUS
from adbench.frontends.numpy.library.discrete import DISCRETE
from adbench.frontends.numpy.recording import capture
from adbench.problem.definition import Function
from adbench.program.interpreter import evaluate

# Valid shape parameters, where 2.5 for each will not do.
SHAPES = {
    "truncnorm": [-0.5, 2.0],
    "loguniform": [0.25, 2.0],
    "reciprocal": [0.25, 2.0],
    "beta": [2.5, 0.7],
    "f": [3.0, 5.5],
    "triang": [0.3],
    "genextreme": [0.3],
    "genpareto": [-0.3],
    "bernoulli": [0.3],
    "binom": [7.0, 0.3],
    "betabinom": [7.0, 0.6, 2.5],
    "nbinom": [2.5, 0.3],
    "geom": [0.3],
    "logser": [0.3],
}
POINTS = np.array([-np.inf, -30, -6, -1.5, -0.5, 0, 1e-9, 0.25, 0.6, 1, 2, 3, 7, 8, 30, np.inf, np.nan])
FAMILIES = CONTINUOUS | DISCRETE
CASES = [
    (name, method)
    for name in FAMILIES
    for method in distributions.methods_of(name)
    if name != "betabinom" or "pmf" in method  # its tails need n as data, and are among `cases`
]


def shapes_of(name):
    return SHAPES.get(name, [2.5] * getattr(stats, name).numargs)


def arguments(name, *, loc=0.0, scale=1.0):
    return [*shapes_of(name), loc, *([scale] if name in CONTINUOUS else [])]


def on_data(x, data):
    method, points = data
    return method(points, *x)


def on_parameters(x, data):
    method, count = data
    return method(x[:count], *x[count:])


def require_close(found, expected):
    # Where SciPy has rounded a tail away, or gives NaN at an infinite point, the exact answer is welcome.
    lost = np.isneginf(expected) & (found < -36) | np.isnan(expected) & (found <= 0)
    lost |= (expected == 0) & (abs(found) < 1e-16)
    np.testing.assert_allclose(
        np.where(lost & ~np.isnan(found), expected, found), expected, rtol=1e-8, atol=1e-300
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "method"), CASES)
def test_agrees_with_scipy(name, method):
    function = getattr(getattr(stats, name), method)
    points = np.array([-0.1, 1e-6, 0.2, 0.9, 1.1]) if method in ("ppf", "isf") else POINTS
    points = points[np.isfinite(points)] if "p" in method else points
    start = arguments(name)
    program = capture(Function(on_data, (function, points), x0=start))
    for x in (start, arguments(name, loc=1.0, scale=0.5)):
        require_close(evaluate(program, np.array(x)), function(points, *x))

    finite = points[np.isfinite(points)]
    program = capture(
        Function(on_parameters, (function, len(finite)), x0=[*np.full(len(finite), 0.4), *start])
    )
    require_close(evaluate(program, np.array([*finite, *start])), function(finite, *start))

    for at in range(len(start)):
        for bad in (-1.5, 0.0):
            x = np.array([*start[:at], bad, *start[at + 1 :]])
            expected = function(finite, *x)
            if np.isnan(expected).all():
                assert np.isnan(evaluate(program, np.array([*finite, *x]))).all(), x
