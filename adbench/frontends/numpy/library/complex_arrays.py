"""Moving, summing, multiplying and solving with complex arrays, and the eigenvalues of a real matrix."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

from adbench.frontends.numpy.assignment import promote
from adbench.frontends.numpy.calls import steps
from adbench.frontends.numpy.library.arguments import refuse_argument, translation
from adbench.frontends.numpy.library.complex_numbers import conjugate, make, modulus, product
from adbench.frontends.numpy.library.complexes import (
    Complex,
    as_complex_array,
    is_complex,
    is_complex_type,
    joined,
    rule,
    whole_parts,
)
from adbench.frontends.numpy.library.linalg import checked, one_by_one, square
from adbench.frontends.numpy.registry import TRANSLATIONS, dispatch
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import Traced, Tracer, apply, asarray, is_traced, lift, shadow

_EigResult: Any = type(np.linalg.eig(np.eye(1)))
_LARGEST_DETERMINANT = 5

# These are linear in their first argument, and so act on each part alone.
_LINEAR = (
    "array asarray asanyarray ascontiguousarray copy astype reshape ravel flatten transpose swapaxes "
    "moveaxis squeeze expand_dims atleast_1d atleast_2d broadcast_to flip flipud fliplr roll tile repeat "
    "take take_along_axis delete diag diagonal triu tril concatenate stack vstack hstack column_stack split "
    "sum cumsum mean diff trace trapezoid item"
)
_BILINEAR = "matmul dot outer inner kron tensordot convolve"


def _named(names: str, *owners: Any) -> list[Any]:
    return [getattr(owner, name) for owner in owners for name in names.split() if hasattr(owner, name)]


def _paired(real: Any, imag: Any) -> Any:
    if isinstance(real, list):
        return list(map(_paired, real, imag))
    real, imag = (part if isinstance(part, Traced) else Tracer(lift(part)) for part in (real, imag))
    return Complex(real, imag)


def linear(function: Any) -> Callable[..., Any]:
    def on_parts(a: Any, *args: Any, **kwargs: Any) -> Any:
        if any(each is float or each is np.float64 for each in (*args, *kwargs.values())):
            return dispatch(function, whole_parts(a)[0], *args, **kwargs)  # as NumPy does, with a warning
        args = tuple(float if is_complex_type(each) else each for each in args)
        kwargs = {name: float if is_complex_type(each) else each for name, each in kwargs.items()}
        for name in kwargs.keys() & {"initial", "prepend", "append", "constant_values"}:
            refuse_argument(function, f"{name}= for complex numbers")
        return _paired(*(dispatch(function, part, *args, **kwargs) for part in whole_parts(a)))

    return on_parts


def _bilinear(function: Any) -> Callable[..., Any]:
    return lambda a, b, *args, **kwargs: product(lambda c, d: dispatch(function, c, d, *args, **kwargs), a, b)


def _asking(function: Any) -> Callable[..., Any]:
    def stand_in(item: Any) -> Any:
        if not is_traced(item):
            return item
        array = as_complex_array(item) if is_complex(item) else asarray(item)
        return np.zeros(array.shape, array.dtype)[()]

    return lambda *args, **kwargs: function(*map(stand_in, args), **kwargs)


for _function in [operator.getitem, np.pad, *_named(_LINEAR, np, np.ndarray)]:
    rule(_function)(linear(_function))
for _function in _named(_BILINEAR, np, np.ndarray, np.linalg):
    rule(_function)(_bilinear(_function))
for _function in _named(
    "shape ndim size isscalar result_type isrealobj iscomplexobj zeros_like ones_like", np
):
    rule(_function)(_asking(_function))
rule(np.empty_like)(_asking(np.zeros_like))
rule(np.vdot)(lambda a, b: product(np.vdot, conjugate(a), b))
rule(np.append)(
    lambda a, b, axis=None: joined(*(np.append(c, d, axis) for c, d in zip(*map(whole_parts, (a, b)))))
)
rule(np.full)(lambda shape, fill_value, dtype=None: np.ones(shape) * as_complex_array(fill_value))


@rule(type(np.r_).__getitem__)
def index_trick(trick: Any, key: Any) -> Complex:
    entries = [
        np.r_[each] if isinstance(each, slice) else each for each in (key if type(key) is tuple else (key,))
    ]
    return joined(*(dispatch(type(trick).__getitem__, trick, tuple(part)) for part in whole_parts(entries)))


@rule(np.where)
def where(condition: Any, chosen: Any, other: Any) -> Complex:
    return joined(*(np.where(condition, *pair) for pair in zip(whole_parts(chosen), whole_parts(other))))


@rule(operator.setitem)
def setitem(array: Any, key: Any, item: Any) -> None:
    if not is_complex(array):
        return TRANSLATIONS[operator.setitem].implementation(array, key, item)
    array = shadow(array)
    array = array if isinstance(array, Complex) else promote(array)
    new = joined(*whole_parts(item))  # both parts are read before either is written
    array.real[key], array.imag[key] = new.real, new.imag
    return None


@rule(np.einsum)
def einsum(*operands: Any, **options: Any) -> Any:
    at = next((at for at, each in enumerate(operands) if is_complex(each)), None)
    if at is None:
        return np.einsum(*operands, **options)
    real, imag = (
        einsum(*operands[:at], part, *operands[at + 1 :], **options) for part in whole_parts(operands[at])
    )
    return make(real, imag)


@rule(np.prod, np.ndarray.prod)
def prod(a: Any, axis: int | None = None) -> Any:
    a = as_complex_array(a)
    rows = np.ravel(a) if axis is None else np.moveaxis(a, axis, 0)
    while len(rows) > 1:
        half = len(rows) // 2
        folded = rows[:half] * rows[half : 2 * half]
        rows = np.concatenate([folded, rows[-1:]]) if len(rows) % 2 else folded
    return rows[0]


@rule(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    x = as_complex_array(x)
    return functools.reduce(lambda total, each: total * x + each, steps(p), joined(np.zeros(x.shape), 0.0))


rule(np.polynomial.polynomial.polyval)(lambda x, c: polyval(c[::-1], x))


@rule(np.linalg.norm, scipy.linalg.norm, np.linalg.vector_norm)
def norm(x: Any, ord: Any = None, **options: Any) -> Any:
    if ord in (2, -2, "nuc") and np.ndim(x) > 1 and not isinstance(options.get("axis"), int):
        refuse_argument(np.linalg.norm, f"ord={ord!r} for complex numbers")
    return np.linalg.norm(modulus(x), ord, **options)


@rule(np.argsort, np.ndarray.argsort)
def argsort(a: Any, axis: int = -1) -> Any:
    first = np.argsort(a.imag, axis)
    return np.take_along_axis(first, np.argsort(np.take_along_axis(a.real, first, axis), axis), axis)


rule(np.sort)(lambda a, axis=-1: np.take_along_axis(a, argsort(a, axis), axis))


def _extreme(find: Any, reduce: Any, losing: float) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """By the real parts, and among equal ones by the imaginary parts."""

    def position(a: Any, axis: int | None = None, keepdims: bool = False) -> Any:
        real = np.where(np.isnan(a.imag), np.nan, a.real)
        leading = (real == reduce(real, axis, keepdims=True)) | np.isnan(real)
        return find(
            np.where(leading, np.where(np.isnan(real), np.nan, a.imag), losing), axis, keepdims=keepdims
        )

    def value(a: Any, axis: int | None = None) -> Any:
        if axis is None:
            return np.ravel(a)[position(a)]
        return np.squeeze(np.take_along_axis(a, position(a, axis, keepdims=True), axis), axis)

    return position, value


for _name, _losing in (("max", -np.inf), ("min", np.inf)):
    _position, _value = _extreme(getattr(np, f"arg{_name}"), getattr(np, _name), _losing)
    rule(*_named(f"arg{_name}", np, np.ndarray))(_position)
    rule(*_named(f"{_name} a{_name}", np, np.ndarray))(_value)


def _embedded(a: Any) -> Any:
    """The real matrix of twice the size that acts on [real parts; imaginary parts] as `a` does."""
    a = as_complex_array(a)
    return np.concatenate([np.concatenate([a.real, -a.imag], -1), np.concatenate([a.imag, a.real], -1)], -2)


def _halves(stacked: Any) -> Complex:
    return joined(*np.split(stacked, 2, -2))


@rule(np.linalg.solve, scipy.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    b = as_complex_array(b)
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    return _halves(dispatch(np.linalg.solve, _embedded(a), np.concatenate([b.real, b.imag], -2)))


rule(np.linalg.inv, scipy.linalg.inv)(lambda a: solve(a, np.eye(np.shape(a)[-1])))
rule(scipy.linalg.expm)(lambda a: _halves(dispatch(scipy.linalg.expm, _embedded(a))[..., : np.shape(a)[-1]]))


@rule(np.linalg.det, scipy.linalg.det)
def det(a: Any) -> Any:
    a = as_complex_array(a)
    size = a.shape[-1]
    if size > _LARGEST_DETERMINANT:
        refuse(
            f"The determinant of a complex matrix with more than {_LARGEST_DETERMINANT} rows",
            "For its size, halve np.linalg.slogdet(np.block([[a.real, -a.imag], [a.imag, a.real]]))[1].",
        )

    @functools.cache
    def minor(columns: tuple[int, ...]) -> Any:
        total: Any = 0.0
        for at, column in enumerate(columns):
            term, rest = a[..., size - len(columns), column], columns[:at] + columns[at + 1 :]
            term = term * minor(rest) if rest else term
            total = total - term if at % 2 else total + term
        return total

    return minor(tuple(range(size)))


@rule(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    determinant = det(a)
    return type(np.linalg.slogdet(np.eye(1)))(determinant / abs(determinant), np.log(abs(determinant)))


def _spectrum(op: str, a: Any) -> list[Complex]:
    found = one_by_one(lambda matrix: apply(op, matrix), square(a))
    return [Complex(checked(real), imag, may_be_real=True) for real, imag in zip(found[::2], found[1::2])]


translation(np.linalg.eig)(lambda a: _EigResult(*_spectrum("eig", a)))
translation(np.linalg.eigvals)(lambda a: _spectrum("eigvals", a)[0])
translation(scipy.linalg.eigvals)(lambda a: _spectrum("eigvals", a)[0])
translation(scipy.linalg.eig)(lambda a: tuple(_spectrum("eig", a)))
