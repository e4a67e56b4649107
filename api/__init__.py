"""The HTTP service. It is installed as `adbench.api`, and only `adbench serve` imports it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .server import serve

__all__ = ["serve"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: the service's child processes import this package, and need no web framework.
    if name != "serve":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .server import serve

    return serve
