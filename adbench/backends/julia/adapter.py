"""The worker's side: Julia through juliacall, and the ADBench package through C function pointers."""

from __future__ import annotations

import ctypes
import itertools
import os
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from adbench.backends.contract import Code
from adbench.backends.julia.options import options_of
from adbench.errors import BackendError, UnavailableError
from adbench.problem.operators import OPERATORS, VALUE, Operator
from adbench.workers.meters import Heap

if TYPE_CHECKING:
    import numpy as np

_LONGEST_MESSAGE = 1_200
_REUSED = "Preparation gained from code that this Julia process had compiled already."
_WARM_UP = "warm_up(x, data) = sum(log.(data.X * x[1:2]) ./ x[1])"
_LOAD = """
try
    @eval import ADBench
    Base.identify_package("ADBenchTapes") === nothing || @eval import ADBenchTapes
    "ready " * Base.invokelatest(() -> ADBench.entry_points())
catch error
    "failed " * sprint(showerror, error)
end
"""


def start(threads: int) -> JuliaAdapter:
    # NumPy is imported only after this: Julia must be the first to load the libraries that both bring.
    try:
        import juliacall

        outcome, _, said = _evaluate(juliacall.CONFIG["lib"], _LOAD).partition(" ")
    except Exception as error:
        outcome, said = "failed", str(error)
    if outcome != "ready":
        reason = said.strip()[:_LONGEST_MESSAGE].rstrip(".")
        raise UnavailableError(f"Julia did not start: {reason}. Run `adbench doctor`.")
    bridge = Bridge(*map(int, said.split()))
    return JuliaAdapter(bridge, juliacall.CONFIG["lib"], threads, juliacall.__version__)


def _evaluate(libjulia: ctypes.CDLL, script: str) -> str:
    """The string that `script` gives. juliacall's `seval` would spend a third of the start compiling."""
    evaluate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(("jl_eval_string", libjulia))
    text_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.c_void_p)(("jl_string_ptr", libjulia))
    found = evaluate(script.encode())
    return text_of(found).decode(errors="replace") if found else "failed an error escaped its handler"


class Bridge:
    """The entry points of julia/src/bridge.jl."""

    def __init__(self, request: int, evaluate: int, clock: int, reply: int) -> None:
        size, function = ctypes.c_ssize_t, ctypes.CFUNCTYPE
        self._request = function(ctypes.c_bool, size, ctypes.c_void_p, ctypes.c_void_p)(request)
        self._reply = function(ctypes.c_char_p)(reply)
        self.evaluate = function(ctypes.c_bool, size)(evaluate)
        self.clock = function(ctypes.c_double, size, size)(clock)

    def ask(self, *fields: str | bytes | int) -> str:
        encoded = [field if isinstance(field, bytes) else str(field).encode() for field in fields]
        pointers = (ctypes.c_char_p * len(encoded))(*encoded)
        if not self._request(len(encoded), pointers, (ctypes.c_ssize_t * len(encoded))(*map(len, encoded))):
            raise self.failure()
        return self._reply().decode(errors="replace")

    def failure(self) -> BackendError:
        message = self._reply().decode(errors="replace").partition("\nClosest candidates")[0].strip()
        if "not found in current path" in message:
            message += f" The project is {os.environ['PYTHON_JULIACALL_PROJECT']}."
        return BackendError(f"Julia raised an error. {message[:_LONGEST_MESSAGE]}", "error")


