"""The thread that takes jobs from the queue, one at a time, and sees each through the runner."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any

from adbench.errors import AdbenchError, BackendError, CancelledError
from adbench.store import StoreError
from adbench.store.queue import Job, Queue
from adbench.workers.process import Worker

from . import children, limits

# How often a running job's status is read, since another server on the folder may have cancelled it.
_POLL_SECONDS = 0.25
# A cancelled job may take this long to stop by itself, which keeps the workers warm. Then it is killed.
_GRACE_SECONDS = 3.0
_RETRY_SECONDS = 1.0

_log = logging.getLogger("uvicorn.error")


class Dispatcher:
    """`changed(job_id)` is called, from this thread, after each change to a job."""

    def __init__(self, queue: Queue, changed: Callable[[str], None]) -> None:
        # While the store cannot be written: why not, and the failures that it has yet to take.
        self.trouble: str | None = None
        self.unrecorded: dict[str, str] = {}
        self.last_seconds = 5.0  # how long the last job took; a guess until one has run
        self._queue, self._changed = queue, changed
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="adbench-dispatcher", daemon=True)
        self._runner: Worker | None = None
        self._heard, self._said = 0.0, ""

    def start(self, folder: str | None, out: str) -> None:
        self._places = folder, out
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        self._thread.join()

    def _work(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                self._record_failures()
                job = self._queue.claim()
                self.trouble = None
            except Exception as error:  # whatever it is, the queue must go on once it is mended
                job, self.trouble = None, str(error)
            if job:
                self._see_through(job)
            else:
                self._wake.wait(_RETRY_SECONDS if self.trouble else None)
        with suppress(StoreError):
            self._record_failures()
        if self._runner:
            self._runner.kill()

    def _record_failures(self) -> None:
        for job_id, error in list(self.unrecorded.items()):
            self._queue.fail(job_id, error)
            del self.unrecorded[job_id]
            self._changed(job_id)

    def _see_through(self, job: Job) -> None:
        started = time.monotonic()
        self._changed(job.id)
        try:
            if outcome := self._run(job):
                self._queue.finish_sweep(job.id, **outcome)
        except CancelledError:
            try:
                self._queue.requeue(job.id)  # which leaves a cancelled or finished job as it is
            except StoreError as error:
                self.unrecorded[job.id] = str(error)
        except BackendError as error:
            self.unrecorded[job.id] = f"The run stopped short. {error}"
        except AdbenchError as error:
            self.unrecorded[job.id] = str(error)
        except Exception as error:
            _log.exception("Run %s failed", job.id)
            self.unrecorded[job.id] = f"The server could not run this: {error}"
        self.last_seconds = time.monotonic() - started
        self._changed(job.id)
        if self._runner and self._runner.resident_bytes() > limits.RUNNER_BYTES:
            self._runner.kill()

    def _run(self, job: Job) -> dict[str, Any] | None:
        """The runner's answer. Raises `CancelledError` if the job is cancelled or the server stops."""
        self._runner = runner = children.living(self._runner, "runner")
        self._heard, self._said = time.monotonic(), ""
        with ThreadPoolExecutor(1, "adbench-runner") as thread:
            answer = thread.submit(
                runner.ask, "run", job, *self._places, timeout=math.inf, progress=partial(self._record, job)
            )
            while not _ends_soon(answer):
                if self._stopping.is_set() or self._is_cancelled(job):
                    _interrupt(runner, answer)
                    raise CancelledError
                if time.monotonic() - self._heard > limits.SILENT_SECONDS:
                    runner.kill()
                    silence = f"{limits.SILENT_SECONDS} s"
                    raise AdbenchError(f"The run made no progress for {silence}, and was stopped.")
        return answer.result()

    def _record(self, job: Job, message: str) -> None:
        self._heard = time.monotonic()
        if message != self._said:
            self._said = message
            with suppress(StoreError):  # a lost event is no reason to lose the run
                self._queue.report(job.id, message)
            self._changed(job.id)

    def _is_cancelled(self, job: Job) -> bool:
        with suppress(StoreError):
            return self._queue.status(job.id) == "cancelled"
        return False


def _ends_soon(answer: Future[Any]) -> bool:
    return bool(wait([answer], _POLL_SECONDS).done)


def _interrupt(runner: Worker, answer: Future[Any]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while time.monotonic() < deadline:
        runner.interrupt()  # again each time, since a job that is just starting forgets it
        if _ends_soon(answer):
            return
    runner.kill()
