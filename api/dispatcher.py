"""The thread that takes jobs from the queue, one at a time, and sees each through the runner."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from adbench.store import StoreError
from adbench.store.queue import Job, Queue

from . import limits
from .child import Child, ChildDiedError, Message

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

    def start(self, runner: Child) -> None:
        self._runner = runner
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
        self._runner.stop()

    def _record_failures(self) -> None:
        for job_id, error in list(self.unrecorded.items()):
            self._queue.fail(job_id, error)
            del self.unrecorded[job_id]
            self._changed(job_id)

    def _see_through(self, job: Job) -> None:
        started = time.monotonic()
        self._changed(job.id)
        try:
            self._runner.begin(vars(job) | {"posted": job.posted.decode()})
            self._conclude(job, self._follow(job))
        except ChildDiedError as error:
            self.unrecorded[job.id] = f"The process that ran this {error}. The next run gets a new one."
        except StoreError as error:
            self.unrecorded[job.id] = str(error)
        except Exception as error:
            _log.exception("Run %s failed", job.id)
            self._runner.kill()
            self.unrecorded[job.id] = f"The server could not run this: {error}"
        self.last_seconds = time.monotonic() - started
        self._changed(job.id)
        if self._runner.memory_bytes() > limits.RUNNER_BYTES:
            self._runner.stop()

    def _follow(self, job: Job) -> Message | None:
        """Record progress until the runner's last word. None if the job was stopped before that."""
        heard, said = time.monotonic(), None
        while not self._stopping.is_set() and not self._is_cancelled(job):
            reply = self._runner.receive(_POLL_SECONDS)
            if reply and "progress" not in reply:
                return reply
            if reply:
                heard = time.monotonic()
                if reply["progress"] != said:
                    said = reply["progress"]
                    with suppress(StoreError):  # a lost event is no reason to lose the run
                        self._queue.report(job.id, said)
                    self._changed(job.id)
            elif time.monotonic() - heard > limits.SILENT_SECONDS:
                self._runner.kill()
                return {"error": f"The run made no progress for {limits.SILENT_SECONDS} s, and was stopped."}
        self._interrupt()
        return None

    def _is_cancelled(self, job: Job) -> bool:
        with suppress(StoreError):
            return self._queue.status(job.id) == "cancelled"
        return False

    def _interrupt(self) -> None:
        self._runner.cancel()
        deadline = time.monotonic() + _GRACE_SECONDS
        with suppress(ChildDiedError):
            while time.monotonic() < deadline:
                reply = self._runner.receive(_POLL_SECONDS)
                if reply and "progress" not in reply:
                    return
        self._runner.kill()

    def _conclude(self, job: Job, reply: Message | None) -> None:
        if reply is None:
            self._queue.requeue(job.id)  # which leaves a cancelled or finished job as it is
        elif "error" in reply:
            self.unrecorded[job.id] = reply["error"]
        elif job.kind == "sweep":
            self._queue.finish_sweep(job.id, **reply["value"])
