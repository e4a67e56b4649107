"""Make a translated call's result sit in memory as NumPy's would.

That decides whether a later `ravel` or `reshape` is a view, and so where a write through it lands. A
translation need not care: whatever it built its result from, a new array gets NumPy's order of axes here.
"""

import operator
from typing import Any

import numpy as np

from adbench.frontends.numpy.registry import finishes, translation_of
from adbench.frontends.numpy.tracer import Tracer, shadow

# These give a 0-d array, which `+=` changes in place, where others give a scalar.
_MAKE_ARRAYS = (np.array, np.asarray, np.asanyarray, np.copy, np.full, np.full_like, np.where, np.select)
_RESHAPE = (np.reshape, np.ndarray.reshape, np.squeeze, np.ndarray.squeeze, np.ndarray.view)
_KEEP_ARRAYS = (*_RESHAPE, np.transpose, np.ndarray.transpose, np.ndarray.copy, np.ndarray.astype, np.astype)
GIVE_ARRAYS = frozenset(map(id, _MAKE_ARRAYS + _KEEP_ARRAYS))

_ALWAYS_ROW_MAJOR = frozenset(map(id, (np.matmul, np.dot, np.ndarray.dot, np.tensordot)))


def as_zero_dimensional(function: Any, source: Any, result: Any) -> Any:
    """What the user's own call of one of GIVE_ARRAYS returns. Translations keep to scalars."""
    source = shadow(source)
    from_array = isinstance(source, Tracer) and source.is_array
    if type(result) is not Tracer or result.is_array or not (from_array or function in _MAKE_ARRAYS):
        return result
    shares = from_array and function in _RESHAPE
    array = source.view_of((), lambda at: at.reshape(()), None) if shares else Tracer(result.value)
    array.zero_dimensional = True
    return array


@finishes
def laid_out(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> Any:
    if type(result) is not Tracer:
        return result
    if not result.shape:
        is_scalar = id(function) not in GIVE_ARRAYS and "out" not in kwargs
        return Tracer(result.value) if result.zero_dimensional and is_scalar else result
    if (result.ndim == 1 and not result.is_view) or not _is_numpys(function):
        return result
    given = [*args, *kwargs.values()]
    operands = [shadow(each) for item in given for each in (item if type(item) in (list, tuple) else [item])]
    if any(isinstance(each, Tracer) and each.buffer is result.buffer for each in operands):
        return result
    order = _order_of_result(function, args, kwargs, operands) if _is_wide(result) else None
    if result.is_view or order != result.buffer.order:
        result = Tracer(result.value)
        result.buffer.order = order
    return result


def _is_numpys(function: Any) -> bool:
    owner = getattr(function, "__objclass__", function)
    return (
        isinstance(function, np.ufunc)
        or function is operator.getitem
        or getattr(owner, "__module__", None) in ("numpy", "numpy.linalg")
    )


def _is_wide(item: Any) -> bool:
    return isinstance(item, Tracer | np.ndarray) and sum(size > 1 for size in item.shape) > 1


def _strided(array: Any) -> np.ndarray:
    return array.positions if isinstance(array, Tracer) else array


def order_of(array: Any) -> tuple[int, ...] | None:
    """Its axes from the outermost in memory to the innermost, or None if that is their own order."""
    if not _is_wide(array) or (isinstance(array, Tracer) and not (array.is_view or array.buffer.order)):
        return None
    strides = np.abs(_strided(array).strides)
    long = [axis for axis, size in enumerate(array.shape) if size > 1]
    ordered = sorted(long, key=lambda axis: -strides[axis])
    return None if ordered == long else (*(axis for axis in range(array.ndim) if axis not in long), *ordered)


def zeros_like(item: Any) -> Any:
    """With each tracer replaced by zeros whose axes are in the same order."""
    if type(item) in (list, tuple):
        return type(item)(map(zeros_like, item))
    if not isinstance(item := shadow(item), Tracer):
        return item
    return np.zeros_like(item.positions, item.dtype) if order_of(item) else np.zeros(item.shape, item.dtype)


def _order_of_result(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], operands: list[Any]
) -> tuple[int, ...] | None:
    if id(function) in _ALWAYS_ROW_MAJOR or getattr(translation_of(function), "always", False):
        return None
    is_indexing = function is operator.getitem and isinstance(args[1], tuple)
    asks = any(isinstance(each, str) for each in operands) or function is np.asfortranarray
    if not (is_indexing or asks or any(map(order_of, operands))):
        return None
    try:
        if (isinstance(function, np.ufunc) and not kwargs) or function is np.where:
            arrays = [_strided(each) for each in operands if getattr(each, "ndim", 0)]
            corners: list[Any] = [each[(slice(2),) * each.ndim] for each in arrays]
            return order_of(np.nditer([*corners, None], ["refs_ok"]).operands[-1])
        return order_of(
            function(*zeros_like(args), **{key: zeros_like(each) for key, each in kwargs.items()})
        )
    except (ArithmeticError, TypeError, ValueError):  # zeros are no valid input to it
        return None
