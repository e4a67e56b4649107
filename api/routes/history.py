"""Looking back: runs and sweeps in one list, and what changed between two runs."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from starlette.concurrency import run_in_threadpool

from adbench.reports.diff import THRESHOLD

from ..responses import Difference, HistoryPage, refusals
from ..service import Service
from . import jobs
from .jobs import Filters, TheService

router = APIRouter(tags=["history"])
_REFUSALS = refusals(404, 409, 422, 429)


@dataclass
class TwoRuns:
    before: Annotated[str, Query(description="The id of the earlier run.")]
    after: Annotated[str, Query(description="The id of the later run.")]
    threshold: Annotated[
        float, Query(ge=0, le=1e6, description="Changes in time below this many percent do not count.")
    ] = 100 * THRESHOLD


@router.get("/history", response_model=HistoryPage, responses=refusals(422))
def list_history(service: TheService, filters: Annotated[Filters, Depends()]) -> Any:
    """Runs and sweeps together, newest first."""
    found, following = service.page(None, **vars(filters))
    return {"jobs": found, "next": following}


@router.get("/diff", response_model=Difference, responses=_REFUSALS)
async def get_diff(service: TheService, runs: Annotated[TwoRuns, Depends()]) -> Any:
    """What changed from one finished run to another."""
    return await _compared(service, runs, as_page=False)


@router.get(
    "/diff.html", response_class=Response, responses={200: {"content": {"text/html": {}}}, **_REFUSALS}
)
async def get_diff_html(service: TheService, runs: Annotated[TwoRuns, Depends()]) -> Response:
    """The same as a self-contained page."""
    return Response(await _compared(service, runs, as_page=True), media_type="text/html")


async def _compared(service: Service, runs: TwoRuns, as_page: bool) -> Any:
    for run_id in (runs.before, runs.after):
        await run_in_threadpool(jobs.done, service, run_id, "run")
    out = str(service.store.root)
    return await service.ask("compare", out, runs.before, runs.after, runs.threshold / 100, as_page)
