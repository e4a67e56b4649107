"""Every elementwise primitive on one MPFR number, at the context's precision and with SciPy's edge cases."""

import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import flint
import gmpy2 as mp
import numpy as np
import scipy.special
from gmpy2 import mpfr

from adbench.reference import clock
from adbench.reference.incomplete import beta_tail, gamma_tail

NAN, INF, ZERO, ONE = mpfr("nan"), mpfr("inf"), mpfr(0), mpfr(1)

# Arb keeps its precision in one variable for the whole process.
ARB_LOCK = threading.Lock()


def as_ball(number: Any) -> Any:
    mantissa, exponent = number.as_mantissa_exp()
    return flint.arb((int(mantissa), int(exponent)))


def _arb(function: Callable[..., Any], *numbers: Any) -> Any:
    """`function` of finite numbers in ball arithmetic, with more bits until the ball is tight."""
    bits = mp.get_context().precision
    with ARB_LOCK:
        for working in (bits + 32, 2 * bits + 64, 8 * bits, 32 * bits):
            clock.check()
            with flint.ctx.workprec(working):
                ball = function(*map(as_ball, numbers))
                if ball.is_finite() and ball.rel_accuracy_bits() >= bits:
                    return midpoint(ball)
    return NAN


def midpoint(ball: Any) -> Any:
    mantissa, exponent = ball.mid().man_exp()
    return _scaled(mpfr(int(mantissa)), max(-(2**31), min(2**31, int(exponent))))


def _scaled(number: Any, exponent: int) -> Any:
    return mp.mul_2exp(number, exponent) if exponent >= 0 else mp.div_2exp(number, -exponent)


def _is_pole(a: Any) -> bool:
    return a <= 0 and mp.is_integer(a)


