"""GARCH(1, 1): each step's variance depends on the last one, so the likelihood is a scalar loop."""

from typing import Any

import numpy as np
from scipy.special import expit

from adbench.problem.definition import LogDensity


def garch(p: Any, data: Any) -> Any:
    omega, alpha, beta = np.exp(p["log_omega"]), expit(p["logit_alpha"]), expit(p["logit_beta"])
    variance, deviance = np.var(data["returns"]), 0.0
    for observed in data["returns"]:
        squared_shock = (observed - p["mu"]) ** 2
        deviance += np.log(variance) + squared_shock / variance
        variance = omega + alpha * squared_shock + beta * variance
    return -0.5 * deviance


def build(steps: int) -> LogDensity:
    rng = np.random.default_rng(5)
    shocks, variance = rng.normal(size=steps), 1.0
    for t in range(steps):
        shocks[t] *= np.sqrt(variance)
        variance = 0.1 + 0.15 * shocks[t] ** 2 + 0.75 * variance
    x0 = {"mu": 0.1, "log_omega": -1.8, "logit_alpha": -1.5, "logit_beta": 0.7}
    return LogDensity(garch, {"returns": 0.05 + shocks}, x0)
