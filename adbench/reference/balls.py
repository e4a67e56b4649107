"""Kernels that Arb computes on whole arrays: Fourier transforms, the matrix exponential and eigenvalues."""

from collections.abc import Callable
from typing import Any

import flint
import gmpy2
import numpy as np
import scipy.optimize

from adbench.reference.arithmetic import PRECISE, Arithmetic, rough
from adbench.reference.scalars import ARB_LOCK, ZERO, as_ball, midpoint

_balls = np.frompyfunc(as_ball, 1, 1)
# What cannot be told from zero is zero, as the imaginary part of a real frequency must be.
_numbers = np.frompyfunc(lambda ball: ZERO if ball.contains(0) else midpoint(ball), 1, 1)
_complex = np.frompyfunc(flint.acb, 2, 1)
_parts = np.frompyfunc(lambda ball: (ball.real, ball.imag), 1, 2)


def _in_arb(numbers: Arithmetic, compute: Callable[..., Any], shapes: list[Any], *arrays: Any) -> Any:
    """`compute` takes and gives arrays of balls. The results are NaN unless every input is finite."""
    if all(np.isfinite(rough(array)).all() for array in arrays):
        with ARB_LOCK, flint.ctx.workprec(gmpy2.get_context().precision + 96):
            results = [_numbers(each) for each in compute(*(_balls(PRECISE.lift(a)) for a in arrays))]
    else:
        results = [np.full(shape, np.nan) for shape in shapes]
    return tuple(map(numbers.lift, results))


def _transform(real: Any, imag: Any) -> Any:
    rows = _complex(real, imag).reshape(-1, real.shape[-1])
    return _parts(np.array([flint.acb.dft(list(row)) for row in rows], object).reshape(real.shape))


def fft(numbers: Arithmetic, real: Any, imag: Any) -> Any:
    return _in_arb(numbers, _transform, [real.shape] * 2, real, imag)


def rfft(numbers: Arithmetic, a: Any) -> Any:
    return tuple(part[..., : a.shape[-1] // 2 + 1] for part in fft(numbers, a, np.zeros(a.shape)))


def irfft(numbers: Arithmetic, real: Any, imag: Any, size: int) -> Any:
    def compute(real: Any, imag: Any) -> Any:
        at = np.arange(size)
        mirrored = np.minimum(at, size - at)
        signs = (np.sign(2 * at - size) * (at > 0)).astype(object)
        return [_transform(real[..., mirrored], imag[..., mirrored] * signs)[0] / size]

    return _in_arb(numbers, compute, [(*real.shape[:-1], size)], real, imag)[0]


def expm(numbers: Arithmetic, matrix: Any) -> Any:
    def compute(balls: Any) -> Any:
        return [np.array(flint.arb_mat(balls.tolist()).exp().mid().tolist(), object)]

    return _in_arb(numbers, compute, [matrix.shape], matrix)[0]


def eig(numbers: Arithmetic, matrix: Any) -> Any:
    """Real and imaginary parts of the values, then of the vectors, in NumPy's order and with its phases."""

    def compute(balls: Any) -> Any:
        values, right = flint.acb_mat(balls.tolist()).eig(right=True, algorithm="approx")
        near, directions = np.linalg.eig(rough(matrix))
        distances = abs(near[:, None] - [complex(each) for each in values])
        order = scipy.optimize.linear_sum_assignment(distances)[1]
        columns = np.array(right.tolist(), object).T[order]
        vectors = np.array([_phased(*pair) for pair in zip(columns, directions.T)], object).T
        (real, imag), (along, across) = _parts(np.array(values, object)[order]), _parts(vectors)
        is_complex = (near.imag != 0).astype(int).astype(object)
        return real, imag * is_complex, along, across * is_complex

    return _in_arb(numbers, compute, [matrix.shape[1:]] * 2 + [matrix.shape] * 2, matrix)


def _phased(vector: Any, like: np.ndarray) -> list[Any]:
    """Of length one, and real in the largest entry in which `like` is real."""
    at = np.argmax(np.where(like.imag == 0, abs(like), -1))
    length = (abs(vector) ** 2).sum().sqrt()
    factor = abs(vector[at]) / (vector[at] * length) * int(np.sign(like[at].real))
    return [each * factor for each in vector]
