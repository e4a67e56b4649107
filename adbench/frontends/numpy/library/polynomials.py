"""Evaluating polynomials: `np.polyval`, `np.poly1d` and the series of `np.polynomial`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial, polyutils

from adbench.frontends.numpy.library.arguments import converted, copied, translation
from adbench.frontends.numpy.library.building import stack, vander
from adbench.frontends.numpy.library.decompositions import fitted_coefficients
from adbench.frontends.numpy.library.numerics import convolve
from adbench.frontends.numpy.library.products import shaped
from adbench.frontends.numpy.library.shapes import broadcast_to
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import asarray

# Basis polynomial n + 1 from x, n and polynomials n and n - 1.
Recurrence = Callable[[Any, int, Any, Any], Any]


@translation(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    x, (result, *others) = asarray(x), asarray(p)
    for coefficient in others:
        result = result * x + coefficient
    return result if others else copied(broadcast_to(result, np.broadcast_shapes(result.shape, x.shape)))[()]


@translation(np.polyder)
def polyder(p: Any, m: int = 1) -> Any:
    p = asarray(p)
    return polyder(p[:-1] * np.arange(len(p) - 1, 0, -1), m - 1) if m else p


def _sum_of(sign: int) -> Callable[[Any, Any], Any]:
    def combined(a: Any, b: Any) -> Any:
        a, b = np.atleast_1d(asarray(a), asarray(b))
        a, b = (np.pad(each, (max(len(a), len(b)) - len(each), 0)) for each in (a, b))
        return a + b if sign > 0 else a - b

    return combined


translation(np.polyadd)(_sum_of(1))
translation(np.polysub)(_sum_of(-1))
translation(np.polymul, polynomial.polymul)(lambda a, b: convolve(a, b))


translation(np.polyfit)(lambda x, y, deg, *, w=None: fitted_coefficients(vander(x, deg + 1), y, w))
translation(polynomial.polyfit)(
    lambda x, y, deg, *, w=None: fitted_coefficients(vander(x, deg + 1, True), y, w)
)


def _vander(recurrence: Recurrence, x: Any, deg: int) -> Any:
    x = np.atleast_1d(converted(x, float))
    basis = [np.zeros(x.shape), np.ones(x.shape)]
    for n in range(deg):
        basis.append(recurrence(x, n, basis[-1], basis[-2]))
    return stack(basis[1:], -1)


def _series(recurrence: Recurrence, x: Any, c: Any, tensor: bool = True) -> Any:
    x, c = asarray(x), np.atleast_1d(asarray(c))
    if tensor and c.ndim > 1:
        c = c.reshape(c.shape + (1,) * x.ndim)
    if recurrence is _power:
        return polyval(c[::-1], x)
    basis = shaped(_vander(recurrence, x, len(c) - 1), (*x.shape, len(c)))
    return basis @ c if c.ndim == 1 else (basis * np.moveaxis(c, 0, -1)).sum(-1)


def _power(x: Any, n: int, last: Any, before: Any) -> Any:
    return x * last


_BASES: dict[Any, tuple[Any, str, Recurrence]] = {
    np.polynomial.Polynomial: (polynomial, "poly", _power),
    np.polynomial.Chebyshev: (
        chebyshev,
        "cheb",
        lambda x, n, last, before: (2 if n else 1) * x * last - before,
    ),
    np.polynomial.Legendre: (
        legendre,
        "leg",
        lambda x, n, last, before: ((2 * n + 1) * x * last - n * before) / (n + 1),
    ),
    np.polynomial.Laguerre: (
        laguerre,
        "lag",
        lambda x, n, last, before: ((2 * n + 1 - x) * last - n * before) / (n + 1),
    ),
    np.polynomial.Hermite: (hermite, "herm", lambda x, n, last, before: 2 * (x * last - n * before)),
    np.polynomial.HermiteE: (hermite_e, "herme", lambda x, n, last, before: x * last - n * before),
}


class _Series:
    """One of NumPy's polynomial objects, with coefficients that depend on the parameters."""

    def __init__(
        self, kind: Any, coef: Any, domain: Any = None, window: Any = None, symbol: str = "x"
    ) -> None:
        self._kind, self.coef = kind, copied(coef)
        self.domain = kind.domain if domain is None else domain
        self.window = kind.window if window is None else window

    def __call__(self, x: Any) -> Any:
        x = asarray(x)
        if not np.array_equal(self.domain, self.window):
            offset, scale = polyutils.mapparms(self.domain, self.window)
            x = offset + scale * x
        return _series(_BASES[self._kind][2], x, self.coef)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._kind, name):
            raise AttributeError(name)
        refuse(f"`{name}` of a polynomial that depends on the parameters", "Work on its coefficients.")


for _kind, (_module, _prefix, _recurrence) in _BASES.items():
    translation(getattr(_module, _prefix + "val"))(functools.partial(_series, _recurrence))
    translation(getattr(_module, _prefix + "vander"))(functools.partial(_vander, _recurrence))
    translates(_kind)(functools.partial(_Series, _kind))
translates(np.polynomial.Polynomial.__call__)(lambda p, x: _Series(type(p), p.coef, p.domain, p.window)(x))
translation(np.poly1d)(lambda coefficients: _Series(np.polynomial.Polynomial, asarray(coefficients)[::-1]))
translates(np.poly1d.__call__)(lambda p, x: polyval(p.coeffs, x))
