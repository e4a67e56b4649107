"""Preparing and checking the rows of a run. Each worker has a thread, and the reference is made meanwhile."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

from adbench.backends.pool import Progress
from adbench.backends.remote import Preparation, takes_terms
from adbench.errors import BackendError, CancelledError
from adbench.machine import stop_if
from adbench.rows import Row
from adbench.verdicts import Plan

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


def by_worker(rows: Sequence[Row]) -> list[list[Row]]:
    return [[row for row in rows if row.lease is lease] for lease in dict.fromkeys(row.lease for row in rows)]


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

    def run_lane(lane: Sequence[Row]) -> None:
        prepare_lane(lane, timed, progress)
        for row in lane:
            _check(row, planned.result(), progress)

    lanes = [_in_thread(run_lane, lane) for lane in by_worker(rows)]
    try:
        planned.set_result(make_plan())
        while wait(lanes, timeout=0.1).not_done:
            stop_if(stop)
            for lane in filter(Future.done, lanes):
                lane.result()
        for lane in lanes:
            lane.result()
    except BaseException:
        stop.set()
        if not planned.done():
            planned.set_exception(CancelledError("The run has ended."))
        wait(lanes, timeout=_WIND_DOWN_SECONDS)
        raise
    return planned.result()


def _check(row: Row, plan: Plan, progress: Progress) -> None:
    if row.subject and row.call:
        progress(f"Checking {row.label} ({row.operator})")
        row.call.budget = row.subject.timeout
        with row.step("checked"):
            row.judgement = plan.judge(row.subject, row.operator)
    progress(f"{row.label} ({row.operator}): {row.outcome.verdict}")


def _preparation_notes(row: Row, preparation: Preparation, earlier: Sequence[Row]) -> list[str]:
    circumstances = []
    if preparation.warm:
        circumstances.append("in a warm process, which may have compiled the same code before")
    elif earlier:
        names = dict.fromkeys(
            other.operator if other.label == row.label else other.label for other in earlier
        )
        circumstances.append(f"after {', '.join(names)} in one process, and may share compilation")
    if preparation.lost_seconds > _NOTED_WAIT * preparation.seconds:
        circumstances.append(f"beside other work ({preparation.lost_seconds:.2g} s of waiting is left out)")
    notes = [preparation.note] if preparation.note else []
    return notes + [f"Prepared {', and '.join(circumstances)}."] * bool(circumstances)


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
