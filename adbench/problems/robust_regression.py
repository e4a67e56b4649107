"""Huber regression. The arm that a row takes depends on the parameters, so a replayed tape goes wrong."""

from typing import Any

import numpy as np

from adbench.problem.definition import LogDensity

THRESHOLD = 1.345  # Huber's constant for 95% efficiency under normal errors


def robust_regression(beta: np.ndarray, data: Any) -> Any:
    loss = 0.0
    for residual in data["y"] - data["X"] @ beta:
        if abs(residual) <= THRESHOLD:
            loss += 0.5 * residual**2
        else:
            loss += THRESHOLD * (abs(residual) - 0.5 * THRESHOLD)
    return -loss


def build(rows: int, dim: int) -> LogDensity:
    rng = np.random.default_rng(8)
    X = rng.normal(scale=dim**-0.5, size=(rows, dim))
    y = X @ rng.normal(size=dim) + rng.standard_t(3, rows)
    return LogDensity(robust_regression, {"X": X, "y": y}, dim=dim)
