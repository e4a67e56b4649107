"""Bessel functions of real order, good to about 1e-13 in value and in their first two derivatives.

K and I can be differentiated in the order too. Every arm of a `where` gets arguments at which it is finite.
"""

import functools
import math
from typing import Any

import numpy as np
import scipy.special as sp
from numpy.polynomial import Polynomial

from adbench.errors import UnsupportedError
from adbench.program.expansions.terms import Term, repeat

_NODES = 96
_DEPTH = 42.0  # the integrand is dropped where it is this many powers of e below its peak
_TINY = 1e-8  # below it, x**2 is lost beside 1
_FAR = 40.0  # from this hypot(order, x), Debye's expansion is exact in float64


def kve(v: Term, x: Term) -> Term:
    """The integral of exp(-x (cosh t - 1)) cosh(v t) over t > 0, by the midpoint rule around its peak."""
    z = (x > _TINY).where(x, _TINY)
    order, size = abs(v.held()), v.apply("hypot", v, z).held()
    peak, reach = np.arcsinh(order / z.held()), _DEPTH / size
    start = np.maximum(peak - (reach + np.sqrt(reach * (reach + 8.0))) / 2.0, 0.0)
    step = (peak + 2.0 * np.arcsinh(np.sqrt(reach / 2.0)) - start) / float(_NODES)
    t = start.column + step.column * x.constant(np.arange(_NODES) + 0.5, "midpoints")
    drop, rise = (2.0 * z).column * np.sinh(t / 2.0) ** 2, v.column * t
    heights = np.exp(rise - drop) + np.exp(-rise - drop)
    area = heights.reduce("sum", -1) * step / 2.0

    # Nearer to zero K is a sum of x**v and x**-v, which its value and slope at z fix.
    slope = (heights * drop).reduce("sum", -1) * step / 2.0 + z * area
    near = (x > 0.0) & (x <= _TINY)
    small = near.where(x, _TINY)
    distance = math.log(_TINY) - np.log(small)
    onward = area * np.cosh(v * distance) + slope * distance * _sinhc(v * distance)
    return (x > _TINY).where(area, near.where(onward * np.exp(small - _TINY), _at_zero(x, math.inf)))


def _sinhc(a: Term) -> Term:
    small = abs(a) < 0.01
    safe = small.where(1.0, a)
    return small.where(1.0 + a**2 / 6.0 * (1.0 + a**2 / 20.0 * (1.0 + a**2 / 42.0)), np.sinh(safe) / safe)


def _at_zero(x: Term, limit: Any) -> Term:
    """For an `x` that is not positive."""
    return (x >= 0.0).where(limit, math.nan)


def _half_turns(v: Term) -> tuple[Term, Term]:
    """The sine and cosine of pi * v. The sine is exactly zero for a whole number."""
    whole = np.rint(v)
    # Not `whole % 2`, whose slope Julia's rules give as NaN at an even number.
    sign, rest = 1.0 - 2.0 * (whole - 2.0 * np.floor(whole / 2.0)), math.pi * (v - whole)
    return sign * np.sin(rest), sign * np.cos(rest)


def _on_both_sides(v: Term, x: Term, result: Term) -> Term:
    """From I or J at abs(x). They are real for a negative x only if the order is whole."""
    sine, cosine = _half_turns(v.held())
    return (x >= 0.0).where(1.0, (abs(sine) > 0.0).where(math.nan, cosine)) * result


def ive(v: Term, x: Term) -> Term:
    order, z = (v < 0.0).where(-v, v), (x < 0.0).where(-x, x)
    far = np.hypot(order, z).held() >= _FAR
    far = far & (z > 0.0)
    near = far.where(1.0, z)
    result = far.where(_debye(order, far.where(z, _FAR)), _series(order, near, 1.0, 56) * np.exp(-near))
    reflected = (v < 0.0) & (z > 0.0) if v.value.constant is None else (v < 0.0) & (v % 1.0 > 0.0)
    if reflected.value.constant is None or reflected.value.constant.any():
        safe, turns = reflected.where(z, 1.0), reflected.where(order, 0.0)
        result = result + 2 / math.pi * _half_turns(turns)[0] * kve(turns, safe) * np.exp(-2.0 * safe)
    return _on_both_sides(v, x, result)


def _series(v: Term, x: Term, sign: float, count: int) -> Term:
    """The power series of I, or with a `sign` of -1 that of J."""
    k = x.constant(np.arange(1.0, count + 1), "terms")
    ratios = (sign / 4 * x**2).column / (k * (k + v.column))
    total = 1.0 + x.apply("cumprod", ratios, axis=len(ratios.shape) - 1).reduce("sum", -1)
    # x**0 and x**1 are written out: libraries differ on the derivatives of a power at zero.
    known = v.value.constant is not None
    plain, linear = ((v <= 0.0), (v >= 1.0) & (v <= 1.0)) if known else (x.constant(False, "never"),) * 2
    leading = plain.where(1.0, linear.where(x / 2.0, ((plain | linear).where(1.0, x) / 2.0) ** v))
    return leading * np.exp(-sp.gammaln(v + 1.0)) * total


