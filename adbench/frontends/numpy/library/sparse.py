"""SciPy's sparse matrices: constant ones, and those with a fixed pattern whose entries are traced.

Only a small matrix is ever made dense, and only to solve with it.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse as sps
from scipy.sparse import csgraph
from scipy.sparse import linalg as solvers

from adbench.frontends.numpy.library.arguments import converted, copied, translation
from adbench.frontends.numpy.library.banded import LARGEST_DENSE, Band, placed
from adbench.frontends.numpy.library.reductions import group_sums
from adbench.frontends.numpy.registry import TRANSLATIONS, handles_labelled, translates
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import Compound, Tracer, asarray, is_traced

# The most numbers that the elimination of a sparse system may keep for its derivative.
_LARGEST_ELIMINATION = 2e8
_FORMATS = ("csr", "csc", "coo", "dia", "lil", "bsr")


class Sparse(Compound):
    """Entries at positions that do not repeat. With `is_matrix`, `*` is the matrix product, as in SciPy."""

    ndim, dtype = 2, np.dtype(float)

    def __init__(
        self, shape: Any, rows: np.ndarray, columns: np.ndarray, values: Any, is_matrix: bool
    ) -> None:
        self.shape, self.is_matrix = (int(shape[0]), int(shape[1])), is_matrix
        self.rows, self.columns, self.values = rows.astype(int), columns.astype(int), values

    def _holding(self, values: Any) -> "Sparse":
        return Sparse(self.shape, self.rows, self.columns, values, self.is_matrix)

    def numbered(self, first: int = 1) -> Any:
        """SciPy's matrix of this pattern, whose entries count the positions."""
        kind = sps.csr_matrix if self.is_matrix else sps.csr_array
        return kind((np.arange(first, first + len(self.rows)), (self.rows, self.columns)), self.shape)

    def transpose(self) -> "Sparse":
        return Sparse(self.shape[::-1], self.columns, self.rows, self.values, self.is_matrix)

    T = property(transpose)

    def toarray(self) -> Any:
        return placed(self.values, self.rows, self.columns, self.shape)

    def diagonal(self, k: int = 0) -> Any:
        return _picked(self.numbered().diagonal(k), self.values)

    def trace(self) -> Any:
        return self.diagonal().sum()

    def sum(self, axis: int | None = None) -> Any:
        if axis is None:
            return self.values.sum()
        sums = group_sums(self.values, self.rows if axis % 2 else self.columns, self.shape[1 - axis % 2])
        return np.expand_dims(sums, axis) if self.is_matrix else sums

    def power(self, n: Any) -> "Sparse":
        return self._holding(self.values**n)

    def multiply(self, other: Any) -> "Sparse":
        if not _is_sparse(other):
            return self._holding(self.values * _at(other, self))
        other = _sparse(other)
        return self._holding(self.values * _picked(_at(other.numbered(), self), other.values))

    def dot(self, other: Any) -> Any:
        return _matmul(self, other) if _is_sparse(other) or np.ndim(other) else self.multiply(other)

    def __getitem__(self, key: Any) -> Any:
        return _picked(self.numbered()[key], self.values)

    def __getattr__(self, name: str) -> Any:
        if name in ("copy", "asformat", *(f"to{each}" for each in _FORMATS)):
            return lambda *_, **__: self._holding(copied(self.values))
        if name.startswith("_") or not hasattr(sps.csr_matrix, name):
            raise AttributeError(f"A sparse matrix has no attribute {name!r}")
        return _refuse(f"`.{name}` of")

    def as_array(self) -> Tracer:
        return _refuse("This use of")


def _refuse(construct: str) -> Any:
    refuse(
        f"{construct} a sparse matrix that depends on the parameters",
        "Use its products, sums and spsolve, or make it dense with .toarray().",
    )


def _is_sparse(item: Any) -> bool:
    return isinstance(item, Sparse | sps.sparray | sps.spmatrix)


def _sparse(item: Any) -> Sparse:
    if isinstance(item, Sparse):
        return item
    if is_traced(item):
        dense = np.atleast_2d(converted(item, float))
        rows, columns = np.indices(dense.shape).reshape(2, -1)
        return Sparse(dense.shape, rows, columns, dense.flatten(), False)
    entries = sps.coo_array(item, copy=True)
    entries.sum_duplicates()
    return Sparse(
        entries.shape,
        entries.row,
        entries.col,
        converted(entries.data, float),
        isinstance(item, sps.spmatrix),
    )


