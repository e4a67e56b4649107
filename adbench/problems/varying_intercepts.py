"""A linear regression whose intercepts, one per group, come from a common normal distribution."""

from typing import Any

import numpy as np

from adbench.problem.definition import LogDensity


def varying_intercepts(p: Any, data: Any) -> Any:
    fitted = p["intercept"][data["group"]] + p["slope"] * data["x"]
    within = normal_loglik(data["y"] - fitted, p["log_sigma"])
    between = normal_loglik(p["intercept"] - p["mu"], p["log_tau"])
    return within + between


def normal_loglik(residuals: np.ndarray, log_scale: Any) -> Any:
    return -0.5 * np.dot(residuals, residuals) * np.exp(-2 * log_scale) - residuals.size * log_scale


def build(rows: int, groups: int) -> LogDensity:
    rng = np.random.default_rng(2)
    group, x = rng.integers(groups, size=rows), rng.normal(size=rows)
    y = rng.normal(1.0, 0.5, groups)[group] - 0.7 * x + rng.normal(0.0, 0.8, rows)
    x0 = {"mu": 0.6, "log_tau": -0.3, "log_sigma": 0.1, "slope": -0.4, "intercept": rng.normal(size=groups)}
    return LogDensity(varying_intercepts, {"group": group, "x": x, "y": y}, x0)
