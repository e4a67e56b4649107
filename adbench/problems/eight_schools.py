"""The eight-schools model, non-centred: noisy estimates of effects that share a normal distribution."""

from typing import Any

import numpy as np
from scipy import stats

from adbench.problem.definition import LogDensity


def eight_schools(p: Any, data: Any) -> Any:
    tau = np.exp(p["log_tau"])
    effect = p["mu"] + tau * p["z"]
    likelihood = np.sum(stats.norm.logpdf(data["estimate"], effect, data["standard_error"]))
    prior = np.sum(stats.norm.logpdf(p["z"])) + stats.norm.logpdf(p["mu"], scale=5.0)
    return likelihood + prior + stats.halfcauchy.logpdf(tau, scale=5.0) + p["log_tau"]


def build(schools: int) -> LogDensity:
    rng = np.random.default_rng(4)
    standard_error = rng.uniform(9.0, 18.0, schools)
    estimate = rng.normal(rng.normal(5.0, 4.0, schools), standard_error)
    x0 = {"mu": 2.5, "log_tau": 0.8, "z": rng.normal(size=schools)}
    return LogDensity(eight_schools, {"estimate": estimate, "standard_error": standard_error}, x0)
