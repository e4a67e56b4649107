"""Double-double arithmetic: about 106 bits at NumPy's speed, for arrays too large for MPFR.

A number is the unevaluated sum of a complex128's two parts. NumPy orders complex numbers by the real part
and then the imaginary one, so comparing, sorting and rearranging need no code here. A float64 array is
a valid operand as it stands.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import gmpy2
import numpy as np

from adbench.reference import clock
from adbench.reference.arithmetic import PRECISE, Arithmetic, rough
from adbench.reference.linalg import solve
from adbench.reference.products import partial_products

BITS = 104
WORKING_BITS = 160  # for the MPFR numbers that are computed beside the pairs

_CHUNK = 8192  # elements whose temporaries stay in the cache
_NODES = 14  # of each piece of an interpolated function
_EXACT_TERMS = 9  # the higher ones are too small for their rounding to matter
_STEPWISE = frozenset({"floor", "ceil", "rint", "floor_divide", "remainder"})

Parts = tuple[np.ndarray, np.ndarray]


def _add(a: Any, a_low: Any, b: Any, b_low: Any) -> Parts:
    high = a + b
    back = high - a
    return high, ((a - (high - back)) + (b - back)) + (a_low + b_low)


def _halves(a: Any) -> Parts:
    spread = 134217729.0 * a  # 2**27 + 1: Veltkamp's split
    top = spread - (spread - a)
    return top, a - top


def _multiply(a: Any, a_low: Any, b: Any, b_low: Any) -> Parts:
    high = a * b
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    return high, (((a1 * b1 - high) + a1 * b2 + a2 * b1) + a2 * b2) + (a * b_low + a_low * b)


def _divide(a: Any, a_low: Any, b: Any, b_low: Any) -> Parts:
    high = a / b
    product, product_low = _multiply(high, 0.0, b, b_low)
    return high, (((a - product) - product_low) + a_low) / b


def _join(high: np.ndarray, low: np.ndarray, out: np.ndarray) -> None:
    """Write normalised pairs. An infinity or NaN lives in the high part alone."""
    finite = np.isfinite(low)
    if finite.all():
        out.real = total = high + low
        out.imag = low - (total - high)
    else:
        out.real = total = np.where(finite, high + low, high)
        out.imag = np.where(finite, low - (total - high), 0.0)


def _chunked(operation: Callable[..., Parts], a: Any, b: Any) -> Any:
    clock.check()
    flags: Any = [["readonly"], ["readonly"], ["writeonly", "allocate"]]
    operands: Any = [a, b, None]
    with np.nditer(operands, ["external_loop", "buffered"], flags, [complex] * 3, buffersize=_CHUNK) as parts:
        for left, right, out in parts:
            halves = (np.array(part) for part in (left.real, left.imag, right.real, right.imag))
            _join(*operation(*halves), out)
        return parts.operands[2][()]


class Pairs(Arithmetic):
    add = staticmethod(functools.partial(_chunked, _add))
    multiply = staticmethod(functools.partial(_chunked, _multiply))
    divide = staticmethod(functools.partial(_chunked, _divide))

    @staticmethod
    def subtract(a: Any, b: Any) -> Any:
        return _chunked(lambda a, a_low, b, b_low: _add(a, a_low, -b, -b_low), a, b)

    def lift(self, array: Any) -> Any:
        array = np.asarray(array)
        if array.dtype != object:
            return array[()] if array.dtype.kind in "fc" else array.astype(float)[()]
        pairs = np.array(rough(array), dtype=complex)
        pairs.imag = np.where(np.isfinite(pairs.real), rough(array - PRECISE.lift(pairs.real)), 0.0)
        return pairs[()]

    def map(self, name: str, *arrays: Any, **params: Any) -> Any:
        first = arrays[0]
        if name == "integer_power" and 0 < abs(params["exponent"]) <= 16:
            power = functools.reduce(self.multiply, [first] * abs(params["exponent"]))
            return power if params["exponent"] > 0 else self.divide(1.0, power)
        if len(arrays) == 1 and name not in _STEPWISE:
            return _interpolate(name, tuple(params.items()), np.asarray(first, dtype=complex))[()]
        if len(arrays) == 2 and all(np.isfinite(array).all() for array in arrays):
            composed = self._compose(name, *arrays)
            if composed is not None and np.isfinite(composed).all():
                return composed
        *fixed, last = arrays
        if fixed and name not in _STEPWISE and not any(map(np.ndim, fixed)):  # such as one order for all
            return _interpolate(
                name, (("fixed", tuple(map(complex, fixed))),), np.asarray(last, dtype=complex)
            )[()]
        return _one_by_one(name, params, *arrays)

    def _compose(self, name: str, a: Any, b: Any) -> Any:
        """A function of two finite numbers from functions of one, or None."""
        if name == "logaddexp":
            top = np.maximum(a, b)
            return self.add(top, self.map("softplus", self.subtract(np.minimum(a, b), top)))
        if name == "power":
            return self.map("exp", self.multiply(b, self.map("log", a)))
        if name in ("xlogy", "xlog1py"):
            return np.where(a == 0, 0.0, self.multiply(a, self.map(name[1:-1], b)))
        if name == "betaln":
            each = self.add(self.map("gammaln", a), self.map("gammaln", b))
            return self.subtract(each, self.map("gammaln", self.add(a, b)))
        if name == "hypot":
            return self.map("sqrt", self.add(self.multiply(a, a), self.multiply(b, b)))
        return None

    def sum(self, array: Any, axis: int | tuple[int, ...]) -> Any:
        for each in sorted(np.atleast_1d(axis) % array.ndim, reverse=True):
            rows = np.moveaxis(array, each, 0)
            while len(rows) > 1:
                half = len(rows) // 2
                folded = self.add(rows[:half], rows[half : 2 * half])
                rows = np.concatenate([folded, rows[-1:]]) if len(rows) % 2 else folded
            array = rows[0]
        return array

    def matmul(self, left: Any, right: Any) -> Any:
        if right.ndim == 1:
            return self.matmul(left, right[:, None])[..., 0][()]
        if left.ndim == 1:
            return self.matmul(left[None], right)[0]
        # Slicing pays where each entry is used many times.
        if min(left.shape[-2], right.shape[-1]) > 2 and (parts := partial_products(left, right)):
            return functools.reduce(self.add, parts)
        rows = max(1, 64 * _CHUNK // right.size)
        blocks = [
            self.sum(self.multiply(left[..., start : start + rows, :, None], right[..., None, :, :]), -2)
            for start in range(0, left.shape[-2], rows)
        ]
        return np.concatenate(blocks, -2)

    def accumulate(self, name: str, array: Any, axis: int) -> Any:
        running = np.moveaxis(self.copy(array), axis, 0)
        for shift in 2 ** np.arange(math.ceil(math.log2(len(running)))):
            running[shift:] = getattr(self, name)(running[shift:], running[:-shift])
        return np.moveaxis(running, 0, axis)

    def scatter_add(self, values: Any, indices: np.ndarray, size: int) -> Any:
        return self.lift(PRECISE.scatter_add(PRECISE.lift(values), indices, size))

    def copy(self, array: Any) -> Any:
        return np.array(array, dtype=complex)


PAIRS = Pairs()


def _precisely(name: str, *arrays: Any, fixed: tuple[complex, ...] = (), **params: Any) -> Any:
    return PRECISE.map(name, *map(PRECISE.lift, (*fixed, *arrays)), **params)


def _one_by_one(name: str, params: dict[str, Any], *arrays: Any) -> Any:
    return PAIRS.lift(_precisely(name, *arrays, **params))


def _interpolate(name: str, params: tuple[Any, ...], array: np.ndarray, bits: int = 6) -> np.ndarray:
    """A function of one number by polynomial pieces that were fitted to MPFR's values and held against them.

    A piece spans the numbers that share an exponent and `bits` leading bits. Where it fails its test the
    numbers go to narrower pieces, and at last to MPFR.
    """
    flat = array.ravel()
    if flat.size < 4 * _NODES or bits > 14:
        distinct, back = np.unique(flat, return_inverse=True, equal_nan=False)
        return _one_by_one(name, dict(params), distinct)[back].reshape(array.shape)
    keys = np.ascontiguousarray(flat.real).view(np.uint64) >> np.uint64(52 - bits)
    distinct, piece_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
    middles = ((distinct << np.uint64(52 - bits)) | np.uint64(1 << (51 - bits))).view(float)
    radii = np.ldexp(1.0, np.frexp(middles)[1] - bits - 2)
    usable = (counts >= _NODES) & (abs(middles) > 1e-200) & (abs(middles) < 1e200)
    table = np.full((_NODES, len(distinct)), np.nan, dtype=complex)
    for piece in np.flatnonzero(usable):
        table[:, piece] = _fit(name, params, float(middles[piece]), float(radii[piece]))
    highs, lows = table.real.copy(), table.imag.copy()

    result = np.empty_like(flat)
    for start in range(0, flat.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        at = piece_of[part]
        t, t_low = _add((flat[part].real - middles[at]) / radii[at], 0.0, flat[part].imag / radii[at], 0.0)
        high, low = highs[-1][at], np.zeros(len(at))
        for term in range(_NODES - 2, -1, -1):
            if term >= _EXACT_TERMS:
                high = high * t + highs[term][at]
            else:
                high, low = _add(*_multiply(high, low, t, t_low), highs[term][at], lows[term][at])
        _join(high, low, result[part])
    left = np.isnan(highs[0])[piece_of]
    for rest, narrower in ((left & usable[piece_of], bits + 4), (left & ~usable[piece_of], 52)):
        if rest.any():
            result[rest] = _interpolate(name, params, flat[rest], narrower)
    return result.reshape(array.shape)


@functools.cache
def _fitting() -> tuple[np.ndarray, np.ndarray]:
    """Chebyshev nodes, and the matrix from values there to a polynomial's coefficients."""
    with gmpy2.context(precision=2 * WORKING_BITS):
        nodes = PRECISE.lift(np.cos(np.pi * (np.arange(_NODES) + 0.5) / _NODES))
        powers = np.stack([nodes**term for term in range(_NODES)], axis=1)
        return nodes, solve(PRECISE, powers, PRECISE.lift(np.eye(_NODES)))


@functools.lru_cache(maxsize=100_000)
def _fit(name: str, params: tuple[Any, ...], middle: float, radius: float) -> np.ndarray:
    """One piece's coefficients, or NaN if it misses the function at either end."""
    nodes, to_coefficients = _fitting()
    with gmpy2.context(precision=WORKING_BITS):
        where = middle + radius * np.concatenate([nodes, PRECISE.lift([1.0, -1.0])])
        values = _precisely(name, where, **dict(params))
        coefficients = to_coefficients @ values[:_NODES]
        even, odd = coefficients[::2].sum(), coefficients[1::2].sum()
        miss = abs(even + odd - values[-2]) + abs(even - odd - values[-1])
        fits = miss <= 2.0 ** (2 - BITS) * (abs(values[-2]) + abs(values[-1]))
        return PAIRS.lift(coefficients) if fits else np.full(_NODES, np.nan)
