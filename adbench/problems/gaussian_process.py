"""The marginal likelihood of Gaussian-process regression with a squared-exponential kernel."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from adbench.problem.definition import LogDensity


def gaussian_process(p: Any, data: Any) -> Any:
    t, y = data["t"], data["y"]
    squared_distance = np.subtract.outer(t, t) ** 2
    kernel = np.exp(2 * p["log_amplitude"] - 0.5 * np.exp(-2 * p["log_length"]) * squared_distance)
    factor = np.linalg.cholesky(kernel + np.exp(2 * p["log_noise"]) * np.eye(len(t)))
    whitened = solve_triangular(factor, y, lower=True)
    return -0.5 * np.dot(whitened, whitened) - np.log(np.diagonal(factor)).sum()


def build(rows: int) -> LogDensity:
    rng = np.random.default_rng(3)
    t = np.sort(rng.uniform(0.0, 12.0, rows))
    y = np.cos(t) + 0.1 * t + rng.normal(0.0, 0.3, rows)
    x0 = {"log_amplitude": 0.2, "log_length": 0.4, "log_noise": -0.9}
    return LogDensity(gaussian_process, {"t": t, "y": y}, x0)
