"""Logistic regression."""

from typing import Any

import numpy as np

from adbench.problem.definition import LogDensity


def loglik(beta: np.ndarray, data: Any) -> Any:
    log_odds = data["X"] @ beta
    return data["y"] @ log_odds - np.sum(np.logaddexp(0.0, log_odds))


def build(rows: int, dim: int) -> LogDensity:
    rng = np.random.default_rng(1)
    X = rng.normal(scale=dim**-0.5, size=(rows, dim))
    y = X @ rng.normal(size=dim) + rng.logistic(size=rows) > 0
    return LogDensity(loglik, {"X": X, "y": y.astype(float)}, dim=dim)
