"""The determinant of each matrix in a batch: [B, N, N] to [B]."""

from typing import Any

import numpy as np

from adbench.problem.definition import Function


def batched_determinant(matrices: np.ndarray, data: None) -> Any:
    return np.linalg.det(matrices)


def build(batch: int, size: int) -> Function:
    rng = np.random.default_rng(10)
    # Near the identity, so that the start is well conditioned at any size.
    return Function(batched_determinant, x0=rng.normal(np.eye(size), 0.5 / size**0.5, (batch, size, size)))
