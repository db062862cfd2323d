"""What keeps other web sites away from a server on the user's own machine."""

import json
import re
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 2 << 20

# Any port will do, so that the page also works through an SSH tunnel.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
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


class LocalOnly:
    """Middleware that passes on only small requests from our own page."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        handler = _check(Headers(scope=scope)) or self.app
        return await handler(scope, receive, send_with_policy)


def _check(headers: Headers) -> AsciiJson | None:
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        return refusal(403, "the table answers only at 127.0.0.1 or localhost")
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "the table answers only its own page")
    # The HTTP server holds a body to its stated length, so the length is all we need to check.
    length = headers.get("content-length", "0")
    if "transfer-encoding" in headers or not re.fullmatch(r"[0-9]{1,18}", length):
        return refusal(411, "a request must state its length")
    if int(length) > MAX_REQUEST_BYTES:
        return refusal(413, f"the table takes files of up to {MAX_REQUEST_BYTES >> 20} MiB")
    return None
