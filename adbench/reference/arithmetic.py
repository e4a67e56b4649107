"""Arrays of MPFR numbers: the few operations from which every kernel is built."""

import functools
import operator
from typing import Any

import numpy as np
from gmpy2 import mpfr

from adbench.reference.scalars import FUNCTIONS, ONE


def is_precise(array: Any) -> bool:
    return type(array) is mpfr or array.dtype == object


def rough(array: Any) -> np.ndarray:
    """Numbers in any arithmetic, rounded to float64."""
    array = np.asarray(array)
    return array.astype(float) if array.dtype == object else array.real


class Arithmetic:
    """Object arrays of `mpfr`, at the precision of gmpy2's context. A scalar is a bare `mpfr`."""

    add: Any = staticmethod(operator.add)
    subtract: Any = staticmethod(operator.sub)
    multiply: Any = staticmethod(operator.mul)
    divide: Any = staticmethod(operator.truediv)

    def lift(self, array: Any) -> Any:
        """Numbers in any arithmetic, exactly, in this one."""
        if type(array) is mpfr:
            return array
        if isinstance(array, float):
            return mpfr(array)
        array = np.asarray(array)
        if array.dtype == object:
            return array[()]
        if array.dtype.kind == "c":
            return self.lift(array.real) + self.lift(array.imag)
        # A product with one is exact, and several times quicker than the constructor.
        return np.multiply(array.astype(float, copy=False), ONE, dtype=object)

    def map(self, name: str, *arrays: Any, **params: Any) -> Any:
        """An elementwise function of `scalars.FUNCTIONS`."""
        function = functools.partial(FUNCTIONS[name], **params) if params else FUNCTIONS[name]
        return np.frompyfunc(function, len(arrays), 1)(*arrays)

    def sum(self, array: Any, axis: int | tuple[int, ...]) -> Any:
        return np.sum(array, axis)

    def matmul(self, left: Any, right: Any) -> Any:
        return np.matmul(left, right)

    def accumulate(self, name: str, array: Any, axis: int) -> Any:
        """Running results of "add" or "multiply"."""
        return getattr(np, name).accumulate(array, axis)

    def scatter_add(self, values: Any, indices: np.ndarray, size: int) -> Any:
        totals = self.lift(np.zeros((size, *values.shape[1:])))
        np.add.at(totals, indices, values)
        return totals

    def copy(self, array: Any) -> Any:
        """A copy that any number of this arithmetic can be written into."""
        return np.array(array, dtype=object)


PRECISE = Arithmetic()
