import numpy as np
import pytest

import adbench
from adbench.frontends.numpy.recording import capture
from adbench.program.interpreter import evaluate
from adbench.program.verification import verify


@pytest.fixture
def agrees():
    """Capture a function, and hold the program against plain NumPy at points on all sides of x0."""

    def check(function, data=None, dim=3, points=12):
        problem = adbench.Function(function, data, dim=dim)
        program = capture(problem)
        verify(program)
        for x in np.random.default_rng(1).normal(size=(points, dim)) * 1.5:
            with np.errstate(all="ignore"):
                expected = np.ravel(problem(x))
            np.testing.assert_allclose(np.ravel(evaluate(program, x)), expected, rtol=1e-10, atol=1e-12)
        return program

    return check
