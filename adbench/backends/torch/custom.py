"""The user's own `autograd.Function` rules: finding them, and telling when one is at fault."""

import traceback
from typing import Any

import torch

from adbench.backends.python.calls import first_line
from adbench.backends.torch.routes import Function, Tensor, pull
from adbench.errors import BackendError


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
        if isinstance(node, torch.autograd.function.BackwardCFunction):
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
    """Raise if an error in a derivative comes from one of these rules."""
    frames = {frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)}
    in_a_backward = any(code.co_name in ("backward", "vjp", "jvp") for code in frames)
    for node in nodes:
        code = getattr(_backward(node), "__code__", None)
        if node.name() in str(error) or code in frames:
            raise BackendError(f"{_describe(node)} fails: {first_line(error)}", "custom-rule") from None
    if nodes and (in_a_backward or "returned an invalid gradient" in str(error) or "custom" in str(error)):
        raise BackendError(f"A custom derivative rule fails: {first_line(error)}", "custom-rule") from None


def _backward(node: Any) -> Any:
    backward = node._forward_cls.backward
    return getattr(backward, "__wrapped__", backward)


def _describe(node: Any) -> str:
    code = _backward(node).__code__
    inherited = _backward(node) is torch.autograd.Function.backward
    place = "" if inherited else f" ({code.co_filename}:{code.co_firstlineno})"
    return f"{node._forward_cls.__name__}.backward{place}"
