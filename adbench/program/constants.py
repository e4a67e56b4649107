"""The constants of one program: each kept once, named where possible, and marked if it may be a literal."""

import math
from typing import Any

import numpy as np

from adbench.program.graph import NUMPY_TYPES, DType, Value, constant

_TRIVIAL = frozenset({0.0, 0.25, 0.5, 1.0, 2.0})
# Whole numbers below this are mostly sizes and positions, which read better in the source than in the data.
_LARGEST_PLAIN_INTEGER = 1e7


def owner_of(array: np.ndarray) -> np.ndarray:
    """The array whose memory a view looks at."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


class Constants:
    def __init__(self) -> None:
        self.literals: set[float] = set(_TRIVIAL)
        self._known: dict[Any, Value] = {}
        self._casts: dict[tuple[Value, str], Value] = {}
        self._scalar_names: dict[float, str] = {}
        self._array_names: dict[int, tuple[np.ndarray, str]] = {}

    def name(self, item: Any, name: str) -> None:
        """Remember what the user calls a number or an array, in case it reaches the program."""
        if isinstance(item, np.ndarray):
            self._array_names.setdefault(id(item), (item, name))
        elif isinstance(item, float | int | np.number) and not isinstance(item, complex):
            self._scalar_names.setdefault(item, name)  # type: ignore[arg-type]

    def name_of(self, array: np.ndarray) -> str | None:
        named = self._array_names.get(id(array)) or self._array_names.get(id(owner_of(array)))
        return named[1] if named else None

    def scalar(self, number: Any) -> Value:
        key = (type(number), number or repr(number)) if number == number else "nan"  # 0.0 is not -0.0
        if key not in self._known:
            value = constant(number, self._scalar_names.get(number))
            value.literal = self.is_literal(number) or value.dtype != "float"
            self._known[key] = value
        return self._known[key]

    def is_literal(self, number: Any) -> bool:
        size = abs(float(number))
        if size in self.literals or not math.isfinite(size):
            return True
        return size.is_integer() and size < _LARGEST_PLAIN_INTEGER and number not in self._scalar_names

    def array(self, array: np.ndarray) -> Value:
        if array.ndim == 0:
            return self.scalar(array.item())
        name = self.name_of(array)
        if owner_of(array).flags.writeable:
            # The function may change this array later, so keep its content as it is now.
            content = array.tobytes()
            key: Any = (content, array.shape, array.dtype)
            array = np.frombuffer(content, array.dtype).reshape(array.shape)
        else:
            key = (array.__array_interface__["data"][0], array.shape, array.strides, array.dtype)
            self._array_names.setdefault(id(array), (array, name or ""))  # keeps the address in use
        if key not in self._known:
            self._known[key] = constant(array, name)
        return self._known[key]

    def cast(self, value: Value, dtype: DType) -> Value:
        assert value.constant is not None
        if (value, dtype) not in self._casts:
            converted: np.ndarray = value.constant.astype(NUMPY_TYPES[dtype])
            self._casts[value, dtype] = (
                constant(converted, value.name) if value.shape else self.scalar(converted.item())
            )
        return self._casts[value, dtype]
