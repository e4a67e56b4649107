"""One backend with one problem, run in a worker. This is the `Subject` that the verdicts judge."""

import copy
import itertools
import os
import sys
import time
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np

from adbench.backends import registry
from adbench.backends.contract import Code
from adbench.backends.pool import Lease
from adbench.errors import BackendError, InputError, UnsupportedError
from adbench.problem.definition import LogDensity, Problem
from adbench.problem.operators import OPERATORS
from adbench.program.decisions import checksum_of
from adbench.program.facts import Kind
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.primitives import PRIMITIVES
from adbench.workers.caller import Caller
from adbench.workers.meters import Heap, Reading
from adbench.workers.process import Worker

_handles = itertools.count()
# The handles that each worker holds and that nothing here refers to any more.
_unused: "weakref.WeakKeyDictionary[Worker, list[int]]" = weakref.WeakKeyDictionary()


def takes_terms(operator: str) -> bool:
    """Whether `operator` works on a pointwise density's terms, and not on their sum."""
    return operator == "per-sample"


class BudgetError(BackendError):
    """A call gives results, but too slowly to be checked at every point."""

    verdict = "unverified"


@dataclass(frozen=True)
class Preparation:
    seconds: float  # without `lost_seconds`, which it spent waiting for a core
    lost_seconds: float
    memory_bytes: int
    note: str
    startup_seconds: float
    warm: bool


class Parcel:
    """Code that is sent to a worker once. The user's own code is frozen as it is now, data included."""

    def __init__(self, code: Code, *, freeze: bool = False) -> None:
        self.source = code.source
        self._handle = next(_handles)
        self._code = _pack(code) if freeze else code
        self._worker: Worker | None = None

    def handle_in(self, worker: Worker, timeout: float) -> int:
        if worker is not self._worker:
            packed = self._code if isinstance(self._code, bytes) else _pack(self._code)
            path = [os.path.abspath(entry) for entry in sys.path]
            worker.ask("load", self._handle, packed, path, os.path.abspath(""), timeout=max(timeout, 60))
            self._worker = worker
            weakref.finalize(self, _unused.setdefault(worker, []).append, self._handle)
        return self._handle


