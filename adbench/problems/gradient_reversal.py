"""Domain-adversarial training: shared features help to predict the label and to hide the domain."""

from typing import Any

import numpy as np

from adbench.problem.definition import LogDensity
from adbench.problem.gradient_scaling import scale_gradient


def gradient_reversal(p: Any, data: Any) -> Any:
    features = np.tanh(data["X"] @ p["encoder"])
    reversed_features = scale_gradient(features, data["factor"])
    label_fit = bernoulli_loglik(data["label"], features @ p["label_head"])
    domain_fit = bernoulli_loglik(data["domain"], reversed_features @ p["domain_head"])
    return label_fit + domain_fit


def bernoulli_loglik(outcome: np.ndarray, log_odds: np.ndarray) -> Any:
    return np.sum(outcome * log_odds - np.logaddexp(0.0, log_odds))


def build(batch: int, inputs: int, features: int) -> LogDensity:
    rng = np.random.default_rng(12)
    label, domain = rng.integers(2, size=(2, batch)).astype(float)
    X = np.column_stack([label, domain]) @ rng.normal(size=(2, inputs)) + rng.normal(size=(batch, inputs))
    x0 = {
        "encoder": rng.normal(0.0, inputs**-0.5, (inputs, features)),
        "label_head": rng.normal(size=features),
        "domain_head": rng.normal(size=features),
    }
    return LogDensity(gradient_reversal, {"X": X, "label": label, "domain": domain, "factor": -0.5}, x0)
