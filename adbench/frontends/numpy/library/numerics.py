"""Differences, quadrature, interpolation, convolution, and NumPy's ways to map a Python function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from adbench.frontends.numpy.assignment import setitem
from adbench.frontends.numpy.calls import call, steps
from adbench.frontends.numpy.library.arguments import converted, copied, refuse_argument, translation
from adbench.frontends.numpy.library.building import concatenate
from adbench.frontends.numpy.library.elementwise import where
from adbench.frontends.numpy.library.guards import guarded
from adbench.frontends.numpy.library.products import shaped
from adbench.frontends.numpy.library.rearranging import searchsorted, take
from adbench.frontends.numpy.library.shapes import broadcast_arrays, broadcast_to, cut
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import asarray, is_surely, is_traced

_LATER, _EARLIER = slice(1, None), slice(None, -1)
# A filter of up to this many taps is a sum of shifted copies. A longer one is a matrix product.
_FEW_TAPS = 4


@translation(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = asarray(a)
    if n and (prepend is not None or append is not None):
        edge = np.zeros(a.shape, bool).any(axis, keepdims=True).shape
        parts = [asarray(each) for each in (prepend, a, append) if each is not None]
        a = concatenate([each if each.ndim else broadcast_to(each, edge) for each in parts], axis)
    for _ in range(n):
        a = (np.not_equal if a.dtype == bool else np.subtract)(cut(a, axis, _LATER), cut(a, axis, _EARLIER))
    return a


@translation(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    parts = (to_begin, diff(asarray(ary).ravel()), to_end)
    return concatenate([each for each in parts if each is not None], None)


@translation(np.gradient)
def gradient(f: Any, *spacing: Any, axis: Any = None) -> Any:
    f = asarray(f)
    axes = range(f.ndim) if axis is None else np.atleast_1d(axis)
    results = []
    for at, step in zip(axes, spacing if len(spacing) > 1 else (spacing or (1.0,)) * len(axes)):
        rows, step = np.moveaxis(f, at, -1), asarray(step)
        widths = diff(step) if step.ndim else broadcast_to(step, (rows.shape[-1] - 1,))
        slopes, before, after = diff(rows) / widths, widths[:-1], widths[1:]
        if step.ndim:
            central = (after * slopes[..., :-1] + before * slopes[..., 1:]) / (before + after)
        else:
            central = (rows[..., 2:] - rows[..., :-2]) / (2 * step)
        results.append(np.moveaxis(concatenate([slopes[..., :1], central, slopes[..., -1:]], -1), -1, at))
    return results[0] if len(results) == 1 else tuple(results)


def trapezoids(y: Any, x: Any, dx: Any, axis: int) -> Any:
    y = asarray(y)
    if x is not None:
        x, trailing = asarray(x), y.ndim - 1 - normalize_axis_index(axis, y.ndim)
        dx = shaped(diff(x), (len(x) - 1, *[1] * trailing)) if x.ndim == 1 else diff(x, axis=axis)
    return 0.5 * asarray(dx) * (cut(y, axis, _LATER) + cut(y, axis, _EARLIER))


@translation(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    return trapezoids(y, x, dx, axis).sum(axis)


@translation(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    x, xp, fp = asarray(x), asarray(xp), asarray(fp)
    inside = broadcast_to(fp[0], x.shape)
    if len(xp) > 1:
        piece = np.clip(searchsorted(xp, x, "right") - 1, 0, len(xp) - 2)
        start, low, high = take(xp, piece), take(fp, piece), take(fp, piece + 1)
        width = take(xp, piece + 1) - start
        within = guarded(~np.isinf(x), x, 0.0)
        inside = low + (within - start) / guarded(width != 0, width, 1.0) * (high - low)
        if not is_surely(fp, Sign.FINITE):  # an infinity fills the pieces beside it, up to their other ends
            filled = where(x == start, low, where(x == xp[-1], high, low + high))
            inside = where(np.isfinite(low + high) | np.isnan(x), inside, filled)
    inside = guarded(~(x < xp[0]), inside, fp[0] if left is None else left)
    return copied(guarded(~(x > xp[-1]), inside, fp[-1] if right is None else right))[()]


def convolved(a: Any, v: Any, start: int, length: int) -> Any:
    """Entries `start` to `start + length` of the full convolution."""
    signal, taps = (a, v) if len(a) >= len(v) else (v, a)
    margin = np.zeros(len(taps) - 1, signal.dtype)
    padded, first = concatenate([margin, signal, margin]), start + len(taps) - 1
    if len(taps) <= _FEW_TAPS:
        terms = [taps[lag] * padded[first - lag : first - lag + length] for lag in range(len(taps))]
        return sum(terms[1:], terms[0])
    return padded[first + np.arange(length)[:, None] - np.arange(len(taps))] @ taps


@translation(np.convolve)
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    a, v = np.atleast_1d(asarray(a), asarray(v))
    short, long = sorted((len(a), len(v)))
    spans = {
        "full": (0, long + short - 1),
        "same": ((short - 1) // 2, long),
        "valid": (short - 1, long - short + 1),
    }
    return convolved(a, v, *spans[mode])


@translation(np.correlate)
def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    a, v = asarray(a), asarray(v)
    return convolve(a, v[::-1], mode) if len(a) >= len(v) else convolve(v, a[::-1], mode)[::-1]


@translates(np.piecewise, always=True)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kwargs: Any) -> Any:
    """Always, since a piece may close over parameters although x is data."""
    x, conditions = asarray(x), converted(condlist, bool)
    conditions = conditions if conditions.ndim > x.ndim else conditions[None]
    otherwise = [~conditions.any(0)] if len(funclist) > len(conditions) else []
    result: Any = np.zeros(x.shape, x.dtype)
    for condition, piece in zip([*conditions, *otherwise], funclist, strict=True):
        if is_traced(condition) or not x.ndim:
            # NumPy calls a piece on its own entries alone, so the others must not reach its derivative.
            value = call(piece)(where(condition, x, True), *args, **kwargs) if callable(piece) else piece
            result = where(condition, value, result)
        elif condition.any():
            setitem(
                result, condition, call(piece)(x[condition], *args, **kwargs) if callable(piece) else piece
            )
    return converted(result, x.dtype)


def _mapped(function: Callable[..., Any], shape: tuple[int, ...], *flat: Any) -> Any:
    """The function's results on the rows of the arrays, with `shape` in place of the first axis."""
    results = [function(*[rows[at] for rows in flat]) for at in steps(range(len(flat[0])))]

    def joined(parts: Any) -> Any:
        whole = asarray(list(parts))
        return shaped(whole, shape + whole.shape[1:])

    return tuple(map(joined, zip(*results))) if isinstance(results[0], tuple) else joined(results)


