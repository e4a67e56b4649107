"""What this server offers, and how it is."""

from typing import Any

from fastapi import APIRouter

from adbench import __version__

from ..responses import Backends, Health, ProblemDetails, Problems, refusals
from .jobs import TheService

router = APIRouter(tags=["server"])
open_router = APIRouter(tags=["server"])


@router.get("/problems", response_model=Problems, responses=refusals(422, 429))
async def list_problems(service: TheService) -> Any:
    """The problems that can be run as their files are now, with the limits of their sizes."""
    return await service.desk.in_turn(service.desk.listing)


@router.get("/problems/{problem_id}", response_model=ProblemDetails, responses=refusals(404, 422, 429))
async def get_problem(service: TheService, problem_id: str) -> Any:
    """A problem's parameters, operators and data."""
    return await service.ask("describe_problem", problem_id)


@router.get("/backends", response_model=Backends, responses=refusals(429))
async def list_backends(service: TheService) -> Any:
    """The backends, and whether each is installed."""
    return await service.backends()


@open_router.get("/health")
def get_health(service: TheService) -> Health:
    """Whether the server works, and how long its queue is. It needs no token."""
    return Health(
        status="degraded" if service.dispatcher.trouble else "ok",
        version=__version__,
        queue_limit=service.queue.limit,
        **service.queue.counts(),
    )
