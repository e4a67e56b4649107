"""`scipy.integrate`'s rules for samples."""

from typing import Any

import numpy as np
from scipy import integrate

from adbench.frontends.numpy.library.arguments import known, translation
from adbench.frontends.numpy.library.numerics import trapezoid, trapezoids
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import asarray

_ROWS_AT_ONCE = 256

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
