"""The process that traces PyTorch code."""

import dis
import traceback
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import torch

from adbench.frontends.native.lowering import Lowering, Refusal, finished
from adbench.frontends.native.server import Reading, Server, users_definition, weights
from adbench.frontends.numpy.fold import Folder
from adbench.frontends.origin import raised_at
from adbench.frontends.torch import loading, rules
from adbench.frontends.torch.control import Choices, every_path, watching_loops
from adbench.frontends.torch.models import Tensor
from adbench.frontends.torch.recorder import Recorder
from adbench.frontends.translation import Rule
from adbench.program.graph import Block, Program, Value
from adbench.workers.serving import serve


class TorchReading(Reading):
    def __init__(self, pickled: bytes, x0: np.ndarray) -> None:
        self._own, self._x0 = loading.load(pickled, x0), x0
        self._notes: dict[str, None] = {}

    def _f(self, x: Tensor) -> Tensor:
        with loading.default_dtype(self._own.dtype):
            return self._own.f(x)

    def value(self, x: np.ndarray) -> np.ndarray:
        return self._f(torch.tensor(x, requires_grad=True)).detach().numpy()

    def derivative(self, x: np.ndarray, order: int, applies: Callable[[Rule], bool]) -> np.ndarray:
        point = torch.tensor(x, requires_grad=True)
        with rules.applying(applies):
            y = self._f(point)
            for left in reversed(range(order)):
                if not y.requires_grad:
                    return np.zeros_like(x)
                cotangent = torch.tensor(weights(y.shape))
                (y,) = torch.autograd.grad(y, point, cotangent, create_graph=left > 0, materialize_grads=True)
        return y.detach().numpy()

    def program(self) -> Program:
        builder, x, native = Lowering(), Value(self._x0.shape, name="x"), self._own.native
        body = every_path(lambda choices: self._run(builder, x, choices))
        code = native.code[0] if isinstance(native.code, tuple) else native.code
        return finished(native, body, users_definition(code), tuple(self._notes))

    def _run(self, builder: Lowering, x: Value, choices: Choices) -> Block:
        recorder, point = Recorder(builder, choices), torch.tensor(self._x0, requires_grad=True)
        recorder.memory.define(point, x)

        def body(_: Value) -> list[Value]:
            try:
                with recorder.recording(), _without_validation():
                    result = self._f(point)
            except Exception as error:
                if recorder.refusal or not (choices.forced and _is_raised_on_purpose(error, choices)):
                    raise recorder.refusal or _explained(error, choices) from None
                return [builder.lift(np.full(self._own.start.shape, np.nan))]
            if recorder.refusal:
                raise recorder.refusal
            return [recorder.memory.read(result)]

        with watching_loops(builder) as loops:
            block = builder.record([x], body)
        if not choices.made:
            folder = Folder({block: loops})
            folder.fold(block)
            for source, why in folder.unrolled.items():
                self._notes[f"The loop at {source} was unrolled, because {why}."] = None
        return block


def _without_validation() -> Any:
    """Checks of a distribution's arguments change no value, and on a forced path they would see x0's."""
    return mock.patch.object(torch.distributions.Distribution, "_validate_args", False)


def _is_raised_on_purpose(error: Exception, choices: Choices) -> bool:
    """By a `raise` or `assert` where the last branch was, which says that this path has no value."""
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    raises = dis.opname[frame.f_code.co_code[frame.f_lasti]] == "RAISE_VARARGS"
    return raises and frame.f_code is choices.last_asker


def _explained(error: Exception, choices: Choices) -> Refusal:
    if isinstance(error, Refusal):
        return error
    what = "An arm that x0 does not take, and that fails there" if choices.forced else "This line"
    return Refusal(f"{what} ({type(error).__name__}: {error})", raised_at(error))


if __name__ == "__main__":
    torch.set_num_threads(1)
    rules.watch()
    serve(Server(TorchReading))
