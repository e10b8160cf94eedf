"""Put the pages together, and serve them."""

import asyncio
import logging
import secrets
import signal
import socket
import ssl
from collections.abc import Callable
from contextlib import closing

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware

from inspector import __version__
from inspector.config import Settings
from inspector.console import (
    api,
    board_pages,
    change_pages,
    correction_pages,
    live_page,
    login_pages,
    order_pages,
    quality_pages,
    recipe_pages,
)
from inspector.console.backend import Backend
from inspector.console.guard import Guard, ResponseHeaders
from inspector.console.users import SESSION_S
from inspector.runtime.errors import InputError, LineError
from inspector.runtime.systemd import Watchdog

log = logging.getLogger(__name__)

_PAGES = (
    *(api, board_pages, change_pages, correction_pages, live_page, login_pages),
    *(order_pages, quality_pages, recipe_pages),
)


def make_app(backend: Backend, port: int) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="panel-inspector", version=__version__, docs_url=None, redoc_url=None)
    app.router.redirect_slashes = False  # it would name the address that a proxy hides
    app.state.backend = backend
    for pages in _PAGES:
        app.include_router(pages.router)

    @app.get("/static/paper.css", include_in_schema=False)
    def shared_style() -> Response:
        return Response(backend.templates.get_template("paper.css").render(), media_type="text/css")

    app.mount("/static", StaticFiles(packages=[("inspector.console", "static")]))

    def explain(request: Request, error: Exception) -> Response:
        status, why = 400 if isinstance(error, InputError) else 503, str(error)
        if isinstance(error, HTTPException):
            status, why = error.status_code, error.detail
        elif isinstance(error, RequestValidationError):
            problems = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
            status, why = 422, "; ".join(problems)
        elif isinstance(error, OSError):
            why = f"The disk refused: {error.strerror}. Check its space and permissions."
        if request.scope["path"].startswith("/api/"):
            return JSONResponse({"detail": why}, status)
        return backend.page(request, "error.html", status, why=why, needs_login=status == 401)

    for kind in HTTPException, RequestValidationError, InputError, LineError, OSError:
        app.add_exception_handler(kind, explain)
    console = backend.settings.console
    app.add_middleware(Guard, users=backend.users, hosts=console.hosts, explain=explain)
    app.add_middleware(
        SessionMiddleware,
        secret_key=secrets.token_hex(),
        session_cookie=f"inspector-{port}",  # browsers share cookies between a host's ports
        max_age=SESSION_S,
        same_site="lax",  # a link from a mail finds its reader logged in; changes need the token
    )
    app.add_middleware(ResponseHeaders)
    return app


def serve(
    settings: Settings,
    listener: socket.socket,
    one_off: dict[str, str] | None = None,
    training_steps: int | None = None,
    on_loaded: Callable[[], None] = lambda: None,
) -> None:
    """Until SIGINT or SIGTERM."""
    backend = Backend(settings, one_off, training_steps)
    config = uvicorn.Config(
        make_app(backend, listener.getsockname()[1]),
        log_config=None,
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
        ssl_certfile=settings.console.certificate or None,
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise InputError(
            f"console.certificate cannot be used: {error}. Name a PEM file with key and chain."
        ) from error
    server = uvicorn.Server(config)
    for number in signal.SIGINT, signal.SIGTERM:  # uvicorn raises it again once it has stopped
        signal.signal(number, lambda *_: None)

    async def run() -> None:
        serving, watchdog = asyncio.create_task(server.serve([listener])), Watchdog()
        watchdog.ready()
        on_loaded()
        while not (await asyncio.wait([serving], timeout=1))[0]:
            if backend.line.alive:
                watchdog.feed()
        watchdog.stopping()
        await serving

    with closing(backend.changes):
        asyncio.run(run())
