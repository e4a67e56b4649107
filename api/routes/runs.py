"""One comparison: start it, follow it, and read its tables and reports."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from adbench.reports import jsonform, markdown
from adbench.store import files
from adbench.store.database import storable

from ..requests import RUN_EXAMPLES, RunRequest
from ..responses import Events, Run, RunPage, refusals
from ..service import Service
from . import jobs
from .jobs import Filters, Following, Key, TheService, Wait

router = APIRouter(tags=["runs"])


@router.post(
    "/benchmark",
    response_model=Run,
    responses=jobs.SUBMIT_RESPONSES,
    openapi_extra=jobs.body(RunRequest, RUN_EXAMPLES),
)
async def start_run(service: TheService, request: Request, wait: Wait = 0, key: Key = None) -> Response:
    """Queue a comparison. The answer is 202, or 200 with the whole run if it ends within `wait` seconds."""
    return await jobs.submit(service, "run", request, key, wait, _present)


@router.get("/runs", response_model=RunPage, responses=refusals(422))
def list_runs(service: TheService, filters: Annotated[Filters, Depends()]) -> Any:
    """The runs of the service and of the CLI, newest first."""
    runs, following = service.page("run", **vars(filters))
    return {"runs": runs, "next": following}


@router.get("/runs/{id}", responses=refusals(404, 422))
async def get_run(service: TheService, id: str, wait: Wait = 0) -> Run:
    """A run's status and, once it is done, its summary."""
    return await run_in_threadpool(_present, service, await service.wait(id, "run", wait))


@router.delete("/runs/{id}", responses=refusals(404, 409, 422, 507))
def cancel_run(service: TheService, id: str) -> Run:
    """Cancel a queued or running run. It stays in the history, with no results."""
    return _present(service, jobs.cancel(service, id, "run"))


@router.get("/runs/{id}/events", response_model=Events, responses=jobs.EVENT_RESPONSES)
async def run_events(
    service: TheService, id: str, following: Annotated[Following, Depends()], request: Request
) -> Any:
    """Progress so far. With `Accept: text/event-stream`, server-sent events until the run ends."""
    return await jobs.events(service, id, "run", following, request)


def _present(service: Service, job: dict[str, Any]) -> Run:
    if job["status"] != "done":
        return Run(**job, notes=[], summary=None)
    summary = jsonform.records("summary", service.store.table(job["id"], "summary"))
    return Run(**job, notes=jsonform.plain(job["run"].get("notes", [])), summary=summary)


def _read(service: Service, job: dict[str, Any], name: str) -> bytes:
    if name == "report.md":
        return storable(markdown.render(service.store.load(job["id"]))).encode()
    return service.store.file(job["id"], name)


for _name in (*files.NAMES, "report.md"):
    jobs.add_file_route(router, "run", _name, _read)
