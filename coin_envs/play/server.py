"""The local web server: its routes, and its socket, which listens only on the loopback interface."""

import contextlib
import json
import mimetypes
import socket
import sys
import threading
import webbrowser
from collections.abc import Awaitable, Callable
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

from ..records.game_record import MAX_RECORD_BYTES, GameRecord
from ..utils import checks, formats
from .api import Api
from .guards import MAX_REQUEST_BYTES, OwnPageOnly, read_body
from .review import Json

LOOPBACK = "127.0.0.1"
_STATIC = Path(__file__).with_name("static")
_HIGHEST_PORT = 65_535

_Reader = Callable[[Request], Awaitable[Any]]


def make_app(api: Api) -> Starlette:
    """Build the ASGI application that serves the page's files and routes its `/api` requests to `api`."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may map .js to text/plain, which browsers refuse to run.
    lock = threading.Lock()  # Agents reuse scratch arrays, so only one request may run at a time.

    def route(method: str, path: str, answer: Callable[..., Json | GameRecord], read: _Reader | None = None) -> Route:
        """Make a route that calls `answer` with the path's parameters, and with what `read` takes from the request."""

        def respond(*arguments: Any) -> Response:
            with lock:
                content = answer(*arguments)
                return _download(content) if isinstance(content, GameRecord) else _json(content)

        async def endpoint(request: Request) -> Response:
            given = [] if read is None else [await read(request)]
            return await run_in_threadpool(respond, *request.path_params.values(), *given)

        return Route(f"/api{path}", endpoint, methods=[method])

    routes = [
        Route("/", lambda _request: FileResponse(_STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=_STATIC)),
        route("GET", "/games", api.games),
        route("GET", "/games/{id}/preview", api.preview),
        # The routes call a human player's match a "sitting".
        route("POST", "/sittings", api.start, _body),
        route("GET", "/sittings/{key}", api.look),
        route("POST", "/sittings/{key}/play", api.play, _body),
        route("POST", "/sittings/{key}/next", api.next_game, _body),
        route("GET", "/sittings/{key}/hint", api.hint, _query),
        route("GET", "/sittings/{key}/record", api.record),
        # Each of the next three routes opens a review.
        route("POST", "/sittings/{key}/reviews", api.open_earlier, _body),
        route("POST", "/records", api.open_upload, _file),
        route("POST", "/watch", api.watch, _body),
        route("GET", "/reviews/{key}", api.review_outline),
        route("GET", "/reviews/{key}/scene", api.review_scene, _query),
        route("GET", "/reviews/{key}/analysis", api.review_analysis, _query),
        route("GET", "/reviews/{key}/record", api.review_record),
    ]
    handlers = dict.fromkeys((HTTPException, ValueError, ClientDisconnect), _refusal)
    return Starlette(routes=routes, middleware=[Middleware(OwnPageOnly)], exception_handlers=handlers)


async def _query(request: Request) -> dict[str, str]:
    return dict(request.query_params)


async def _body(request: Request) -> Any:
    return formats.load_json(await read_body(request, MAX_REQUEST_BYTES))


async def _file(request: Request) -> bytes:
    return await read_body(request, MAX_RECORD_BYTES)


def _json(content: Json, status: int = 200) -> Response:
    # `json.dumps` escapes to ASCII, which matters because a file name may contain surrogates that UTF-8 can't encode.
    return Response(json.dumps(content), status, media_type="application/json")


def _download(record: GameRecord) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{record.file_name()}"'}
    return Response(record.to_json(), headers=headers, media_type="application/json")


def _refusal(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json({"error": str(error)}, 400)


def listen(port: int) -> socket.socket:
    """Open a listening socket on the loopback interface. Port 0 takes any free port."""
    try:
        return socket.create_server((LOOPBACK, checks.whole_number("the port", port, 0, _HIGHEST_PORT)))
    except OSError as error:
        # `os.strerror` doesn't know Windows' socket errors, so the error's own text is used, without the address.
        reason = str(error.strerror).partition(" (while")[0]
        raise OSError(f"can't listen on port {port} ({reason}): try another --port") from None


def make_server(api: Api) -> uvicorn.Server:
    """Make a server that has not started yet. Start it with `run([listener])`."""
    return uvicorn.Server(uvicorn.Config(make_app(api), log_level="warning", ws="none", lifespan="off"))


def serve(api: Api, port: int, opens_browser: bool, fragment: str = "") -> None:
    """Print the page's address, and serve the page until Ctrl-C.

    Port 0 takes any free port. `fragment`, such as "#review=KEY", is appended to the address.
    """
    with listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{fragment}"
        print(address, flush=True)
        print("The page is at that address. Ctrl-C stops the server.", file=sys.stderr)
        if opens_browser:  # A thread is needed because, with some browsers, `open` blocks until the browser closes.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        make_server(api).run([listener])
