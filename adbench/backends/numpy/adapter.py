"""A hand-written gradient inside its worker. Like every row, it is timed together with the value."""

from functools import partial
from typing import Any

import numpy as np

from adbench.backends.contract import Call, Code
from adbench.backends.python.calls import Float64Adapter, TimedCall
from adbench.errors import BackendError, InputError, UnsupportedError
from adbench.frontends.native.code import Native


class NumpyAdapter(Float64Adapter):
    def versions(self) -> dict[str, str]:
        return {"numpy": np.__version__}

    def prepare(self, backend: str, code: Code, operator: str, x0: np.ndarray, *vectors: np.ndarray) -> Call:
        if operator not in ("value", "gradient"):
            raise UnsupportedError(f"gradient= gives the gradient alone, not the {operator}.")
        native = Native.unpack(code.native)
        (function, gradient), layout, data = native.code, native.problem.layout, native.data
        f = native.flat(function, data, partial(np.asarray, dtype=float))

        # Each function gets its own x, which it may change.
        def value(x: np.ndarray) -> tuple[Any, Any]:
            return (f(x.copy()),) * 2

        def value_and_gradient(x: np.ndarray) -> tuple[Any, Any]:
            return f(x.copy()), gradient(layout.unflatten(x.copy()), data)

        def flatten(result: Any) -> np.ndarray:
            try:
                return layout.flatten(result, "Your hand-written gradient")
            except InputError as error:
                raise BackendError(str(error), "custom-rule") from None

        step, unload = (value, np.asarray) if operator == "value" else (value_and_gradient, flatten)
        call = _GradientCall(step, lambda x: (x,), unload)
        call.evaluate(x0)
        return call


class _GradientCall(TimedCall):
    def evaluate(self, x: np.ndarray, *vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, result = self.step(x)
        return value, self.unload(result)


def start(threads: int) -> NumpyAdapter:
    np.seterr(all="ignore")
    return NumpyAdapter()
