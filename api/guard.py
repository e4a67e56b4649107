"""Who may speak to the service, and how much they may say."""

import hmac
import ipaddress
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import limits, page

OPEN_PATHS = (*page.FILES, "/health")

_HOST = re.compile(r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<plain>[^:\[\]]+))(?::\d*)?")

_RESPONSE_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    # Reports carry inline styles and images. No inline script runs, and nothing loads from elsewhere.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
}


def is_loopback(host: str) -> bool:
    """Judged from the text alone: what a name resolves to is up to whoever owns the name."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("localhost", "localhost.")


class Guard:
    """Refuses a request before any route sees it, and stops reading a body at the limit."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _require_size(received)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        app, headers = self._app, Headers(scope=scope)
        try:
            self._require_host(headers)
            _require_same_origin(headers)
            self._require_token(headers, scope["path"])
            _require_size(int(headers.get("content-length", 0)))
        except HTTPException as refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await app(scope, receive_within_limit, send_with_headers)

    def _require_host(self, headers: Headers) -> None:
        # A page can point its own name at 127.0.0.1, but cannot learn the token. So with a token any name
        # will do, which a proxy or a shared machine needs.
        match = _HOST.fullmatch(headers.get("host", "").lower())
        if not self._token and not (match and is_loopback(match["bracketed"] or match["plain"])):
            raise HTTPException(
                403, "The Host header must be localhost or a loopback address, unless the server has a token."
            )

    def _require_token(self, headers: Headers, path: str) -> None:
        if not self._token or path in OPEN_PATHS:
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(
            given.strip().encode(), self._token.encode()
        ):
            raise HTTPException(
                401,
                "Send this server's token as `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )


def _require_same_origin(headers: Headers) -> None:
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
    # An <img> or a <script> sends no Origin. A link that a person follows is harmless, and is let through.
    embedded = (
        headers.get("sec-fetch-site") in ("cross-site", "same-site")
        and headers.get("sec-fetch-dest") != "document"
    )
    if foreign or embedded:
        raise HTTPException(
            403, "The request's Origin is another site. Use this server's own page, or a script."
        )


def _require_size(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise HTTPException(
            413, f"The body is over {limits.BODY_BYTES >> 20} MiB. For larger data, use the command line."
        )
