"""The stand-in for an array that depends on the parameters, and `apply`, which records a primitive."""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from adbench.frontends.numpy.registry import as_complex, dispatch, refuse_function, translation_of
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.storage import Buffer
from adbench.frontends.numpy.trace import current, refuse
from adbench.program.constants import owner_of
from adbench.program.graph import NUMPY_TYPES, Shape, Value

_SHORT_FLOATS = frozenset(map(np.dtype, (np.float16, np.float32)))


class Traced:
    """Something that depends on the parameters. Its operators and NumPy's functions of it are dispatched."""

    __array_priority__ = 1000
    __pandas_priority__ = 5000

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method != "__call__":
            return dispatch(getattr(np.ufunc, method), ufunc, *inputs, **kwargs)
        return dispatch(ufunc, *inputs, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return dispatch(function, *args, **kwargs)

    def __getitem__(self, key: Any) -> Any:
        return dispatch(operator.getitem, self, key)

    def __setitem__(self, key: Any, item: Any) -> None:
        dispatch(operator.setitem, self, key, item)

    def become(self, result: Any) -> Any:
        """Take on the result of `+=` or its like, and return what the name is then bound to."""
        return result


class Compound(Traced):
    """Is not one array of real numbers, but holds some. `registry.handles_labelled` takes its calls."""

    def as_array(self) -> "Tracer":
        """The one array that it can stand for where there is no better way. Refuses if there is none."""
        raise NotImplementedError

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.as_array(), dtype)


