"""`scipy.interpolate` on a fixed grid, where the curve is an affine function of the values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import interpolate

from adbench.frontends.numpy.library.arguments import copied, known
from adbench.frontends.numpy.library.products import matmul
from adbench.frontends.numpy.registry import public_name, translates
from adbench.frontends.numpy.trace import refuse


class _Curve:
    """SciPy interpolates each unit vector, and zero, and the program takes a matrix product."""

    def __init__(self, kind: Any, build: Callable[[np.ndarray], Any], values: Any) -> None:
        self._kind, self._values = kind, copied(values)
        if self._values.ndim != 1:
            refuse(f"`{public_name(kind)}` of several curves at once", "Make one for each row.")
        self._curves = [build(row) for row in np.eye(len(values) + 1, len(values))]

    def __call__(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        x = known(x, f"A point for `{public_name(self._kind)}`")
        *units, offset = (curve(x, *args, **kwargs) for curve in self._curves)
        result = matmul(np.stack(units, -1) - offset[..., None], self._values)
        return result + offset if offset.any() else result

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._curves[0], name):
            raise AttributeError(name)
        refuse(f"`{name}` of a spline that depends on the parameters", "Evaluate it on a grid.")


def _register(kind: Any, grid_name: str, values_name: str) -> None:
    def construct(*args: Any, **kwargs: Any) -> _Curve:
        kwargs |= dict(zip((grid_name, values_name), args))
        values = kwargs.pop(values_name)
        what = f"An argument of `{public_name(kind)}`, other than its values,"
        grid, *others = (known(each, what) for each in (kwargs.pop(grid_name), *args[2:]))
        options = {name: known(each, what) for name, each in kwargs.items()}
        return _Curve(kind, lambda row: kind(grid, row, *others, **options), values)

    translates(kind)(construct)


for _kind in (interpolate.CubicSpline, interpolate.interp1d, interpolate.make_interp_spline):
    _register(_kind, "x", "y")
_register(interpolate.BSpline, "t", "c")