def _at(array: Any, pattern: Sparse) -> Any:
    """The entries of an array that broadcasts to the matrix's shape, at the matrix's positions."""
    if not _is_sparse(array):
        array = asarray(array)
        if not array.ndim:
            return array
        array = np.atleast_2d(array)
    if np.broadcast_shapes(array.shape, pattern.shape) != pattern.shape:
        raise ValueError("inconsistent shapes")
    found = array[pattern.rows % array.shape[0], pattern.columns % array.shape[1]]
    return np.asarray(found).ravel() if _is_sparse(array) else found


def _picked(numbered: Any, values: Any) -> Any:
    """What SciPy made of a numbered matrix, with the values in place of their numbers."""
    if not _is_sparse(numbered):
        return np.concatenate([[0.0], values])[np.asarray(numbered).astype(int)]
    if numbered.ndim != 2:
        return _refuse("A one-dimensional part of")
    found = _sparse(numbered)
    return found._holding(_picked(found.values, values))


def _summed(shape: Any, rows: np.ndarray, columns: np.ndarray, values: Any, is_matrix: bool) -> Sparse:
    cells, groups = np.unique(np.ravel_multi_index((rows, columns), shape), return_inverse=True)
    if len(cells) == len(rows):
        return Sparse(shape, rows, columns, values, is_matrix)
    return Sparse(
        shape, cells // shape[1], cells % shape[1], group_sums(values, groups, len(cells)), is_matrix
    )


def _add(a: Any, b: Any) -> Any:
    if not (_is_sparse(a) and _is_sparse(b)):
        matrix, other = (_sparse(a), b) if _is_sparse(a) else (_sparse(b), a)
        return matrix if type(other) in (int, float) and other == 0 else matrix.toarray() + other
    a, b = _sparse(a), _sparse(b)
    if a.shape != b.shape:
        raise ValueError("inconsistent shapes")
    values = np.concatenate([a.values, b.values])
    return _summed(a.shape, np.r_[a.rows, b.rows], np.r_[a.columns, b.columns], values, a.is_matrix)


def _matmul(a: Any, b: Any) -> Any:
    if not _is_sparse(a):
        return _matmul(_sparse(b).T, asarray(a).T).T
    a, b = _sparse(a), _sparse(b) if _is_sparse(b) else asarray(b)
    if b.shape[:1] != a.shape[1:]:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} are not aligned")
    if not isinstance(b, Sparse):
        if not len(a.rows):
            return np.zeros((a.shape[0], *b.shape[1:]))
        return group_sums(a.values.reshape(-1, *[1] * (b.ndim - 1)) * b[a.columns], a.rows, a.shape[0])
    # Row i of this has the entries of b that entry i of a meets.
    met = b.numbered()[a.columns].tocoo()
    values = a.values[met.row] * b.values[met.data - 1]
    return _summed((a.shape[0], b.shape[1]), a.rows[met.row], met.col, values, a.is_matrix)


def _multiply(a: Any, b: Any) -> Any:
    matrix, other = (_sparse(a), b) if _is_sparse(a) else (_sparse(b), a)
    return (
        _matmul(a, b)
        if matrix.is_matrix and (_is_sparse(other) or np.ndim(other))
        else matrix.multiply(other)
    )


_RULES: dict[Any, Callable[..., Any]] = {
    np.add: _add,
    np.subtract: lambda a, b: _add(a, -b),
    np.negative: lambda a: a._holding(-a.values),
    np.absolute: lambda a: a._holding(abs(a.values)),
    np.multiply: _multiply,
    np.divide: lambda a, b: _sparse(a).multiply(1 / asarray(b)),
    np.matmul: _matmul,
    np.transpose: lambda a: a.T,
    np.shape: lambda a: a.shape,
    np.sum: lambda a, axis=None: a.sum(axis),
}


