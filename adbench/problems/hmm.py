"""A hidden Markov model with normal emissions, by the forward algorithm on the log scale."""

from typing import Any

import numpy as np
from scipy import stats
from scipy.special import log_softmax, logsumexp

from adbench.problem.definition import LogDensity


def hmm(p: Any, data: Any) -> Any:
    log_transition = log_softmax(p["transition"], axis=1)
    log_emission = stats.norm.logpdf(data["y"][:, None], p["mean"], np.exp(p["log_scale"]))
    forward = log_emission[0] - np.log(len(p["mean"]))
    for t in range(1, len(data["y"])):
        forward = logsumexp(forward[:, None] + log_transition, axis=0) + log_emission[t]
    return logsumexp(forward)


def build(steps: int, states: int) -> LogDensity:
    rng = np.random.default_rng(7)
    centres = np.linspace(-2.0, 2.0, states)
    moves = rng.integers(1, states, steps) * (rng.random(steps) < 0.15)
    y = rng.normal(centres[np.cumsum(moves) % states], 0.7)
    x0 = {
        "transition": rng.normal(2.0 * np.eye(states), 0.3),
        "mean": rng.normal(centres, 0.3),
        "log_scale": -0.2,
    }
    return LogDensity(hmm, {"y": y}, x0)
