"""The user's `autograd.Function` classes, in a process that does nothing but trace."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from adbench.frontends.native.server import users_definition
from adbench.frontends.translation import Rule

_running: list[type] = []
_applies: list[Callable[[Rule], bool]] = [lambda rule: True]


def is_inside_one() -> bool:
    """Autograd never sees what a `forward` does, so nothing in there cuts a derivative."""
    return bool(_running)


def is_differentiating() -> bool:
    """False under `torch.no_grad`."""
    return torch.is_grad_enabled() or is_inside_one()


@contextlib.contextmanager
def applying(applies: Callable[[Rule], bool]) -> Iterator[None]:
    """Let autograd differentiate the `forward` of every rule that does not apply."""
    _applies.append(applies)
    try:
        yield
    finally:
        _applies.pop()


def watch() -> None:
    """Call before the user's code is loaded."""
    original = torch.autograd.Function.apply.__func__

    def apply(cls: Any, *args: Any, **kwargs: Any) -> Any:
        source = users_definition(cls.backward)
        if source and not _applies[-1](Rule(f"`{cls.__name__}.backward`", source)):
            takes_context = cls.setup_context is torch.autograd.Function.setup_context
            return cls.forward(*[_Context(len(args))] * takes_context, *args, **kwargs)
        _running.append(cls)
        try:
            return original(cls, *args, **kwargs)
        finally:
            _running.pop()

    torch.autograd.Function.apply = classmethod(apply)


class _Context(torch.autograd.function.FunctionCtx):
    def __init__(self, count: int) -> None:
        self.needs_input_grad = (True,) * count
