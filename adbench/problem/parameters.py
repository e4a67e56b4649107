"""How the parameters that a function takes map to the flat vector that backends differentiate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.errors import InputError


@dataclass(frozen=True)
class Layout:
    """The name and shape of each part of the vector. `named` means that the function takes a dict.

    `labels` are those of an x0 that was a pandas Series, and `series` means that the function takes one.
    """

    parts: tuple[tuple[str, tuple[int, ...]], ...]
    named: bool = False
    labels: tuple[Any, ...] = ()
    series: bool = False

    @classmethod
    def of(cls, x0: Any, name: str = "x") -> "Layout":
        if not isinstance(x0, Mapping):
            labels = labels_of(x0)
            if len(set(labels)) < len(labels):
                raise InputError(f"The labels of x0 must differ, but are {list(labels)!r:.80}.")
            return cls(((name, _numbers(x0, "x0").shape or (1,)),), labels=labels)
        if not all(isinstance(key, str) for key in x0):
            raise InputError("The keys of x0 must be strings, as in x0={'beta': [0.1, 0.2], 'sigma': 1.0}.")
        return cls(tuple((key, _numbers(part, f"x0[{key!r}]").shape) for key, part in x0.items()), True)

    @property
    def dim(self) -> int:
        return sum(math.prod(shape) for _, shape in self.parts)

    def flatten(self, x: Any, what: str = "x") -> np.ndarray:
        """Return a new flat vector from a flat one, or from parameters in the function's own form."""
        if (given := labels_of(x)) or (self.labels and isinstance(x, Mapping)):
            wanted = self.labels or self.names()
            if set(given or x) == set(wanted):
                return _flat([x[label] for label in wanted], (self.dim,), what)
            if self.labels or self.named:
                raise InputError(
                    f"{what} has the labels {list(given or x)!r:.200}, "
                    f"but the parameters are {list(wanted)!r:.200}."
                )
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
        if self.series and isinstance(flat, np.ndarray):
            return self.label(flat)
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
        if self.labels:
            return list(map(str, self.labels))
        return [label for name, shape in self.parts for label in element_names(name, shape)]

    def label(self, array: Any) -> Any:
        """A flat vector as a pandas Series, or a matrix as a DataFrame with a column for each parameter."""
        import pandas as pd

        array, index = _numbers(array, "What is labelled"), list(self.labels) or self.names()
        if array.ndim not in (1, 2) or array.shape[-1] != self.dim:
            raise InputError(
                f"To be labelled, it needs {self.dim} numbers or columns, but has shape {array.shape}."
            )
        return pd.Series(array, index) if array.ndim == 1 else pd.DataFrame(array, columns=index)

    def shaped_like(self, x: Any, array: np.ndarray, axes: int) -> Any:
        """`array`, whose last `axes` axes run over the flat parameters, in the form that `x` was given in."""
        lead = array.shape[: array.ndim - axes]
        if not axes:
            return array
        if isinstance(x, Mapping):
            parts = [(label, ()) for label in self.labels] or self.parts
            return _cut(array, parts, len(lead), axes)
        if (labels := labels_of(x)) and array.ndim <= 2:
            import pandas as pd

            wanted = list(self.labels) or self.names()
            index = pd.Index(wanted if set(labels) == set(wanted) else labels)
            if array.ndim == 1:
                return pd.Series(array, index).loc[x.index]
            frame = pd.DataFrame(array, index if axes == 2 else None, index).loc[:, x.index]
            return frame.loc[x.index] if axes == 2 else frame
        return array.reshape(lead + axes * (np.shape(x) or (self.dim,)))


def labels_of(x: Any) -> tuple[Any, ...]:
    """The index of a pandas Series, unless it only counts the rows."""
    is_series = hasattr(x, "iloc") and x.ndim == 1
    return tuple(x.index) if is_series and list(x.index) != list(range(len(x))) else ()


def _cut(array: np.ndarray, parts: Sequence[tuple[Any, tuple[int, ...]]], axis: int, depth: int) -> Any:
    """A dict with each part's piece of `axis`, and so on for `depth` axes in all."""
    if not depth:
        return array[()]
    pieces, start = {}, 0
    for name, shape in parts:
        stop = start + math.prod(shape)
        piece = array[(slice(None),) * axis + (slice(start, stop),)]
        piece = piece.reshape(array.shape[:axis] + shape + array.shape[axis + 1 :])
        pieces[name], start = _cut(piece, parts, axis + len(shape), depth - 1), stop
    return pieces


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
