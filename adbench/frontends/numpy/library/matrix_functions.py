"""Functions of a square matrix, and the linear equations whose unknown is a matrix."""

from typing import Any

import numpy as np
import scipy.linalg

from adbench.frontends.numpy.calls import steps
from adbench.frontends.numpy.library.arguments import converted, translation
from adbench.frontends.numpy.library.linalg import matrix_power, on_stack, solve, square
from adbench.frontends.numpy.tracer import apply, asarray, is_traced

_NEWTON_STEPS = 14
_ROOTS = 5  # before a logarithm: they bring eigenvalues from 1e-12 to 1e12 near one


@translation(scipy.linalg.expm)
def expm(a: Any) -> Any:
    return on_stack("expm", np.atleast_2d(asarray(a)))


def _size(a: Any) -> Any:
    """Of each matrix, without a derivative: it only scales an iteration or tests its end."""
    return np.sqrt((apply("scale_gradient", a, 0.0) ** 2).sum((-2, -1), keepdims=True))


@translation(scipy.linalg.sqrtm)
def sqrtm(a: Any) -> Any:
    """Denman and Beavers' iteration, scaled. It is NaN where the root is complex or the matrix singular."""
    root = a = converted(square(a), float)
    inverse = np.broadcast_to(np.eye(a.shape[-1]), a.shape)
    for _ in steps(range(_NEWTON_STEPS)):
        over_root, over_inverse = on_stack("inv", root), on_stack("inv", inverse)
        scale = (_size(over_root) / _size(root) * _size(over_inverse) / _size(inverse)) ** 0.25
        root, inverse = (scale * root + over_inverse / scale) / 2, (scale * inverse + over_root / scale) / 2
    return root * np.where(_size(root @ root - a) <= 1e-8 * _size(a), 1.0, np.nan)


@translation(scipy.linalg.logm)
def logm(a: Any) -> Any:
    """Gauss-Legendre quadrature of the integral of X / (1 + t X), for a root 1 + X of the matrix."""
    root = square(a)
    for _ in range(_ROOTS):
        root = sqrtm(root)
    identity = np.eye(root.shape[-1])
    nodes, weights = np.polynomial.legendre.leggauss(16)
    excess, total = root - identity, 0.0
    for node, weight in steps(zip((nodes + 1) / 2, weights * 2.0 ** (_ROOTS - 1))):
        total = total + weight * solve(identity + node * excess, excess)
    return total


@translation(scipy.linalg.fractional_matrix_power)
def fractional_matrix_power(a: Any, t: Any) -> Any:
    if not is_traced(t) and t == int(t):
        return matrix_power(a, int(t))
    return expm(t * (logm(a) if is_traced(a) else scipy.linalg.logm(a)))


def _solved_by_entries(operator: Any, q: Any) -> Any:
    return solve(operator, q.reshape(-1)).reshape(q.shape)


@translation(scipy.linalg.solve_discrete_lyapunov)
def solve_discrete_lyapunov(a: Any, q: Any, method: Any = None) -> Any:
    a, q = square(np.atleast_2d(asarray(a))), np.atleast_2d(asarray(q))
    return _solved_by_entries(np.eye(a.size) - np.kron(a, a), q)


@translation(scipy.linalg.solve_sylvester)
def solve_sylvester(a: Any, b: Any, q: Any) -> Any:
    a, b, q = (np.atleast_2d(asarray(each)) for each in (a, b, q))
    return _solved_by_entries(np.kron(square(a), np.eye(len(b))) + np.kron(np.eye(len(a)), square(b).T), q)


@translation(scipy.linalg.solve_continuous_lyapunov)
def solve_continuous_lyapunov(a: Any, q: Any) -> Any:
    return solve_sylvester(a, asarray(a).T, q)
