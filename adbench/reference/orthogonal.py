"""QR, singular values and least squares, in MPFR and with NumPy's signs. One that fails gives NaN."""

from typing import Any

import gmpy2
import numpy as np

from adbench.reference.arithmetic import PRECISE, Arithmetic, rough
from adbench.reference.linalg import eigh, failed


def _orthonormal(columns: Any, like: np.ndarray) -> Any:
    """Gram-Schmidt. `like` gives each sign, and stands in for a column that adds no direction."""
    basis, bits = PRECISE.copy(columns), gmpy2.get_context().precision
    for j in range(basis.shape[1]):
        for column in (basis[:, j], PRECISE.lift(like[:, j])):
            before = column @ column
            for _ in range(2 if j else 0):
                column = column - basis[:, :j] @ (column @ basis[:, :j])
            if column @ column > gmpy2.div_2exp(before, 2 * bits - 32):
                break
        basis[:, j] = column * gmpy2.rec_sqrt(column @ column)
    return basis


def _turned(vectors: Any, like: np.ndarray) -> Any:
    return np.where((rough(vectors) * like).sum(0) < 0, -vectors, vectors)


def qr(numbers: Arithmetic, matrix: Any) -> tuple[Any, Any]:
    (rows, columns), size = matrix.shape, min(matrix.shape)
    if not np.isfinite(rough(matrix)).all():
        return failed(numbers, (rows, size)), failed(numbers, (size, columns))
    like, matrix = np.linalg.qr(rough(matrix))[0], PRECISE.lift(matrix)
    q = _turned(_orthonormal(matrix[:, :size], like), like)
    r = np.where(np.tri(size, columns, -1, dtype=bool), PRECISE.lift(0.0), q.T @ matrix)
    return numbers.lift(q), numbers.lift(r)


def _right_vectors(tall: Any) -> tuple[Any, Any]:
    """Singular values in descending order, and their vectors. Twice the bits make up for the squaring."""
    scale = gmpy2.exp2(gmpy2.get_exp(abs(tall).max()))
    with gmpy2.context(precision=2 * gmpy2.get_context().precision):
        scaled = tall / scale
        squares, vectors = eigh(PRECISE, scaled.T @ scaled)
    return PRECISE.map("sqrt", abs(squares[::-1])) * scale, vectors[:, ::-1]


def svdvals(numbers: Arithmetic, matrix: Any) -> Any:
    tall = PRECISE.lift(matrix if len(matrix) >= matrix.shape[1] else matrix.T)
    return (
        numbers.lift(_right_vectors(tall)[0])
        if np.isfinite(rough(matrix)).all()
        else failed(numbers, tall.shape[1:])
    )


def svd(numbers: Arithmetic, matrix: Any) -> tuple[Any, Any, Any]:
    (rows, columns), size = matrix.shape, min(matrix.shape)
    if not np.isfinite(rough(matrix)).all():
        return failed(numbers, (rows, size)), failed(numbers, (size,)), failed(numbers, (size, columns))
    u, _, vh = np.linalg.svd(rough(matrix), full_matrices=False)
    tall, like_long, like_short = (matrix, u, vh.T) if rows >= columns else (matrix.T, vh.T, u)
    tall = PRECISE.lift(tall)
    values, short = _right_vectors(tall)
    short = _turned(short, like_short)
    long = _orthonormal(tall @ short, like_long)
    left, right = (long, short) if rows >= columns else (short, long)
    return numbers.lift(left), numbers.lift(values), numbers.lift(right.T)


def _inverse_factors(matrix: Any, cutoff: float) -> tuple[Any, Any]:
    u, values, vh = svd(PRECISE, matrix)
    return vh.T * np.where(values <= cutoff * values[0], PRECISE.lift(0.0), 1 / values), u.T


def pinv(numbers: Arithmetic, matrix: Any, cutoff: float) -> Any:
    return numbers.lift(np.matmul(*_inverse_factors(matrix, cutoff)))


def lstsq(numbers: Arithmetic, matrix: Any, right: Any, cutoff: float) -> Any:
    outer, inner = _inverse_factors(matrix, cutoff)
    return numbers.lift(outer @ (inner @ PRECISE.lift(right)))
