"""How the servers refuse: other web sites, and requests that are too large or unreadable."""

import json
import re
from collections.abc import Collection
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dicefort.support.errors import InputError

MAX_REQUEST_BYTES = 2 << 20

# Any port will do, so that the page also works through an SSH tunnel.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
_ORIGIN = re.compile(
    r"(?!file:)([a-z][a-z0-9+.-]*)://([\w.-]+|\[[0-9a-f:]+\])(:[0-9]+)?(?:[/?#]|$)"
)
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class AsciiJson(JSONResponse):
    """Escapes all other characters, since names may hold some that UTF-8 cannot encode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def refusal(status: int, reason: str) -> AsciiJson:
    return AsciiJson({"error": reason}, status)


async def _restate(request: Request, error: HTTPException) -> AsciiJson:
    return AsciiJson({"error": error.detail}, error.status_code, error.headers)


EXCEPTION_HANDLERS: dict[Any, Any] = {HTTPException: _restate}
"""They put the framework's own refusals, such as that of an unreadable body, in our form."""


def origin_of(url: str) -> str:
    """What a browser puts in the Origin header of a request from the page at `url`."""
    found = _ORIGIN.match(url.lower())
    if not found:
        raise InputError(
            f"{url!r} is not a site's address, such as http://localhost:5173. "
            "A wildcard, a file: page or null would let every site in"
        )
    scheme, host, port = found.groups(default="")
    port = "" if (scheme, port) in (("http", ":80"), ("https", ":443")) else port
    return f"{scheme}://{host.encode('idna').decode()}{port}"


class LocalOnly:
    """Middleware that passes on only small requests, from our own page or from `origins`."""

    def __init__(
        self, app: ASGIApp, origins: Collection[str] = (), max_bytes: int = MAX_REQUEST_BYTES
    ) -> None:
        self.app, self.origins, self.max_bytes = app, origins, max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        handler = _check(Headers(scope=scope), self.origins, self.max_bytes) or self.app
        return await handler(scope, receive, send_with_policy)


def _check(headers: Headers, origins: Collection[str], max_bytes: int) -> AsciiJson | None:
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        return refusal(403, "the server answers only at 127.0.0.1 or localhost")
    if headers.get("origin", f"http://{host}") not in (f"http://{host}", *origins):
        return refusal(403, "the server answers only its own page, and origins that it allows")
    # The HTTP server holds a body to its stated length, so the length is all we need to check.
    length = headers.get("content-length", "0")
    if "transfer-encoding" in headers or not re.fullmatch(r"[0-9]{1,18}", length):
        return refusal(411, "a request must state its length")
    if int(length) > max_bytes:
        return refusal(413, f"the server takes up to {max_bytes / 2**20:g} MiB at a time")
    return None
