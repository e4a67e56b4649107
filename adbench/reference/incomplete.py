"""The incomplete gamma and beta functions inside their domains, at the context's precision.

Ball arithmetic takes minutes for these at large shapes. A series of positive terms or a continued fraction
needs a few times the square root of the shape in steps. One that needs too many gives NaN.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import gmpy2 as mp
from gmpy2 import mpfr

from adbench.reference import clock

_TERMS = 300_000
_GUARD = 32  # bits


def _bits_of(*numbers: Any) -> int:
    """What is lost where the logarithms of a density's factors cancel, or a tail is taken from 1."""
    return sum(abs(mp.get_exp(number)) for number in numbers) + _GUARD


def _steps() -> Iterator[int]:
    for start in range(1, _TERMS, 1000):
        clock.check()
        yield from range(start, start + 1000)


def _fraction(first: Any, terms: Iterator[tuple[Any, Any]], bits: int) -> Any:
    """`first + a1 / (b1 + a2 / (b2 + ...))`, by Lentz's method."""
    value, ahead, behind, small = first, first, mpfr(0), mp.exp2(-bits - 8)
    tiny = small**4
    for numerator, denominator in terms:
        ahead, behind = (
            denominator + numerator / ahead or tiny,
            1 / (denominator + numerator * behind or tiny),
        )
        value *= (factor := ahead * behind)
        if abs(factor - 1) < small:
            return value
    return mpfr("nan")


def gamma_tail(a: Any, z: Any, upper: bool) -> Any:
    """The regularised integral from 0 to `z`, or from `z` on."""
    bits = mp.get_context().precision
    # The upper tail is about 2**-depth, and is taken from 1 unless that would double the bits.
    depth = (z - a - a * mp.log(z / a)) / mp.const_log2() if z > a else 0
    if _bits_of(a) > 10 * bits:
        return mpfr("nan")
    with mp.context(precision=bits + _bits_of(a, max(z, a)) + (int(depth) if depth < bits else 0)) as context:
        density = mp.exp(a * mp.log(z) - z - mp.lgamma(a)[0])
        if depth >= bits:
            terms = ((k * (a - k), z + 2 * k + 1 - a) for k in _steps())
            above = density / _fraction(z + 1 - a, terms, bits)
            found = above if upper else 1 - above
        else:
            term = total = 1 / a
            small, below = mp.exp2(-context.precision), mpfr("nan")
            for k in _steps():
                term *= z / (a + k)
                total += term
                if term < small * total:
                    below = density * total
                    break
            found = 1 - below if upper else below
    return +found


def beta_tail(a: Any, b: Any, z: Any) -> Any:
    """The regularised integral from 0 to `z`."""
    bits = mp.get_context().precision
    if (extra := _bits_of(a, b)) > 10 * bits:
        return mpfr("nan")
    with mp.context(precision=bits + extra):
        logs = a * mp.log(z) + b * mp.log1p(-z) + mp.lgamma(a + b)[0] - mp.lgamma(a)[0] - mp.lgamma(b)[0]
        # The fraction converges quickly below the mean, so above it the other tail is taken.
        if mirrored := z * (a + b + 2) > a + 1:
            a, b, z = b, a, 1 - z

        def pair(m: int) -> list[tuple[Any, Any]]:
            odd = -(a + m - 1) * (a + b + m - 1) * z / ((a + 2 * m - 2) * (a + 2 * m - 1))
            return [(odd, 1), (m * (b - m) * z / ((a + 2 * m - 1) * (a + 2 * m)), 1)]

        terms = itertools.chain.from_iterable(map(pair, _steps()))
        tail = mp.exp(logs) / a / _fraction(mpfr(1), terms, bits + extra - _GUARD)
        found = 1 - tail if mirrored else tail
    return +found
