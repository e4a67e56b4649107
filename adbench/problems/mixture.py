"""A mixture of normal distributions, with the component labels summed out."""

from typing import Any

import numpy as np
from scipy import stats
from scipy.special import log_softmax, logsumexp

from adbench.problem.definition import LogDensity


def mixture(p: Any, data: Any) -> Any:
    by_component = stats.norm.logpdf(data["y"][:, None], p["mean"], np.exp(p["log_scale"]))
    return np.sum(logsumexp(by_component + log_softmax(p["log_weight"]), axis=1))


def build(rows: int, components: int) -> LogDensity:
    rng = np.random.default_rng(6)
    centres = np.linspace(-2.0, 2.0, components)
    y = rng.normal(rng.choice(centres, rows), 0.7)
    x0 = {
        "mean": rng.normal(centres, 0.3),
        "log_scale": rng.normal(0.0, 0.2, components),
        "log_weight": rng.normal(0.0, 0.3, components),
    }
    return LogDensity(mixture, {"y": y}, x0)
