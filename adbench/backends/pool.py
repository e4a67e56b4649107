"""Warm workers, lent to one run at a time."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Collection
from typing import Self

from adbench.backends import registry
from adbench.errors import BackendError, InputError
from adbench.frontends.translation import Translation
from adbench.workers import machine
from adbench.workers.process import Worker

Progress = Callable[[str], None]

# A runtime's start is no step of any backend, so a short --timeout does not apply to it.
_STARTUP_SECONDS = 600.0
_RESET_SECONDS = 20.0
_MOST_IDLE = 8
_locking: "weakref.WeakSet[Pool | Lease]" = weakref.WeakSet()


def silent(message: str) -> None:
    """The `Progress` that shows nothing."""


class Pool:
    """Keeps workers warm between runs. One that has grown by more than `growth_bytes` is replaced."""

    def __init__(self, growth_bytes: int = 1_500_000_000) -> None:
        self._growth_bytes = growth_bytes
        self._idle: dict[Worker, tuple[str, str, int]] = {}  # to its lease's key, the longest idle first
        self._workers: weakref.WeakSet[Worker] = weakref.WeakSet()
        self._readings: dict[str, Translation] = {}
        self.lock = threading.RLock()
        self._closed = False
        _locking.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End every worker, lent or idle."""
        self._closed = True
        with self.lock:
            workers = list(self._workers)
            self._idle.clear()
            self._readings.clear()
        for worker in workers:
            worker.kill()

    def close_idle(self) -> None:
        """End the workers that are not lent."""
        with self.lock:
            idle, self._idle, self._readings = self._idle, {}, {}
        for worker in idle:
            worker.kill()

    def keep_reader(self, translation: Translation) -> None:
        """Native code is read by a worker that lives as long as any translation from its library does."""
        if translation.library != "NumPy" and not self._closed:
            self._readings[translation.library] = translation

    def _take(self, lease: "Lease") -> Worker:
        with self.lock:
            self._require_open()
            for worker, key in reversed(list(self._idle.items())):
                if key == lease.key and not lease.fresh:
                    del self._idle[worker]
                    if worker.responsive():
                        return worker
        variables = lease.runtime.environment(lease.backend, lease.threads, lease.progress)
        lease.progress(f"Starting {lease.runtime.name}")
        start = time.perf_counter()
        with self.lock:
            self._require_open()
            worker = Worker("adbench.backends.server", variables, lease.threads)
            self._workers.add(worker)
        lease._adopt(worker)
        adapter = f"adbench.backends.{lease.runtime.name}.adapter"
        try:
            worker.versions, lost = worker.ask("start", adapter, lease.threads, timeout=_STARTUP_SECONDS)
        except BaseException:
            worker.kill()
            raise
        worker.startup_seconds = time.perf_counter() - start - lost
        worker.startup_bytes = worker.resident_bytes()
        return worker

    def _give_back(self, lease: "Lease", worker: Worker) -> None:
        worker.cancel = None
        worker.runs += 1
        try:
            worker.ask("reset", timeout=_RESET_SECONDS)
        except BackendError:
            return worker.kill()
        worker.forget_output()
        grown = worker.resident_bytes() - worker.startup_bytes > self._growth_bytes
        with self.lock:
            if self._closed or grown:
                return worker.kill()
            self._idle[worker] = lease.key
            for oldest in list(self._idle)[:-_MOST_IDLE]:
                del self._idle[oldest]
                oldest.kill()

    def _require_open(self) -> None:
        if self._closed:
            raise InputError("This pool is closed. Use it inside its `with` block, or make a new one.")


class Lease:
    """The sole use of a worker for the backends that share a `worker_key`. A dead worker is replaced.

    A `fresh` lease never gets a warm worker. Hold `lock` around each use of the worker.
    """

    def __init__(
        self,
        pool: Pool,
        backend: str,
        threads: int,
        *,
        fresh: bool = False,
        progress: Progress = silent,
        cancel: threading.Event | None = None,
    ) -> None:
        self.pool, self.backend, self.threads, self.fresh = pool, backend, threads, fresh
        self.progress, self.cancel = progress, cancel
        self.runtime = registry.runtime_of(backend)
        self.key = (self.runtime.name, self.runtime.worker_key(backend), threads)
        self.lock = threading.RLock()
        self.current: Worker | None = None
        self.versions: dict[str, str] = {}
        self._cores: Collection[int] = ()
        self._refusal: BackendError | None = None
        self._closed = False
        _locking.add(self)

    def worker(self) -> Worker:
        """A live worker. A runtime that fails to start is not tried again."""
        machine.stop_if(self.cancel)
        with self.lock:
            if self._closed:
                raise BackendError("Its run has ended.", "error")
            if self._refusal:
                raise self._refusal
            if self.current and self.current.responsive():
                return self.current
            try:
                worker = self.pool._take(self)
            except BackendError as error:
                self._refusal = error
                raise
            self._adopt(worker)
            return worker

    def pin(self, cores: Collection[int]) -> None:
        """Confine the worker, and any that replaces it, to `cores`."""
        self._cores = cores
        if self.current:
            self.current.pin(cores)

    def close(self, *, keep: bool = True) -> None:
        """Hand the worker back with nothing prepared in it, or end it if it is busy or not to be kept."""
        self._closed = True
        if keep and self.lock.acquire(timeout=0.5):
            try:
                worker, self.current = self.current, None
                if worker and worker.alive:
                    worker.pin(machine.cores())
                    self.pool._give_back(self, worker)
            finally:
                self.lock.release()
        elif worker := self.current:
            worker.kill()

    def _adopt(self, worker: Worker) -> None:
        self.current, self.versions = worker, worker.versions
        worker.cancel = self.cancel
        worker.pin(self._cores)


def _renew_locks() -> None:
    """A forked copy has only the thread that forked, so a lock that another held would never be freed."""
    for owner in _locking:
        owner.lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)
