"""A backend's worker process: it loads one runtime's adapter, and prepares, evaluates and times.

Nothing here imports NumPy, hashlib or ssl before the adapter has started, since a runtime may have to
load its own copies of their libraries first.
"""

import contextlib
import gc
import os
import pickle
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from adbench.backends.contract import Adapter, Call, Code
from adbench.errors import UnavailableError
from adbench.workers.meters import Heap, MemoryRise, PythonCollections, Reading, Stopwatch, trim_heap
from adbench.workers.serving import serve


class Server:
    """Each public method is a request. Code and prepared calls are known by handles that the parent picks."""

    adapter: Adapter

    def __init__(self) -> None:
        self.collections = PythonCollections()
        self.codes: dict[int, Code] = {}
        self.calls: dict[int, Call] = {}
        self.cuts: dict[int, list[tuple[slice, tuple[int, ...]]]] = {}

    def start(self, module: str, threads: int) -> tuple[dict[str, str], float]:
        """The libraries' versions, and the seconds that were lost waiting for a core."""
        watch = Stopwatch()
        try:
            self.adapter = import_module(module).start(threads)
        except ImportError as error:
            raise UnavailableError(f"{error}. Run `adbench doctor` to see how to mend it.") from None
        import numpy

        self.numpy = numpy
        # The libraries' own objects live for good, and would make every collection slow.
        gc.freeze()
        return self.adapter.versions(), watch.read()[1]

    def load(self, handle: int, packed: bytes, path: list[str], folder: str) -> None:
        # The user's code may import its neighbours, and read files by relative names.
        sys.path += [entry for entry in path if entry not in sys.path]
        with contextlib.suppress(OSError):
            os.chdir(folder)
        self.codes[handle] = pickle.loads(packed)

    def prepare(
        self, handle: int, code: int, backend: str, operator: str, *arguments: Any
    ) -> tuple[float, float, int, str]:
        """The seconds taken, the seconds of those that were lost, the rise in memory and the call's note."""
        # Emptying the heap to measure it would take longer than a change of data does.
        memory, watch = None if self.codes[code].data_changes else MemoryRise(), Stopwatch()
        call = self.calls[handle] = self.adapter.prepare(backend, self.codes[code], operator, *arguments)
        wall, lost = watch.read()
        self.cuts[handle], start = [], 0
        for argument in arguments:
            self.cuts[handle].append((slice(start, start + argument.size), argument.shape))
            start += argument.size
        return wall, lost, memory.read() if memory else 0, f"{call.note} {self.codes[code].note}".strip()

    def evaluate(self, handle: int, *arguments: Any) -> tuple[Any, Any]:
        value, result = self.calls[handle].evaluate(*arguments)
        return self.numpy.asarray(value), self.numpy.asarray(result)

    def evaluate_raw(self, handle: int, payload: bytearray) -> bytes:
        numpy, cuts = self.numpy, self.cuts[handle]
        numbers = numpy.frombuffer(payload)
        if len(cuts) == 1:
            value, result = self.calls[handle].evaluate(numbers)
        else:
            value, result = self.calls[handle].evaluate(*(numbers[cut].reshape(shape) for cut, shape in cuts))
        return numpy.asarray(value, float).tobytes() + numpy.asarray(result, float).tobytes()

    def stepper(self, handle: int, question: Any, answer: Any) -> Callable[[], object]:
        """A function that reads x from `question`, and writes the value and the gradient to `answer`."""
        call = self.calls[handle]
        if own := getattr(call, "stepper", None):
            return own(question, answer)
        x, gradient, evaluate = self.numpy.asarray(question), self.numpy.asarray(answer)[1:], call.evaluate

        def step() -> None:
            answer[0], gradient[...] = evaluate(x)

        return step

    def guard(
        self, handle: int, code: int, backend: str, operator: str, arguments: Any, *others: int | None
    ) -> None:
        """Make a tape record itself again when it must. See `Rerecording` for the two other calls."""
        from adbench.backends.rerecording import Rerecording

        (x0, *vectors), source = arguments, self.codes[code]

        def record(x: Any) -> Call:
            return self.adapter.prepare(backend, source, operator, x, *vectors)

        choices, plain = (None if each is None else self.calls[each] for each in others)
        self.calls[handle] = Rerecording(self.calls[handle], x0, record, choices, plain)

    def clock(self, handle: int, calls: int, lead_in: int, *arguments: Any) -> Reading:
        """`lead_in` calls come first, untimed, to refill the caches that the other backends have emptied."""
        call = self.calls[handle]
        if lead_in:
            call.clock(lead_in, *arguments)
        watch, before = Stopwatch(), self.heap()
        seconds = float(call.clock(calls, *arguments))
        garbage = self.heap().since(before)
        wall, lost = watch.read()
        return Reading(seconds, lost / wall, garbage)

    def heap(self) -> Heap:
        own = self.adapter.heap()
        return Heap(own.collecting_seconds + self.collections.seconds, own.allocated_bytes)

    def precise_values(self, code: int, x: Any, offsets: Any, bits: int) -> list[Any] | None:
        return self.adapter.precise_values(self.codes[code], x, offsets, bits)

    def drop(self, handles: list[int]) -> None:
        for handle in handles:
            for held in (self.codes, self.calls, self.cuts):
                held.pop(handle, None)

    def reset(self) -> None:
        self.drop([*self.codes, *self.calls])
        gc.collect()
        if release := getattr(self.adapter, "release", None):
            release()
        trim_heap()


if __name__ == "__main__":
    serve(Server())
