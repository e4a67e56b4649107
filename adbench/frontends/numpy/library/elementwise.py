"""NumPy's ufuncs, and its other functions that work entry by entry."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from adbench.frontends.numpy.following import is_in_composite
from adbench.frontends.numpy.library import limits
from adbench.frontends.numpy.library.arguments import converted, copied, known, translation
from adbench.frontends.numpy.library.relatives import recall
from adbench.frontends.numpy.registry import dispatch, translates
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import Tracer, apply, asarray, is_traced
from adbench.problem import gradient_scaling
from adbench.program import composites
from adbench.program.primitives import PRIMITIVES

# Beyond this, libraries gain nothing from multiplying the power out.
_LARGEST_INTEGER_POWER = 64


def formulas(table: dict[Any, Callable[..., Any]]) -> None:
    """Register elementwise functions that are written in terms of others."""
    for function, formula in table.items():

        @functools.wraps(formula)
        def on_arrays(*operands: Any, formula: Any = formula, **options: Any) -> Any:
            return formula(*map(asarray, operands), **options)

        translation(function)(on_arrays)


def _primitive(op: str) -> Callable[..., Any]:
    return lambda *operands: apply(op, *operands)


def _comparison(op: str) -> Callable[..., Any]:
    def compare(a: Any, b: Any) -> Any:
        if op in ("equal", "not_equal") and any(each is None or isinstance(each, str) for each in (a, b)):
            return np.full(np.broadcast_shapes(np.shape(a), np.shape(b)), op == "not_equal")[()]
        outcome = apply(op, a, b)
        if isinstance(outcome, Tracer) and is_in_composite():
            composites.mark(current().scope.nodes[-1])
        return outcome

    return compare


def _is_kind(item: Any, kinds: str) -> bool:
    if isinstance(item, float):
        return "f" in kinds
    return asarray(item).dtype.kind in kinds


def _logical_on_booleans(op: str, logical: str) -> Callable[..., Any]:
    return lambda a, b: apply(logical if _is_kind(a, "b") and _is_kind(b, "b") else op, a, b)


def _booleans_only(op: str) -> Callable[..., Any]:
    def logical(*operands: Any) -> Any:
        booleans = [_is_kind(each, "b") for each in operands]
        if op == "logical_and" and any(booleans) and not all(booleans):  # only the number's last bit is left
            return converted(apply(op, *[asarray(each) % 2 for each in operands]), int)
        if not all(booleans):
            refuse("A bitwise operation on numbers", "Compare first, as in (a > 0) & (b > 0).")
        return apply(op, *operands)

    return logical


def _whole(op: str) -> Callable[..., Any]:
    return lambda a: apply(op, a) if _is_kind(a, "f") else copied(a)


for _op, _row in PRIMITIVES.items():
    if isinstance(_row.numpy, np.ufunc) and _row.elementwise:
        translation(_row.numpy)(_primitive(_op))
for _op in ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"):
    translation(getattr(np, _op))(_comparison(_op))
translation(np.add)(_logical_on_booleans("add", "logical_or"))
translation(np.maximum)(_logical_on_booleans("maximum", "logical_or"))
translation(np.multiply)(_logical_on_booleans("multiply", "logical_and"))
translation(np.minimum)(_logical_on_booleans("minimum", "logical_and"))
translation(np.bitwise_and)(_booleans_only("logical_and"))
translation(np.bitwise_or)(_booleans_only("logical_or"))
translation(np.bitwise_xor)(_booleans_only("logical_xor"))
translation(np.invert)(_booleans_only("logical_not"))
translation(np.floor)(_whole("floor"))
translation(np.ceil)(_whole("ceil"))
translation(np.positive, np.conjugate)(copied)
translation(np.ndarray.conj, np.ndarray.conjugate)(asarray)


def _is_number(item: Any) -> bool:
    return isinstance(item, int | float | np.integer | np.floating) or (
        type(item) is np.ndarray and not item.shape and not is_traced(item)
    )


def _is_written_integer(exponent: Any) -> bool:
    if not (_is_number(exponent) and float(exponent).is_integer()):
        return False
    trace, size = current(), abs(int(exponent))
    # In a loop the exponent may be the loop's counter, and the steps must not differ by it.
    written = size in trace.constants.literals or (not trace.running and trace.constants.is_literal(size))
    return written and size <= _LARGEST_INTEGER_POWER


@translation(np.float_power)
def float_power(base: Any, exponent: Any) -> Any:
    if _is_written_integer(exponent):
        if exponent == 2 and (square := recall(base, "square")) is not None:
            return square
        return apply("integer_power", base, exponent=int(exponent))
    return apply("power", base, exponent)


@translation(np.power)
def power(base: Any, exponent: Any) -> Any:
    result = float_power(base, exponent)
    if _is_kind(base, "f") or _is_kind(exponent, "f"):
        return result
    return converted(np.rint(result), int)


@translation(np.logaddexp)
def logaddexp(a: Any, b: Any) -> Any:
    for zero, other in ((a, b), (b, a)):
        # A zero that is an element of the data is an np.float64, and must not change a loop's step.
        if type(zero) in (int, float) and zero == 0:
            return apply("softplus", other)
    return apply("logaddexp", a, b)


@translation(np.clip, np.ndarray.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if low is None:
        return copied(a) if high is None else apply("minimum", a, high)
    return apply("maximum", a, low) if high is None else apply("clip", a, low, high)


@translates(np.where)
def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return dispatch(np.nonzero, condition)
    if len(choices) != 2:
        raise ValueError("either both or neither of x and y should be given")
    return apply("where", condition, *choices)


@translation(np.select)
def select(conditions: Any, choices: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        default = where(condition, choice, default)
    return default


@translation(np.choose, np.ndarray.choose)
def choose(index: Any, choices: Any) -> Any:
    *others, last = choices
    return select([asarray(index) == at for at in range(len(others))], others, last)


@translation(np.round, np.around, np.ndarray.round)
def rounded(a: Any, decimals: Any = 0) -> Any:
    a, decimals = asarray(a), known(decimals, "A number of decimals")
    if decimals < 0:
        return converted(np.rint(a / 10.0**-decimals) * 10.0**-decimals, a.dtype)
    if a.dtype.kind != "f":
        return copied(a)
    return np.rint(a * 10.0**decimals) / 10.0**decimals if decimals else np.rint(a)


def _nan_to_num(x: Any, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    largest = np.finfo(float).max
    x = where(x == np.inf, largest if posinf is None else posinf, x)
    x = where(x == -np.inf, -largest if neginf is None else neginf, x)
    return where(np.isnan(x), nan, x)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    close = ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


def _signbit(a: Any) -> Any:
    return (a < 0) | (np.divide(1.0, a) < 0)


formulas(
    {
        np.square: lambda a: power(a, 2),
        np.reciprocal: lambda a: converted(1.0 / a, a.dtype),
        np.fabs: lambda a: abs(converted(a, float)),
        np.exp2: lambda a: apply("power", 2.0, a),
        np.logaddexp2: lambda a, b: np.logaddexp(a * math.log(2), b * math.log(2)) / math.log(2),
        np.trunc: lambda a: where(a < 0, np.ceil(a), np.floor(a)),
        np.fix: lambda a: np.trunc(a),
        np.fmod: lambda a, b: where(a < 0, -(-a % abs(b)), a % abs(b)),
        np.divmod: lambda a, b: (a // b, a % b),
        np.modf: lambda a: (where(np.isinf(a), 0.0, a - np.trunc(a)), np.trunc(a)),
        np.fmax: lambda a, b: where(np.isnan(a), b, where(np.isnan(b), a, np.maximum(a, b))),
        np.fmin: lambda a, b: where(np.isnan(a), b, where(np.isnan(b), a, np.minimum(a, b))),
        np.signbit: _signbit,
        np.copysign: lambda a, b: abs(a) * where(_signbit(b), -1.0, 1.0),
        np.heaviside: lambda a, at_zero: where(a == 0, at_zero, np.maximum(np.sign(a), 0.0)),
        np.ldexp: lambda a, exponent: a * 2.0**exponent,
        np.deg2rad: lambda a: a * (np.pi / 180),
        np.radians: lambda a: np.deg2rad(a),
        np.rad2deg: lambda a: a * (180 / np.pi),
        np.degrees: lambda a: np.rad2deg(a),
        np.sinc: limits.sinc,
        np.i0: lambda a: limits.bessel_i(0, a),
        np.isposinf: lambda a: a == np.inf,
        np.isneginf: lambda a: a == -np.inf,
        np.nan_to_num: _nan_to_num,
        np.isclose: _isclose,
        np.allclose: functools.wraps(_isclose)(lambda *both, **limits: np.all(_isclose(*both, **limits))),
        np.array_equal: lambda a, b: a.shape == b.shape and np.all(a == b),
        np.isin: lambda a, among, invert=False: (a[..., None] == among.ravel()).any(-1) != invert,
        np.real: lambda a: a,
        np.real_if_close: lambda a: a,
        np.imag: lambda a: np.zeros(a.shape)[()],
        np.isreal: lambda a: np.ones(a.shape, bool)[()],
        np.iscomplex: lambda a: np.zeros(a.shape, bool)[()],
    }
)


@translates(gradient_scaling.scale_gradient)
def scale_gradient(v: Any, factor: Any) -> Any:
    factor = known(factor, "A factor for `scale_gradient`")
    if np.ndim(factor):
        refuse("`scale_gradient` with an array of factors", "Scale each part by one number.")
    if isinstance(v, dict):
        return {name: scale_gradient(part, factor) for name, part in v.items()}
    if isinstance(v, list | tuple):
        parts = [scale_gradient(part, factor) for part in v]
        return getattr(v, "_make", type(v))(parts)
    if is_traced(v) and isinstance(array := asarray(v), Tracer) and array.dtype.kind == "f":
        return apply("scale_gradient", array, factor)
    return v


@translates(gradient_scaling.stop_gradient)
def stop_gradient(v: Any) -> Any:
    return scale_gradient(v, 0.0)