class JuliaCall:
    """Reads and writes the buffers of a `Prepared` in Julia, which the handle keeps alive."""

    def __init__(self, bridge: Bridge, handle: int, description: str, operator: Operator) -> None:
        import numpy as np

        numbers, _, self.note = description.partition("\n")
        scalar, *places = map(int, numbers.split())
        x, cotangent, tangent, value, result = (
            np.ctypeslib.as_array((ctypes.c_double * size).from_address(address)) if size else np.empty(0)
            for address, size in zip(places[::2], places[1::2])
        )
        output = () if scalar else value.shape
        self._bridge, self._handle = bridge, handle
        # A route that does not depend on the cotangent has no buffer for it.
        vectors = {"cotangent": cotangent if cotangent.size else value.copy(), "tangent": tangent}
        self._inputs = [x, *(vectors[name] for name in operator.vectors)]
        self._value = value.reshape(output)
        self._result = result.reshape(operator.shape(x.size, output), order="F")

    def evaluate(self, x: np.ndarray, *vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._load(x, *vectors)
        if not self._bridge.evaluate(self._handle):
            raise self._bridge.failure()
        return self._value.copy(), self._result.copy()

    def clock(self, calls: int, x: np.ndarray, *vectors: np.ndarray) -> float:
        self._load(x, *vectors)
        seconds = self._bridge.clock(self._handle, calls)
        if seconds < 0:
            raise self._bridge.failure()
        return seconds

    def stepper(self, question: Any, answer: Any) -> Callable[[], None]:
        """Memory views copy a short vector in a third of NumPy's time."""
        buffers = (self._inputs[0], self._value, self._result)
        x, value, gradient = (each.reshape(-1).data.cast("B").cast("d") for each in buffers)
        evaluate, handle, result = self._bridge.evaluate, self._handle, answer[1:]

        def step() -> None:
            x[:] = question
            if not evaluate(handle):
                raise self._bridge.failure()
            answer[0], result[:] = value[0], gradient

        return step

    def _load(self, *arrays: np.ndarray) -> None:
        for buffer, array in zip(self._inputs, arrays, strict=True):
            buffer[:] = array


class JuliaAdapter:
    def __init__(self, bridge: Bridge, libjulia: ctypes.CDLL, threads: int, juliacall_version: str) -> None:
        self._bridge = bridge
        # What Base.gc_time_ns and Base.gc_bytes call.
        self._collecting = ctypes.CFUNCTYPE(ctypes.c_uint64)(("jl_gc_total_hrtime", libjulia))
        self._count_bytes = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("jl_gc_get_total_bytes", libjulia))
        versions = (line.split(" ", 1) for line in bridge.ask("start", threads).splitlines())
        self._versions = {**dict(versions), "juliacall": juliacall_version}
        self._handles = itertools.count()
        self._dropped: list[int] = []
        self._compiled: set[int] = set()
        if "Mooncake" in self._versions:
            self._warm_up_mooncake()

    def _warm_up_mooncake(self) -> None:
        """It compiles itself for about a minute, which should not use up a model's timeout."""
        import numpy as np

        self.prepare("mooncake", Code(_WARM_UP, "warm_up", {"X": np.eye(2)}), "gradient", np.ones(2))

    def versions(self) -> dict[str, str]:
        return self._versions

    def prepare(
        self, backend: str, code: Code, operator: str, x0: np.ndarray, *vectors: np.ndarray
    ) -> JuliaCall:
        self.release()
        options, handle, model = options_of(backend), next(self._handles), _model_fields(code, x0)
        described = self._bridge.ask("prepare", *model, handle, options.backend, options.chunk, operator)
        call = JuliaCall(self._bridge, handle, described, OPERATORS.get(operator, VALUE))
        weakref.finalize(call, self._dropped.append, handle)
        call.evaluate(x0, *vectors)
        notes = [f"Computed by {call.note}."] if call.note else []
        if options.chunk > x0.size:
            notes.append(f"The chunk is {x0.size}, the number of parameters.")
        # The two ReverseDiff backends share compiled code. Each chunk size has its own.
        compiled = hash((*model[:3], options.records, options.chunk, operator))
        call.note = " ".join(notes + [_REUSED] * (compiled in self._compiled))
        self._compiled.add(compiled)
        return call

    def heap(self) -> Heap:
        allocated = ctypes.c_int64()
        self._count_bytes(ctypes.byref(allocated))
        return Heap(self._collecting() / 1e9, allocated.value)

    def precise_values(self, code: Code, x: np.ndarray, offsets: np.ndarray, bits: int) -> list[Any] | None:
        lines = self._bridge.ask("precise", *_model_fields(code, x), offsets.astype(float).tobytes(), bits)
        rows = [line.lower().split() for line in lines.splitlines()]
        # Outside the function's domain, one NaN stands for the whole row.
        width = max(map(len, rows), default=0)
        return [row if len(row) == width else row * width for row in rows] or None

    def release(self) -> None:
        """Let Julia free what belongs to calls that Python has dropped."""
        while self._dropped:
            self._bridge.ask("release", self._dropped.pop())


def _model_fields(code: Code, x: np.ndarray) -> tuple[str | bytes, ...]:
    from adbench.backends.julia.data import pack

    path, entry = (code.native.path, code.native.expression) if code.native else ("", code.entry)
    return code.source, path, entry, *pack(code.data), x.astype(float).tobytes()
