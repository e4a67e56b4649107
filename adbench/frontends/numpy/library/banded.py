"""Banded systems. A large one is eliminated row by row in a loop, and never becomes a full matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from adbench.frontends.numpy.calls import steps
from adbench.frontends.numpy.indexing import getitem
from adbench.frontends.numpy.library.arguments import converted, translation
from adbench.frontends.numpy.library.linalg import checked, cho_solve, cholesky, solve
from adbench.frontends.numpy.tracer import asarray

LARGEST_DENSE = 100  # rows: up to here one dense factorisation is quicker than a loop


def placed(values: Any, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Any:
    """A matrix of zeros, with the values at positions that do not repeat."""
    positions = np.full(shape, len(rows))
    positions[rows, columns] = np.arange(len(rows))
    return np.concatenate([values, [0.0]])[positions]


@dataclass(frozen=True)
class Band:
    """A square matrix, by the entries that may not be zero."""

    size: int
    rows: np.ndarray
    columns: np.ndarray
    values: Any

    @property
    def below(self) -> int:
        return int((self.rows - self.columns).max(initial=0))

    @property
    def width(self) -> int:
        return self.below + 1 + int((self.columns - self.rows).max(initial=0))

    @property
    def T(self) -> "Band":
        return Band(self.size, self.columns, self.rows, self.values)

    def dense(self) -> Any:
        return placed(self.values, self.rows, self.columns, (self.size, self.size))

    def eliminated(self, right: Any, pivoting: bool) -> tuple[Any, Any]:
        """The rows of the upper factor, each from its diagonal on, and the right sides that go with them."""
        below, width = self.below, self.width
        # Row i starts at the column that is being eliminated when it enters the window.
        starts = np.maximum(self.rows - below, 0)
        entering = placed(self.values, self.rows, self.columns - starts, (self.size + below, width))
        if not below:
            return entering, right
        right = np.pad(right, ((0, below), (0, 0)))
        window, sides, others = entering[:below], right[:below], np.arange(1, below + 1)
        upper, reduced = [], []
        for row in steps(range(below, self.size + below)):
            window, sides = np.vstack([window, entering[row]]), np.vstack([sides, right[row]])
            pivot = np.argmax(abs(window[:, 0])) if pivoting else 0
            rest = np.where(others == pivot, 0, others) if pivoting else slice(1, None)
            top, side, window = window[pivot], getitem(sides, pivot), window[rest]
            factors = window[:, :1] / top[0]
            window = np.hstack([window[:, 1:] - factors * top[1:], np.zeros((below, 1))])
            sides = getitem(sides, rest) - factors * side
            upper.append(top)
            reduced.append(side)
        return asarray(upper), asarray(reduced)

    def solve(self, right: Any, pivoting: bool = True) -> Any:
        right = converted(right, float)
        if right.shape[:1] != (self.size,):
            raise ValueError("shapes of ab and b are not compatible.")
        if self.size <= LARGEST_DENSE:
            return solve(self.dense(), right)
        upper, reduced = self.eliminated(right.reshape(self.size, -1), pivoting)
        if self.width == 1:
            return checked((reduced / upper).reshape(right.shape))
        ratios, sides = (upper[:, 1:] / upper[:, :1])[::-1], (reduced / upper[:, :1])[::-1]
        recent, solution = np.zeros((self.width - 1, sides.shape[1])), []
        for row in steps(range(self.size)):
            solution.append(sides[row] - ratios[row] @ recent)
            recent = np.vstack([solution[-1], recent[:-1]])
        return checked(asarray(solution)[::-1].reshape(right.shape))

    def cholesky(self) -> "Band":
        """The upper factor of the symmetric matrix that has this upper triangle."""
        off = np.flatnonzero(self.rows < self.columns)
        whole = Band(
            self.size,
            np.r_[self.rows, self.columns[off]],
            np.r_[self.columns, self.rows[off]],
            np.concatenate([self.values, self.values[off]]),
        )
        if self.size <= LARGEST_DENSE:
            values = cholesky(whole.dense(), upper=True)[self.rows, self.columns]
        else:
            upper = whole.eliminated(np.zeros((self.size, 1)), pivoting=False)[0]
            values = checked(upper / np.sqrt(upper[:, :1]))[self.rows, self.columns - self.rows]
        return Band(self.size, self.rows, self.columns, values)

    def solve_factored(self, right: Any) -> Any:
        """With this matrix as the upper Cholesky factor."""
        if self.size <= LARGEST_DENSE:
            return cho_solve((self.dense(), False), right)
        return self.solve(self.T.solve(right, pivoting=False), pivoting=False)


def _from_diagonals(ab: Any, above: int) -> tuple[Band, np.ndarray]:
    """The matrix that LAPACK's storage stands for, and which of its cells are in use."""
    diagonal, columns = np.indices(ab.shape)
    rows = diagonal - above + columns
    used = (rows >= 0) & (rows < ab.shape[1])
    return Band(ab.shape[1], rows[used], columns[used], ab[used]), used


def _upper_triangle(ab: Any, lower: bool) -> tuple[Band, np.ndarray]:
    band, used = _from_diagonals(converted(ab, float), 0 if lower else len(ab) - 1)
    return band.T if lower else band, used


@translation(scipy.linalg.solve_banded)
def solve_banded(l_and_u: Any, ab: Any, b: Any) -> Any:
    if sum(l_and_u) + 1 != len(ab):
        raise ValueError("invalid values for the number of lower and upper diagonals")
    return _from_diagonals(converted(ab, float), l_and_u[1])[0].solve(b)


@translation(scipy.linalg.solveh_banded)
def solveh_banded(ab: Any, b: Any, lower: bool = False) -> Any:
    return _upper_triangle(ab, lower)[0].cholesky().solve_factored(b)


@translation(scipy.linalg.cholesky_banded)
def cholesky_banded(ab: Any, lower: bool = False) -> Any:
    band, used = _upper_triangle(ab, lower)
    diagonals, columns = np.nonzero(used)
    return np.where(used, placed(band.cholesky().values, diagonals, columns, used.shape), asarray(ab))


@translation(scipy.linalg.cho_solve_banded)
def cho_solve_banded(cb_and_lower: Any, b: Any) -> Any:
    return _upper_triangle(*cb_and_lower)[0].solve_factored(b)
