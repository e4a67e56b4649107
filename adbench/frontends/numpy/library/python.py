"""Python's built-in functions and its `math` module."""

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.calls import call, steps
from adbench.frontends.numpy.failures import fails_if
from adbench.frontends.numpy.indexing import getitem
from adbench.frontends.numpy.library.arguments import converted, translation
from adbench.frontends.numpy.library.guards import guarded
from adbench.frontends.numpy.registry import dispatch, translates
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import Tracer, apply, asarray, is_surely, is_traced
from adbench.frontends.numpy.views import of_numpy_type, reshape

# Up to this many terms are combined one by one, which is what a person would write.
_FEW = 4


def _scalar(item: Any) -> Any:
    array, current().has_python_floats = asarray(item), True
    if array.size != 1:
        raise TypeError("only 0-dimensional arrays can be converted to Python scalars")
    return reshape(array, ()) if array.ndim else array


def _whole(item: Any) -> Any:
    return converted(_scalar(item), int)


translates(float)(lambda item: converted(_scalar(item), float))
translates(bool)(lambda item: converted(_scalar(item), bool) if hasattr(item, "shape") else bool(item))
translates(int, math.trunc)(_whole)
translates(math.floor)(lambda x: _whole(np.floor(x)))
translates(math.ceil)(lambda x: _whole(np.ceil(x)))
translates(abs)(lambda x: dispatch(np.abs, x))
translates(divmod)(lambda a, b: dispatch(np.divmod, a, b))
translation(pow)(lambda base, exp: dispatch(np.power, base, exp))


@translates(round)
def round_builtin(number: Any, ndigits: int | None = None) -> Any:
    return _whole(np.rint(number)) if ndigits is None else np.round(number, ndigits)


@translates(isinstance)
def is_instance(item: Any, kinds: Any) -> bool:
    return isinstance(of_numpy_type(item), kinds)


def _stacks(items: Any) -> bool:
    """Whether these are many arrays of one shape, to be reduced in one operation."""
    if not isinstance(items, list | tuple) or len(items) <= _FEW:
        return False
    plain = all(type(each) is Tracer or isinstance(each, numbers.Real | np.ndarray) for each in items)
    return plain and is_traced(items) and len({getattr(each, "shape", ()) for each in items}) == 1


def _folding(original: Callable[..., Any], op: str, step: Callable[[Any, Any], Any], neutral: int) -> Any:
    def fold(items: Any, /, start: Any = neutral) -> Any:
        untouched = type(start) is int and start == neutral
        if isinstance(items, np.ndarray) and not is_traced(items) and not is_traced(start):
            return original(items, start=start)
        if (isinstance(items, Tracer | np.ndarray) and is_traced(items)) or _stacks(items):
            result = getattr(np, op)(asarray(items), axis=0)
            return result if untouched else step(start, result)
        if isinstance(items, list | tuple) and untouched and items and is_traced(items[0]):
            first, *items = items
            start = first if items and first.dtype.kind == "f" else step(start, first)
        plain: list[Any] = []
        items = iter(items)
        if not is_traced(start):
            for each in items:
                if is_traced(each):
                    start = step(original(plain, start=start), each)
                    break
                plain.append(each)
            else:
                return original(plain, start=start)
        return functools.reduce(step, items, start)

    return fold


total = translates(sum, always=True)(_folding(sum, "sum", lambda a, b: a + b, 0))
translates(math.prod, always=True)(_folding(math.prod, "prod", lambda a, b: a * b, 1))
translates(math.fsum, always=True)(
    _folding(lambda items, start: math.fsum(items), "sum", lambda a, b: a + b, 0)
)


