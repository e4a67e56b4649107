"""The user's own `autograd.Function` rules: finding them, and telling when one is at fault."""

import inspect
import re
import traceback
from typing import Any

import torch

from adbench.backends.python.calls import first_line
from adbench.backends.torch.routes import Function, Tensor, pull
from adbench.errors import BackendError

_Rule = torch.autograd.function.BackwardCFunction


def rules(y: Tensor) -> list[Any]:
    """The nodes behind y whose backward is written in Python."""
    seen, waiting = set(), [y.grad_fn]
    found = []
    while waiting:
        node = waiting.pop()
        if node is None or node in seen:
            continue
        seen.add(node)
        waiting += [earlier for earlier, _ in node.next_functions]
        if isinstance(node, _Rule):
            found.append(node)
    return found


def require_differentiable(f: Function, x: Tensor) -> None:
    """Refuse a backward that leaves autograd. PyTorch would silently take its derivative for zero."""
    y = f(x)
    broken = []

    def watch(node: Any) -> None:
        def hook(returned: tuple[Tensor, ...], given: tuple[Tensor, ...]) -> None:
            if any(each is not None and each.requires_grad for each in given) and any(
                map(_is_cut_off, returned)
            ):
                broken.append(node)

        node.register_hook(hook)

    for node in rules(y):
        watch(node)
    # Unequal weights, so that terms which sum to a constant do not hide the rule.
    cotangent = torch.linspace(1, 2, y.numel(), dtype=y.dtype).reshape(y.shape).requires_grad_()
    pull(y, x, cotangent, create_graph=True)
    if broken:
        raise BackendError(
            f"{_describe(broken[0])} is not differentiable, so second derivatives through it are lost. "
            "Write it in torch operations on tensors from save_for_backward, "
            "without once_differentiable, detach or NumPy.",
            "custom-rule",
        )


def _is_cut_off(returned: Tensor) -> bool:
    if returned is None:
        return False
    if returned.requires_grad:
        # What once_differentiable leaves in place of the graph.
        return returned.grad_fn is not None and returned.grad_fn.name() == "torch::autograd::Error"
    return bool(returned.any())


def blame(error: Exception, nodes: list[Any]) -> None:
    """Raise if an error in a derivative comes from these rules, or from one that they call."""
    callers = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    suspects = [caller for caller in reversed(callers) if isinstance(caller, _Rule)]
    suspects += [node for node in nodes if f" {type(node).__name__} " in str(error)]
    if suspects:
        raise BackendError(f"{_describe(suspects[0])} fails: {first_line(error)}", "custom-rule") from None
    if nodes and re.search("returned an (invalid|incorrect number of) gradient", str(error)):
        raise BackendError(
            f"The derivative of a custom backward fails: {first_line(error)}", "custom-rule"
        ) from None


def _describe(node: Any) -> str:
    backward = inspect.unwrap(node._forward_cls.backward)
    code = getattr(backward, "__code__", None)
    is_own = backward is not torch.autograd.Function.backward
    place = f" ({code.co_filename}:{code.co_firstlineno})" if code and is_own else ""
    return f"{node._forward_cls.__name__}.backward{place}"
