"""The user's own PyTorch code as a flat function."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, combinations, islice
from typing import Any

import numpy as np
import torch

from adbench.backends.contract import Code
from adbench.backends.python.native import Native, is_numeric, map_leaves
from adbench.backends.torch.models import Model
from adbench.backends.torch.routes import Function, Tensor

# Enough to try every choice among six integer arrays, or any one of many more.
_MOST_TRIALS = 64


@dataclass
class NativeFunction:
    f: Function
    model: Model | None
    data: Any
    dtype: Any  # the default type that the code expects


@contextmanager
def default_dtype(dtype: Any) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def load(code: Code, x0: np.ndarray) -> NativeFunction:
    with default_dtype(torch.get_default_dtype()):
        native = Native.unpack(code)
        # A file may set the default as it is loaded.
        changed = torch.get_default_dtype() != torch.float32
        dtype = torch.get_default_dtype() if changed else getattr(torch, native.options["default_dtype"])
    model = Model.of(native.code, native.problem)
    for kept in _integer_choices(native.data):
        data = map_leaves(lambda leaf, kept=kept: _tensor(leaf, kept), native.data)  # type: ignore[misc]
        f = native.flat(model or native.code, data, _float64)
        try:
            with default_dtype(dtype):
                f(torch.tensor(x0))
        except Exception as error:
            failure = error
        else:
            return NativeFunction(f, model, data, dtype)
    raise failure


def _integer_choices(data: Any) -> Iterator[set[int]]:
    """Which integer arrays to keep as integers: as few as the code runs with, and at last all.

    PyTorch indexes only with integers, but refuses them in `@` and makes float32 of them in `log`.
    """
    found: list[int] = []

    def note(leaf: Any) -> Any:
        if is_numeric(leaf) and leaf.dtype.kind == "i":
            found.append(id(leaf))
        return leaf

    map_leaves(note, data)
    fewer = chain.from_iterable(combinations(found, size) for size in range(len(found)))
    return map(set, chain(islice(fewer, _MOST_TRIALS), [found]))


def _tensor(leaf: Any, kept: set[int]) -> Any:
    if is_numeric(leaf):
        return torch.tensor(leaf, dtype=None if leaf.dtype.kind == "b" or id(leaf) in kept else torch.float64)
    return torch.tensor(leaf, dtype=torch.float64) if isinstance(leaf, float) else leaf


def _float64(value: Any) -> Tensor:
    return value.double() if isinstance(value, torch.Tensor) else torch.tensor(value, dtype=torch.float64)