def _periodic(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Beyond float64's range, MPFR would work out as many digits of pi as the argument has."""
    return lambda a: function(a) if abs(a) < 2**1024 else NAN


def _softplus(a: Any) -> Any:
    return a + mp.log1p(mp.exp(-a)) if a > 0 else mp.log1p(mp.exp(a))


def _logaddexp(a: Any, b: Any) -> Any:
    if a == b:
        return a + mp.const_log2()
    return a + _softplus(b - a) if a > b else b + _softplus(a - b)


def _floor_divide(a: Any, b: Any) -> Any:
    if b == 0:
        return a / b
    rest = mp.fmod(a, b)
    return mp.rint((a - rest) / b) - (rest != 0 and (rest < 0) != (b < 0))


def _remainder(a: Any, b: Any) -> Any:
    rest = mp.fmod(a, b)
    return rest + b if rest != 0 and (rest < 0) != (b < 0) else rest


def _gammaln(a: Any) -> Any:
    if a > 0 and a != INF:
        return _arb(flint.arb.lgamma, a)
    return a if a == -INF else mp.lgamma(a)[0]


def _polygamma(a: Any, order: int) -> Any:
    if not mp.is_finite(a):
        return NAN if a != INF else ZERO if order else INF
    if _is_pole(a):
        return (INF if order % 2 else -INF) if order or a == 0 else NAN
    return _arb(lambda z: flint.acb(z).polygamma(order).real if order else z.digamma(), a)


def _erfc(a: Any) -> Any:
    return _arb(flint.arb.erfc, a) if abs(a) < 1e9 else mp.erfc(a)


def _log_erfcx(a: Any) -> Any:
    """For large `a`, where erfc itself is below even MPFR's range."""
    return _arb(lambda z: ((z * z).hypgeom_u(0.5, 0.5) / flint.arb.pi().sqrt()).log(), a)


def _erfcx(a: Any) -> Any:
    if a > 1000:
        return ZERO if a == INF else mp.exp(_log_erfcx(a))
    return mp.exp(a * a) * _erfc(a)


def _ndtr(a: Any) -> Any:
    return _erfc(-a / mp.sqrt(2)) / 2


def _log_ndtr(a: Any) -> Any:
    if -INF < a < -1000:
        return _log_erfcx(-a / mp.sqrt(2)) - a * a / 2 - mp.const_log2()
    return mp.log1p(-_ndtr(-a)) if a > 0 else mp.log(_ndtr(a))


def _erfinv(a: Any) -> Any:
    return _arb(flint.arb.erfinv, a) if abs(a) < 1 else a * INF if abs(a) == 1 else NAN


def _ndtri(p: Any) -> Any:
    if 0 < p < 1:
        return -mp.sqrt(2) * _arb(flint.arb.erfcinv, 2 * p)
    return -INF if p == 0 else INF if p == 1 else NAN


def _gamma_tail(a: Any, z: Any, upper: bool) -> Any:
    if not (a >= 0 and z >= 0) or (a == z and a in (0, INF)):
        return NAN
    if z == 0 or a == INF:
        return ONE if upper else ZERO
    if a == 0 or z == INF:
        return ZERO if upper else ONE
    return gamma_tail(a, z, upper)


def _betainc(a: Any, b: Any, z: Any) -> Any:
    if not (0 < a < INF and 0 < b < INF and 0 <= z <= 1):
        return NAN
    return z if z in (0, 1) else beta_tail(a, b, z)


def _scaled_bessel(a: Any, order: int) -> Any:
    if not mp.is_finite(a):
        return 1 / a
    value = _arb(lambda z: z.bessel_i(order, scaled=True), abs(a))
    return -value if order and a < 0 else value


# Each kind in Arb, and whether it is finite at zero and real for a negative argument at whole orders.
_BESSEL: dict[str, tuple[Callable[..., Any], bool]] = {
    "kve": (lambda v, z: z.bessel_k(v, scaled=True), False),
    "ive": (lambda v, z: z.bessel_i(v, scaled=True), True),
    "jv": (lambda v, z: z.bessel_j(v), True),
    "yv": (lambda v, z: z.bessel_y(v), False),
}


def _bessel_value(name: str, v: Any, z: Any) -> Any:
    bits = mp.get_context().precision
    if name != "kve" or not 24 < z < bits or abs(v) > 50:
        return _arb(_BESSEL[name][0], v, z)
    # Arb's series for K loses 3z bits here. The trapezoid rule's error is bounded along Im t = 1.
    step = mpfr(2 * math.pi / (0.7 * bits + 0.46 * float(z) + 0.62 * abs(float(v)) + 8))
    with mp.context(precision=bits + 32):
        total, term, count = mpfr(0.5), ONE, 0
        while term > mp.div_2exp(total, bits + 8):
            count += 1
            term = mp.exp(z * (1 - mp.cosh(count * step))) * mp.cosh(v * (count * step))
            total += term
    return total * step


def _bessel(name: str, v: Any, z: Any) -> Any:
    if z < 0 and _BESSEL[name][1] and mp.is_integer(v):
        return _bessel(name, v, -z) * (-1 if v % 2 else 1)
    if not (0 < z < INF and mp.is_finite(v)):
        return mpfr(getattr(scipy.special, name)(float(v), float(z)))  # zero, one, an infinity or NaN
    if v != float(v) or abs(v) > 1000 or not 1e-30 < z < 1e4:
        return _bessel_value(name, v, z)
    # Differences come back to nearly the same argument many times.
    anchor, total = float(np.float32(float(z))), ZERO
    step = z - anchor
    for coefficient in _bessel_series(name, float(v), anchor, mp.get_context().precision):
        total = total * step + coefficient
    return total * mp.exp(step if name == "kve" else -step) if name in ("kve", "ive") else total


@functools.lru_cache(maxsize=20_000)
def _bessel_series(name: str, order: float, anchor: float, bits: int) -> list[Any]:
    """Taylor coefficients from Bessel's equation, highest first, for steps up to 2**-24 of the anchor."""
    with mp.context(precision=bits + 32):
        v, a, sign = mpfr(order), mpfr(anchor), -1 if name in ("kve", "ive") else 1
        value, following = (_bessel_value(name, each, a) for each in (v, v + 1))
        terms = [ZERO, ZERO, value, v / a * value + (following if name == "ive" else -following)]
        for n in range(int(bits / (24 - math.log2(2 + anchor + abs(order)))) + 1):
            earliest, earlier, last, latest = terms[-4:]
            total = a * (n + 1) * (2 * n + 1) * latest + (n * n - v * v + sign * a * a) * last
            terms.append(-(total + sign * (2 * a * earlier + earliest)) / (a * a * (n + 1) * (n + 2)))
    return terms[:1:-1]


_DIRECT = "sqrt cbrt exp expm1 log log1p log2 log10 hypot sinh cosh tanh rint gamma"

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(mp, name) for name in _DIRECT.split()},
    **{
        f"arc{name}": getattr(mp, f"a{name}")
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    **{name: _periodic(getattr(mp, name)) for name in ("sin", "cos", "tan")},
    "power": lambda a, b: a**b,
    "integer_power": lambda a, exponent: a**exponent,
    "floor": mp.rint_floor,
    "ceil": mp.rint_ceil,
    "remainder": _remainder,
    "floor_divide": _floor_divide,
    "softplus": _softplus,
    "logaddexp": _logaddexp,
    "expit": lambda a: 1 / (1 + mp.exp(-a)),
    "log_expit": lambda a: -_softplus(-a),
    "logit": lambda p: mp.log(p / (1 - p)),
    "xlogy": lambda a, b: ZERO if a == 0 and b == b else a * mp.log(b),
    "xlog1py": lambda a, b: ZERO if a == 0 and b == b else a * mp.log1p(b),
    "gammaln": _gammaln,
    "digamma": lambda a: _polygamma(a, 0),
    "polygamma": _polygamma,
    "betaln": lambda a, b: _gammaln(a) + _gammaln(b) - _gammaln(a + b),
    "erf": lambda a: _arb(flint.arb.erf, a) if abs(a) < 1e9 else mp.erf(a),
    "erfc": _erfc,
    "erfcx": _erfcx,
    "erfinv": _erfinv,
    "ndtr": _ndtr,
    "log_ndtr": _log_ndtr,
    "ndtri": _ndtri,
    "gammainc": lambda a, z: _gamma_tail(a, z, upper=False),
    "gammaincc": lambda a, z: _gamma_tail(a, z, upper=True),
    "betainc": _betainc,
    **{name: functools.partial(_bessel, name) for name in _BESSEL},
    "i0e": lambda a: _scaled_bessel(a, 0),
    "i1e": lambda a: _scaled_bessel(a, 1),
}
