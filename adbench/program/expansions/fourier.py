"""The discrete Fourier transform in n log n steps, as products with small constant matrices."""

import math

import numpy as np

from adbench.program.expansions.terms import Expansion, Term

# A real part and an imaginary one, which is None for zero.
Pair = tuple[Term, Term | None]

_RADIX = 16
_LARGEST_PRIME = 128  # that is transformed by one matrix


def _times(pair: Pair, factors: np.ndarray, product: np.ufunc = np.multiply) -> tuple[Term, Term]:
    real, imag = pair
    cosines, sines = (
        real.constant(factors.real.copy(), "cosines"),
        real.constant(factors.imag.copy(), "sines"),
    )
    if imag is None:
        return product(real, cosines), product(real, sines)
    return product(real, cosines) - product(imag, sines), product(real, sines) + product(imag, cosines)


def _roots(exponents: np.ndarray, size: int) -> np.ndarray:
    """exp(-2 pi i exponents / size), exact on both axes."""
    roots = np.exp(-2j * np.pi * (exponents % size) / size)
    return np.where(4 * exponents % size == 0, np.round(roots), roots)


def _regrouped(pair: Pair, outer: int, inner: int, *shape: int) -> Pair:
    """With each run of outer * inner entries read as a matrix, and transposed."""

    def moved(part: Term) -> Term:
        return (
            part.reshape(math.prod(shape) // (outer * inner), outer, inner).transpose(0, 2, 1).reshape(*shape)
        )

    return moved(pair[0]), None if pair[1] is None else moved(pair[1])


def _rows(pair: Pair) -> Pair:
    """Transform each row of a matrix, by Cooley and Tukey's splitting."""
    count, size = pair[0].shape
    divisors = [each for each in range(2, math.isqrt(size) + 1) if size % each == 0]
    if size <= 2 * _RADIX or (not divisors and size <= _LARGEST_PRIME):
        return _times(pair, _roots(np.outer(np.arange(size), np.arange(size)), size), np.matmul)
    if not divisors:
        return _by_convolution(pair)
    outer = max((each for each in divisors if each <= _RADIX), default=divisors[0])
    inner = size // outer
    pair = _regrouped(_rows(_regrouped(pair, outer, inner, count * inner, outer)), inner, outer, count, size)
    real, imag = _times(pair, _roots(np.outer(np.arange(outer), np.arange(inner)).ravel(), size))
    pair = _rows((real.reshape(count * outer, inner), imag.reshape(count * outer, inner)))
    return _regrouped(pair, outer, inner, count, size)


def _padded(part: Term, size: int) -> Term:
    count, length = part.shape
    return part.apply("concatenate", part, part.constant(np.zeros((count, size - length)), "zeros"), axis=1)


def _by_convolution(pair: Pair) -> Pair:
    """Bluestein's method, for a large prime."""
    size = pair[0].shape[1]
    padded, chirp = 1 << (2 * size).bit_length(), _roots(np.arange(size) ** 2, 2 * size)
    kernel = np.zeros(padded, complex)
    kernel[np.arange(size)] = kernel[-np.arange(size)] = chirp.conj()
    real, imag = (_padded(part, padded) for part in _times(pair, chirp))
    real, imag = _times(_rows((real, imag)), np.fft.fft(kernel) / padded)
    imag, real = _transform(imag, real)  # with its parts exchanged, the transform is its own inverse
    return _times((real.take(range(size)), imag.take(range(size))), chirp)


def _as_rows(part: Term) -> Term:
    return part.reshape(math.prod(part.shape[:-1]), part.shape[-1])


def _transform(real: Term, imag: Term | None = None) -> tuple[Term, Term]:
    first, second = _rows((_as_rows(real), None if imag is None else _as_rows(imag)))
    assert second is not None
    return first.reshape(*real.shape), second.reshape(*real.shape)


def rfft(a: Term) -> tuple[Term, ...]:
    return tuple(part.take(range(a.shape[-1] // 2 + 1)) for part in _transform(a))


def irfft(real: Term, imag: Term, size: int) -> Term:
    # Each frequency but the first and the middle one stands for its mirror image too.
    single = 2 * np.arange(real.shape[-1]) % size == 0
    weights = np.where(single, 1.0, 2.0) / size, np.where(single, 0.0, -2.0) / size
    parts = (_as_rows(part * part.constant(each, "weights")) for part, each in zip((real, imag), weights))
    return _transform(*(_padded(part, size) for part in parts))[0].reshape(*real.shape[:-1], size)


FOURIER: dict[str, Expansion] = {"fft": _transform, "rfft": rfft, "irfft": irfft}
