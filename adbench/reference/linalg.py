"""Factorisations of one matrix, in any arithmetic. One that fails gives NaN."""

import itertools
from typing import Any

import gmpy2
import numpy as np

from adbench.reference.arithmetic import PRECISE, Arithmetic, rough


def failed(numbers: Arithmetic, shape: tuple[int, ...]) -> Any:
    return numbers.lift(np.full(shape, np.nan))


def _minus_product(numbers: Arithmetic, total: Any, left: Any, right: Any) -> Any:
    return numbers.subtract(total, numbers.matmul(left, right)) if left.size and right.size else total


def cholesky(numbers: Arithmetic, matrix: Any) -> Any:
    factor = numbers.copy(numbers.lift(np.zeros(matrix.shape)))
    for j in range(len(matrix)):
        column = _minus_product(numbers, matrix[j:, j], factor[j:, :j], factor[j, :j])
        if not column[0] > 0:
            return failed(numbers, matrix.shape)
        factor[j:, j] = numbers.divide(column, numbers.map("sqrt", column[0]))
    return factor


def solve_triangular(numbers: Arithmetic, matrix: Any, right: Any, lower: bool, unit: bool = False) -> Any:
    if not lower:
        return solve_triangular(numbers, matrix[::-1, ::-1], right[::-1], True, unit)[::-1]
    if not unit and (np.diagonal(matrix) == 0).any():
        return failed(numbers, right.shape)
    solution = numbers.copy(right)
    for i in range(len(matrix)):
        row = _minus_product(numbers, solution[i], matrix[i, :i], solution[:i])
        solution[i] = row if unit else numbers.divide(row, matrix[i, i])
    return solution


def _lu(numbers: Arithmetic, matrix: Any) -> tuple[Any, np.ndarray, int]:
    """Both factors in one matrix, the order of the rows, and that order's sign."""
    work, order, sign = numbers.copy(matrix), np.arange(len(matrix)), 1
    for j in range(len(work) - 1):
        pivot = j + int(np.argmax(abs(work[j:, j])))
        if pivot != j:
            work[[j, pivot]], order[[j, pivot]], sign = work[[pivot, j]], order[[pivot, j]], -sign
        if work[j, j] != 0:
            rest = slice(j + 1, None)
            work[rest, j] = numbers.divide(work[rest, j], work[j, j])
            outer = numbers.multiply(work[rest, j, None], work[j, rest])
            work[rest, rest] = numbers.subtract(work[rest, rest], outer)
    return work, order, sign


def solve(numbers: Arithmetic, matrix: Any, right: Any) -> Any:
    factors, order, _ = _lu(numbers, matrix)
    halfway = solve_triangular(numbers, factors, right[order], lower=True, unit=True)
    return solve_triangular(numbers, factors, halfway, lower=False)


def inv(numbers: Arithmetic, matrix: Any) -> Any:
    return solve(numbers, matrix, numbers.lift(np.eye(len(matrix))))


def _determinant(numbers: Arithmetic, matrix: Any) -> Any:
    """In MPFR, whose range no product of pivots leaves."""
    factors, _, sign = _lu(numbers, matrix)
    return sign * np.prod(PRECISE.lift(np.diagonal(factors)))


def det(numbers: Arithmetic, matrix: Any) -> Any:
    return numbers.lift(_determinant(numbers, matrix))


def slogdet(numbers: Arithmetic, matrix: Any) -> tuple[Any, Any]:
    determinant = _determinant(numbers, matrix)
    return numbers.lift(np.sign(float(determinant) or gmpy2.sign(determinant))), numbers.lift(
        gmpy2.log(abs(determinant))
    )


def eigh(numbers: Arithmetic, matrix: Any) -> tuple[Any, Any]:
    """Jacobi's method in MPFR, from NumPy's eigenvectors, so that the signs are NumPy's too."""
    size, bits = len(matrix), gmpy2.get_context().precision
    matrix = PRECISE.lift(np.where(np.tri(size, dtype=bool), matrix, matrix.T))
    if not np.isfinite(rough(matrix)).all():
        return failed(numbers, (size,)), failed(numbers, (size, size))
    vectors = PRECISE.lift(np.linalg.eigh(rough(matrix))[1])
    for j in range(size):  # orthonormal to the last bit
        column = _minus_product(PRECISE, vectors[:, j], vectors[:, :j], vectors[:, j] @ vectors[:, :j])
        vectors[:, j] = column / gmpy2.sqrt(column @ column)
    work = vectors.T @ matrix @ vectors
    negligible = gmpy2.div_2exp(abs(work).max(), bits - 2)
    for _ in range(60):
        pairs = [pair for pair in itertools.combinations(range(size), 2) if abs(work[pair]) > negligible]
        if not pairs:
            order = np.argsort(np.diagonal(work), kind="stable")
            return numbers.lift(np.diagonal(work)[order]), numbers.lift(vectors[:, order])
        for p, q in pairs:
            _rotate(work, vectors, p, q)
    return failed(numbers, (size,)), failed(numbers, (size, size))


def _rotate(work: Any, vectors: Any, p: int, q: int) -> None:
    off = work[p, q]
    if off == 0:
        return
    ratio = (work[q, q] - work[p, p]) / (2 * off)
    tangent = (1 if ratio >= 0 else -1) / (abs(ratio) + gmpy2.sqrt(ratio * ratio + 1))
    cosine = gmpy2.rec_sqrt(tangent * tangent + 1)
    rotation = np.array([[cosine, tangent * cosine], [-tangent * cosine, cosine]])
    first, second = work[p, p] - tangent * off, work[q, q] + tangent * off
    vectors[:, [p, q]] = vectors[:, [p, q]] @ rotation
    work[:, [p, q]] = work[:, [p, q]] @ rotation
    work[[p, q]] = work[:, [p, q]].T
    work[p, p], work[q, q], work[p, q], work[q, p] = first, second, 0 * off, 0 * off
