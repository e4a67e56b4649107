"""The web page: static files, which talk to the same routes as any other client."""

from collections.abc import Callable
from importlib.resources import files

from fastapi import APIRouter, Response

# These hold nothing of the user's, and a browser needs them before it can ask for the token.
FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{
        f"/{name}.js": (f"{name}.js", "text/javascript")
        for name in ("page", "elements", "client", "form", "view", "history")
    },
}

router = APIRouter(include_in_schema=False)


def _sender(name: str, media_type: str) -> Callable[[], Response]:
    return lambda: Response(files(__name__).joinpath(name).read_bytes(), media_type=media_type)


for _path, _file in FILES.items():
    router.add_api_route(_path, _sender(*_file))
