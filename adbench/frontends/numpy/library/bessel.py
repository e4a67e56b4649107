"""Bessel functions of real order, from the primitives `kve`, `ive`, `jv` and `yv`."""

import math
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.library.arguments import known, refuse_argument
from adbench.frontends.numpy.library.elementwise import formulas
from adbench.frontends.numpy.library.guards import mod_two
from adbench.frontends.numpy.tracer import apply, is_traced

_MOST_TERMS = 30


def _one_order(v: Any) -> float:
    """The order's size if it is one fixed number, and otherwise NaN."""
    return math.nan if is_traced(v) or np.ndim(v) else abs(float(v))


def kve(v: Any, x: Any) -> Any:
    """At the half-integer orders of Matérn kernels it is elementary."""
    n = _one_order(v) - 0.5
    if not (n.is_integer() and n < _MOST_TERMS):
        return apply("kve", v, x)
    terms = [float(math.comb(int(n), k) * math.perm(int(n) + k, k)) for k in range(int(n) + 1)]
    root = np.sqrt(math.pi / 2 / x)
    return root * np.polyval(terms[::-1], 0.5 / x) if n else root


def kv(v: Any, x: Any) -> Any:
    # SciPy's `kve` is NaN from 1e9, where its `kv` is zero.
    return kve(v, np.minimum(x, 1e8)) * np.exp(-x)


def ive(v: Any, x: Any) -> Any:
    order = _one_order(v)
    return apply(f"i{order:.0f}e", x) if order in (0, 1) else apply("ive", v, x)


def iv(v: Any, x: Any) -> Any:
    if _one_order(v) in (0, 1):
        return (sp.i1 if v else sp.i0)(x)
    return ive(v, x) * np.exp(np.where(x < 0, -x, x))


def _derivative(function: Any, sign: int, factor: float) -> Any:
    """`jvp` and its kin, from the functions of the neighbouring orders."""

    def derivative(v: Any, z: Any, n: Any = 1) -> Any:
        n = known(n, "The number of derivatives")
        terms = [sign**k * math.comb(n, k) * function(v - n + 2 * k, z) for k in range(n + 1)]
        return sum(terms[1:], terms[0]) * factor**n

    return derivative


def _spherical(function: Any, regular: bool) -> Any:
    """`regular` says that it is finite at zero, where the first terms of its series stand for it."""

    def spherical(n: Any, z: Any, derivative: bool = False) -> Any:
        if derivative:
            refuse_argument("A spherical Bessel function", "derivative=")
        size, near = np.where(z < 0, -z, z), abs(z) < 1e-4
        safe = np.where(near, 1.0, size) if regular else size
        result = np.sqrt(math.pi / 2 / safe) * function(n + 0.5, safe)
        if regular:
            step = (-1 if function is sp.jv else 1) * z**2 / (4 * n + 6)
            leading = np.where(n == 0, 1.0, np.where(n == 1, size, size ** np.maximum(n, 2)))
            first = leading * math.sqrt(math.pi) / 2.0 ** (n + 1) / sp.gamma(n + 1.5)
            result = np.where(near, first * (1 + step * (1 + step * (2 * n + 3) / (4 * n + 10))), result)
        result = np.where(np.isinf(z), np.inf if function is sp.iv else 0.0, result)
        if function is sp.kv:  # the one that is neither odd nor even
            mirror = _spherical(sp.iv, regular=True)(n, np.where(z < 0, size, 1.0))
            return np.where(z < 0, -math.pi * mirror - (1 - 2 * mod_two(n)) * result, result)
        return np.where((z < 0) & ((mod_two(n) == 1) == regular), -result, result)

    return spherical


formulas(
    {
        sp.kve: kve,
        sp.kv: kv,
        sp.kn: lambda n, x: kv(np.trunc(n), x),
        sp.k0: lambda x: kv(0.0, x),
        sp.k1: lambda x: kv(1.0, x),
        sp.k0e: lambda x: kve(0.0, x),
        sp.k1e: lambda x: kve(1.0, x),
        sp.ive: ive,
        sp.iv: iv,
        sp.jve: lambda v, x: sp.jv(v, x),
        sp.j0: lambda x: sp.jv(0.0, x),
        sp.j1: lambda x: sp.jv(1.0, x),
        sp.yve: lambda v, x: sp.yv(v, x),
        sp.yn: lambda n, x: sp.yv(np.trunc(n), x),
        sp.y0: lambda x: sp.yv(0.0, x),
        sp.y1: lambda x: sp.yv(1.0, x),
        sp.jvp: _derivative(sp.jv, -1, 0.5),
        sp.yvp: _derivative(sp.yv, -1, 0.5),
        sp.ivp: _derivative(sp.iv, 1, 0.5),
        sp.kvp: _derivative(sp.kv, 1, -0.5),
        sp.spherical_jn: _spherical(sp.jv, regular=True),
        sp.spherical_yn: _spherical(sp.yv, regular=False),
        sp.spherical_in: _spherical(sp.iv, regular=True),
        sp.spherical_kn: _spherical(sp.kv, regular=False),
    }
)