@translates(np.vectorize.__call__, always=True)
def vectorized(self: np.vectorize, *args: Any, **kwargs: Any) -> Any:
    """Always, since the function may close over parameters although its arguments are data."""
    if self.signature is not None or self.pyfunc is np._NoValue:
        if is_traced((args, kwargs)):
            refuse_argument(np.vectorize, "signature=")
        return self(*args, **kwargs)
    given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
    keys = [key for key in given if key not in self.excluded]
    arrays = broadcast_arrays(*[given[key] for key in keys])
    if not arrays or not arrays[0].size:
        return self(*args, **kwargs)

    def one(*entries: Any) -> Any:
        filled = given | dict(zip(keys, entries))
        return call(self.pyfunc)(*[filled.pop(at) for at in range(len(args))], **filled)

    result = _mapped(one, arrays[0].shape, *[each.reshape(-1) for each in arrays])
    return converted(result, self.otypes[0]) if self.otypes and not isinstance(result, tuple) else result


@translates(np.apply_along_axis, always=True)
def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    arr = asarray(arr)
    axis, rows = normalize_axis_index(axis, arr.ndim), np.moveaxis(arr, axis, -1)
    result = _mapped(
        lambda row: asarray(call(func1d)(row, *args, **kwargs)),
        rows.shape[:-1],
        rows.reshape(-1, rows.shape[-1]),
    )
    added = range(result.ndim - arr.ndim + 1)
    return np.moveaxis(result, [arr.ndim - 1 + at for at in added], [axis + at for at in added])
