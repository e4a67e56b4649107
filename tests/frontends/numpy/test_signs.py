import numpy as np
import pandas as pd
import pytest
from scipy import stats

TABLE = pd.DataFrame({"y": [1.0, 2.0, 0.5], "t": [2.0, -3.0, 1.0]})
GUARDS = {"where", "isnan"}


@pytest.mark.parametrize(
    "function",
    [
        lambda x, df: (((df.y - x[0] * df.t) / np.exp(x[1])) ** 2).mean(),
        lambda x, df: max(0.0, x[0], np.log(1 + x[1] ** 2)),
        lambda x, df: stats.norm.logpdf(df.y, x[0], np.exp(x[1])).sum(),
        lambda x, df: stats.halfcauchy.logpdf(np.exp(x[0]), scale=5),
    ],
)
def test_a_guard_that_cannot_fire_is_left_out(function, agrees):
    assert not GUARDS & {node.op for node in agrees(function, TABLE).body.walk()}


@pytest.mark.parametrize(
    "function",
    [
        lambda x, df: np.log(df.y * x[0] + df.t).sum(),
        lambda x, df: np.sqrt(df.t * np.exp(x[0])).sum(),
        lambda x, df: max(-1.0, np.log(x[0])),
        lambda x, df: stats.gamma.logpdf(df.y, x[1] ** 3).sum(),
        lambda x, df: stats.halfcauchy.logpdf(np.exp(x[0]) - 1, scale=5),
    ],
)
def test_a_guard_that_can_fire_stays(function, agrees):
    assert GUARDS & {node.op for node in agrees(function, TABLE).body.walk()}
