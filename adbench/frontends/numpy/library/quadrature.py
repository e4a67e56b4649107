"""`scipy.integrate`'s integrals: of samples, and of functions."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import integrate

from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.library.arguments import known, translation
from adbench.frontends.numpy.library.callbacks import block_of, extra, floats, record, solver
from adbench.frontends.numpy.library.numerics import trapezoid, trapezoids
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import asarray, is_traced

_ROWS_AT_ONCE = 256
_QUAD_TOLERANCE = 1.49e-8

translation(integrate.trapezoid)(trapezoid)


@translation(integrate.cumulative_trapezoid)
def cumulative_trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1, initial: Any = None) -> Any:
    totals = trapezoids(y, x, dx, axis).cumsum(axis)
    return totals if initial is None else np.insert(totals, 0, initial, axis)


@translation(integrate.simpson)
def simpson(y: Any, x: Any = None, *, dx: Any = 1.0, axis: int = -1) -> Any:
    """The rule is linear in y, so SciPy gives its weights as the integrals of unit vectors."""
    rows, x = np.moveaxis(asarray(y), axis, -1), known(x, "A grid for Simpson's rule")
    if np.ndim(x) > 1:
        refuse("Simpson's rule on a grid for each row", "Integrate row by row.")
    size = rows.shape[-1]
    units = (np.eye(min(_ROWS_AT_ONCE, size - at), size, at) for at in range(0, size, _ROWS_AT_ONCE))
    total = rows @ np.concatenate([integrate.simpson(each, x=x) for each in units])
    return total * dx if x is None else total


def _infinity(limit: Any) -> int:
    """The sign of a limit that is infinite, or 0."""
    content = floats(limit, ()).constant
    return int(np.sign(content)) if content is not None and np.isinf(content) else 0


def _integral(f: Callable[[Any], Any], a: Any, b: Any, rtol: Any, atol: Any) -> Any:
    """An infinite range becomes a finite one by a change of variable."""
    low, high = _infinity(a), _infinity(b)
    if low and high:
        whole = _integral(lambda u: f(u / (1 - u**2)) * (1 + u**2) / (1 - u**2) ** 2, -1.0, 1.0, rtol, atol)
        return whole if low < high else whole * ((high - low) / 2)
    if side := low or high:
        end, sign = (b, -low) if low else (a, high)
        # Both ends go to u = 0, where floats are dense enough to resolve a singularity or a heavy tail.
        return _integral(
            lambda u: sign * (f(end + side * u) + f(end + side / u) / u**2), 0.0, 1.0, rtol, atol
        )
    shapes = []

    def flat(t: Any) -> Any:
        found = asarray(f(t))
        shapes.append(found.shape)
        return found.reshape(-1 if found.size > 1 else ())

    block = block_of(flat, t=())
    limits = floats(a, ()), floats(b, ())
    return record("quad", limits, block, block.results[0].shape, rtol, atol).reshape(shapes[0])


def _in_pieces(f: Callable[[Any], Any], a: Any, b: Any, points: Any, rtol: Any, atol: Any) -> Any:
    """Each of `points` ends a piece, where the integrand may be singular."""
    if points is None or not len(points):
        return _integral(f, a, b, rtol, atol)
    cuts = np.sort(np.clip(asarray(points), np.minimum(a, b), np.maximum(a, b)))
    edges = [np.minimum(a, b), *cuts, np.maximum(a, b)]
    pieces = [
        _integral(f, low, high, rtol, atol)
        for low, high in itertools.pairwise(edges)
        if is_traced((low, high)) or low < high
    ]
    return sum(pieces[1:], pieces[0]) * np.where(a > b, -1.0, 1.0)


# SciPy's second result estimates its error. The integral itself has none.


@solver(integrate.quad)
def quad(
    func: Any,
    a: Any,
    b: Any,
    args: Any = (),
    full_output: bool = False,
    epsabs: Any = _QUAD_TOLERANCE,
    epsrel: Any = _QUAD_TOLERANCE,
    limit: int = 50,
    points: Any = None,
) -> Any:
    total = _in_pieces(
        lambda t: asarray(call(func)(t, *extra(args))).reshape(()), a, b, points, epsrel, epsabs
    )
    return (total, 0.0, {}) if full_output else (total, 0.0)


@solver(integrate.quad_vec)
def quad_vec(
    f: Any,
    a: Any,
    b: Any,
    epsabs: Any = 1e-200,
    epsrel: Any = 1e-8,
    norm: str = "2",
    limit: int = 10000,
    points: Any = None,
    quadrature: Any = None,
    args: Any = (),
) -> Any:
    return _in_pieces(lambda t: asarray(call(f)(t, *extra(args))), a, b, points, epsrel, epsabs), 0.0


def _nested(f: Any, ranges: Sequence[Any], later: tuple[Any, ...], rtol: Any, atol: Any) -> Any:
    """The last range is the outermost. Each is a pair, or a function of the `later` arguments of `f`."""
    if not ranges:
        return asarray(call(f)(*later)).reshape(())
    low, high = call(ranges[-1])(*later) if callable(ranges[-1]) else ranges[-1]
    return _integral(lambda t: _nested(f, ranges[:-1], (t, *later), rtol, atol), low, high, rtol, atol)


def _limits(low: Any, high: Any, count: int) -> Callable[..., Any]:
    """The range of `dblquad` or `tplquad` whose ends take the `count` outer variables, outermost first."""
    return lambda *later: [call(end)(*later[:count][::-1]) if callable(end) else end for end in (low, high)]


@solver(integrate.nquad)
def nquad(func: Any, ranges: Any, args: Any = None, opts: Any = None) -> Any:
    if opts is not None and not (isinstance(opts, dict) and opts.keys() <= {"epsabs", "epsrel", "limit"}):
        refuse("`nquad` with these `opts`", "Give one dict of tolerances, or nest calls of `quad`.")
    rtol, atol = ((opts or {}).get(name, _QUAD_TOLERANCE) for name in ("epsrel", "epsabs"))
    return _nested(func, ranges, tuple(args or ()), rtol, atol), 0.0


@solver(integrate.dblquad)
def dblquad(
    func: Any,
    a: Any,
    b: Any,
    gfun: Any,
    hfun: Any,
    args: Any = (),
    epsabs: Any = _QUAD_TOLERANCE,
    epsrel: Any = _QUAD_TOLERANCE,
) -> Any:
    return _nested(func, [_limits(gfun, hfun, 1), (a, b)], tuple(args), epsrel, epsabs), 0.0


@solver(integrate.tplquad)
def tplquad(
    func: Any,
    a: Any,
    b: Any,
    gfun: Any,
    hfun: Any,
    qfun: Any,
    rfun: Any,
    args: Any = (),
    epsabs: Any = _QUAD_TOLERANCE,
    epsrel: Any = _QUAD_TOLERANCE,
) -> Any:
    ranges = [_limits(qfun, rfun, 2), _limits(gfun, hfun, 1), (a, b)]
    return _nested(func, ranges, tuple(args), epsrel, epsabs), 0.0


@solver(integrate.fixed_quad)
def fixed_quad(func: Any, a: Any, b: Any, args: Any = (), n: int = 5) -> Any:
    """No solver: the caller asked for this very sum."""
    nodes, weights = np.polynomial.legendre.leggauss(n)
    return (b - a) / 2 * np.sum(weights * call(func)((b - a) * (nodes + 1) / 2 + a, *args), axis=-1), None
