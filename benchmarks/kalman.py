"""A local linear trend, filtered with 2×2 arrays. `ports.jl` has the same filter in scalars."""

from typing import Any

import numpy as np

_STEPS = 2_284


def kalman(x: np.ndarray, data: dict[str, np.ndarray]) -> float:
    variances = np.exp(x)
    F, H, Q = np.array([[1.0, 1.0], [0.0, 1.0]]), np.array([1.0, 0.0]), np.diag(variances[:2])
    mean, P, total = np.zeros(2), 10 * np.eye(2), 0.0
    for y in data["y"]:
        mean, P = F @ mean, F @ P @ F.T + Q
        error, S = y - H @ mean, H @ P @ H + variances[2]
        gain = P @ H / S
        mean, P = mean + gain * error, P - np.outer(gain, H @ P)
        total -= 0.5 * (np.log(S) + error**2 / S)
    return total


def case() -> tuple[Any, dict[str, np.ndarray], np.ndarray]:
    """The function, its data and x0."""
    slope, level, noise = np.random.default_rng(0).normal(size=(3, _STEPS)) * [[0.01], [0.1], [0.5]]
    return kalman, {"y": np.cumsum(np.cumsum(slope) + level) + noise}, np.log([0.02, 0.001, 0.2])
