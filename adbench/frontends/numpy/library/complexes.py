"""A complex array that depends on the parameters is two real ones, and so a program holds only reals."""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from adbench.frontends.numpy.library.arguments import converted, refuse_argument
from adbench.frontends.numpy.library.shapes import broadcast_to
from adbench.frontends.numpy.registry import (
    TRANSLATIONS,
    as_complex,
    dispatch,
    handles_labelled,
    refuse_function,
    translates,
    translation_of,
)
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import Compound, Tracer, is_traced, lift, shadow, wrap
from adbench.program.graph import Shape

# What takes a function's place where an argument is complex.
RULES: dict[Any, Callable[..., Any]] = {}


class Complex(Compound):
    """`may_be_real` marks eigenvalues and what is made from them: NumPy makes those real if it can."""

    dtype = np.dtype(complex)

    def __init__(self, real: Any, imag: Any, may_be_real: bool = False) -> None:
        self.real, self.imag, self.may_be_real = real, imag, may_be_real

    @property
    def shape(self) -> Shape:
        return self.real.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Any:
        return dispatch(np.transpose, self)

    @property
    def mT(self) -> Any:
        return dispatch(np.swapaxes, self, -1, -2)

    def __len__(self) -> int:
        return len(self.real)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __pos__(self) -> "Complex":
        return joined(self.real, self.imag)

    def __bool__(self) -> bool:
        refuse("The truth value of a complex number", "Compare its size, as in abs(z) > 0.")

    def __getattr__(self, name: str) -> Any:
        method = None if name.startswith("_") else getattr(np.ndarray, name, None)
        if method is None:
            raise AttributeError(f"'numpy.ndarray' object has no attribute {name!r}")
        return (
            functools.partial(dispatch, method, self) if translation_of(method) else refuse_function(method)
        )

    def become(self, result: Any) -> Any:
        if not self.shape:
            return result
        self[...] = result
        return self

    def as_array(self) -> Tracer:
        if not self.may_be_real:
            refuse(
                "A complex value that depends on the parameters, where only a real one is taken,",
                "Take its .real, .imag or np.abs first, or use the complex functions in docs/operations.md.",
            )
        return Tracer(lift(np.where(abs(self.imag) > 0, np.nan, self.real)))


translates(as_complex)(Complex)


def is_complex(item: Any) -> bool:
    """Whether it is a complex number, array or type, or a list that holds one."""
    if type(item) is Tracer or type(item) is float:
        return False
    if isinstance(item, list | tuple):
        return any(map(is_complex, item))
    if isinstance(item, np.ndarray) and item.dtype == object:
        return any(map(is_complex, item.flat))
    if isinstance(item, np.ndarray):
        return item.dtype.kind == "c"
    return isinstance(item, Complex | complex) or is_complex_type(item)


def is_complex_type(item: Any) -> bool:
    if isinstance(item, str):
        return item in ("complex", "complex128")
    return item is complex or item is np.complex128 or (isinstance(item, np.dtype) and item.kind == "c")


def is_zero(part: Any) -> bool:
    """Whether a part is one number that is zero, as the real part of `1j` is. No operation is spent on it."""
    return type(part) is float and part == 0


def parts(item: Any) -> tuple[Any, Any]:
    """The real and the imaginary part for arithmetic. One that is zero throughout is the float 0.0."""
    real, imag = whole_parts(item) if is_complex(item) else (converted(item, float), 0.0)

    def plain(part: Any) -> Any:
        if not isinstance(part, Tracer):
            return part
        return part if part.value.constant is None else wrap(part.value)

    real, imag = plain(real), plain(imag)
    if not is_traced(imag) and not np.any(imag):
        return real, 0.0
    return 0.0 if not is_traced(real) and not np.any(real) else real, imag


def whole_parts(item: Any) -> tuple[Any, Any]:
    """Both parts in the item's own form: two arrays, two numbers or two lists of such."""
    item = shadow(item)
    if isinstance(item, np.ndarray) and item.dtype == object:
        item = item.tolist()
    if isinstance(item, list | tuple):
        pairs = [whole_parts(each) for each in item]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if isinstance(item, Complex | complex | np.ndarray):
        return item.real, item.imag
    return item, np.zeros(np.shape(item))[()]


def joined(real: Any, imag: Any) -> Complex:
    """A new array, which shares no memory with either part."""
    real, imag = converted(real, float), converted(imag, float)
    shape = np.broadcast_shapes(real.shape, imag.shape)
    return Complex(Tracer(lift(broadcast_to(real, shape))), Tracer(lift(broadcast_to(imag, shape))))


def as_complex_array(item: Any) -> Complex:
    item = shadow(item)
    return item if isinstance(item, Complex) else joined(*whole_parts(item))


def rule(*functions: Any) -> Callable[[Any], Any]:
    def register(implementation: Any) -> Any:
        RULES.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def _may_be_real(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return all(map(_may_be_real, item))
    return item.may_be_real if isinstance(item, Complex) else not is_complex(item)


@handles_labelled(is_complex)
def _handle(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if function not in RULES or not (function is operator.setitem or is_traced((args, kwargs))):
        return TRANSLATIONS[function].implementation(*args, **kwargs)
    out = kwargs.pop("out", None)
    if isinstance(function, np.ufunc) and kwargs:
        refuse_argument(function, f"{next(iter(kwargs))}= for complex numbers")
    result = RULES[function](*args, **kwargs)
    if isinstance(result, Complex):
        result.may_be_real = _may_be_real([*args, *kwargs.values()])
    if out is None:
        return result
    out = out[0] if isinstance(out, tuple) else out
    dispatch(operator.setitem, out, ..., result)
    return shadow(out)
