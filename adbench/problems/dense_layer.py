"""A dense layer with 5 inputs and 3 outputs, as a function of its weights and bias."""

from typing import Any

import numpy as np

from adbench.problem.definition import Function


def dense_layer(p: Any, data: Any) -> Any:
    return data["input"] @ p["weights"] + p["bias"]


def build() -> Function:
    rng = np.random.default_rng(9)
    x0 = {"weights": rng.normal(size=(5, 3)), "bias": rng.normal(size=3)}
    return Function(dense_layer, {"input": np.array([2.3, -1.2, 4.7, -2.1, 3.0])}, x0)
