"""PyTorch inside its worker."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from adbench.backends.contract import Call, Code
from adbench.backends.python.calls import Float64Adapter, Step, TimedCall, define, first_line
from adbench.backends.torch import compiled, custom, native, per_sample, routes
from adbench.backends.torch.routes import Function, Tensor
from adbench.errors import BackendError, UnsupportedError
from adbench.operators import OPERATORS, VALUE

# How PyTorch raises where other libraries give NaN: in a factorisation, or in checking a distribution.
_OUTSIDE_DOMAIN = re.compile(r"linalg\.|to satisfy the constraint|to be within the support")
_NOT_OFFERED = re.compile(r"not implemented|does not support|not supported|not currently support")
_VMAP = re.compile(r"vmap|functorch")


@dataclass
class _TorchCall(TimedCall):
    shapes: tuple[tuple[int, ...], ...] = ()

    def evaluate(self, x: np.ndarray, *vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            return super().evaluate(x, *vectors)
        except (torch.linalg.LinAlgError, ValueError) as error:
            if not _OUTSIDE_DOMAIN.search(str(error)):
                raise
        return np.full(self.shapes[0], np.nan), np.full(self.shapes[1], np.nan)


class TorchAdapter(Float64Adapter):
    def versions(self) -> dict[str, str]:
        return {"torch": str(torch.__version__)}

    def prepare(self, backend: str, code: Code, operator: str, x0: np.ndarray, *vectors: np.ndarray) -> Call:
        own = None if code.native is None else native.load(code, x0)
        f = own.f if own else _generated(code)
        scope = partial(native.default_dtype, own.dtype) if own else nullcontext
        details = OPERATORS.get(operator, VALUE)
        load = partial(_load, operator != "value" and not compiled.is_functional(backend, operator))
        with scope():
            y = f(torch.tensor(x0, requires_grad=own is not None))
        output, rules = tuple(y.shape), custom.rules(y)

        option = backend.partition(":")[2]
        if option == "compile":
            steps = compiled.routes(f, operator, x0.size, output)
        elif option and operator == "per-sample" and own and own.model and own.model.is_variable:
            with scope():
                step, hooks = per_sample.route(option, own.model, own.data, torch.tensor(x0))
            steps, scope = {"": step}, partial(_both, scope, hooks)
        elif option == "opacus" and operator == "per-sample":
            raise UnsupportedError(
                "Opacus hooks into the layers of a torch.nn.Module. Give one as native code."
            )
        elif option and operator == "per-sample":
            steps = {"": partial(routes.jacobian, f, option == "vmap")}
        else:
            steps = routes.routes(f, operator, x0.size, output, bool(rules))

        shapes = (output, details.shape(x0.size, output))
        try:
            if rules and details.order == 2:
                with scope():
                    custom.require_differentiable(f, torch.tensor(x0, requires_grad=True))
            call = _first_that_runs(
                steps, lambda step: _TorchCall(step, load, _unload, "", scope, shapes), x0, vectors
            )
        except (RuntimeError, TypeError, ValueError, IndexError, AttributeError) as error:
            if isinstance(error, BackendError):
                raise
            if not option:
                custom.blame(error, rules)
            if _NOT_OFFERED.search(str(error)) or (option == "vmap" and _VMAP.search(str(error))):
                raise UnsupportedError(
                    f"PyTorch does not offer this derivative: {first_line(error)}"
                ) from None
            custom.blame(error, rules)
            raise
        if option == "compile":
            call.note = compiled.note()
        return call


def start(threads: int) -> TorchAdapter:
    torch.set_num_threads(threads)
    torch.set_num_interop_threads(1)
    # Starting the autograd engine belongs to the runtime's start, not to the first problem's preparation.
    x = torch.zeros(1, dtype=torch.float64, requires_grad=True)
    routes.pull(x.sum(), x)
    return TorchAdapter()


def _generated(code: Code) -> Function:
    data = {
        name: torch.tensor(np.asarray(entry, order="C")) if isinstance(entry, np.ndarray) else entry
        for name, entry in code.data.items()
    }
    function = define(code)
    return lambda x: function(x, data)


def _first_that_runs(
    steps: dict[str, Step], wrap: Callable[[Step], TimedCall], x0: np.ndarray, vectors: tuple[np.ndarray, ...]
) -> TimedCall:
    """Not every operation has a rule for forward mode or for vmap, and only running it tells."""
    for position, (description, step) in enumerate(steps.items(), 1):
        call = wrap(step)
        try:
            call.evaluate(x0, *vectors)
        except (RuntimeError, TypeError, ValueError):
            if position == len(steps):
                raise
        else:
            call.note = f"By {description}." if description else ""
            break
    return call


def _load(tracked: bool, x: np.ndarray, *vectors: np.ndarray) -> tuple[Tensor, ...]:
    return torch.from_numpy(x.copy()).requires_grad_(tracked), *(
        torch.from_numpy(np.array(v)) for v in vectors
    )


def _unload(result: Tensor) -> np.ndarray:
    # Forward mode stands for zeros by a tensor that has no memory.
    return (result.clone() if result._is_zerotensor() else result).numpy(force=True)


@contextmanager
def _both(*scopes: Callable[[], AbstractContextManager[Any]]) -> Iterator[None]:
    with scopes[0](), scopes[1]():
        yield
