"""QR, LU and singular values, and the least-squares solutions and pseudo-inverses that rest on them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

from adbench.frontends.numpy.assignment import setitem
from adbench.frontends.numpy.calls import steps
from adbench.frontends.numpy.indexing import getitem
from adbench.frontends.numpy.library.arguments import converted, known, refuse_argument, translation
from adbench.frontends.numpy.library.linalg import (
    checked,
    flipped,
    matrices,
    on_stack,
    one_by_one,
    solve,
    solve_triangular,
    square,
    svdvals,
    symmetric,
)
from adbench.frontends.numpy.library.products import matmul
from adbench.frontends.numpy.library.relatives import recall, remember
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import Tracer, apply, asarray, lift

_SVDResult, _QRResult = type(np.linalg.svd(np.eye(1))), type(np.linalg.qr(np.eye(1)))
_EPSILON = float(np.finfo(float).eps)
# A cutoff up to this only drops rounding errors, as the libraries' derivative rules assume.
_LARGEST_PLAIN_CUTOFF = 1e-9


def _completed(basis: Any) -> Any:
    """Orthonormal columns, and then a basis of what they leave. Reading the first alone never computes it."""
    rows, count = basis.shape
    if rows == count:
        return basis
    generic = np.random.default_rng(0).standard_normal((rows, rows - count))
    whole = Tracer(lift(np.zeros((rows, rows))))
    setitem(whole, np.s_[:, count:], apply("qr", np.hstack([basis, generic]))[0][:, count:])
    setitem(whole, np.s_[:, :count], basis)
    return whole


def _svd(a: Any, full: bool) -> tuple[Any, Any, Any]:
    def single(matrix: Any) -> tuple[Any, Any, Any]:
        u, values, vh = apply("svd", matrix)
        if full and len(matrix) > len(values):
            u = _completed(u)
        elif full and matrix.shape[1] > len(values):
            vh = _completed(vh.T).T
        return u, checked(values), vh

    return one_by_one(single, matrices(a))


@translation(np.linalg.svd, scipy.linalg.svd)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    a = symmetric(square(a), lower=True) if hermitian else a
    return _SVDResult(*_svd(a, full_matrices)) if compute_uv else svdvals(a)


def _qr(a: Any, full: bool) -> tuple[Any, Any]:
    def single(matrix: Any) -> tuple[Any, Any]:
        q, r = apply("qr", matrix)
        return (
            (_completed(q), np.pad(r, ((0, len(q) - len(r)), (0, 0)))) if full and len(q) > len(r) else (q, r)
        )

    return one_by_one(single, matrices(a))


@translation(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        refuse_argument(np.linalg.qr, f"mode={mode!r}")
    return _qr(a, False)[1] if mode == "r" else _QRResult(*_qr(a, mode == "complete"))


@translation(scipy.linalg.qr)
def scipy_qr(a: Any, mode: str = "full") -> Any:
    if mode not in ("full", "economic", "r"):
        refuse_argument(scipy.linalg.qr, f"mode={mode!r}")
    return _qr(a, mode != "economic")[mode == "r" :]


def _kept(values: Any, relative: Any, absolute: Any = 0.0) -> Any:
    return values > absolute + np.asarray(relative)[..., None] * values[..., :1]


def _pinv(a: Any, relative: Any, absolute: Any = 0.0) -> Any:
    a = matrices(a)
    relative = max(a.shape[-2:]) * _EPSILON if relative is None else known(relative, "A cutoff")
    if not (np.ndim(relative) or absolute) and relative <= _LARGEST_PLAIN_CUTOFF:
        return checked(one_by_one(lambda matrix: apply("pinv", matrix, cutoff=float(relative)), a))
    u, values, vh = _svd(a, False)
    kept = _kept(values, relative, absolute)
    return matmul(
        flipped(vh) * np.where(kept, 1 / np.where(kept, values, 1.0), 0.0)[..., None, :], flipped(u)
    )


@translation(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, rtol: Any = 1e-15) -> Any:
    return _pinv(symmetric(square(a), lower=True) if hermitian else a, rtol if rcond is None else rcond)


@translation(scipy.linalg.pinv)
def scipy_pinv(a: Any, atol: Any = None, rtol: Any = None, return_rank: bool = False) -> Any:
    a = matrices(a)
    rtol, atol = max(a.shape[-2:]) * _EPSILON if rtol is None else rtol, atol or 0.0
    inverse = _pinv(a, rtol, atol)
    return (inverse, _kept(svdvals(a), rtol, atol).sum(-1)) if return_rank else inverse


@translation(scipy.linalg.pinvh)
def pinvh(a: Any, atol: Any = None, rtol: Any = None, lower: bool = True, return_rank: bool = False) -> Any:
    return scipy_pinv(symmetric(square(a), lower), atol, rtol, return_rank)


@translation(np.linalg.matrix_rank)
def matrix_rank(a: Any, tol: Any = None, rtol: Any = None) -> Any:
    a = np.atleast_2d(asarray(a))
    relative = max(a.shape[-2:]) * _EPSILON if rtol is None else rtol
    return (_kept(svdvals(a), relative) if tol is None else _kept(svdvals(a), 0.0, tol)).sum(-1)


@translation(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    if p in (None, 2, -2):
        values = svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        ratio = np.linalg.norm(x, p, (-2, -1)) * np.linalg.norm(on_stack("inv", x), p, (-2, -1))
    return np.where(np.isnan(ratio) & ~np.isnan(asarray(x)).any((-2, -1)), np.inf, ratio)


@translation(scipy.linalg.polar)
def polar(a: Any, side: str = "right") -> Any:
    u, values, vh = _svd(a, False)
    return matmul(u, vh), matmul(vh.T * values, vh) if side == "right" else matmul(u * values, u.T)


@translation(scipy.linalg.orthogonal_procrustes)
def orthogonal_procrustes(a: Any, b: Any) -> Any:
    product = matmul(asarray(a).T, b)
    return polar(product)[0], svdvals(product).sum()


def _least_squares(a: Any, b: Any, cutoff: Any, summed: Callable[[Any], Any]) -> tuple[Any, ...]:
    a, b = converted(a, float), asarray(b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise np.linalg.LinAlgError("Incompatible dimensions")
    cutoff = max(a.shape) * _EPSILON if cutoff is None else float(known(cutoff, "A cutoff"))
    cutoff, fixed = _EPSILON / 2 if cutoff < 0 else cutoff, lift(a).constant is not None
    if fixed or cutoff > _LARGEST_PLAIN_CUTOFF:
        solution = matmul(_pinv(a, cutoff), b)
    else:
        solution = checked(apply("lstsq", a, b, cutoff=cutoff))
    values = svdvals(a)
    rank = _kept(values, cutoff).sum()
    if len(a) <= a.shape[1] or (fixed and rank < a.shape[1]):
        return solution, np.empty(0), rank, values
    # For a matrix that has lost rank NumPy gives no residuals, and a program's arrays keep their size.
    return solution, summed(((b - matmul(a, solution)) ** 2).sum(0)), rank, values


translation(np.linalg.lstsq)(lambda a, b, rcond=None: _least_squares(a, b, rcond, np.atleast_1d))
translation(scipy.linalg.lstsq)(lambda a, b, cond=None: _least_squares(a, b, cond or _EPSILON, asarray))


def fitted_coefficients(design: Any, y: Any, weights: Any) -> Any:
    """Weighted least squares on columns of unit length, as NumPy's polynomial fits have it."""
    design, y = converted(design, float), asarray(y)
    if weights is not None:
        design, y = design * asarray(weights)[:, None], (y.T * asarray(weights)).T
    lengths = np.linalg.norm(design, axis=0)
    return (_least_squares(design / lengths, y, len(design) * _EPSILON, asarray)[0].T / lengths).T


