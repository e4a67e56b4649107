import numpy as np
import pandas as pd
import pytest

import adbench
from adbench.comparison.lineup import select
from adbench.comparison.settings import Settings

TABLE = pd.DataFrame({"y": [1.0, 2.0, 4.0]})


def loglik(p, data):
    return -0.5 * np.sum((data.y - p["mean"]) ** 2) * p["precision"]


def right(p, data):
    errors = data.y - p["mean"]
    return {"precision": -0.5 * (errors**2).sum(), "mean": errors.sum() * p["precision"]}


def problem(gradient):
    return adbench.LogDensity(loglik, TABLE, {"mean": 0.5, "precision": 2.0}, gradient=gradient)


@pytest.mark.parametrize(
    ("gradient", "verdict", "cause"),
    [
        (right, "correct", ""),
        (lambda p, data: list(right(p, data).values()), "wrong", "custom-rule"),
        (lambda p, data: [1.0], "failed", "custom-rule"),
    ],
)
def test_a_hand_written_gradient_is_judged(pool, gradient, verdict, cause):
    (row,) = adbench.check(problem(gradient), backends=["gradient"], pool=pool).summary.itertuples()
    assert (row.backend, row.verdict, row.cause) == ("gradient", verdict, cause)


def test_the_row_is_there_only_for_a_given_gradient():
    assert select(problem(right), Settings())[-1] == "gradient"
    assert "gradient" not in select(problem(None), Settings())
    assert "gradient" not in select(problem(right), Settings(operators="hessian"))


def test_a_function_may_change_its_argument(pool):
    def doubled(x, data):
        x *= 2
        return x @ x

    own = adbench.LogDensity(doubled, x0=[1.0, 2.0], gradient=lambda x, data: 8 * x)
    with adbench.prepare(own, "gradient", pool=pool) as prepared:
        value, gradient = prepared.value_and_gradient([1.0, 2.0])
    assert (value, gradient.tolist()) == (20, [8, 16])
