"""The user's own PyTorch code as a flat function."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, combinations, islice
from typing import Any

import numpy as np
import torch

from adbench.backends.contract import Code
from adbench.backends.python.calls import Scope
from adbench.backends.python.data import is_numeric, map_leaves
from adbench.backends.python.native import Native
from adbench.backends.torch import custom
from adbench.backends.torch.models import Model
from adbench.backends.torch.routes import Function, Tensor
from adbench.errors import BackendError

# Enough to try every choice among six integer arrays, or any one of many more.
_MOST_TRIALS = 64


@dataclass
class Target:
    """A flat function with its result's shape. The rest is for the user's own code."""

    f: Function
    output: tuple[int, ...]
    scope: Scope = nullcontext
    rules: list[Any] = field(default_factory=list)  # see `custom.rules`
    model: Model | None = None
    data: Any = None


@contextmanager
def default_dtype(dtype: Any) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def load(code: Code, x0: np.ndarray, *, compiling: bool) -> Target:
    with default_dtype(torch.get_default_dtype()):
        native = Native.unpack(code, anonymous=compiling)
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
        return Target(f, tuple(y.shape), partial(default_dtype, dtype), custom.rules(y), model, data)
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
