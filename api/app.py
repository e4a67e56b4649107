"""The FastAPI application, put together."""

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from adbench import __version__

from . import failures, page
from .guard import Guard
from .requests import RunRequest, SweepRequest
from .responses import refusals
from .routes import catalog, history, runs, sweeps
from .service import Service


def create_app(service: Service, token: str | None = None) -> FastAPI:
    app = FastAPI(
        title="adbench",
        version=__version__,
        description="Which AD backend is fastest for a function, and is the derivative that it gives right?",
        # FastAPI's own viewers load their scripts from the network.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    # This only describes the token in the OpenAPI document. The guard demands it.
    security = [Depends(HTTPBearer(auto_error=False))] if token else []
    for router in (runs.router, sweeps.router, history.router, catalog.router):
        app.include_router(router, dependencies=security, responses=refusals(401, 403, 503))
    app.include_router(catalog.open_router, responses=refusals(403, 503))
    app.include_router(page.router)
    failures.install(app)
    app.add_middleware(Guard, token=token)
    for model in (RunRequest, SweepRequest):  # which no route declares, since FastAPI would parse them here
        app.openapi()["components"]["schemas"][model.__name__] = model.model_json_schema()
    return app
