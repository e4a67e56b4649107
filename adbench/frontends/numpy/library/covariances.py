"""What a multivariate density needs from a covariance, in each of the forms that SciPy takes."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from adbench.frontends.numpy.branches import choose
from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.failures import fails_if
from adbench.frontends.numpy.library.arguments import converted
from adbench.frontends.numpy.library.guards import always
from adbench.frontends.numpy.library.linalg import cholesky, solve_triangular
from adbench.frontends.numpy.tracer import Tracer, apply

# SciPy takes an eigenvalue for zero below this share of the largest.
_NEGLIGIBLE = 1e6 * np.finfo(float).eps


class Measures(NamedTuple):
    """Of some points, which are the rows of a matrix or are one vector."""

    distances: Any  # the squared Mahalanobis lengths
    half_log_determinant: Any
    rank: Any
    inside: Any = np.True_  # whether each point lies in the space that the covariance spans


def log_diagonal(factor: Any) -> Any:
    return np.log(np.diagonal(factor)).sum()


def dimension(cov: Any) -> int:
    return cov.shape[-1] if isinstance(cov, stats.Covariance) else math.prod(converted(cov, float).shape[:1])


def measured(points: Any, cov: Any, allow_singular: bool | None) -> Measures:
    """`allow_singular` is None where SciPy allows it without being asked."""
    size = points.shape[-1]
    if isinstance(cov, stats.Covariance):
        rank = cov._rank
        inside = np.True_ if always(rank >= size) else (rank >= size) | call(cov._support_mask)(points)
        return Measures((call(cov.whiten)(points) ** 2).sum(-1), 0.5 * cov._log_pdet, rank, inside)
    cov = converted(cov, float)
    if allow_singular is None and isinstance(cov, Tracer) and cov.ndim == 2:
        return _surely_definite(points, cov)
    allow_singular = allow_singular is None or allow_singular
    if cov.ndim == 0 or (cov.ndim == 1 and not allow_singular):
        fails_if(lambda: cov.min() <= _NEGLIGIBLE * cov.max(), np.linalg.LinAlgError)
        root = np.sqrt(cov)
        return Measures(((points / root) ** 2).sum(-1), np.log(root).sum() * (size // cov.size), size)
    if not allow_singular:
        # SciPy raises ValueError for a negative eigenvalue, and LinAlgError, which is one, for a zero.
        return _definite(points, cov)
    cov = np.diag(cov) if cov.ndim == 1 else cov
    everywhere = np.ones(points.shape[:-1], bool)[()]
    return choose(
        _has_full_rank(cov),
        lambda: _definite(points, cov)._replace(inside=everywhere),
        lambda: _singular(points, np.tril(cov) + np.tril(cov, -1).T),
    )


def _has_full_rank(cov: Any) -> Any:
    spectrum = np.linalg.eigvalsh(apply("detach", cov))
    return spectrum[0] > _NEGLIGIBLE * spectrum[-1]


def _definite(points: Any, cov: Any) -> Measures:
    factor = cholesky(cov)
    distances = (solve_triangular(factor, points.T, lower=True) ** 2).sum(0)
    return Measures(distances, log_diagonal(factor), len(cov))


def _surely_definite(points: Any, cov: Any) -> Measures:
    """NaN where SciPy may drop an eigenvalue. Traces bound their ratio, since a tape has no eigenvalues."""
    found = _definite(points, cov)
    inverse = solve_triangular(apply("detach", cholesky(cov)), np.eye(len(cov)), lower=True)
    safe = np.trace(cov) * (inverse**2).sum() * _NEGLIGIBLE < 1
    return found._replace(half_log_determinant=np.where(safe, found.half_log_determinant, np.nan))


def _singular(points: Any, cov: Any) -> Measures:
    """The same within the span of the eigenvectors that SciPy keeps.

    Single eigenvectors have no derivative where eigenvalues repeat, as the zeros do, but that span has. So
    the eigenvectors are held, and the span follows the matrix by Newton steps, one for each order.
    """
    spectrum, vectors = np.linalg.eigh(apply("detach", cov))
    zero = _NEGLIGIBLE * abs(spectrum).max()
    fails_if(lambda: spectrum[0] < -zero, ValueError)
    kept = spectrum > zero
    mixes = ~kept[:, None] & kept
    weights = mixes / np.where(mixes, spectrum - spectrum[:, None], 1.0)
    turned, basis, rest = vectors.T @ cov @ vectors, np.diag(1.0 * kept), np.diag(1.0 * ~kept)
    for _ in range(2):
        image = turned @ basis
        basis = basis + weights * (image - basis @ image)
    coordinates = points @ vectors
    inner = _definite(coordinates @ basis, basis.T @ turned @ basis + rest)
    half = inner.half_log_determinant - log_diagonal(cholesky(basis.T @ basis + rest))
    inside = (np.where(kept, 0.0, coordinates) ** 2).sum(-1) < (1e3 * zero) ** 2
    return Measures(inner.distances, np.where(spectrum[0] < -zero, np.nan, half), kept.sum(), inside)
