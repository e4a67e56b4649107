"""Arithmetic and elementary functions of complex numbers, on NumPy's principal branches."""

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from adbench.frontends.numpy.library.arguments import translation
from adbench.frontends.numpy.library.complexes import (
    RULES,
    Complex,
    as_complex_array,
    is_complex,
    is_zero,
    joined,
    parts,
    rule,
)
from adbench.frontends.numpy.library.relatives import remember
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.tracer import asarray, is_traced

_LARGEST_WHOLE_POWER = 64


def _parts(item: Any) -> tuple[Any, Any]:
    return parts(as_complex_array(item) if isinstance(item, list | tuple) and is_complex(item) else item)


def _plus(a: Any, b: Any) -> Any:
    return b if is_zero(a) else a if is_zero(b) else a + b


def _minus(a: Any, b: Any) -> Any:
    return a if is_zero(b) else -b if is_zero(a) else a - b


def _times(a: Any, b: Any) -> Any:
    for unit, other in ((a, b), (b, a)):
        if type(unit) is float and unit == 1:  # as in 1j
            return other
    return a * b


def product(multiply: Callable[[Any, Any], Any], left: Any, right: Any) -> Complex:
    """Of any product that is linear in each of its two factors."""
    (a, b), (c, d) = _parts(left), _parts(right)

    def times(first: Any, second: Any) -> Any:
        return 0.0 if is_zero(first) or is_zero(second) else multiply(first, second)

    return joined(_minus(times(a, c), times(b, d)), _plus(times(a, d), times(b, c)))


rule(np.add)(lambda a, b: joined(*map(_plus, _parts(a), _parts(b))))
rule(np.subtract)(lambda a, b: joined(*map(_minus, _parts(a), _parts(b))))
rule(np.multiply)(lambda a, b: product(_times, a, b))
rule(np.negative)(lambda z: joined(*(_minus(0.0, part) for part in _parts(z))))
rule(np.positive)(lambda z: joined(*_parts(z)))
rule(np.real)(lambda z: as_complex_array(z).real)
rule(np.imag)(lambda z: as_complex_array(z).imag)


@rule(np.conjugate, np.ndarray.conj, np.ndarray.conjugate)
def conjugate(z: Any) -> Complex:
    real, imag = _parts(z)
    return joined(real, _minus(0.0, imag))


@rule(np.divide)
def divide(z: Any, by: Any) -> Complex:
    size, imag = _parts(by)
    if not is_zero(imag):
        # By the divisor's direction and then its size, whose square could overflow.
        real, size = size, np.hypot(size, imag)
        z = product(_times, z, joined(real / size, -imag / size))
    return joined(*(part / size for part in _parts(z)))


@rule(np.absolute)
def modulus(z: Any) -> Any:
    """Its slope at zero is zero, as with the complex numbers of JAX and PyTorch."""
    real, imag = _parts(z)
    if is_zero(real) or is_zero(imag):
        return abs(_plus(real, imag))
    vanishes = abs(real) + abs(imag) <= 0
    size = np.where(vanishes, 0.0, np.hypot(np.where(vanishes, 1.0, real), imag))
    return remember(size, "square", real**2 + imag**2)


@translation(np.angle)
@rule(np.angle)
def angle(z: Any, deg: bool = False) -> Any:
    real, imag = _parts(z)
    turn = np.arctan2(imag, real)
    return turn * (180 / math.pi) if deg else turn


def _polar(size: Any, turn: Any) -> Complex:
    return (
        joined(size, 0.0) if is_zero(turn) else joined(_times(size, np.cos(turn)), _times(size, np.sin(turn)))
    )


@rule(np.exp)
def exp(z: Any) -> Complex:
    real, imag = _parts(z)
    return _polar(1.0 if is_zero(real) else np.exp(real), imag)


@rule(np.expm1)
def expm1(z: Any) -> Complex:
    real, imag = _parts(z)
    return joined(np.expm1(real) * np.cos(imag) - 2 * np.sin(imag / 2) ** 2, np.exp(real) * np.sin(imag))


@rule(np.log)
def log(z: Any) -> Complex:
    return joined(np.log(np.hypot(*_parts(z))), angle(z))


@rule(np.log1p)
def log1p(z: Any) -> Complex:
    real, imag = _parts(z)
    return joined(np.log1p(real * (2 + real) + imag**2) / 2, np.arctan2(imag, 1 + real))


@rule(np.sqrt)
def sqrt(z: Any) -> Complex:
    """The larger part comes from a sum that cannot cancel, and the other from it."""
    real, imag = _parts(z)
    right = real >= 0
    larger = np.sqrt((np.hypot(real, imag) + np.where(right, real, -real)) / 2)
    smaller, sign = imag / np.where(larger > 0, 2 * larger, 1.0), np.where(imag < 0, -1.0, 1.0)
    return joined(np.where(right, larger, sign * smaller), np.where(right, smaller, sign * larger))