class Tracer(Traced):
    """Behaves as an ndarray, or with shape () as a NumPy scalar, and records what is done with it.

    A view shares its parent's buffer: `locate` maps the parent's positions to its own, and `derive` the
    parent's value to its own.
    """

    _parent: "Tracer | None" = None
    _locate: Callable[[np.ndarray], np.ndarray]
    _derive: Callable[[Value], Value] | None = None
    _positions: np.ndarray | None = None
    _cache: Any = None
    label: str | None = None  # the user's name, for a value that is read later
    zero_dimensional = False  # with shape (), whether it is an array and not a scalar

    def __init__(self, value: Value) -> None:
        self.buffer = Buffer(value, current().scope)
        self.shape: Shape = value.shape

    def view_of(
        self,
        shape: Shape,
        locate: Callable[[np.ndarray], np.ndarray],
        derive: Callable[[Value], Value] | None,
    ) -> "Tracer":
        view = Tracer.__new__(Tracer)
        view.buffer, view.shape = self.buffer, shape
        view._parent, view._locate, view._derive = self, locate, derive
        if self.buffer.owners is None and derive:
            # Read now, so that a later loop's first step does not differ from its others.
            _ = view.value
        return view

    @property
    def is_array(self) -> bool:
        return bool(self.shape) or self.zero_dimensional

    def become(self, result: Any) -> Any:
        if not self.is_array:
            return result
        dispatch(operator.setitem, self, ..., result)
        return self

    @property
    def is_view(self) -> bool:
        return self._parent is not None

    @property
    def positions(self) -> np.ndarray:
        if self._positions is None:
            parent = self._parent
            self._positions = self.buffer.everywhere() if parent is None else self._locate(parent.positions)
        return self._positions

    @property
    def flags(self) -> Any:
        return self.positions.flags  # which are laid out as NumPy would lay out the entries

    @property
    def value(self) -> Value:
        """Its present content."""
        buffer, parent = self.buffer, self._parent
        buffer.require_readable()
        if buffer.owners is None and parent is None:
            return buffer.base
        if not (self._cache and self._cache[1] == buffer.version and self._cache[2].open):
            if buffer.owners is None and parent is not None and self._derive:
                value = self._derive(parent.value)
            else:
                value = buffer.read(self.positions)
            value.name = value.name or self.label
            self._cache = (value, buffer.version, current().scope)
        return self._cache[0]

    def call_it(self, name: str) -> None:
        self.label = name
        if self.buffer.owners is None and (self._cache or not self.is_view):
            value = self._cache[0] if self.is_view else self.buffer.base
            value.name = value.name or name

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(NUMPY_TYPES[self.buffer.base.dtype])

    @property
    def T(self) -> Any:
        return dispatch(np.transpose, self)

    @property
    def mT(self) -> Any:
        return dispatch(np.swapaxes, self, -1, -2)

    @property
    def real(self) -> "Tracer":
        return self

    @property
    def imag(self) -> Any:
        return dispatch(np.imag, self)

    @property
    def flat(self) -> Any:
        return dispatch(np.ndarray.flat, self)

    def __getattr__(self, name: str) -> Any:
        method = None if name.startswith("_") else getattr(np.ndarray, name, None)
        if method is None:
            raise AttributeError(f"'numpy.ndarray' object has no attribute {name!r}")
        return (
            functools.partial(dispatch, method, self) if translation_of(method) else refuse_function(method)
        )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __copy__(self) -> "Tracer":
        return Tracer(self.value)

    def __deepcopy__(self, memo: Any) -> "Tracer":
        return self.__copy__()

    def __round__(self, digits: int | None = None) -> Any:
        return dispatch(round, self, digits)

    def __divmod__(self, other: Any) -> Any:
        return dispatch(np.floor_divide, self, other), dispatch(np.remainder, self, other)

    def __pos__(self) -> "Tracer":
        return self.__copy__()

    def _known(self, construct: str, instead: str) -> np.ndarray:
        content = self.value.constant
        if content is None:
            _refuse_conversion(construct, instead)
        return content

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        instead = "Build it with np.array or np.stack in a function whose source is in a file."
        return np.array(self._known("Making a plain NumPy array", instead), dtype)

    def __bool__(self) -> bool:
        source = current().source()
        instead = (
            "This works in `if` and `while`, but not in a filter, a sort key, around `yield`, or in a "
            "function that a library calls. Use np.where there."
        )
        if source and not source.text:
            instead = (
                f"A branch needs its function's source, and Python has kept none for {source.file}. "
                "Define the function in a file or a notebook cell, or use np.where."
            )
        return bool(self._known("Taking the truth value", instead))

    def __float__(self) -> float:
        return float(self._known("Making a Python float", "Use NumPy's functions on it instead."))

    def __index__(self) -> int:
        instead = "Keep sizes and ranges fixed and mask with np.where, or count in a `while` loop."
        return operator.index(self._known("Making a size, a range or a slice", instead))

    def __hash__(self) -> int:
        _refuse_conversion("Making a dict key or a set member", "Use an array, indexed by position.")

    def __format__(self, spec: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return f"<traced {self.dtype} of shape {self.shape}>"


def _refuse_conversion(construct: str, instead: str) -> NoReturn:
    calling = current().calling
    if calling and not isinstance(calling[-1], type):
        refuse_function(calling[-1])
    refuse(f"{construct} of a value that depends on the parameters", instead)


def _define_operators() -> None:
    def forward(ufunc: np.ufunc) -> Callable[..., Any]:
        return lambda *operands: dispatch(ufunc, *operands)

    def reflected(ufunc: np.ufunc) -> Callable[..., Any]:
        return lambda self, other: dispatch(ufunc, other, self)

    def in_place(ufunc: np.ufunc) -> Callable[..., Any]:
        return lambda self, other: self.become(dispatch(ufunc, self, other))

    for name, ufunc in ARITHMETIC.items():
        setattr(Traced, f"__{name}__", forward(ufunc))
        setattr(Traced, f"__r{name}__", reflected(ufunc))
        setattr(Traced, f"__i{name}__", in_place(ufunc))
    for name, ufunc in _OTHER_OPERATORS.items():
        setattr(Traced, f"__{name}__", forward(ufunc))


ARITHMETIC: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "matmul": np.matmul,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_OTHER_OPERATORS: dict[str, np.ufunc] = {
    "neg": np.negative,
    "abs": np.abs,
    "invert": np.invert,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}
_define_operators()


def shadow(item: Any) -> Any:
    """The tracer that stands for a NumPy array since a traced value was written into it, or the item."""
    if not isinstance(item, np.ndarray) or not (shadows := current().shadows):
        return item
    owner = owner_of(item)
    root = shadows.get(id(owner))
    if root is None or item.size == 0:
        return item
    if item.dtype.kind == "c":
        return dispatch(as_complex, shadow(item.real), shadow(item.imag))
    if item is owner and owner.flags.c_contiguous:
        return root
    start = item.__array_interface__["data"][0] - owner.__array_interface__["data"][0]

    def locate(at: np.ndarray) -> np.ndarray:
        offset, *strides = (step // item.itemsize * at.itemsize for step in (start, *item.strides))
        return np.ndarray(item.shape, at.dtype, at, offset, strides)

    view = root.view_of(item.shape, locate, None)
    view.zero_dimensional = not item.ndim
    return view


def is_traced(item: Any) -> bool:
    """Whether a tracer is the item, or is in its lists, tuples, dicts or object arrays."""
    if isinstance(item, Traced):
        return True
    if isinstance(item, np.ndarray):
        return any(map(is_traced, item.flat)) if item.dtype == object else shadow(item) is not item
    if isinstance(item, list | tuple):
        return any(map(is_traced, item))
    return isinstance(item, dict) and any(map(is_traced, item.values()))


def lift(item: Any) -> Value:
    """The program's value for a tracer or for anything that NumPy takes as an array of numbers."""
    if isinstance(item, Tracer):
        return item.value
    trace = current()
    if getattr(item, "dtype", None) in _SHORT_FLOATS:
        trace.meet_short_floats(item.dtype, trace.has_python_floats)
    if isinstance(item, float | int | np.number | np.bool_) and not isinstance(item, complex):
        return trace.constants.scalar(item.item() if isinstance(item, np.generic) else item)
    array = asarray(item)
    if isinstance(array, Tracer):
        return array.value
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    if array.dtype.kind not in "biuf" or isinstance(item, np.ma.MaskedArray | np.matrix):
        refuse(
            f"Arithmetic between the parameters and {type(item).__name__} data of type {array.dtype}",
            "Convert the data to a plain array of real numbers first.",
        )
    value = trace.constants.array(array)
    if value.name is None and isinstance(getattr(item, "name", None), str):
        value.name = item.name
    return value


def wrap(value: Value) -> Any:
    """A tracer for the value, or plain NumPy if it is a constant."""
    return Tracer(value) if value.constant is None else value.constant.copy()[()]


def asarray(item: Any) -> Any:
    """A tracer if anything in `item` is traced, and otherwise a NumPy array. Copies only if it must."""
    item = shadow(item)
    if isinstance(item, Tracer):
        return item
    if isinstance(item, Compound):
        return item.as_array()
    if not is_traced(item):
        return np.asarray(item)
    item = item.tolist() if isinstance(item, np.ndarray) else item
    shape, leaves = [len(item)], list(item)
    while all(isinstance(leaf, list | tuple) and len(leaf) == len(leaves[0]) for leaf in leaves):
        shape.append(len(leaves[0]))
        leaves = [inner for leaf in leaves for inner in leaf]
    stacked = apply("stack", *leaves, axis=0)
    return wrap(current().reshape(lift(stacked), (*shape, *stacked.shape[1:])))


def is_surely(item: Any, sign: Sign) -> bool:
    """Whether every entry is known to have this sign at every x."""
    return current().signs.of(lift(item)) >= sign


def apply(op: str, *operands: Any, **params: Any) -> Any:
    """Record a primitive of `program.primitives`, with the casts that it needs.

    The result is plain NumPy if nothing is traced or if it is empty, and a tuple if there are several.
    """
    outputs = current().apply_all(op, *map(lift, operands), **params)
    return wrap(outputs[0]) if len(outputs) == 1 else tuple(map(wrap, outputs))


def truth(value: Value) -> Value:
    """Elementwise, as Python's `bool` would have it."""
    return current().cast(value, "bool")
