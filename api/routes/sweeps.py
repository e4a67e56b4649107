"""One problem at several sizes: start the sweep, follow it, and read its table and plot."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from adbench.reports import csvfile
from adbench.store.database import storable
from adbench.sweeps import report

from ..requests import SWEEP_EXAMPLES, SweepRequest
from ..responses import Events, Sweep, SweepPage, refusals
from ..service import Service
from . import jobs
from .jobs import Filters, Following, Key, TheService, Wait

router = APIRouter(tags=["sweeps"])


@router.post(
    "/sweeps",
    response_model=Sweep,
    responses=jobs.SUBMIT_RESPONSES,
    openapi_extra=jobs.body(SweepRequest, SWEEP_EXAMPLES),
)
async def start_sweep(service: TheService, request: Request, wait: Wait = 0, key: Key = None) -> Response:
    """Queue a sweep. The answer is 202, or 200 with the whole sweep if it ends within `wait` seconds."""
    return await jobs.submit(service, "sweep", request, key, wait, _present)


@router.get("/sweeps", response_model=SweepPage, responses=refusals(422))
def list_sweeps(service: TheService, filters: Annotated[Filters, Depends()]) -> Any:
    """The service's sweeps, newest first."""
    sweeps, following = service.page("sweep", **vars(filters))
    return {"sweeps": sweeps, "next": following}


@router.get("/sweeps/{id}", responses=refusals(404, 422))
async def get_sweep(service: TheService, id: str, wait: Wait = 0) -> Sweep:
    """A sweep's status and, once it is done, its crossovers and its runs."""
    return _present(service, await service.wait(id, "sweep", wait))


@router.delete("/sweeps/{id}", responses=refusals(404, 409, 422, 507))
def cancel_sweep(service: TheService, id: str) -> Sweep:
    """Cancel a queued or running sweep. The comparisons that it has finished are kept."""
    return _present(service, jobs.cancel(service, id, "sweep"))


@router.get("/sweeps/{id}/events", response_model=Events, responses=jobs.EVENT_RESPONSES)
async def sweep_events(
    service: TheService, id: str, following: Annotated[Following, Depends()], request: Request
) -> Any:
    """Progress so far. With `Accept: text/event-stream`, server-sent events until the sweep ends."""
    return await jobs.events(service, id, "sweep", following, request)


def _present(service: Service, job: dict[str, Any]) -> Sweep:
    return Sweep(**job, **job["outcome"] or {})


def _read(service: Service, job: dict[str, Any], name: str) -> bytes:
    text = _report(service, job) if name == "report.html" else service.queue.document(job["number"], name)
    return storable(text).encode()


def _report(service: Service, job: dict[str, Any]) -> str:
    from adbench.reports import html  # which loads the plotting library

    rows, plot = (service.queue.document(job["number"], name) for name in ("sweep.csv", "sweep.svg"))
    table, sweep = csvfile.table_of("summary", rows), _present(service, job)
    told = sweep.model_dump(include={"answer", "crossovers", "notes", "reused"})
    digest = report.digest(sweep.problem, table, job["request"]["grid"], **told)
    mood = "correct" if (table["verdict"] == "correct").all() else "mixed"
    return html.render_digest(digest, "sweep", sweep.problem, mood, {"Time per call, on log scales.": plot})


for _name in ("sweep.csv", "sweep.svg", "report.html"):
    jobs.add_file_route(router, "sweep", _name, _read)
