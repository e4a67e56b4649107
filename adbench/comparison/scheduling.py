"""Preparing and checking the rows of a run. Each worker has a thread, and the reference is made meanwhile."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

from adbench.backends import registry
from adbench.backends.pool import Progress
from adbench.backends.remote import Preparation, takes_terms
from adbench.comparison.rows import Row
from adbench.errors import BackendError, CancelledError
from adbench.tables.formatting import listing
from adbench.verdicts import Plan
from adbench.workers import machine

T = TypeVar("T")

# Below this share of a preparation, waiting for a core is not worth a note.
_NOTED_WAIT = 0.1
_WIND_DOWN_SECONDS = 1.0


class Stop(threading.Event):
    """Set when a run must end: on request, or because one of its threads has raised."""

    def __init__(self, cancel: threading.Event | None) -> None:
        super().__init__()
        self._cancel = cancel

    def is_set(self) -> bool:
        return super().is_set() or (self._cancel is not None and self._cancel.is_set())


class _RightOfWay:
    """With too few cores to go round, the lane that ends last has one to itself until it is prepared.

    The calling thread leaves that core, and so do the threads and workers that it then starts.
    """

    def __init__(self, lanes: Sequence[Sequence[Row]]) -> None:
        self._leases = [lane[0].lease for lane in lanes]
        self._cores = machine.cores()
        self._lock = threading.Lock()
        self._confined: set[int] = set()
        if 2 <= len(self._cores) <= len(lanes) and self._leases[0].threads == 1:
            self._confined.add(threading.get_native_id())
            machine.confine(threading.get_native_id(), self._cores[:-1])

    @contextlib.contextmanager
    def lane(self, first: bool) -> Iterator[None]:
        """The life of a lane's thread."""
        thread = threading.get_native_id()
        with self._lock:
            if self._confined and not first:
                self._confined.add(thread)
            else:
                machine.confine(thread, self._cores)
        try:
            yield
        finally:
            with self._lock:
                self._confined.discard(thread)

    def end(self) -> None:
        with self._lock:
            for lease in self._leases if self._confined else ():
                lease.pin(self._cores)
            while self._confined:
                machine.confine(self._confined.pop(), self._cores)


def by_worker(rows: Sequence[Row]) -> list[list[Row]]:
    """The rows of each worker, with the runtime that is slowest to start first."""
    leases = dict.fromkeys(row.lease for row in rows)
    order = sorted(leases, key=lambda lease: registry.runtimes().index(lease.runtime))
    return [[row for row in rows if row.lease is lease] for lease in order]


def prepare_lane(rows: Sequence[Row], timed: bool, progress: Progress) -> None:
    """Prepare the rows of one worker in turn. The plain function comes last, so that it helps none."""
    done_in: dict[int, list[Row]] = {}
    for row in rows:
        if row.subject is None or row.call or row.judgement:
            continue
        with row.step("prepared"):
            row.subject.parcel(takes_terms(row.operator))
            earlier = done_in.setdefault(row.lease.worker().pid, [])
            progress(f"Preparing {row.label} ({row.operator})")
            row.call = row.subject.prepare(row.operator)
            row.preparation = row.call.preparation
            row.notes += _preparation_notes(row, row.preparation, earlier)
            earlier.append(row)
    for row in rows:
        if timed and row.subject and row.call:
            with contextlib.suppress(BackendError):
                row.primal = row.subject.call("value", takes_terms(row.operator))


def prepare_and_check(
    rows: Sequence[Row], make_plan: Callable[[], Plan], timed: bool, progress: Progress, stop: Stop
) -> Plan:
    """Give every row its judgement. `make_plan` runs in this thread, where Ctrl-C reaches it."""
    planned: Future[Plan] = Future()
    lanes = by_worker(rows)
    right_of_way = _RightOfWay(lanes)

    def run_lane(lane: Sequence[Row]) -> None:
        with right_of_way.lane(first=lane is lanes[0]):
            prepare_lane(lane, timed, progress)
            if lane is lanes[0]:
                right_of_way.end()
            for row in lane:
                _check(row, planned.result(), progress)

    running: list[Future[None]] = []
    try:
        running.extend(_in_thread(run_lane, lane) for lane in lanes)
        planned.set_result(make_plan())
        while wait(running, timeout=0.1).not_done:
            machine.stop_if(stop)
            for lane in filter(Future.done, running):
                lane.result()
        for lane in running:
            lane.result()
    except BaseException:
        stop.set()
        if not planned.done():
            planned.set_exception(CancelledError("The run has ended."))
        wait(running, timeout=_WIND_DOWN_SECONDS)
        raise
    finally:
        right_of_way.end()
    return planned.result()


def _check(row: Row, plan: Plan, progress: Progress) -> None:
    if row.subject and row.call:
        machine.give_way(progress, row.lease.cancel)
        progress(f"Checking {row.label} ({row.operator})")
        row.call.budget = row.subject.timeout
        with row.step("checked"):
            row.judgement = plan.judge(row.subject, row.operator)
    progress(f"{row.label} ({row.operator}): {row.outcome.verdict}")


def _preparation_notes(row: Row, preparation: Preparation, earlier: Sequence[Row]) -> list[str]:
    notes = [preparation.note] if preparation.note else []
    if preparation.warm:
        notes.append("Prepared in a warm process, which may have compiled it before.")
    elif earlier:
        names = dict.fromkeys(
            other.operator if other.label == row.label else other.label for other in earlier
        )
        notes.append(f"Prepared after {listing(names)} in one process, which may have shared compilation.")
    if preparation.lost_seconds > _NOTED_WAIT * preparation.seconds:
        notes.append("Prepared beside other work; its wait for a core is left out.")
    return notes


def _in_thread(work: Callable[[T], None], argument: T) -> "Future[None]":
    """Unlike an executor's thread, this one cannot hold up the program's exit."""
    future: Future[None] = Future()

    def run() -> None:
        try:
            work(argument)
            future.set_result(None)
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="adbench-lane", daemon=True).start()
    return future
