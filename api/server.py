"""`adbench serve`: check the arguments, take the port, and run until stopped."""

import errno
import ipaddress
import os
import re
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

from adbench.errors import InputError
from adbench.store import Store

from . import limits
from .app import create_app
from .guard import is_loopback
from .service import Service

# Requests that are under way get this long to finish when the server is stopped.
_DRAIN_SECONDS = 5


def serve(
    host: str = "127.0.0.1",
    port: int = 8000,
    out: str | os.PathLike[str] = "results",
    problems: str | os.PathLike[str] | None = None,
    token: str | None = None,
    queue_limit: int = limits.QUEUE,
) -> None:
    """Serve until Ctrl-C or SIGTERM. Port 0 takes any free port. The address is printed once it answers."""
    require_safe(host, token)
    if queue_limit < 1:
        raise InputError(f"The queue limit must be at least 1, but is {queue_limit}.")
    with _bound(host, port) as listener, _sigterm_as_interrupt(), suppress(KeyboardInterrupt):
        folder = str(Path(problems).expanduser().absolute()) if problems else None
        service = Service(Store(out), folder, queue_limit)
        config = uvicorn.Config(
            create_app(service, token),
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        server = uvicorn.Server(config)
        service.stopping = lambda: server.should_exit
        with service.running() as broken:
            for origin, reason in broken.items():
                print(f"Skipped {origin}: {reason}", file=sys.stderr)
            print(f"adbench is serving {service.store.root} at {_address(listener)}", flush=True)
            server.run([listener])


def require_safe(host: str, token: str | None) -> None:
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise InputError("The token must be printable ASCII with no spaces, and cannot be empty.")
    if token is None and not is_loopback(host):
        raise InputError(
            f"Other machines could reach the address {host!r}, so it needs a token. "
            "Set ADBENCH_TOKEN or give --token, or leave out --host to serve this machine alone."
        )


def _bound(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"The port must be from 0 to 65535, but is {port}.")
    # The protocol is spelled out because asyncio turns off Nagle's 40 ms delay only where it sees it.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen()
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        listener.close()
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use on {host}. Stop what uses it, or give another --port."
            ) from None
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Check --host and --port."
        ) from None
    return listener


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        return f"http://{socket.gethostname()}:{port}"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """uvicorn raises the signal that stopped it once more, and a bare SIGTERM would skip our clean-up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
