"""`scipy.optimize`'s root finders. They differ in how they search, and all mean the same root."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import optimize

from adbench.frontends.numpy.branches import choose
from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.failures import fail
from adbench.frontends.numpy.library.callbacks import block_of, extra, floats, record, solver
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import asarray

Residual = Callable[[Any], Any]

# SciPy's defaults. Its Newton-like methods have no absolute tolerance, and a root at zero needs one.
_BRACKET_XTOL, _NEWTON_TOL, _MINPACK_XTOL, _QUASI_NEWTON_TOL, _NEAR_ZERO = (
    2e-12,
    1.48e-8,
    1.49012e-8,
    6e-6,
    1e-13,
)


def _residual(function: Any, args: Any, with_slopes: bool = False) -> Residual:
    def residual(z: Any) -> Any:
        found = call(function)(z, *extra(args))
        return found[0] if with_slopes else found

    return residual


def _between(residual: Residual, low: Any, high: Any, rtol: Any, atol: Any) -> Any:
    def root() -> Any:
        block = block_of(lambda z: asarray(residual(z)).reshape(()), z=())
        return record("root", (floats(low, ()), floats(high, ())), block, (), rtol, atol)

    if not current().attempts:
        return root()
    one_sided = np.sign(residual(low)) * np.sign(residual(high)) > 0
    fail(ValueError, one_sided)
    return choose(one_sided, lambda: 1.0 * low, root)


def _near(residual: Residual, guess: Any, rtol: Any, atol: Any) -> Any:
    shape = asarray(guess).shape
    flat = shape and (asarray(guess).size,)

    def square(z: Any) -> Any:
        found = asarray(residual(z.reshape(shape)))
        if found.size != z.size:
            refuse("A root search with more equations than unknowns", "Give it as many of each.")
        return found.reshape(flat)

    return record("root", (floats(guess, flat),), block_of(square, z=flat), flat, rtol, atol).reshape(shape)


def _result(root: Any) -> SimpleNamespace:
    return SimpleNamespace(root=root, converged=True, flag="converged")


# In each of these, `steering` holds derivatives and limits on the search, which leave the root as it is.


@solver(optimize.brentq, optimize.brenth, optimize.bisect, optimize.ridder, optimize.toms748)
def bracketed(
    f: Any,
    a: Any,
    b: Any,
    args: Any = (),
    xtol: Any = _BRACKET_XTOL,
    rtol: Any = 0.0,
    full_output: bool = False,
    **steering: Any,
) -> Any:
    root = _between(_residual(f, args), a, b, rtol, xtol)
    return (root, _result(root)) if full_output else root


@solver(optimize.newton)
def newton(
    func: Any,
    x0: Any,
    args: Any = (),
    tol: Any = _NEWTON_TOL,
    rtol: Any = 0.0,
    full_output: bool = False,
    **steering: Any,
) -> Any:
    root = _near(_residual(func, args), x0, rtol, tol)
    if full_output and root.size > 1:
        return root, np.ones(root.shape, bool), np.zeros(root.shape, bool)
    return (root, _result(root)) if full_output else root


@solver(optimize.root_scalar)
def root_scalar(
    f: Any,
    args: Any = (),
    method: str | None = None,
    bracket: Any = None,
    x0: Any = None,
    xtol: Any = None,
    rtol: Any = None,
    **steering: Any,
) -> Any:
    residual = _residual(f, args, any(steering.get(name) is True for name in ("fprime", "fprime2")))
    if bracket is None or (method or "").lower() in ("newton", "secant", "halley"):
        return _result(_near(residual, x0, rtol or 0.0, xtol or _NEWTON_TOL))
    return _result(_between(residual, bracket[0], bracket[1], rtol or 0.0, xtol or _BRACKET_XTOL))


@solver(optimize.fsolve)
def fsolve(
    func: Any, x0: Any, args: Any = (), full_output: bool = False, xtol: Any = _MINPACK_XTOL, **steering: Any
) -> Any:
    root = _near(_residual(func, args), asarray(x0).reshape(-1), xtol, _NEAR_ZERO)
    return (root, {"fvec": np.zeros(root.shape)}, 1, "The solution converged.") if full_output else root


@solver(optimize.root)
def root(
    fun: Any,
    x0: Any,
    args: Any = (),
    method: str = "hybr",
    jac: Any = None,
    tol: Any = None,
    options: Any = None,
    **steering: Any,
) -> Any:
    residual, given = _residual(fun, args, jac is True), options or {}
    if method.lower() in ("hybr", "lm"):
        found = _near(residual, asarray(x0).reshape(-1), given.get("xtol", tol or _MINPACK_XTOL), _NEAR_ZERO)
    else:
        tol = given.get("fatol", tol or _QUASI_NEWTON_TOL)
        found = _near(residual, x0, tol, tol)
    return optimize.OptimizeResult(
        x=found, fun=np.zeros(found.shape), success=True, status=1, message="The solution converged."
    )


@solver(optimize.broyden1, optimize.broyden2, optimize.anderson, optimize.newton_krylov)
def quasi_newton(F: Any, xin: Any, f_tol: Any = None, **steering: Any) -> Any:
    return _near(_residual(F, ()), xin, f_tol or _QUASI_NEWTON_TOL, f_tol or _QUASI_NEWTON_TOL)


@solver(optimize.fixed_point)
def fixed_point(func: Any, x0: Any, args: Any = (), xtol: Any = 1e-8, **steering: Any) -> Any:
    step = _residual(func, args)
    return _near(lambda z: asarray(step(z.copy())) - z, x0, xtol, _NEAR_ZERO)
