"""Each operator in eager PyTorch, by the routes that are worth trying, best first."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.autograd import forward_ad

from adbench.backends.python import functional
from adbench.backends.python.calls import Step
from adbench.backends.python.functional import Route

Tensor = Any
Function = Callable[[Tensor], Tensor]

# An operation costs several times more in forward mode, so reverse mode wins up to about this many outputs.
_FEW_OUTPUTS = 64
# Under vmap every row's intermediate arrays exist at once. With more rows than this, that gains nothing.
_MOST_ROWS = 1024


def routes(f: Function, operator: str, dim: int, output: tuple[int, ...], custom: bool) -> dict[str, Step]:
    """Steps by their descriptions. With `custom` rules, only `jvp` avoids the user's own backward."""

    def transformed(route: Route) -> dict[str, Step]:
        return {} if custom else {str(route): functional.build(torch.func, f, operator, route, not output)}

    if operator in ("jacobian", "per-sample") and output:
        tall = output[0] > max(_FEW_OUTPUTS, 2 * dim)
        return (transformed(Route(True)) if tall else {}) | _by_rows(jacobian, f, "reverse mode", output[0])
    if operator == "jvp":
        # Two passes in place of one for each output, but a custom backward may not allow the second.
        reverse = _transposed_vjp if output and not custom else _jacobian_times
        return {
            "forward mode": partial(_jvp, f),
            "reverse mode, since forward mode fails": partial(reverse, f),
        }
    if operator == "hessian":
        first = transformed(Route(False, True)) if output else {}
        return first | _by_rows(_hessian, f, "reverse over reverse mode", dim)
    if operator == "hvp":
        first = transformed(Route(False, True)) if output else {}
        return first | {"reverse over reverse mode": partial(_hvp, f)}
    only: dict[str, Step] = {
        "value": _value,
        "vjp": _vjp,
        "vjp-input": _vjp_input,
        "vjp-cotangent": _vjp_cotangent,
    }
    return {"": partial(only.get(operator, _gradient), f)}


def _by_rows(step: Callable[..., Any], f: Function, mode: str, rows: int) -> dict[str, Step]:
    batched: dict[str, Step] = {f"{mode} under vmap": partial(step, f, True)} if rows <= _MOST_ROWS else {}
    return batched | {f"{mode}, row by row": partial(step, f, False)}


def pull(y: Tensor, x: Tensor, cotangent: Tensor = None, **options: bool) -> Tensor:
    """The cotangent pulled back to x: zero where y does not depend on x, as on one side of a branch."""
    found = torch.autograd.grad(y, x, cotangent, allow_unused=True, **options)[0] if y.requires_grad else None
    return torch.zeros_like(x) if found is None else found


def _rows(y: Tensor, x: Tensor, batched: bool) -> Tensor:
    """The Jacobian of the vector y."""
    if batched:
        return torch.vmap(lambda row: pull(y, x, row, retain_graph=True))(torch.eye(len(y), dtype=y.dtype))
    return torch.stack([pull(each, x, retain_graph=True) for each in y])


def _each_gradient(y: Tensor, x: Tensor, use: Function) -> Tensor:
    """`use` applied to each output's gradient, which can be differentiated again."""
    if not y.ndim:
        return use(pull(y, x, create_graph=True))
    return torch.stack([use(pull(each, x, create_graph=True)) for each in y])


def _value(f: Function, x: Tensor) -> tuple[Tensor, Tensor]:
    y = f(x)
    return y, y


def _gradient(f: Function, x: Tensor) -> tuple[Tensor, Tensor]:
    y = f(x)
    return y, pull(y, x)


def _vjp(f: Function, x: Tensor, cotangent: Tensor) -> tuple[Tensor, Tensor]:
    y = f(x)
    return y, pull(y, x, cotangent)


def jacobian(f: Function, batched: bool, x: Tensor) -> tuple[Tensor, Tensor]:
    y = f(x)
    return y, _rows(y, x, batched) if y.ndim else pull(y, x)


def _jvp(f: Function, x: Tensor, tangent: Tensor) -> tuple[Tensor, Tensor]:
    with forward_ad.dual_level():
        y, product = forward_ad.unpack_dual(f(forward_ad.make_dual(x.detach(), tangent)))
    return y, torch.zeros_like(y) if product is None else product


def _jacobian_times(f: Function, x: Tensor, tangent: Tensor) -> tuple[Tensor, Tensor]:
    y, matrix = jacobian(f, False, x)
    return y, matrix @ tangent


def _transposed_vjp(f: Function, x: Tensor, tangent: Tensor) -> tuple[Tensor, Tensor]:
    y = f(x)
    return y, _transpose(y, x, torch.ones_like(y), tangent)


def _hessian(f: Function, batched: bool, x: Tensor) -> tuple[Tensor, Tensor]:
    y = f(x)
    return y, _each_gradient(y, x, lambda gradient: _rows(gradient, x, batched))


def _hvp(f: Function, x: Tensor, tangent: Tensor) -> tuple[Tensor, Tensor]:
    y = f(x)
    return y, _each_gradient(y, x, lambda gradient: pull(gradient, x, tangent, retain_graph=bool(y.ndim)))


def _vjp_input(f: Function, x: Tensor, cotangent: Tensor, tangent: Tensor) -> tuple[Tensor, Tensor]:
    y = f(x)
    return y, pull(pull(y, x, cotangent, create_graph=True), x, tangent)


def _vjp_cotangent(f: Function, x: Tensor, cotangent: Tensor, tangent: Tensor) -> tuple[Tensor, Tensor]:
    y = f(x)
    return y, _transpose(y, x, cotangent, tangent)


def _transpose(y: Tensor, x: Tensor, cotangent: Tensor, tangent: Tensor) -> Tensor:
    cotangent = cotangent.detach().requires_grad_()
    return pull(pull(y, x, cotangent, create_graph=True), cotangent, tangent)