def _exchange(size: int, first: Any, second: Any) -> Any:
    rows = np.arange(size)
    return np.where(rows == first, second, np.where(rows == second, first, rows))


@translation(scipy.linalg.lu_factor)
def lu_factor(a: Any) -> tuple[Any, Any]:
    work = a = square(a)
    if a.ndim > 2:
        refuse("`scipy.linalg.lu_factor` of a stack of matrices", "Use np.linalg.solve, or a loop.")
    rows, pivots = np.arange(len(a)), []
    for k in steps(range(len(a))):
        pivots.append(np.argmax(np.where(rows >= k, abs(work[:, k]), -1.0)))
        work, after = work[_exchange(len(a), k, pivots[-1])], rows > k
        factors = np.where(after, work[:, k] / np.where(abs(work[k, k]) > 0, work[k, k], 1.0), 0.0)[:, None]
        work = np.where(after[:, None] & (rows == k), factors, work - factors * np.where(after, work[k], 0.0))
    return remember(work, "matrix", a), asarray(pivots)


@translation(scipy.linalg.lu_solve)
def lu_solve(lu_and_piv: Any, b: Any, trans: int = 0) -> Any:
    factors, pivots = lu_and_piv
    if (matrix := recall(factors, "matrix")) is not None:
        return solve(flipped(matrix, trans), b)
    order = np.arange(len(pivots))
    for k in steps(range(len(pivots))):
        order = getitem(order, _exchange(len(order), k, pivots[k]))
    if trans:
        solution = solve_triangular(factors, solve_triangular(factors, b, 1), 1, True, True)
        return getitem(solution, np.argsort(order))
    return solve_triangular(factors, solve_triangular(factors, getitem(asarray(b), order), 0, True, True))
