"""The local web server: routes, and a socket on loopback."""

import contextlib
import json
import mimetypes
import os
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ..utils import checks
from .api import Api, Json
from .guards import OwnPageOnly, read_json

LOOPBACK = "127.0.0.1"
_STATIC = Path(__file__).with_name("static")
_HIGHEST_PORT = 65_535


def make_app(api: Api) -> Starlette:
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers won't run
    lock = threading.Lock()  # Agents share scratch arrays, so one request runs at a time

    def route(method: str, path: str, answer: Callable[[Json, Any], Json | str]) -> Route:
        def locked(*values: Any) -> Json | str:
            with lock:
                return answer(*values)

        async def endpoint(request: Request) -> Response:
            given = await read_json(request) if method == "POST" else dict(request.query_params)
            return _json(await run_in_threadpool(locked, request.path_params, given))

        return Route(f"/api{path}", endpoint, methods=[method])

    routes = [
        Route("/", lambda _request: FileResponse(_STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=_STATIC)),
        route("GET", "/games", api.games),
        route("GET", "/games/{id}/preview", api.preview),
        route("POST", "/sittings", api.start),
        route("GET", "/sittings/{key}", api.look),
        route("POST", "/sittings/{key}/play", api.play),
        route("POST", "/sittings/{key}/next", api.next_game),
        route("GET", "/sittings/{key}/hint", api.hint),
        route("GET", "/sittings/{key}/record", api.record),
        route("GET", "/sittings/{key}/review", api.review),
    ]
    handlers = dict.fromkeys((HTTPException, ValueError, ClientDisconnect), _refusal)
    return Starlette(routes=routes, middleware=[Middleware(OwnPageOnly)], exception_handlers=handlers)


def _json(content: Json | str, status: int = 200) -> Response:
    # Escaped to ASCII, since a file name may hold characters that UTF-8 can't.
    return Response(content if isinstance(content, str) else json.dumps(content), status, media_type="application/json")


def _refusal(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json({"error": str(error)}, 400)


def listen(port: int) -> socket.socket:
    """A socket on loopback; port 0 takes any that is free."""
    try:
        return socket.create_server((LOOPBACK, checks.whole_number("the port", port, 0, _HIGHEST_PORT)))
    except OSError as error:
        raise OSError(f"can't listen on port {port} ({os.strerror(error.errno or 0)}): try another --port") from None


def make_server(api: Api) -> uvicorn.Server:
    """Call `run([listener])` on the result."""
    return uvicorn.Server(uvicorn.Config(make_app(api), log_level="warning", ws="none", lifespan="off"))


def serve(api: Api, listener: socket.socket) -> None:
    """Serve until Ctrl-C."""
    with listener, contextlib.suppress(KeyboardInterrupt):
        make_server(api).run([listener])
