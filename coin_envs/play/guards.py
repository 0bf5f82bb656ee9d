"""Protects the local server from requests by other websites, and from oversized requests."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 16_384

_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class OwnPageOnly:
    """ASGI middleware that refuses requests from other sites. Its check of the Host header stops DNS rebinding."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        fault = _fault(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        answer = JSONResponse({"error": fault}, 403) if fault else self._app
        await answer(scope, receive, send_with_headers)


def _fault(headers: Headers, path: str) -> str | None:
    """Return the reason to refuse a request, or None if it is allowed."""
    host = headers.get("host", "")
    if not _LOOPBACK_HOST.fullmatch(host):
        return "the Host must be 127.0.0.1 or localhost"
    is_foreign = path != "/" and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if is_foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "requests from other sites are refused"
    return None


async def read_body(request: Request, limit: int) -> bytes:
    """Read the JSON body of a POST request, unparsed. Reading stops with an error once it exceeds `limit` bytes."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "the body must be application/json")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise HTTPException(413, f"the body is larger than the limit of {limit:,} bytes")
    return bytes(body)
