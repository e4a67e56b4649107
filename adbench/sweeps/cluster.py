"""Comparisons on an existing Dask cluster. Each is one task, so its backends share a machine."""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError as TaskCancelledError
from contextlib import contextmanager, suppress
from typing import Any

from adbench.errors import AdbenchError, InputError
from adbench.sweeps.measuring import Job, Measurement, measure, this_setup
from adbench.workers import machine

_CONNECT_SECONDS = 10
# How soon a result, a new worker or a request to cancel is noticed.
_POLL_SECONDS = 0.5


class Cluster:
    def __init__(self, client: Any, progress: Callable[[str], None], cancel: threading.Event) -> None:
        self._client, self._progress, self._cancel = client, progress, cancel
        self._had_workers = True

    def setups(self, backends: Sequence[str]) -> list[str]:
        """The distinct machines and library versions among the workers."""
        while not self._count_workers():
            self._cancel.wait(_POLL_SECONDS)
        replies = self._client.run(this_setup, backends, on_error="return")
        for address, reply in replies.items():
            if isinstance(reply, ImportError):
                raise InputError(
                    f"The Dask worker {address} cannot load adbench ({reply}). Install it there."
                )
        return sorted({reply for reply in replies.values() if isinstance(reply, str)})

    def measure(self, jobs: dict[int, Job]) -> Iterator[tuple[int, Measurement]]:
        """Yield each job's result once, as it arrives. The scheduler reruns the tasks of a lost worker."""
        from distributed import KilledWorker

        waiting = list(jobs)
        pending: dict[Any, int] = {}
        while waiting or pending:
            # One task for each worker, however many threads it has: a comparison wants the whole machine.
            workers = self._count_workers()
            while waiting and len(pending) < workers:
                index = waiting.pop(0)
                pending[self._client.submit(measure, jobs[index], key=f"adbench-{uuid.uuid4().hex}")] = index
            self._cancel.wait(_POLL_SECONDS)
            # Results come before errors, so that one bad size loses no finished work.
            for future in sorted((f for f in pending if f.done()), key=lambda f: f.status != "finished"):
                try:
                    measurement = future.result(timeout=_POLL_SECONDS)
                except TimeoutError:  # its worker was lost just now, and it is being run again
                    continue
                except KilledWorker as error:
                    raise AdbenchError(
                        f"Every Dask worker that ran {jobs[pending[future]].label} died. Check their logs "
                        "and memory limits, then run the sweep again to resume."
                    ) from error
                yield pending.pop(future), measurement

    def _count_workers(self) -> int:
        machine.stop_if(self._cancel)
        if self._client.status != "running":
            raise ConnectionError
        found = len(self._client.nthreads())
        if self._had_workers and not found:
            self._progress("Waiting for a worker to join the Dask cluster")
        self._had_workers = bool(found)
        return found


@contextmanager
def connect(address: str, progress: Callable[[str], None], cancel: threading.Event) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    progress(f"Connecting to {address}")
    try:
        # With no address, Dask would start a cluster of its own.
        if not address.strip():
            raise ValueError("the address is empty")
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    try:
        yield Cluster(client, progress, cancel)
    except (OSError, TaskCancelledError) as error:
        raise AdbenchError(
            f"The connection to the Dask scheduler at {address} was lost. Run the sweep again to resume."
        ) from error
    finally:
        with suppress(OSError):
            client.close(timeout=2)
