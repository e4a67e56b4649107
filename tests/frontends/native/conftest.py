import numpy as np
import pytest

import adbench
from adbench.frontends.registry import translate
from adbench.program.interpreter import evaluate


@pytest.fixture
def translated(keeps_reading):
    def run(runtime, function, data=None, x0=(0.3, 0.7, 0.2, 0.9, 0.5, 0.4)):
        keeps_reading(runtime)
        return translate(adbench.Function(native={runtime: function}, data=data, x0=x0))

    return run


@pytest.fixture
def agrees(translated):
    """The program gives the library's own values on all sides of x0."""

    def check(runtime, function, data=None):
        translation = translated(runtime, function, data)
        for x in np.random.default_rng(1).uniform(0.05, 0.95, (4, 6)):
            expected = translation.true_value(x)
            assert np.isfinite(expected).any()
            np.testing.assert_allclose(evaluate(translation.program, x), expected, rtol=1e-9, atol=1e-11)
        return translation.program

    return check
