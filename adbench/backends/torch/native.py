"""What the adapter differentiates: generated source, or the user's own code."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from adbench.backends.contract import Code
from adbench.backends.python.calls import Scope
from adbench.backends.torch import custom
from adbench.backends.torch.routes import Function
from adbench.frontends.torch import loading
from adbench.frontends.torch.models import Model


@dataclass
class Target:
    """A flat function with its result's shape. The rest is for the user's own code."""

    f: Function
    output: tuple[int, ...]
    scope: Scope = nullcontext
    rules: list[Any] = field(default_factory=list)  # see `custom.rules`
    model: Model | None = None
    data: Any = None


def load(code: Code, x0: np.ndarray, *, compiling: bool) -> Target:
    own = loading.load(code.native, x0, compiling=compiling)
    scope = partial(loading.default_dtype, own.dtype)
    return Target(own.f, tuple(own.start.shape), scope, custom.rules(own.start), own.model, own.data)
