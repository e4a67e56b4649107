"""How the parameters that a function takes map to the flat vector that backends differentiate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.errors import InputError


@dataclass(frozen=True)
class Layout:
    """The name and shape of each part of the vector. `named` means that the function takes a dict."""

    parts: tuple[tuple[str, tuple[int, ...]], ...]
    named: bool = False

    @classmethod
    def of(cls, x0: Any, name: str = "x") -> "Layout":
        if not isinstance(x0, Mapping):
            return cls(((name, _numbers(x0, "x0").shape or (1,)),))
        if not all(isinstance(key, str) for key in x0):
            raise InputError("The keys of x0 must be strings, as in x0={'beta': [0.1, 0.2], 'sigma': 1.0}.")
        return cls(tuple((key, _numbers(part, f"x0[{key!r}]").shape) for key, part in x0.items()), True)

    @property
    def dim(self) -> int:
        return sum(math.prod(shape) for _, shape in self.parts)

    def flatten(self, x: Any, what: str = "x") -> np.ndarray:
        """Return a new flat vector from a flat one, or from parameters in the function's own form."""
        if isinstance(x, Mapping):
            names = [name for name, _ in self.parts]
            if set(x) != set(names):
                raise InputError(f"{what} has the keys {list(x)}, but the parameters are {names}.")
            return np.concatenate(
                [_flat(x[name], shape, f"{what}[{name!r}]") for name, shape in self.parts], dtype=float
            )
        return _flat(x, (self.dim,) if self.named else self.parts[0][1], what)

    def unflatten(self, flat: Any) -> Any:
        """Cut a flat vector of any array library into the form that the function takes."""
        if not self.named:
            shape = self.parts[0][1]
            return flat if len(shape) == 1 else flat.reshape(shape)
        parts, start = {}, 0
        for name, shape in self.parts:
            stop = start + math.prod(shape)
            parts[name] = flat[start:stop].reshape(shape) if shape else flat[start]
            start = stop
        return parts

    def names(self) -> list[str]:
        """Each component's name in reports, such as `beta[2]`."""
        return [label for name, shape in self.parts for label in element_names(name, shape)]


def element_names(name: str, shape: tuple[int, ...]) -> list[str]:
    if not shape:
        return [name]
    return [f"{name}[{','.join(map(str, index))}]" for index in np.ndindex(shape)]


def _numbers(value: Any, what: str) -> np.ndarray:
    value = value.detach().tolist() if hasattr(value, "detach") else value  # a tracked tensor
    try:
        if value is None or np.iscomplexobj(value):
            raise TypeError
        return np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be real numbers, but is {value!r:.80}.") from None


def _flat(value: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array, size = _numbers(value, what), math.prod(shape)
    if array.size != size:
        raise InputError(f"{what} has {array.size} numbers, but needs {size}.")
    if array.ndim > 1 and array.shape != shape:
        raise InputError(f"{what} has shape {array.shape}, but needs {shape}.")
    return array.reshape(-1)