@handles_labelled(_is_sparse)
def _handle(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    found = _RULES.get(function) if is_traced(args) else None
    return (found or TRANSLATIONS[function].implementation)(*args, **kwargs)


def _constructor(kind: Any) -> Callable[..., Sparse]:
    def construct(arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> Sparse:
        is_matrix = issubclass(kind, sps.spmatrix)
        if not isinstance(arg1, tuple):
            found = _sparse(arg1)
            return Sparse(found.shape, found.rows, found.columns, found.values, is_matrix)
        values = converted(arg1[0], float)
        numbers = np.arange(1.0, values.size + 1).reshape(values.shape)
        # Coordinates may repeat, and SciPy would add up their numbers.
        maker = sps.coo_array if len(arg1) == 2 and values.ndim == 1 and len(arg1[1]) == 2 else kind
        entries = maker((numbers, *arg1[1:]), shape=shape).tocoo()
        return _summed(
            entries.shape, entries.row, entries.col, _picked(entries.data, values.ravel()), is_matrix
        )

    return construct


def _arranging(function: Any) -> Callable[..., Any]:
    """For a function that only places the entries of its first argument, or of the matrices in it."""

    def arrange(given: Any, *args: Any, **kwargs: Any) -> Any:
        pieces: list[Any] = []

        def numbered(item: Any) -> Any:
            if item is None:
                return None
            if isinstance(item, list | tuple):
                return [numbered(each) for each in item]
            first = 1 + sum(map(len, pieces))
            if _is_sparse(item):
                pieces.append((matrix := _sparse(item)).values)
                return matrix.numbered(first).astype(float)
            pieces.append((array := converted(item, float)).ravel())
            return np.arange(float(first), first + array.size).reshape(array.shape)[()]

        return _picked(function(numbered(given), *args, **kwargs), np.concatenate(pieces))

    return arrange


@translation(sps.kron)
def kron(a: Any, b: Any, format: Any = None) -> Sparse:
    is_matrix = all(not _is_sparse(each) or _sparse(each).is_matrix for each in (a, b))
    a, b = _sparse(a), _sparse(b)
    rows, columns = (
        np.add.outer(outer * size, inner).ravel()
        for outer, inner, size in zip((a.rows, a.columns), (b.rows, b.columns), b.shape)
    )
    return Sparse(
        np.multiply(a.shape, b.shape), rows, columns, np.outer(a.values, b.values).ravel(), is_matrix
    )


def _solver(a: Any) -> Callable[[Any], Any]:
    """Elimination along the band that the reverse Cuthill-McKee order gives."""
    a = _sparse(a)
    if a.shape[0] != a.shape[1]:
        raise ValueError(f"matrix must be square (has shape {a.shape})")
    band = Band(a.shape[0], a.rows, a.columns, a.values)
    if band.size <= LARGEST_DENSE:
        return band.solve
    order = csgraph.reverse_cuthill_mckee(sps.csr_array(a.numbered()))
    back = np.argsort(order)
    band = Band(band.size, back[a.rows], back[a.columns], a.values)
    if band.size * band.width * (band.below + 1) > _LARGEST_ELIMINATION:
        refuse(
            f"A sparse solve with {band.size:,} unknowns and a band of {band.width:,} diagonals",
            "Write it as an iteration of sparse products, such as conjugate gradients.",
        )
    return lambda right: band.solve(asarray(right)[order])[back]


@translation(solvers.spsolve)
def spsolve(a: Any, b: Any, permc_spec: Any = None, use_umfpack: Any = None) -> Any:
    solution = _solver(a)(b)
    return solution[:, 0] if solution.shape[1:] == (1,) else solution


translation(solvers.factorized)(_solver)


class _Factors(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        if name in ("L", "U", "perm_r", "perm_c"):
            refuse(
                f"`.{name}` of `splu` of a matrix that depends on the parameters",
                "For a log-determinant, use np.linalg.slogdet, cholesky_banded, or eigenvalues of the data.",
            )
        raise AttributeError(name)


translation(solvers.splu)(lambda a: _Factors(solve=_solver(a)))
translates(sps.issparse)(_is_sparse)
for _name in ("diags", "diags_array", "spdiags", "block_diag", "bmat", "block_array", "hstack", "vstack"):
    translates(getattr(sps, _name))(_arranging(getattr(sps, _name)))
for _format in _FORMATS:
    for _kind in (getattr(sps, f"{_format}_matrix"), getattr(sps, f"{_format}_array")):
        translates(_kind.dot)(lambda a, b: _sparse(a).dot(b))
        translates(_kind.multiply)(lambda a, b: _sparse(a).multiply(b))
        if _format in _FORMATS[:3]:
            translates(_kind)(_constructor(_kind))
