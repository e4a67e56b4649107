import numpy as np
import pytest

import adbench

Y = np.array([0.5, np.nan])


def test_a_right_gradient_passes(pool, require):
    require("torch")
    problem = adbench.LogDensity(lambda x, data: -x @ x, dim=2)
    result = adbench.testing.assert_gradients(problem, backends=["torch"], pool=pool)
    assert list(result.summary["verdict"]) == ["correct"]


def test_a_fault_raises_with_its_cause_line_and_fix(pool, require):
    require("torch")
    problem = adbench.LogDensity(lambda x, data: np.where(np.isnan(Y), 0, (Y - x[0]) ** 2).sum(), dim=1)
    with pytest.raises(AssertionError, match=r"torch .* wrong \[masked-nan\].*test_testing.py:\d+.*Fix: "):
        adbench.testing.assert_gradients(problem, backends="torch", pool=pool)


def test_nothing_checked_is_no_pass(pool, require):
    require("torch")
    problem = adbench.LogDensity(lambda x, data: abs(x[0]), dim=1)
    with pytest.raises(AssertionError, match=r"unverified \[kink\]"):
        adbench.testing.assert_gradients(problem, backends="torch", points=[[0.0]], pool=pool)


def test_the_users_own_gradient_is_checked_whichever_backends_are_named(pool):
    problem = adbench.LogDensity(lambda x, data: x @ x, dim=2, gradient=lambda x, data: x)
    with pytest.raises(AssertionError, match=r"gradient \(gradient\) is wrong"):
        adbench.testing.assert_gradients(problem, backends="jax", pool=pool)
