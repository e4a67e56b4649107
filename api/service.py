"""What the routes ask for, with no HTTP in it: submit, look up, wait and cancel."""

import asyncio
import dataclasses
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, cast

from starlette.concurrency import run_in_threadpool

from adbench.store import Store
from adbench.store.queue import Queue
from adbench.store.status import UNFINISHED

from . import limits
from .dispatcher import Dispatcher
from .frontdesk import FrontDesk, NotFoundError

# Our own jobs wake their watchers at once. This is for another server's jobs, and for our own stop.
_POLL_SECONDS = 0.5
# A runtime that was missing may have been installed since, so that finding is not kept for long.
_DIAGNOSIS_SECONDS = 60.0


class Service:
    def __init__(self, store: Store, problems: str | None, queue_limit: int) -> None:
        self.store = store
        self.queue = Queue(store, queue_limit)
        self.desk = FrontDesk(problems, max(queue_limit, limits.QUEUE))
        self.dispatcher = Dispatcher(self.queue, self._changed)
        self.stopping: Callable[[], bool] = lambda: False
        self._watchers: set[tuple[str, asyncio.AbstractEventLoop, asyncio.Event]] = set()
        self._backends: tuple[float, dict[str, Any]] = (0.0, {})

    @contextmanager
    def running(self) -> Iterator[dict[str, str]]:
        """Gives each file that cannot be loaded at the start, with the reason."""
        with ExitStack() as stack:
            stack.callback(self.desk.close)
            broken = self.desk.listing()["broken"]
            stack.enter_context(self.queue.owned())
            self.dispatcher.start(self.desk.folder, str(self.store.root))
            stack.callback(self.dispatcher.stop)
            yield broken

    async def ask(self, method: str, *arguments: Any) -> Any:
        return await self.desk.in_turn(self.desk.ask, method, *arguments)

    async def backends(self) -> dict[str, Any]:
        if time.monotonic() > self._backends[0]:
            found = await self.ask("list_backends")
            all_there = all(backend["available"] for backend in found["backends"])
            self._backends = (float("inf") if all_there else time.monotonic() + _DIAGNOSIS_SECONDS, found)
        return self._backends[1]

    async def submit(self, kind: str, body: IO[bytes], key: str | None) -> str:
        """Check a request, store it durably, and return its id. One body at a time is read into memory."""
        return await self.desk.in_turn(self._submit, kind, body, key)

    def describe(self, job_id: str, kind: str) -> dict[str, Any]:
        failures = dict(self.dispatcher.unrecorded)  # first, or one recorded meanwhile would be in neither
        job = self.queue.describe(job_id, kind)
        if job is None:
            raise NotFoundError(f"There is no {kind} {job_id!r:.80}. GET /{kind}s lists them.")
        if job["status"] == "queued" and self.dispatcher.trouble:
            job["progress"] = f"Waiting: {self.dispatcher.trouble}"
        return _with_failure(job, failures)

    def page(self, kind: str | None, limit: int, **filters: Any) -> tuple[list[dict[str, Any]], str | None]:
        """Some jobs, newest first, and the `before` that gives the next page if there is one."""
        failures = dict(self.dispatcher.unrecorded)
        jobs = [_with_failure(job, failures) for job in self.store.runs(limit + 1, kind=kind, **filters)]
        return jobs[:limit], jobs[limit - 1]["id"] if len(jobs) > limit else None

    def cancel(self, job_id: str, kind: str) -> None:
        if self.describe(job_id, kind)["status"] in UNFINISHED:
            self.queue.cancel(job_id)
            self._changed(job_id)

    async def watch(self, job_id: str, kind: str, seconds: float) -> AsyncIterator[dict[str, Any]]:
        """The job now and after each change, until it ends, the time is up or the server stops."""
        deadline, change = time.monotonic() + seconds, asyncio.Event()
        watcher = (job_id, asyncio.get_running_loop(), change)
        self._watchers.add(watcher)
        try:
            while True:
                change.clear()
                job = await run_in_threadpool(self.describe, job_id, kind)
                yield job
                left = deadline - time.monotonic()
                if job["status"] not in UNFINISHED or left <= 0 or self.stopping():
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(change.wait(), min(left, _POLL_SECONDS))
        finally:
            self._watchers.discard(watcher)

    async def wait(self, job_id: str, kind: str, seconds: float) -> dict[str, Any]:
        """The job once it has ended, or as it stands after `seconds`."""
        async for job in self.watch(job_id, kind, seconds):
            latest = job
        return latest

    def _submit(self, kind: str, file: IO[bytes], key: str | None) -> str:
        body = file.read()
        if key and self.queue.knows(key):
            return cast(str, self.queue.repeated(key, self.desk.ask("fingerprint", kind, body)))
        job, fingerprint = self.desk.ask("accept", kind, body)
        if job.request["omitted"]:
            job = dataclasses.replace(job, posted=body)
        job_id = self.queue.submit(job, key, fingerprint if key else "")
        self.dispatcher.wake()
        return job_id

    def _changed(self, job_id: str) -> None:
        for watched, loop, change in self._watchers.copy():
            if watched == job_id:
                with suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(change.set)


def _with_failure(job: dict[str, Any], failures: dict[str, str]) -> dict[str, Any]:
    """A full disk may have no room even for the news that a run failed, but its client must still hear."""
    if job["id"] in failures and job["status"] in UNFINISHED:
        return job | {"status": "failed", "error": failures[job["id"]], "progress": None}
    return job
