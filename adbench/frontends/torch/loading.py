"""The user's own PyTorch code as a flat function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations, islice
from typing import Any

import numpy as np
import torch

from adbench.errors import BackendError
from adbench.frontends.native.code import Native
from adbench.frontends.native.data import is_numeric, map_leaves
from adbench.frontends.torch.models import Model, Tensor

# Enough to try every choice among six integer arrays, or any one of many more.
_MOST_TRIALS = 64


@dataclass
class Loaded:
    """`f` must run under `default_dtype(dtype)`. `start` is its result at x0, with the graph behind it."""

    f: Callable[[Tensor], Tensor]
    start: Tensor
    dtype: Any
    model: Model | None
    data: Any
    native: Native


@contextmanager
def default_dtype(dtype: Any) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def load(pickled: bytes, x0: np.ndarray, *, compiling: bool = False) -> Loaded:
    with default_dtype(torch.get_default_dtype()):
        native = Native.unpack(pickled, anonymous=compiling)
        # A file may set the default as it is loaded.
        changed = torch.get_default_dtype() != torch.float32
        dtype = torch.get_default_dtype() if changed else getattr(torch, native.options["default_dtype"])
    model = Model.of(native.code, native.problem)
    generator = torch.get_rng_state()
    for kept in _integer_choices(native.data):
        data = map_leaves(partial(_tensor, kept=kept), native.data)
        f = native.flat(model or native.code, data, _float64)
        try:
            with default_dtype(dtype):
                y = f(torch.tensor(x0, requires_grad=True))
        except Exception as error:
            failure = error
            continue
        if not torch.equal(generator, torch.get_rng_state()):
            raise BackendError(
                "Your PyTorch code draws random numbers, so it has no one gradient. "
                "Draw them once and pass them as data. For dropout, call module.eval() first."
            )
        return Loaded(f, y, dtype, model, data, native)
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