def _whole_power(z: Any, exponent: int) -> Complex:
    if exponent < 0:
        return divide(1.0, _whole_power(z, -exponent))
    if exponent < 2:
        return joined(*_parts(z)) if exponent else joined(np.ones(np.shape(z)), 0.0)
    real, imag = _parts(_whole_power(z, exponent // 2))
    square = joined(real**2 - imag**2, 2 * real * imag)
    return square * z if exponent % 2 else square


@rule(np.power, np.float_power)
def power(z: Any, exponent: Any) -> Complex:
    if not (is_traced(exponent) or is_complex(exponent) or np.ndim(exponent)):
        if float(exponent).is_integer() and abs(exponent) <= _LARGEST_WHOLE_POWER:
            return _whole_power(z, int(exponent))
        if exponent == 0.5:
            return sqrt(z)
    if is_traced(exponent) or is_complex(exponent) or np.all(exponent):
        return exp(product(_times, exponent, log(z)))
    return exp(product(_times, exponent, log(np.where(np.asarray(exponent) == 0, 1.0, z))))


def _wave(first: Any, second: Any, third: Any, fourth: Any) -> Callable[[Any], Complex]:
    def wave(z: Any) -> Complex:
        real, imag = _parts(z)
        return joined(first(real) * second(imag), third(real) * fourth(imag))

    return wave


@rule(np.tanh)
def tanh(z: Any) -> Complex:
    """Kahan's form, in which nothing overflows."""
    real, imag = _parts(z)
    slope, turn = np.tanh(real), np.tan(imag)
    return divide(joined(slope, turn), joined(1.0, slope * turn))


def _both(test: Any, combine: Any) -> Callable[..., Any]:
    return lambda *operands: combine(*map(test, *map(_parts, operands)))


def _ordered(strictly: Any, at_a_tie: Any) -> Callable[[Any, Any], Any]:
    """NumPy compares the real parts first."""

    def compare(left: Any, right: Any) -> Any:
        (a, b), (c, d) = _parts(left), _parts(right)
        return strictly(a, c) | ((a == c) & at_a_tie(b, d))

    return compare


@rule(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return modulus(RULES[np.subtract](a, b)) <= atol + rtol * modulus(b)


@rule(np.real_if_close)
def real_if_close(a: Any, tol: float = 100) -> Any:
    """Real, and NaN where NumPy would leave the array complex."""
    a = as_complex_array(a)
    return np.where(np.all(abs(a.imag) < tol * (np.finfo(float).eps if tol > 1 else 1)), a.real, np.nan)


RULES.update(
    {
        np.sin: _wave(np.sin, np.cosh, np.cos, np.sinh),
        np.cos: _wave(np.cos, np.cosh, lambda a: -np.sin(a), np.sinh),
        np.sinh: _wave(np.sinh, np.cos, np.cosh, np.sin),
        np.cosh: _wave(np.cosh, np.cos, np.sinh, np.sin),
        np.tan: lambda z: -1j * tanh(product(_times, 1j, z)),
        np.square: lambda z: _whole_power(z, 2),
        np.reciprocal: lambda z: divide(1.0, z),
        np.log2: lambda z: log(z) / math.log(2),
        np.log10: lambda z: log(z) / math.log(10),
        np.equal: _both(np.equal, np.logical_and),
        np.not_equal: _both(np.not_equal, np.logical_or),
        np.isfinite: _both(np.isfinite, np.logical_and),
        np.isnan: _both(np.isnan, np.logical_or),
        np.isinf: _both(np.isinf, np.logical_or),
        np.less: _ordered(np.less, np.less),
        np.less_equal: _ordered(np.less, np.less_equal),
        np.greater: _ordered(np.greater, np.greater),
        np.greater_equal: _ordered(np.greater, np.greater_equal),
        np.isreal: lambda z: as_complex_array(z).imag == 0,
        np.iscomplex: lambda z: as_complex_array(z).imag != 0,
    }
)


@translates(complex, np.complex128)
def make(real: Any = 0.0, imag: Any = 0.0) -> Complex:
    return (
        joined(real, imag) if not is_complex((real, imag)) else RULES[np.add](real, product(_times, 1j, imag))
    )


for _name in (
    "exp",
    "log10",
    "sqrt",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "isfinite",
    "isnan",
    "isinf",
):
    translates(getattr(cmath, _name))(RULES[getattr(np, _name)])
translates(cmath.log)(lambda z, base=None: log(z) if base is None else log(z) / log(base))
translates(cmath.phase)(angle)
translates(cmath.polar)(lambda z: (modulus(z), angle(z)))
translates(cmath.rect)(lambda size, turn: _polar(asarray(size), asarray(turn)))