def _extreme(original: Callable[..., Any], pairwise: str, losing: float) -> Callable[..., Any]:
    op = original.__name__

    def skipping_nan(later: Any, first: Any = None) -> Any:
        """Python keeps a NaN that comes first, and passes over any other."""
        if later.dtype.kind != "f" or is_surely(later, Sign.FINITE):
            return later
        return guarded(later == later if first is None else (later == later) | first, later, losing)

    def of_vector(op: str, vector: Any) -> Any:
        vector = skipping_nan(vector, np.arange(len(vector)) == 0)
        return apply(op, vector, axis=0 if op.startswith("arg") else (0,))

    def extreme(*args: Any, key: Any = None, **default: Any) -> Any:
        items = args if len(args) != 1 else args[0]
        if key is None and isinstance(items, Tracer | np.ndarray) and items.ndim == 1:
            return of_vector(op, asarray(items)) if is_traced(items) else original(items, **default)
        items = list(items)
        keys = items if key is None else [call(key)(each) for each in steps(items)]
        if not items:
            return original((), **default)
        if not is_traced(keys):
            return items[original(range(len(keys)), key=keys.__getitem__)]
        if any(isinstance(each, list | tuple) for each in keys):
            refuse(f"`{op}` of sequences that depend on the parameters", "Compare numbers.")
        keys = [_scalar(each) for each in keys]
        if key is not None:
            return getitem(items, of_vector("arg" + op, asarray(keys)))
        if _stacks(keys):
            return of_vector(op, asarray(keys))
        return functools.reduce(lambda a, b: apply(pairwise, a, skipping_nan(b)), keys)

    return extreme


translates(max, always=True)(_extreme(max, "maximum", -np.inf))
translates(min, always=True)(_extreme(min, "minimum", np.inf))


def _quantifier(op: str, decisive: bool) -> Callable[..., Any]:
    def quantify(items: Any) -> Any:
        if isinstance(items, Tracer | np.ndarray) and items.ndim == 1 and is_traced(items):
            return apply(op, asarray(items), axis=(0,))
        open_questions = []
        for each in items:
            if is_traced(each) and hasattr(each, "shape"):
                open_questions.append(_scalar(each))
            elif bool(each) is decisive:
                return decisive
        return apply(op, open_questions, axis=(0,)) if open_questions else not decisive

    return quantify


translates(any, always=True)(_quantifier("any", True))
translates(all, always=True)(_quantifier("all", False))


@translates(sorted, always=True)
def sorted_builtin(items: Any, /, *, key: Any = None, reverse: bool = False) -> list[Any]:
    items = list(items)
    if key is not None or not is_traced(items) or not all(hasattr(each, "real") for each in items):
        return sorted(items, key=key, reverse=reverse)
    return list(apply("sort", [_scalar(each) for each in items], axis=0)[:: -1 if reverse else 1])


def _mathematical(function: Callable[..., Any], raises: bool = True) -> Callable[..., Any]:
    def on_numbers(*operands: Any) -> Any:
        values = [converted(_scalar(each), float) if is_traced(each) else each for each in operands]
        result = function(*values)
        if raises:
            overflows = function in (np.exp, np.expm1, np.exp2, np.sinh, np.cosh)
            fails_if(
                lambda: ~np.isfinite(result) & np.isfinite(asarray(values)).all(),
                OverflowError if overflows else ValueError,
            )
        return result

    return on_numbers


def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    gap = abs(a - b)
    return (a == b) | (np.isfinite(gap) & (gap <= np.maximum(rel_tol * np.maximum(abs(a), abs(b)), abs_tol)))


def _hypot(*sides: Any) -> Any:
    return np.hypot(*sides) if len(sides) == 2 else apply("norm", list(sides), axis=(0,))


_MAY_RAISE = "exp expm1 exp2 log1p log2 log10 sqrt sinh cosh asin acos acosh atanh pow fmod"
_TOTAL = (
    "sin cos tan tanh atan atan2 asinh cbrt fabs copysign degrees radians isnan isinf isfinite modf ldexp"
)
for _names in (_MAY_RAISE, _TOTAL):
    for _name in _names.split():
        translates(getattr(math, _name))(_mathematical(getattr(np, _name), raises=_names is _MAY_RAISE))
translates(math.log)(_mathematical(_log))
translates(math.gamma)(_mathematical(sp.gamma))
translates(math.lgamma)(_mathematical(sp.gammaln))
translates(math.erf)(_mathematical(sp.erf, raises=False))
translates(math.erfc)(_mathematical(sp.erfc, raises=False))
translates(math.hypot)(_mathematical(_hypot, raises=False))
translates(math.isclose)(_isclose)
translates(math.dist)(lambda p, q: apply("norm", asarray(p) - asarray(q), axis=(0,)))
