"""What runs and sweeps share: submitting, listing, cancelling and progress events."""

import math
import re
import tempfile
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from adbench.errors import InputError
from adbench.store import DiskFullError
from adbench.store.status import UNFINISHED

from .. import limits
from ..responses import Accepted, Event, Status, refusals
from ..service import Service

_STREAM = "text/event-stream"
_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;|$)", re.IGNORECASE)
_BYTES_IN_MEMORY = 1 << 18
_MEDIA_TYPES = {
    "csv": "text/csv",
    "html": "text/html",
    "json": "application/json",
    "md": "text/markdown",
    "svg": "image/svg+xml",
}


async def _service(request: Request) -> Service:
    return request.app.state.service


TheService = Annotated[Service, Depends(_service)]
Wait = Annotated[
    float, Query(ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for the end, before answering.")
]
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="Sending the same request with the same key again gives the first one's id.",
    ),
]

SUBMIT_RESPONSES = {
    202: {"model": Accepted, "description": "Accepted, and stored so that it survives a crash."},
    **refusals(400, 404, 409, 413, 422, 429, 507),
}
EVENT_RESPONSES = {200: {"content": {_STREAM: {}}}, **refusals(404, 422)}


@dataclass
class Filters:
    limit: Annotated[int, Query(ge=1, le=limits.PAGE_ROWS)] = 50
    offset: Annotated[int, Query(ge=0, le=limits.INTEGER)] = 0
    before: Annotated[str | None, Query(description="The `next` of the last page.")] = None
    problem: Annotated[str | None, Query(description="Only this problem.")] = None
    status: Annotated[Status | None, Query(description="Only this status.")] = None


@dataclass
class Following:
    after: Annotated[
        int, Query(ge=0, le=limits.INTEGER, description="Leave out events up to this number.")
    ] = 0
    wait: Annotated[
        float, Query(ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for a new event.")
    ] = 0


def body(model: type[BaseModel], examples: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI description of a body that the route leaves to a child process."""
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    content = {"application/json": {"schema": schema, "examples": examples}}
    return {"requestBody": {"required": True, "content": content}}


async def _accepted(service: Service, kind: str, request: Request, key: str | None) -> str:
    # A form on another site cannot send this type.
    if not _JSON.match(request.headers.get("content-type", "")):
        raise InputError("Send the body as JSON, with the header `Content-Type: application/json`.")
    # A large body waits for its turn in a file that has no name, so that many of them take no memory.
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        try:
            async for piece in request.stream():
                await run_in_threadpool(file.write, piece)
            file.seek(0)
        except ClientDisconnect:
            raise HTTPException(400, "The body broke off.") from None
        except OSError as error:
            raise DiskFullError(f"The server has no room for the body: {error.strerror}.") from None
        return await service.submit(kind, file, key)


async def submit(
    service: Service,
    kind: str,
    request: Request,
    key: str | None,
    wait: float,
    present: Callable[[Service, dict[str, Any]], BaseModel],
) -> Response:
    job = await service.wait(await _accepted(service, kind, request, key or None), kind, wait)
    headers = {"Location": f"/{kind}s/{job['id']}"}
    if wait and job["status"] not in UNFINISHED:
        answer = await run_in_threadpool(present, service, job)
        return JSONResponse(answer.model_dump(), 200, headers)
    return JSONResponse(Accepted(**job).model_dump(), 202, headers)


def cancel(service: Service, job_id: str, kind: str) -> dict[str, Any]:
    service.cancel(job_id, kind)
    job = service.describe(job_id, kind)
    if job["status"] != "cancelled":
        raise HTTPException(409, f"This {kind} has ended as {job['status']}, so it cannot be cancelled.")
    return job


def done(service: Service, job_id: str, kind: str) -> dict[str, Any]:
    job = service.describe(job_id, kind)
    if job["status"] != "done":
        reason = job["error"] or job["progress"] or ""
        raise HTTPException(
            409, f"This {kind} has no results: its status is {job['status']}. {reason}".strip()
        )
    return job


async def events(service: Service, job_id: str, kind: str, following: Following, request: Request) -> Any:
    if _STREAM in request.headers.get("accept", ""):
        await run_in_threadpool(service.describe, job_id, kind)  # a 404 must come before the stream
        resumed = request.headers.get("last-event-id", "")
        after = int(resumed) if resumed.isdecimal() and len(resumed) < 10 else following.after
        return StreamingResponse(_stream(service, job_id, kind, after), media_type=_STREAM)
    async for job in service.watch(job_id, kind, following.wait):
        news = {**job, "events": await run_in_threadpool(service.queue.events, job_id, following.after)}
        if news["events"]:
            break
    return news


async def _stream(service: Service, job_id: str, kind: str, after: int) -> AsyncIterator[str]:
    async for job in service.watch(job_id, kind, math.inf):
        for event in await run_in_threadpool(service.queue.events, job_id, after):
            after = event["number"]
            yield f"id: {after}\nevent: progress\ndata: {Event(**event).model_dump_json()}\n\n"
        if job["status"] not in UNFINISHED:
            yield f"event: end\ndata: {Accepted(**job).model_dump_json()}\n\n"


def add_file_route(
    router: APIRouter, kind: str, name: str, read: Callable[[Service, dict[str, Any], str], bytes]
) -> None:
    """Serve the file `name` of each job that is done. A request's text never becomes part of a path."""
    media_type = _MEDIA_TYPES[name.rpartition(".")[2]]

    def get_file(service: TheService, id: str) -> Response:
        return Response(read(service, done(service, id, kind), name), media_type=media_type)

    router.add_api_route(
        f"/{kind}s/{{id}}/{name}",
        get_file,
        name=f"get_{kind}_{name.replace('.', '_')}",
        summary=f"The {kind}'s {name}",
        response_class=Response,
        responses={200: {"content": {media_type: {}}}, **refusals(404, 409, 422)},
    )
