"""Three routes to the gradient of each sample's loss in a module's parameters."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from typing import Any

import torch

from adbench.backends.python.calls import Scope, Step, first_line
from adbench.backends.torch.routes import Tensor
from adbench.errors import UnsupportedError
from adbench.frontends.native.data import map_leaves
from adbench.frontends.torch.models import Model

# How many samples are tried alone. The check against the reference covers them all.
_TRIED = 8


def route(name: str, model: Model, data: Any, x0: Tensor) -> tuple[Step, Scope]:
    """The step for "loop", "vmap" or "opacus", and the scope that it must run in."""
    samples = Samples(model, data, x0)
    if name == "opacus":
        return samples.by_hooks, partial(opacus_hooks, model.module)
    return samples.by_loop if name == "loop" else samples.by_vmap, nullcontext


class Samples:
    """Data taken sample by sample. An array holds one row per sample if it is as long as the result."""

    def __init__(self, model: Model, data: Any, x0: Tensor) -> None:
        self.model, self.data = model, data
        terms = model(x0, data).detach()
        self.count = len(terms) if terms.ndim else 0
        if not self.count or terms.numel() != self.count:
            raise UnsupportedError(
                f"This route needs one term per sample, but the result has shape {tuple(terms.shape)}. "
                'Use reduction="none", and sum within each sample.'
            )
        self.columns: list[Tensor] = []
        map_leaves(self._note, data)
        self._require_independence(terms.reshape(-1), x0)

    @cached_property
    def batches(self) -> list[Any]:
        return [self._batch(rows) for rows in zip(*self.columns)]

    def by_loop(self, x: Tensor) -> tuple[Tensor, Tensor]:
        parameters = self._install(x)
        terms, rows = [], []
        for batch in self.batches:
            terms.append(self.model.as_it_stands(batch).sum())
            gradients = torch.autograd.grad(terms[-1], parameters, materialize_grads=True)
            rows.append(torch.cat([gradient.reshape(-1) for gradient in gradients]))
        return torch.stack(terms), torch.stack(rows)

    def by_vmap(self, x: Tensor) -> tuple[Tensor, Tensor]:
        one = torch.func.grad_and_value(
            lambda parameters, rows: self.model(parameters, self._batch(rows)).sum()
        )
        gradients, terms = torch.vmap(one, in_dims=(None, 0))(self.model.split(x.detach()), self.columns)
        return terms, torch.cat([gradient.reshape(self.count, -1) for gradient in gradients.values()], 1)

    def by_hooks(self, x: Tensor) -> tuple[Tensor, Tensor]:
        parameters = self._install(x)
        for parameter in parameters:
            parameter.grad = parameter.grad_sample = None
        terms = self.model.as_it_stands(self.data).reshape(-1)
        terms.sum().backward()
        if any(p.grad is not None and p.grad_sample is None for p in parameters):
            raise UnsupportedError(
                "Opacus sees a parameter only through the forward pass of the layer that owns it."
            )
        rows = [p.new_zeros(self.count, p.numel()) if p.grad is None else p.grad_sample for p in parameters]
        return terms, torch.cat([row.reshape(self.count, -1) for row in rows], 1)

    def _install(self, x: Tensor) -> list[Tensor]:
        """Let the module's parameters be the parts of x. The module is this call's own copy."""
        parameters = []
        for name, part in self.model.split(x.detach()).items():
            parameters.append(self.model.trainable[name])
            parameters[-1].data = part
        return parameters

    def _note(self, leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor) and leaf.shape[:1] == (self.count,):
            self.columns.append(leaf)
        return leaf

    def _batch(self, rows: Any) -> Any:
        """The data for a batch of one."""
        chosen = {id(column): row.unsqueeze(0) for column, row in zip(self.columns, rows)}
        return map_leaves(lambda leaf: chosen.get(id(leaf), leaf), self.data)

    def _require_independence(self, terms: Tensor, x0: Tensor) -> None:
        terms, batches = terms[:_TRIED], map(self._batch, zip(*(each[:_TRIED] for each in self.columns)))
        try:
            alone = torch.stack([self.model(x0, batch).sum() for batch in batches])
            reason = (
                ""
                if torch.allclose(alone, terms, equal_nan=True)
                else "its term differs from that in the batch"
            )
        except (RuntimeError, ValueError, IndexError) as error:
            reason = first_line(error)
        if reason:
            raise UnsupportedError(
                "This route needs samples that do not affect each other, "
                f"but with one sample alone: {reason}. "
                "BatchNorm in training mode does this. The row `torch` has no such limit."
            )


@contextmanager
def opacus_hooks(module: Any) -> Iterator[None]:
    """Opacus's hooks, for as long as one backward pass follows each forward pass.

    With them in place a second backward pass raises "pop from empty list", so nothing else may meet them.
    """
    from opacus import GradSampleModule

    if errors := GradSampleModule.validate(module):
        raise UnsupportedError(f"Opacus refuses the module: {first_line(errors[0])}")
    layers = list(module.modules())
    before = [(each, set(vars(each))) for each in (*layers, *module.parameters())]
    modes = [layer.training for layer in layers]
    hooks = [(layer._forward_hooks.copy(), layer._backward_hooks.copy()) for layer in layers]
    try:
        # The hooks ignore a layer in evaluation mode. Dropout has no parameters, and so stays as it is.
        for layer in layers:
            layer.training |= bool(list(layer.parameters(recurse=False)))
        GradSampleModule(module, loss_reduction="sum")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Full backward hook is firing")
            yield
    finally:
        # Opacus's own clean-up needs its wrapper, which an error half way through adding hooks does not give.
        for layer, mode, (forward, backward) in zip(layers, modes, hooks):
            layer.training, layer._forward_hooks, layer._backward_hooks = mode, forward, backward
            layer._is_full_backward_hook = layer._is_full_backward_hook if backward else None
        for each, names in before:
            for name in set(vars(each)) - names:
                delattr(each, name)
        module.zero_grad()