class RemoteCall:
    """A prepared operator. If another backend takes the worker down, it is prepared again in the next.

    Calling it evaluates it. With a `budget`, the evaluations together may take that many seconds.
    """

    def __init__(self, owner: "RemoteBackend", parcel: Parcel, operator: str, *arguments: np.ndarray) -> None:
        self._lease, self._backend, self._timeout = owner.lease, owner.backend, owner.timeout
        self._parcel, self._operator, self.arguments = parcel, operator, arguments
        self._handle = next(_handles)
        self.budget: float | None = None
        self._spent, self._evaluations = 0.0, 0
        self._guards: Sequence[RemoteCall | None] = ()
        with self._lease.lock:
            self._worker, self.preparation = self._prepare()

    def __call__(self, x: np.ndarray, *vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # A call that would end past the budget is not begun.
        if self.budget is not None and self._spent * (1 + 1 / max(self._evaluations, 1)) > self.budget:
            raise BudgetError(
                f"Its check was cut off by its time budget of {self.budget:g} s, after {self._evaluations} "
                f"calls of about {self._spent / self._evaluations:.2g} s each. "
                "Raise --timeout, or give fewer points with --at.",
                "budget",
            )
        with self._lease.lock:
            self.ready()
            start = time.perf_counter()
            answer = self._ask("evaluate", *_floats(x, *vectors))
        self._spent += time.perf_counter() - start
        self._evaluations += 1
        return answer

    def value_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """For a gradient and a flat float64 `x`, with the least overhead."""
        with self._lease.lock:
            if not self._caller.worker.alive:
                self.ready()
            return self._caller.call(x)

    def guard(self, choices: "RemoteCall | None", plain: "RemoteCall | None") -> None:
        """From now on its tape is recorded again when it must be. See `rerecording.Rerecording`."""
        with self._lease.lock:
            worker = self.ready()
            self._guards = (choices, plain)
            self._set_guards(worker)

    def _set_guards(self, worker: Worker) -> None:
        for each in filter(None, self._guards):
            each.ready()
        code = self._parcel.handle_in(worker, self._timeout)
        others = (each and each._handle for each in self._guards)
        request = (self._handle, code, self._backend, self._operator, self.arguments, *others)
        worker.ask("guard", *request, timeout=self._timeout)

    def raw(self, payload: bytes) -> bytearray:
        """Evaluate with no pickling: the arguments' float64s in, the value's and the result's out."""
        with self._lease.lock:
            worker = self._worker if self._worker.alive else self.ready()
            return worker.exchange(self._handle, payload, self._timeout)

    def clock(self, calls: int, lead_in: int, *arguments: np.ndarray) -> Reading:
        """See `server.Server.clock`."""
        return self._ask("clock", calls, lead_in, *_floats(*arguments))

    def heap(self) -> Heap:
        with self._lease.lock:
            return self.ready().ask("heap", timeout=self._timeout)

    def _ask(self, name: str, *arguments: Any) -> Any:
        with self._lease.lock:
            return self.ready().ask(name, self._handle, *arguments, timeout=self._timeout)

    def ready(self) -> Worker:
        """The live worker in which this is prepared."""
        if self._lease.worker() is not self._worker:
            self._worker, _ = self._prepare()
        return self._worker

    def _prepare(self) -> tuple[Worker, Preparation]:
        worker = self._lease.worker()
        if unused := _unused.setdefault(worker, []):
            worker.ask("drop", [unused.pop() for _ in range(len(unused))], timeout=max(self._timeout, 60))
        code = self._parcel.handle_in(worker, self._timeout)
        request = (self._handle, code, self._backend, self._operator, *self.arguments)
        wall, lost, memory, note = worker.ask("prepare", *request, timeout=self._timeout)
        weakref.finalize(self, unused.append, self._handle)
        if self._guards:
            self._set_guards(worker)
        self._caller = Caller(worker, self._handle, self.arguments[0].size, self._timeout)
        return worker, Preparation(wall - lost, lost, memory, note, worker.startup_seconds, worker.runs > 0)


class RemoteBackend:
    """Implements `adbench.verdicts.candidate.Subject`.

    `programs` maps `terms` (see `takes_terms`) to the program, and `refusal` says why there is none.
    The user's own code is wrapped at once for each of `terms`, so that a fault in it is refused before
    a runtime starts.
    """

    def __init__(
        self,
        problem: Problem,
        backend: str,
        programs: Mapping[bool, Program],
        terms: tuple[bool, ...],
        lease: Lease,
        timeout: float,
        refusal: str = "",
        *,
        data_changes: bool = False,
    ) -> None:
        self._data_changes = data_changes
        self.backend, self.lease, self.timeout = backend, lease, timeout
        self.runtime = lease.runtime
        self.native = registry.runs_own_code(self.runtime, problem)
        self._programs, self._refusal = programs, refusal
        self._x0 = problem.x0.copy()
        self._scalar = isinstance(problem, LogDensity)
        self._calls: dict[tuple[str, bool], RemoteCall] = {}
        self.parcels: dict[bool, Parcel] = {}
        if self.native:
            for each in dict.fromkeys(terms):
                self.parcels[each] = Parcel(self._marked(self.runtime.native(problem, each)), freeze=True)
        self.replays = self.runtime.recorded_choices(_identity(), backend) is not None

    def recorded_choices(self, program: Program) -> list[Node]:
        return self.runtime.recorded_choices(program, self.backend) or []

    def prepare(
        self, operator: str, program: Program | None = None, at: np.ndarray | None = None
    ) -> RemoteCall:
        terms = takes_terms(operator)
        if program is None and at is None:
            return self.call(operator, terms)
        if program is None:
            return self._new_call(self.parcel(terms), operator, at, terms)
        parcel = Parcel(self.runtime.emit(program, self.backend))
        x = self._x0 if at is None else np.array(at, dtype=float)
        return RemoteCall(
            self, parcel, operator, x, *_generic_vectors(operator, x.size, program.output.shape)
        )

    def unfused(self, operator: str) -> RemoteCall | None:
        if (backend := self.runtime.unfused(self.backend)) is None:
            return None
        twin, terms = copy.copy(self), takes_terms(operator)
        twin.backend = backend
        return twin._new_call(self.parcel(terms), operator, None, terms)

    def for_users(self, operator: str) -> RemoteCall:
        """The operator as it is handed over, when a tape never replays a choice that has changed."""
        call, terms = self.prepare(operator), takes_terms(operator)
        if self.replays:
            program = None if self.native else self._programs[terms]
            recorded = self.recorded_choices(program) if program else []
            choices = self.prepare("value", checksum_of(program, recorded)) if program and recorded else None
            unseen = program is None or any(map(_chooses_unseen, program.body.walk()))
            if choices or unseen:
                call.guard(choices, self.call("value", terms) if unseen else None)
        return call

    def call(self, operator: str, terms: bool) -> RemoteCall:
        """The operator on the problem at x0, prepared once."""
        with self.lease.lock:
            if (operator, terms) not in self._calls:
                self._calls[operator, terms] = self._new_call(self.parcel(terms), operator, None, terms)
            return self._calls[operator, terms]

    def precise_values(self, x: np.ndarray, offsets: np.ndarray, bits: int, terms: bool) -> list[Any] | None:
        with self.lease.lock:
            worker = self.lease.worker()
            code = self.parcel(terms).handle_in(worker, self.timeout)
            return worker.ask("precise_values", code, *_floats(x, offsets), bits, timeout=self.timeout)

    def parcel(self, terms: bool) -> Parcel:
        if terms not in self.parcels:
            if terms not in self._programs:
                raise UnsupportedError(f"There is no native code for {self.runtime.name}. {self._refusal}")
            self.parcels[terms] = Parcel(self._marked(self.runtime.emit(self._programs[terms], self.backend)))
        return self.parcels[terms]

    def output_shape(self, terms: bool) -> tuple[int, ...]:
        """The shape of the flat function's result: () or (m,)."""
        if terms in self._programs:
            return self._programs[terms].output.shape
        if self._scalar and not terms:
            return ()
        return self.call("value", terms)(self._x0)[0].shape

    def _marked(self, code: Code) -> Code:
        return replace(code, data_changes=self._data_changes)

    def _new_call(self, parcel: Parcel, operator: str, at: np.ndarray | None, terms: bool) -> RemoteCall:
        x = self._x0 if at is None else np.array(at, dtype=float)
        takes_cotangent = operator in OPERATORS and "cotangent" in OPERATORS[operator].vectors
        output = self.output_shape(terms) if takes_cotangent else ()
        return RemoteCall(self, parcel, operator, x, *_generic_vectors(operator, x.size, output))


def _chooses_unseen(node: Node) -> bool:
    """Whether the library's own code for the operation branches on its numbers, as pivoting does."""
    return node.op == "norm" or (not node.blocks and PRIMITIVES[node.op].kind is Kind.FACTORISATION)


def _generic_vectors(operator: str, dim: int, output: tuple[int, ...]) -> list[np.ndarray]:
    """Vectors to prepare with: never zeros or ones, where libraries take shortcuts."""
    rng = np.random.default_rng(0)
    names = OPERATORS[operator].vectors if operator in OPERATORS else ()
    return [np.asarray(rng.uniform(0.2, 0.8, (dim,) if name == "tangent" else output)) for name in names]


def _floats(*arrays: Any) -> list[np.ndarray]:
    return [np.array(array, dtype=float, order="C") for array in arrays]


def _identity() -> Program:
    x = Value((1,))
    return Program("identity", Block((x,), [], (x,)))


def _pack(code: Code) -> bytes:
    try:
        return cloudpickle.dumps(code, protocol=5)
    except Exception as error:
        raise InputError(
            f"Your code and its data cannot be sent to a worker process: {error}. "
            "Keep open files, locks and generators out of the data and of what the function refers to."
        ) from None