@functools.cache
def _debye_coefficients(count: int = 13) -> np.ndarray:
    """Row j has the coefficient of p**(2j) in U_k(p) / p**k, for each k: DLMF 10.41.9."""
    table, u = np.zeros((count, count)), Polynomial([1.0])
    for k in range(count):
        table[: k + 1, k] = u.coef[k::2]
        u = Polynomial([0, 0, 0.5, 0, -0.5]) * u.deriv() + (Polynomial([1, 0, -5]) * u).integ() / 8
    return table


def _debye(v: Term, x: Term) -> Term:
    """In powers of 1 / hypot(v, x), so that it holds for a large argument as for a large order."""
    size, table = v.apply("hypot", v, x), _debye_coefficients()
    share = ((v / size) ** 2).column
    coefficients = x.constant(table[-1], "debye")
    for row in table[-2::-1]:
        coefficients = coefficients * share + x.constant(row, "debye")
    powers = np.exp(np.log(size).column * x.constant(-0.5 - np.arange(len(table)), "powers"))
    exponent = v**2 / (size + x) - v * np.arcsinh(v / x)
    return np.exp(exponent) / math.sqrt(2 * math.pi) * (coefficients * powers).reduce("sum", -1)


def _hankel(v: Term, x: Term) -> tuple[Term, Term]:
    """J and Y for an order from 0 to 2, by Hankel's integral along its steepest path."""
    scale = x.apply("minimum", x, 1.0).held()
    step = (8.4 - np.log(scale)) / 160.0
    s = step.column * x.constant(np.arange(160.0), "nodes") - 4.3
    log_u = np.log(scale).column + s - np.exp(-s)
    u, power = np.exp(log_u), (v - 0.5).column
    slant = u / (2.0 * x).column
    sizes = np.exp((power + 1.0) * log_u - u + power * np.log(np.hypot(1.0, slant))) * (1.0 + np.exp(-s))
    turn = power * np.arctan(slant) - math.pi / 2 * (power + 1.0)
    factor = step * np.sqrt(2 / math.pi / x) / sp.gamma(v + 0.5)
    real, imag = ((sizes * wave(turn)).reduce("sum", -1) * factor for wave in (np.cos, np.sin))
    return real * np.cos(x) - imag * np.sin(x), real * np.sin(x) + imag * np.cos(x)


def _cylinder(v: Term, x: Term) -> tuple[Term, Term, Term]:
    """J and Y at an order of at least zero, and Y at the next. J holds only from x = order on."""
    shape, trips = np.broadcast_shapes(v.shape, x.shape), np.floor(v)
    base = v - trips
    pairs = [term.spread(shape) for order in (base, base + 1.0) for term in _hankel(order, x)]

    def upward(k: Term, j: Term, y: Term, next_j: Term, next_y: Term) -> list[Term]:
        going, factor = k <= trips, 2.0 * (base + k) / x
        moved = (next_j, next_y, factor * next_j - j, factor * next_y - y)
        return [going.where(new, old) for new, old in zip(moved, (j, y, next_j, next_y))]

    j, y, _, next_y = repeat(upward, pairs, np.arange(1, _largest(trips) + 1))
    return j, y, next_y


def _largest(v: Term) -> float:
    if v.value.constant is None:
        raise UnsupportedError("The library has no Bessel function J or Y whose order is not fixed.")
    return float(np.nanmax(v.value.constant, initial=0.0))


def _first_kind(v: Term, x: Term) -> Term:
    near = x < 2.0
    z = near.where(2.0, x)
    result, y, next_y = _cylinder(v, z)
    if _largest(v) > 2:
        # Below its order J is lost in that recurrence. Its ratio to the next one and the Wronskian give it.
        low = z < v
        safe = low.where(z, 1.0)
        depth = np.arange(math.ceil(16 + 8 * _largest(v) ** (1 / 3)), 0, -1)
        (ratio,) = repeat(
            lambda k, ratio: [safe / (2.0 * (v + k) - safe * ratio)], [(0.0 * safe).spread(y.shape)], depth
        )
        result = low.where(2 / math.pi / safe / low.where(ratio * y - next_y, 1.0), result)
    return near.where(_series(v, near.where(x, 1.0), -1.0, 14), result)


def _second_kind(v: Term, x: Term) -> Term:
    return (x > 0.0).where(_cylinder(v, (x > 0.0).where(x, 1.0))[1], _at_zero(x, -math.inf))


def _reflected(v: Term, x: Term, own: Any, other: Any, sign: float) -> Term:
    """At a negative order each kind is a mixture of both."""
    order, result = abs(v), own(abs(v), x)
    if not _largest(-v):
        return result
    sine, cosine = _half_turns((v < 0.0).where(order, 0.0))
    mixed, cosine = abs(sine) > 0.0, (abs(cosine) < 1e-15).where(0.0, cosine)
    return cosine * result + sign * sine * mixed.where(other(order, mixed.where(x, 1.0)), 0.0)


def jv(v: Term, x: Term) -> Term:
    return _on_both_sides(v, x, _reflected(v, (x < 0.0).where(-x, x), _first_kind, _second_kind, -1.0))


def yv(v: Term, x: Term) -> Term:
    return _reflected(v, x, _second_kind, _first_kind, 1.0)


BESSEL = {"kve": kve, "ive": ive, "jv": jv, "yv": yv}
