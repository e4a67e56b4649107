"""A linear classifier with one log-likelihood term per sample."""

from typing import Any

import numpy as np
from scipy.special import log_softmax

from adbench.problem.definition import Function, LogDensity


def logits(p: Any, data: Any) -> Any:
    return data["X"] @ p["weight"].T + p["bias"]


def per_sample(p: Any, data: Any) -> Any:
    labels = data["y"]
    return log_softmax(logits(p, data), axis=1)[np.arange(len(labels)), labels]


def build(batch: int, inputs: int, outputs: int) -> LogDensity:
    rng = np.random.default_rng(11)
    data = {"X": rng.normal(size=(batch, inputs)), "y": rng.integers(outputs, size=batch)}
    x0 = {"weight": rng.normal(0.0, inputs**-0.5, (outputs, inputs)), "bias": rng.normal(0.0, 0.3, outputs)}
    return LogDensity(per_sample, data, x0, pointwise=True)


def build_logits(batch: int, inputs: int, outputs: int) -> Function:
    """The same layer's logits, with the input as the variable and the parameters held."""
    classifier = build(batch, inputs, outputs)
    return Function(logits, classifier.data, classifier.layout.unflatten(classifier.x0)).wrt("X")
