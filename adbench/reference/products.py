"""Products of matrices of pairs at the speed of BLAS, by Ozaki's scheme.

Each matrix is cut into slices with so few bits that float64 multiplies and adds them exactly.
"""

import numpy as np

_SLICES = 3


def _slices(matrix: np.ndarray, axis: int, bits: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The slices, on a grid that is common along `axis`, and what is left before and after each."""
    high, low = np.array(matrix.real), np.array(matrix.imag)
    grid = np.ldexp(1.5, np.frexp(abs(high).max(axis, keepdims=True))[1] + 52)
    slices, rests = [], [high]
    for _ in range(_SLICES):
        grid = np.ldexp(grid, -bits)
        slices.append((high + grid) - grid)
        left = high - slices[-1]
        high = left + low
        low = low - (high - left)
        rests.append(high)
    return slices, rests


def partial_products(left: np.ndarray, right: np.ndarray) -> list[np.ndarray] | None:
    """float64 matrices that add up to the product, smallest first. None if the entries are too far apart.

    Their sum is good to 104 bits of the sum of the terms' sizes.
    """
    sizes = abs(left.real).max(-2, keepdims=True).mT, abs(right.real).max(-1, keepdims=True)
    if not all(((each < 1e100) & ((each > 1e-100) | (each == 0))).all() for each in sizes):
        return None
    # A column of incomes meets a row of tiny coefficients, so their scales are evened out first.
    balance = np.ldexp(1.0, (np.frexp(sizes[1])[1] - np.frexp(sizes[0])[1]) // 2)
    left, right = left * balance.mT, right / balance
    bits = (51 - left.shape[-1].bit_length()) // 2
    (a, left_rests), (b, right_rests) = _slices(left, -1, bits), _slices(right, -2, bits)
    largest = abs(left.real).max(-1, keepdims=True) * abs(right.real).max(-2, keepdims=True)
    magnitudes = abs(left.real) @ abs(right.real)
    if (largest * left.shape[-1] > 2.0 ** (_SLICES * bits - 48) * magnitudes)[magnitudes > 0].any():
        return None
    rest = left_rests[_SLICES] @ right_rests[0] + sum(a[i] @ right_rests[_SLICES - i] for i in range(_SLICES))
    exact = [np.sum([a[i] @ b[k - i] for i in range(k + 1)], axis=0) for k in range(_SLICES)]
    return [rest, *exact[::-1]]
