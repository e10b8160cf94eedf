"""Decide on each request from its headers alone, before any of its body is read."""

import ipaddress
import secrets
import socket
from collections.abc import Collection
from urllib.parse import quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inspector.console.users import Users
from inspector.protocol.addresses import is_loopback
from inspector.runtime.errors import InputError

_LOGINS = ("/login", "/api/session")
_MOST_BODY_BYTES = 500_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_token_of(request: Request, token: object) -> bool:
    """Against forged requests: only our own pages, and our own login, know the token."""
    wanted = request.session.get("token", "")
    return bool(wanted) and secrets.compare_digest(str(token).encode(), wanted.encode())


class Guard:
    def __init__(self, app: ASGIApp, users: Users, hosts: Collection[str]) -> None:
        self._app, self._users = app, users
        self._hosts = {host.lower() for host in ("localhost", socket.gethostname(), *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        try:
            refusal = self._refusal(Request(scope))
        except InputError as error:  # the users' file
            refusal = PlainTextResponse(str(error), 503)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        if (host := self._own_host(request)) is None:
            return PlainTextResponse("This host name is not in console.hosts of the settings.", 400)
        request.state.user = user = self._users.user_of(request.session.get("key", ""))
        if request.method in ("GET", "HEAD"):
            # A proxy on this computer makes every visitor look local.
            proxied = any(name in headers for name in ("forwarded", "x-forwarded-for", "x-real-ip"))
            local = request.client and is_loopback(request.client.host) and is_loopback(host)
            if user or (local and not proxied) or path == "/login" or path.startswith("/static/"):
                return None
            if "text/html" in headers.get("accept", ""):
                return RedirectResponse(f"/login?next={quote(path)}", 303)
            return _refuse(request, 401, "Log in to view the console from another computer.")
        origin = headers.get("origin", f"//{headers['host']}")
        if origin.partition("//")[2] != headers["host"]:
            return _refuse(request, 403, "This request came from another site.")
        if not user and not (path in _LOGINS and request.method == "POST"):
            return _refuse(request, 401, "Log in to make changes: go back, and choose Log in.")
        needs_token = path.startswith("/api/") and path not in _LOGINS  # forms carry their own
        if needs_token and not is_token_of(request, headers.get("x-csrf-token")):
            return _refuse(request, 403, "Send the session's token as X-CSRF-Token.")
        chunked = "transfer-encoding" in headers
        if chunked or int(headers.get("content-length", 0)) > _MOST_BODY_BYTES:
            return _refuse(request, 413, "Send at most 500 kB, with a Content-Length.")
        return None

    def _own_host(self, request: Request) -> str | None:
        """Another site can point its name at us, but it cannot be reached by our bare address."""
        try:
            host = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
            if host not in self._hosts:
                ipaddress.ip_address(host)
        except ValueError:
            return None
        return host


def _refuse(request: Request, status: int, why: str) -> Response:
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": why}, status)
    return PlainTextResponse(why, status)
