"""A `torch.nn.Module` as a function of its parameters and the data."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import torch

from adbench.errors import BackendError
from adbench.problem.definition import Problem
from adbench.problem.parameters import Layout

Tensor = Any

# Within each group, a single argument with one of the names takes the data's entry with any of them.
_USUAL_INPUTS = ("X", "x", "input", "inputs", "features")
_USUAL_TARGETS = ("y", "Y", "target", "targets", "label", "labels")


class Model:
    """`module`, or `(module, loss)` where `loss(output, data)` gives the problem's result.

    The parameters are the module's trainable ones: a dict by name, or one vector in their order.
    """

    def __init__(self, module: Any, loss: Callable[..., Any] | None, problem: Problem) -> None:
        self.module, self.loss = module.double(), loss
        if isinstance(loss, torch.nn.Module):
            loss.double()
        self.trainable = {name: p for name, p in module.named_parameters() if p.requires_grad}
        self._in_order = Layout(tuple((name, tuple(p.shape)) for name, p in self.trainable.items()), True)
        self.is_variable = problem.variable is None  # not so after `wrt`
        given = problem.layout if self.is_variable else Layout.of(problem.held)
        # The parts of the flat vector, which follow x0 where that is a dict.
        self.layout = given if given.named else self._in_order
        if dict(self.layout.parts) != dict(self._in_order.parts) or given.dim != self._in_order.dim:
            parts = ", ".join(f"{name} {list(shape)}" for name, shape in self._in_order.parts)
            raise BackendError(
                f"x0 does not match the module's trainable parameters, which are {parts}. "
                f"Give a dict with those names and shapes, or one vector of {self._in_order.dim} numbers."
            )
        self._arguments = _required_arguments(module)
        self._loss_arguments = [] if loss is None else _required_arguments(loss)[1:]

    @classmethod
    def of(cls, code: Any, problem: Problem) -> "Model | None":
        """None for a plain function, and for a module that has no parameters and so is one."""
        module, *loss = code if isinstance(code, tuple) else (code,)
        if len(loss) <= 1 and isinstance(module, torch.nn.Module) and list(module.parameters()):
            return cls(module, loss[0] if loss else None, problem)
        if isinstance(code, tuple):
            raise BackendError(
                "A pair of native code must be (module, loss), and the module needs parameters."
            )
        return None

    def __call__(self, parameters: Any, data: Any) -> Tensor:
        if not isinstance(parameters, Mapping):
            parameters = self.split(parameters.reshape(-1))
        return self._finish(torch.func.functional_call(self.module, parameters, self._inputs(data)), data)

    def as_it_stands(self, data: Any) -> Tensor:
        """The result with the module's own parameters."""
        return self._finish(self.module(*self._inputs(data)), data)

    def split(self, x: Tensor) -> dict[str, Tensor]:
        pieces = x.split_with_sizes([math.prod(shape) for _, shape in self.layout.parts])
        return {name: piece.reshape(shape) for (name, shape), piece in zip(self.layout.parts, pieces)}

    def _finish(self, output: Tensor, data: Any) -> Tensor:
        if self.loss is None:
            return output
        return self.loss(output, *_fill(self._loss_arguments, data, _USUAL_TARGETS, "loss"))

    def _inputs(self, data: Any) -> tuple[Any, ...]:
        return _fill(self._arguments, data, _USUAL_INPUTS, "module's forward")


def _required_arguments(function: Any) -> list[str]:
    parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    return [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is p.empty]


def _fill(names: list[str], data: Any, usual: tuple[str, ...], whose: str) -> tuple[Any, ...]:
    """Each argument is the data's entry of its name. A single one may also be a usual entry, or all data."""
    entries = (
        data
        if isinstance(data, Mapping)
        else data._asdict()
        if hasattr(data, "_asdict")
        else getattr(data, "__dict__", {})
    )
    if all(name in entries for name in names):
        return tuple(entries[name] for name in names)
    if len(names) == 1 and (names[0] not in usual or not entries):
        return (data,)
    found = [name for name in usual if name in entries]
    if len(names) == 1 and (found or len(entries) == 1):
        return (entries[found[0] if found else next(iter(entries))],)
    raise BackendError(
        f"The {whose} needs ({', '.join(names)}), but the data's entries are {list(entries)}. "
        "Name the entries as the arguments, or take one argument `data`."
    )
