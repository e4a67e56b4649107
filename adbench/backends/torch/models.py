"""A `torch.nn.Module` as a function of its parameters and the data."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import torch

from adbench.backends.torch.routes import Tensor
from adbench.errors import BackendError
from adbench.parameters import Layout
from adbench.problem import Problem

# Where a module with one input finds it, if the data has no entry of the argument's own name.
_USUAL_INPUTS = ("X", "x", "input", "inputs")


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
        signature = inspect.signature(module.forward).parameters.values()
        self._arguments = {
            p.name: p.default is p.empty for p in signature if p.kind <= p.POSITIONAL_OR_KEYWORD
        }
        self._refuse_randomness()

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
        return output if self.loss is None else self.loss(output, data)

    def _inputs(self, data: Any) -> tuple[Any, ...]:
        entries = (
            data
            if isinstance(data, Mapping)
            else getattr(data, "_asdict", lambda: getattr(data, "__dict__", {}))()
        )
        needed = [name for name, required in self._arguments.items() if required]
        if all(name in entries for name in needed):
            return tuple(entries[name] for name in needed)
        if needed == ["data"] or (len(needed) == 1 and isinstance(data, torch.Tensor)):
            return (data,)
        usual = [name for name in _USUAL_INPUTS if name in entries] or list(entries)
        if len(needed) == 1 and (len(usual) == 1 or usual[0] in _USUAL_INPUTS):
            return (entries[usual[0]],)
        raise BackendError(
            f"The module's forward takes ({', '.join(needed)}), but the data's entries are {list(entries)}. "
            "Name the entries as the arguments, call a single input X, or take one argument `data`."
        )

    def _refuse_randomness(self) -> None:
        for name, layer in self.module.named_modules():
            if "Dropout" in type(layer).__name__ and layer.training and getattr(layer, "p", 0):
                raise BackendError(
                    f"The layer {name!r} ({type(layer).__name__}) draws random numbers in training mode, "
                    "so the module has no one gradient. Call module.eval() first."
                )
