"""A problem prepared on one backend, to call from an optimiser or a sampler."""

import contextlib
import copy
import math
import weakref
from typing import Any, Self

import numpy as np

from adbench.backends import registry
from adbench.backends.pool import Lease, Pool, Progress, silent
from adbench.backends.remote import RemoteBackend, RemoteCall, takes_terms
from adbench.comparison import lineup
from adbench.comparison.settings import Settings, require_operator, require_problem
from adbench.errors import BackendError, InputError, UnsupportedError
from adbench.frontends.registry import translations_of
from adbench.problem.definition import LogDensity, Problem
from adbench.problem.operators import OPERATORS
from adbench.problem.parameters import Layout
from adbench.verdicts.conventions import require_one_function
from adbench.workers import deadline, machine

_FLOAT = np.dtype(float)


def prepare(
    problem: Problem,
    backend: str,
    *,
    pool: Pool | None = None,
    threads: int = 1,
    timeout: float = Settings.timeout,
    progress: Progress | None = None,
) -> "Prepared":
    """Prepare `problem` on `backend` at x0, on a snapshot of its data. Nothing is checked here."""
    return Prepared(
        problem, backend, pool or Pool(), threads, timeout, progress or silent, keep=pool is not None
    )


class Prepared:
    """Derivatives from one backend in a worker process. Each is prepared at x0 on its first use.

    `x` is a flat vector, or is given like x0: as an array, a dict or a Series. Each axis of a result that
    runs over the parameters comes back in the form of that `x`. Calls from threads take turns.
    """

    def __init__(
        self,
        problem: Problem,
        backend: str,
        pool: Pool,
        threads: int,
        timeout: float,
        progress: Progress,
        *,
        keep: bool,
    ) -> None:
        require_problem(problem)
        registry.runtime_of(backend)
        settings = Settings(backends=[backend], threads=threads, timeout=timeout)
        settings.require_valid_numbers()
        lineup.select(problem, settings)
        self.backend = backend
        self._timeout = timeout
        self._flat = (problem.dim,)
        self._closed = False
        self._gradient: RemoteCall | None = None  # once it may be called with no more ado
        self._keep_worker = keep
        self._lease = Lease(pool, backend, threads, progress=progress)
        # For one that is dropped without being closed.
        weakref.finalize(self, self._lease.close, keep=False)
        try:
            self._load(problem)
        except BaseException:
            self.close()
            raise

    def value_and_gradient(self, x: Any) -> tuple[float, Any]:
        """The log-density and its gradient."""
        if type(x) is np.ndarray and x.dtype is _FLOAT and x.shape == self._flat and (call := self._gradient):
            return call.value_and_gradient(x)
        value, gradient = self._evaluate("gradient", x)
        return value.item(), gradient

    # What `scipy.optimize.minimize(..., jac=True)` and samplers call.
    __call__ = value_and_gradient

    def vjp(self, x: Any, cotangent: Any) -> Any:
        """`cotangent @ jacobian`, for a cotangent shaped like the function's result."""
        return self._evaluate("vjp", x, cotangent)[1]

    def jvp(self, x: Any, tangent: Any) -> Any:
        """`jacobian @ tangent`, for a tangent shaped like x."""
        return self._evaluate("jvp", x, tangent)[1]

    def jacobian(self, x: Any) -> Any:
        """Every first derivative: the result's axes, then those of x."""
        return self._evaluate("jacobian", x)[1]

    def hessian(self, x: Any) -> Any:
        """Every second derivative: the result's axes, then those of x twice."""
        return self._evaluate("hessian", x)[1]

    def hvp(self, x: Any, v: Any) -> Any:
        """`hessian @ v`."""
        return self._evaluate("hvp", x, v)[1]

    def per_sample_gradients(self, x: Any) -> Any:
        """The gradient of each term of a pointwise log-density, one row for each."""
        return self._evaluate("per-sample", x)[1]

    def vjp_input(self, x: Any, cotangent: Any, tangent: Any) -> Any:
        """The gradient of `vjp(x, cotangent) @ tangent` with respect to x."""
        return self._evaluate("vjp-input", x, cotangent, tangent)[1]

    def vjp_cotangent(self, x: Any, cotangent: Any, tangent: Any) -> Any:
        """The gradient of `vjp(x, cotangent) @ tangent` with respect to the cotangent."""
        return self._evaluate("vjp-cotangent", x, cotangent, tangent)[1]

    def set_data(self, data: Any) -> None:
        """Go on with a snapshot of `data`, reusing compiled code. If that fails, nothing changes."""
        with self._lease.lock:
            self._require_open()
            self._load(self._problem.with_data(data), data_changes=True)

    def close(self) -> None:
        """End the worker, or hand it back to the pool that it came from."""
        self._closed, self._gradient = True, None
        self._calls: dict[str, RemoteCall] = {}
        self._lease.close(keep=self._keep_worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Prepared({self._problem.name} on {self.backend}{', closed' if self._closed else ''})"

    def __reduce__(self) -> Any:
        raise TypeError("A prepared problem belongs to one process. Call adbench.prepare in each process.")

    def _load(self, problem: Problem, data_changes: bool = False) -> None:
        """Capture all that any method may need now, so that a later change to the data reaches none."""
        terms = (False, True) if problem.pointwise else (False,)
        programs, shapes, refusal = {}, {}, ""
        if not registry.runs_own_code(self._lease.runtime, problem):
            with deadline.allowing(self._timeout):
                translations, refusal = translations_of(problem, terms)
            programs = {each: translation.program for each, translation in translations.items()}
            if programs:
                require_one_function(programs[terms[-1]], problem.x0)
            shapes = {each: program.output_shape for each, program in programs.items()}
        elif problem.function is not None and (problem.pointwise or not isinstance(problem, LogDensity)):
            shapes = {terms[-1]: np.shape(problem.terms(problem.x0))}
        remote = RemoteBackend(
            problem,
            self.backend,
            programs,
            terms,
            self._lease,
            self._timeout,
            refusal,
            data_changes=data_changes,
        )
        remote.parcel(False)
        calls = {}
        machine.give_way(self._lease.progress)
        self._lease.worker()
        if isinstance(problem, LogDensity):
            # Its other operators may work all the same, so this is raised when a gradient is asked for.
            with contextlib.suppress(UnsupportedError):
                calls["gradient"] = remote.for_users("gradient")
        self._problem, self._shapes = copy.copy(problem), shapes
        self._remote, self._calls, self._gradient = remote, calls, None

    def _evaluate(self, operator: str, x: Any, *vectors: Any) -> tuple[np.ndarray, Any]:
        with self._lease.lock:
            self._require_open()
            require_operator(self._problem, operator)
            layout, terms = self._problem.layout, takes_terms(operator)
            arguments = [layout.flatten(x)]
            if terms not in self._shapes:
                self._shapes[terms] = self._remote.output_shape(terms)
            output = self._shapes[terms]
            for name, vector in zip(OPERATORS[operator].vectors, vectors):
                arguments.append(
                    (layout if name == "tangent" else Layout((("", output),))).flatten(vector, name)
                )
            if operator not in self._calls:
                machine.give_way(self._lease.progress)
                self._calls[operator] = self._remote.for_users(operator)
            if operator == "gradient":
                self._gradient = self._calls[operator]
            numbers = np.frombuffer(self._calls[operator].raw(b"".join(part.tobytes() for part in arguments)))
        shape = OPERATORS[operator].shape(layout.dim, output)
        value, result = numbers[: math.prod(output)], numbers[math.prod(output) :]
        if result.size != math.prod(shape):
            raise BackendError(
                f"{self.backend} returned {result.size} numbers for the {operator}, whose shape is {shape}.",
                "error",
            )
        return value, layout.shaped_like(x, result.reshape(shape), OPERATORS[operator].axes.count("in"))

    def _require_open(self) -> None:
        if self._closed:
            raise InputError(
                "This prepared problem is closed. Use it inside its `with` block, or prepare it again."
            )
