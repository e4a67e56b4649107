"""PyTorch inside its worker."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from adbench.backends.contract import Call, Code
from adbench.backends.python.calls import (
    Float64Adapter,
    GeneratedCode,
    Scope,
    Step,
    TimedCall,
    define,
    first_line,
)
from adbench.backends.torch import compiled, custom, native, per_sample, routes
from adbench.backends.torch.native import Target
from adbench.backends.torch.routes import Tensor
from adbench.errors import AdbenchError, UnsupportedError
from adbench.problem.operators import OPERATORS, VALUE

# How PyTorch raises where other libraries give NaN: in a factorisation, or in checking a distribution.
_OUTSIDE_DOMAIN = re.compile(r"linalg\.|to satisfy the constraint|to be within the support")
_NOT_OFFERED = re.compile(r"not implemented|does not support|not supported|not currently support")
_NEEDS_FUNCTORCH = re.compile(r"vmap|functorch")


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
        option, details = backend.partition(":")[2], OPERATORS.get(operator, VALUE)
        if isinstance(code, GeneratedCode):
            target = _generated(code)
        else:
            target = native.load(code, x0, compiling=option == "compile")
        load = partial(_load, operator != "value" and not compiled.is_functional(backend, operator))
        shapes = (target.output, details.shape(x0.size, target.output))
        try:
            with target.scope():
                if target.rules and details.order == 2:
                    custom.require_differentiable(target.f, torch.tensor(x0, requires_grad=True))
                steps, scope = _steps(target, option, operator, x0)
            notes = (f"By {description}." if description else "" for description in steps)
            calls = [
                _TorchCall(step, load, _unload, note, scope, shapes)
                for step, note in zip(steps.values(), notes)
            ]
            call = _first_that_runs(calls, x0, *vectors)
        except AdbenchError:
            raise
        except Exception as error:
            barred = option and _NEEDS_FUNCTORCH.search(str(error))
            if not barred:
                custom.blame(error, target.rules)
            if barred or _NOT_OFFERED.search(str(error)):
                raise UnsupportedError(
                    f"PyTorch does not offer this derivative: {first_line(error)}"
                ) from None
            raise
        if option == "compile":
            call.note = f"{call.note} {compiled.note()}".strip()
        return call

    def release(self) -> None:
        compiled.release()


def start(threads: int) -> TorchAdapter:
    torch.set_num_threads(threads)
    torch.set_num_interop_threads(1)
    # Starting the autograd engine belongs to the runtime's start, not to the first problem's preparation.
    x = torch.zeros(1, dtype=torch.float64, requires_grad=True)
    routes.pull(x.sum(), x)
    return TorchAdapter()


def _generated(code: GeneratedCode) -> Target:
    data = {
        name: torch.tensor(np.asarray(entry, order="C")) if isinstance(entry, np.ndarray) else entry
        for name, entry in code.data.items()
    }
    function = define(code)
    return Target(lambda x: function(x, data), code.output)


def _steps(target: Target, option: str, operator: str, x0: np.ndarray) -> tuple[dict[str, Step], Scope]:
    """The steps that may serve, by their descriptions and best first, and the scope that they run in."""
    if option == "compile":
        return compiled.routes(target.f, operator, x0.size, target.output), target.scope
    if not option or operator != "per-sample":
        return routes.routes(target.f, operator, x0.size, target.output, bool(target.rules)), target.scope
    if target.model and target.model.is_variable:
        step, hooks = per_sample.route(option, target.model, target.data, torch.tensor(x0))
        return {"": step}, partial(_both, target.scope, hooks)
    if option == "opacus" and not target.model:
        raise UnsupportedError("Opacus hooks into the layers of a torch.nn.Module. Give one as native code.")
    return {"": partial(routes.jacobian, target.f, option != "loop")}, target.scope


def _first_that_runs(calls: list[_TorchCall], *arguments: np.ndarray) -> _TorchCall:
    """Not every operation has a rule for forward mode or for vmap, and only running it tells."""
    for call in calls[:-1]:
        with suppress(RuntimeError, TypeError, ValueError):
            call.evaluate(*arguments)
            return call
    calls[-1].evaluate(*arguments)
    return calls[-1]


def _load(tracked: bool, x: np.ndarray, *vectors: np.ndarray) -> tuple[Tensor, ...]:
    return torch.from_numpy(x.copy()).requires_grad_(tracked), *(
        torch.from_numpy(np.array(v)) for v in vectors
    )


def _unload(result: Tensor) -> np.ndarray:
    # Forward mode stands for zeros by a tensor that has no memory.
    return (result.clone() if result._is_zerotensor() else result).numpy(force=True)


@contextmanager
def _both(outer: Scope, inner: Scope) -> Iterator[None]:
    with outer(), inner():
        yield
