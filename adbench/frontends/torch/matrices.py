"""ATen's linear algebra."""

from collections.abc import Callable
from typing import Any

import numpy as np

from adbench.frontends.native import arrays
from adbench.frontends.native.arrays import factorised, solved, solved_triangular, swapped
from adbench.frontends.native.lowering import Lowering, Refusal
from adbench.program import selection
from adbench.program.graph import Value
from adbench.program.products import matmul

_FACTORS = [Refusal("The LU factors of a matrix")] * 2


def _failed(b: Lowering, result: Value, batch: int) -> Value:
    """Stands for LAPACK's `info`, which is not zero where a program's result is NaN."""
    return b.reduce("any", b.each("isnan", result), range(batch, result.ndim))


def _added_product(b: Lowering, a: Value, left: Value, right: Value, beta: Any = 1, alpha: Any = 1) -> Value:
    product = b.each("multiply", matmul(b, left, right), float(alpha))
    return b.each("add", b.each("multiply", a, float(beta)), product) if beta else product


def _cholesky(b: Lowering, a: Value, upper: bool = False, **_: Any) -> list[Value]:
    (factor,) = factorised(b, "cholesky", swapped(b, a) if upper else a)
    return [swapped(b, factor) if upper else factor, _failed(b, factor, a.ndim - 2)]


def _inverse(b: Lowering, a: Value, **_: Any) -> list[Value]:
    (inverse,) = factorised(b, "inv", a)
    return [inverse, _failed(b, inverse, a.ndim - 2)]


def _solve(b: Lowering, a: Value, right: Value, left: bool = True, **_: Any) -> list[Any]:
    if right.ndim == 1 or right.shape == a.shape[:-1]:
        right = b.reshape(right, (*right.shape, 1))
    found = (
        solved(b, "solve", a, right)
        if left
        else swapped(b, solved(b, "solve", swapped(b, a), swapped(b, right)))
    )
    return [found, *_FACTORS, _failed(b, found, a.ndim - 2)]


def _solve_triangular(
    b: Lowering, a: Value, right: Value, upper: bool, left: bool = True, unitriangular: bool = False
) -> Value:
    return solved_triangular(b, a, right, lower=not upper, left=left, unit=unitriangular)


def _cholesky_solve(b: Lowering, right: Value, factor: Value, upper: bool = False) -> Value:
    factor = swapped(b, factor) if upper else factor
    return _solve_triangular(b, swapped(b, factor), _solve_triangular(b, factor, right, False), True)


def _eigh(b: Lowering, a: Value, triangle: str = "L", vectors: bool = True) -> list[Any]:
    a = a if triangle == "L" else swapped(b, a)
    # Under autograd PyTorch asks for the vectors in any case. Of the two, only what is used stays.
    return [*factorised(b, "eigvalsh", a), factorised(b, "eigh", a)[1]]


def _svd(
    b: Lowering, a: Value, full_matrices: bool = False, compute_uv: bool = True, **_: Any
) -> list[Value]:
    arrays.require_thin("svd", a, full_matrices and compute_uv)
    left, right = factorised(b, "svd", a)[::2]
    return [left, *factorised(b, "svdvals", a), right]


def _qr(b: Lowering, a: Value, mode: str = "reduced") -> list[Value]:
    arrays.require_thin("qr", a, mode == "complete")
    return factorised(b, "qr", a)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("mm", "mv", "bmm", "dot", "vdot"), matmul),
    **dict.fromkeys(("addmm", "addmv", "baddbmm"), _added_product),
    "trace": lambda b, a: b.reduce("sum", selection.diagonal(b, a), [0]),
    "linalg_cholesky_ex": _cholesky,
    "cholesky": lambda b, a, upper=False: _cholesky(b, a, upper)[0],
    "linalg_inv_ex": _inverse,
    "_linalg_det": lambda b, a: [*factorised(b, "det", a), *_FACTORS],
    "_linalg_slogdet": lambda b, a: [*factorised(b, "slogdet", a), *_FACTORS],
    "_linalg_solve_ex": _solve,
    "linalg_solve_triangular": _solve_triangular,
    "cholesky_solve": _cholesky_solve,
    "cholesky_inverse": lambda b, a, upper=False: _cholesky_solve(b, b.lift(np.eye(a.shape[-1])), a, upper),
    "_linalg_eigh": _eigh,
    "_linalg_svd": _svd,
    "linalg_qr": _qr,
    "linalg_matrix_exp": lambda b, a: factorised(b, "expm", a),
}
