"""`numpy.linalg` and `scipy.linalg`: factorisations, solves, determinants and norms."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
from numpy.lib.array_utils import normalize_axis_tuple

from adbench.frontends.numpy.calls import steps
from adbench.frontends.numpy.failures import fails_if
from adbench.frontends.numpy.library.arguments import converted, copied, known, translation
from adbench.frontends.numpy.library.products import matmul, shaped
from adbench.frontends.numpy.library.reductions import axes_of, reduced, with_axes
from adbench.frontends.numpy.library.relatives import recall, remember
from adbench.frontends.numpy.library.shapes import broadcast_to
from adbench.frontends.numpy.registry import dispatch
from adbench.frontends.numpy.tracer import apply, asarray

# What NumPy's results are, although it does not export these classes.
_SlogdetResult = type(np.linalg.slogdet(np.eye(1)))
_EighResult = type(np.linalg.eigh(np.eye(1)))


def square(a: Any) -> Any:
    a = asarray(a)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a


def matrices(a: Any) -> Any:
    a = asarray(a)
    if a.ndim < 2:
        raise np.linalg.LinAlgError(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    return a


def flipped(a: Any, flip: Any = True) -> Any:
    return np.swapaxes(a, -1, -2) if flip else a


def checked(result: Any) -> Any:
    """A program goes on with NaN or infinity where LAPACK stops."""
    fails_if(lambda: ~np.isfinite(result).all(), np.linalg.LinAlgError)
    return result


def on_stack(op: str, a: Any) -> Any:
    """A primitive that takes one matrix or one stack, on any number of leading axes."""
    a = square(a)
    if a.ndim <= 3:
        return apply(op, a)
    result = apply(op, a.reshape(-1, *a.shape[-2:]))
    if isinstance(result, tuple):
        return tuple(part.reshape(a.shape[:-2]) for part in result)
    return result.reshape(a.shape[:-2] + result.shape[1:])


def one_by_one(single: Callable[..., Any], *arrays: Any) -> Any:
    """A function of matrices, on stacks of them."""
    batch = np.broadcast_shapes(*[each.shape[:-2] for each in arrays])
    if not batch:
        return single(*arrays)
    stacks = [
        shaped(broadcast_to(each, batch + each.shape[-2:]), (math.prod(batch), *each.shape[-2:]))
        for each in arrays
    ]
    results = [single(*[each[at] for each in stacks]) for at in steps(range(len(stacks[0])))]

    def joined(parts: Any) -> Any:
        return shaped(asarray(list(parts)), batch + parts[0].shape)

    return tuple(map(joined, zip(*results))) if isinstance(results[0], tuple) else joined(results)


def _solved(op: str, a: Any, b: Any, **params: Any) -> Any:
    a, b = square(a), asarray(b)
    if not b.ndim or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
        raise ValueError(f"shapes of a {a.shape} and b {b.shape} are incompatible")
    if not (a.size and b.size):
        return np.linalg.solve(np.broadcast_to(np.eye(a.shape[-1]), a.shape), np.zeros(b.shape))
    if a.ndim == 2 and b.ndim > 2:
        columns = np.moveaxis(b, -2, 0)
        return np.moveaxis(
            _solved(op, a, columns.reshape(len(a), -1), **params).reshape(columns.shape), 0, -2
        )
    return checked(one_by_one(lambda matrix, right: apply(op, matrix, right, **params), a, b))


@translation(np.linalg.cholesky)
def cholesky(a: Any, *, upper: bool = False) -> Any:
    return flipped(checked(on_stack("cholesky", flipped(square(a), upper))), upper)


translation(scipy.linalg.cholesky)(lambda a, lower=False: cholesky(a, upper=not lower))


@translation(scipy.linalg.cho_factor)
def cho_factor(a: Any, lower: bool = False) -> tuple[Any, bool]:
    """The other triangle keeps the entries of `a`."""
    a = square(a)
    factor, own = cholesky(a, upper=not lower), flipped(np.tri(a.shape[-1], dtype=bool), not lower)
    return remember(np.where(own, factor, a), f"triangle {bool(lower)}", factor), lower


@translation(scipy.linalg.solve_triangular)
def solve_triangular(a: Any, b: Any, trans: Any = 0, lower: bool = False, unit_diagonal: bool = False) -> Any:
    factor = recall(a, f"triangle {bool(lower)}")
    a, flip = square(a if factor is None else factor), trans not in (0, "N")
    if unit_diagonal:
        a = np.where(np.eye(a.shape[-1], dtype=bool), 1.0, a)
    return _solved("solve_triangular", flipped(a, flip), b, lower=bool(lower) != flip)


@translation(scipy.linalg.cho_solve)
def cho_solve(c_and_lower: Any, b: Any) -> Any:
    factor, lower = c_and_lower
    halfway = solve_triangular(factor, b, trans=int(not lower), lower=lower)
    if np.ndim(b) == 1 and np.ndim(factor) > 2:
        return solve_triangular(factor, halfway[..., None], trans=int(lower), lower=lower)[..., 0]
    return solve_triangular(factor, halfway, trans=int(lower), lower=lower)


@translation(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    return _solved("solve", a, b)


def symmetric(a: Any, lower: bool) -> Any:
    return np.where(np.tri(a.shape[-1], dtype=bool) == bool(lower), a, flipped(a))


@translation(scipy.linalg.solve)
def solve_structured(
    a: Any, b: Any, lower: bool = False, *, assume_a: str | None = None, transposed: bool = False
) -> Any:
    a = square(np.atleast_2d(asarray(a)))
    if assume_a in ("pos", "positive definite"):
        return cho_solve((cholesky(flipped(a, not lower)), True), b)
    if assume_a in ("upper triangular", "lower triangular"):
        return solve_triangular(a, b, int(transposed), lower=assume_a == "lower triangular")
    if assume_a in ("sym", "symmetric", "her", "hermitian"):
        a = symmetric(a, lower)
    elif assume_a in ("diagonal", "tridiagonal"):
        width = int(assume_a == "tridiagonal")
        a = np.triu(np.tril(a, width), -width)
    return solve(flipped(a, transposed), b)


@translation(scipy.linalg.solve_toeplitz)
def solve_toeplitz(c_or_cr: Any, b: Any) -> Any:
    first = c_or_cr if isinstance(c_or_cr, tuple) else (c_or_cr,)
    return solve(dispatch(scipy.linalg.toeplitz, *first), b)


@translation(np.linalg.inv, scipy.linalg.inv)
def inv(a: Any) -> Any:
    return checked(on_stack("inv", a))


translation(np.linalg.det, scipy.linalg.det)(lambda a: on_stack("det", a))
translation(np.linalg.slogdet)(lambda a: _SlogdetResult(*on_stack("slogdet", a)))


def _spectrum(op: str, a: Any, lower: bool) -> Any:
    return one_by_one(lambda matrix: apply(op, matrix), flipped(square(a), not lower))


translation(np.linalg.eigh)(lambda a, UPLO="L": _EighResult(*_spectrum("eigh", a, UPLO.upper() == "L")))
translation(np.linalg.eigvalsh)(lambda a, UPLO="L": _spectrum("eigvalsh", a, UPLO.upper() == "L"))


@translation(np.linalg.svdvals, scipy.linalg.svdvals)
def svdvals(a: Any) -> Any:
    return checked(one_by_one(lambda matrix: apply("svdvals", matrix), matrices(a)))


@translation(scipy.linalg.eigh)
def eigh(
    a: Any, b: Any = None, *, lower: bool = True, eigvals_only: bool = False, subset_by_index: Any = None
) -> Any:
    if b is not None:
        factor = cholesky(flipped(square(b), not lower))
        halfway = solve_triangular(factor, symmetric(square(a), lower), lower=True)
        a = solve_triangular(factor, flipped(halfway), lower=True)
    result = _spectrum("eigvalsh" if eigvals_only else "eigh", a, lower)
    if b is not None and not eigvals_only:
        result = result[0], solve_triangular(factor, result[1], trans=1, lower=True)
    if subset_by_index is None:
        return result
    kept = (..., slice(subset_by_index[0], subset_by_index[1] + 1))
    return result[kept] if eigvals_only else (result[0][kept], result[1][kept])


@translation(scipy.linalg.eigvalsh)
def eigvalsh(a: Any, b: Any = None, *, lower: bool = True, subset_by_index: Any = None) -> Any:
    return eigh(a, b, lower=lower, eigvals_only=True, subset_by_index=subset_by_index)


@translation(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    a, n = square(a), known(n, "The exponent of a matrix power")
    if n < 0:
        return matrix_power(inv(a), -n)
    if n <= 1:
        return copied(a) if n else np.broadcast_to(np.eye(a.shape[-1]), a.shape).copy()
    half = matrix_power(a, n // 2)
    return matmul(matmul(half, half), a) if n % 2 else matmul(half, half)


@translation(np.linalg.vector_norm)
def vector_norm(x: Any, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    x, ord = converted(x, float), known(ord, "The order of a norm")
    if ord == 2:
        return reduced("norm", x, axis, keepdims)
    if ord == 0:
        return reduced("sum", converted(x != 0, float), axis, keepdims)
    if ord in (1, np.inf, -np.inf):
        return reduced("sum" if ord == 1 else "max" if ord > 0 else "min", abs(x), axis, keepdims)
    return reduced("sum", abs(x) ** ord, axis, keepdims) ** (1 / ord)


@translation(np.linalg.norm, scipy.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = converted(x, float)
    if ord is None or (isinstance(ord, str) and ord in ("fro", "f")):
        return reduced("norm", x, axis, keepdims)
    if len(axes_of(x, axis)) == 1:
        return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    stack = np.moveaxis(x, (0, 1) if axis is None else normalize_axis_tuple(axis, x.ndim), (-2, -1))
    if ord in (1, -1, np.inf, -np.inf):
        sums = reduced("sum", abs(stack), -2 if abs(ord) == 1 else -1)
        result = reduced("max" if ord > 0 else "min", sums, -1)
    elif ord in (2, -2, "nuc"):
        values = svdvals(stack)
        result = values.sum(-1) if ord == "nuc" else values[..., 0 if ord == 2 else -1]
    else:
        raise ValueError("Invalid norm order for matrices.")
    return with_axes(result, x, axis, keepdims)


translation(np.linalg.matrix_norm)(lambda x, keepdims=False, ord="fro": norm(x, ord, (-2, -1), keepdims))
