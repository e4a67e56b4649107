"""Every refusal as a status and `{"detail": sentence}`."""

import math

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.routing import Match

from adbench.errors import AdbenchError, InputError
from adbench.store import DiskFullError, StoreError
from adbench.store.database import storable
from adbench.store.queue import KeyReusedError, QueueFullError

from .frontdesk import NotFoundError
from .parsing import in_words

_STATUSES = {
    NotFoundError: 404,
    InputError: 422,
    KeyReusedError: 409,
    QueueFullError: 429,
    DiskFullError: 507,
    StoreError: 503,
    AdbenchError: 500,
}
_LONGEST_RETRY_SECONDS = 300


def install(app: FastAPI) -> None:
    app.exception_handler(AdbenchError)(_refused)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(405)(_wrong_method)
    app.exception_handler(Exception)(_crashed)


def _answer(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": storable(detail)}, status, headers)


async def _refused(request: Request, error: AdbenchError) -> JSONResponse:
    status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    if status != 429:
        return _answer(status, str(error))
    # A place frees up when the next job starts, which is about one job's time from now.
    seconds = min(math.ceil(request.app.state.service.dispatcher.last_seconds), _LONGEST_RETRY_SECONDS)
    return _answer(status, str(error), {"Retry-After": str(max(1, seconds))})


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """A fault in the query or a header. Bodies are read in a child process."""
    return _answer(422, in_words([fault | {"loc": fault["loc"][1:]} for fault in error.errors()]))


async def _wrong_method(request: Request, error: HTTPException) -> JSONResponse:
    # Starlette names the methods of the first route with this path, and misses those of the others.
    allowed = ", ".join(
        method
        for method in ("GET", "POST", "DELETE")
        if any(
            route.matches({**request.scope, "method": method})[0] == Match.FULL
            for route in request.app.routes
        )
    )
    return _answer(405, f"This path takes {allowed}, not {request.method}.", {"Allow": allowed})


async def _crashed(request: Request, error: Exception) -> JSONResponse:
    return _answer(500, "adbench has a fault. The server's log has the traceback.")
