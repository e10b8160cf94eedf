"""Decide on each request from its headers alone, before any of its body is read."""

import ipaddress
import secrets
import socket
from collections.abc import Callable, Collection
from urllib.parse import quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inspector.console.proxies import is_proxied, reached_by_https
from inspector.console.users import Users
from inspector.protocol.addresses import is_loopback
from inspector.runtime.errors import InputError

_LOGINS = ("/login", "/api/session")
_OPEN = ("/login", "/session")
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


def login_link(request: Request) -> str:
    """It leads back to this page with its query, or for a form to the page that sent it."""
    path, query = quote(request.scope["path"]), request.scope["query_string"].decode("latin-1")
    if request.method == "POST":
        _, _, path, query, _ = urlsplit(request.headers.get("referer", "/").replace("[", ""))
    return "/login?next=" + quote(f"{path}?{query}" if query else path)


class ResponseHeaders:
    """The outermost layer, since it also marks the session's cookie."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if "set-cookie" in headers and reached_by_https(Request(scope)):
                    headers["set-cookie"] += "; secure"
            await send(message)

        await self._app(scope, receive, send_with_headers)


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        users: Users,
        hosts: Collection[str],
        explain: Callable[[Request, Exception], Response],
    ) -> None:
        self._app, self._users, self._explain = app, users, explain
        self._hosts = {host.lower() for host in ("localhost", socket.gethostname(), *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, answer = Request(scope), self._app
        try:
            self._check(request)
        except InputError as error:  # the users' file
            answer = self._explain(request, HTTPException(503, str(error)))
        except HTTPException as refusal:
            wants_page = "text/html" in request.headers.get("accept", "")
            if refusal.status_code == 401 and request.method == "GET" and wants_page:
                answer = RedirectResponse(login_link(request), 303)
            else:
                answer = self._explain(request, refusal)
        await answer(scope, receive, send)

    def _check(self, request: Request) -> None:
        headers, path = request.headers, request.scope["path"]
        if (host := self._own_host(request)) is None:
            raise HTTPException(400, "This host name is not in console.hosts of the settings.")
        request.state.user = user = self._users.user_of(request.session.get("key", ""))
        if request.method in ("GET", "HEAD"):
            local = request.client and is_loopback(request.client.host) and is_loopback(host)
            is_open = path in _OPEN or path.startswith("/static/")
            if user or is_open or (local and not is_proxied(request)):
                return
            raise HTTPException(401, "Log in to view the console from another computer.")
        if not self._is_from_our_pages(request):
            raise HTTPException(
                403,
                "This request came from another site. If that is a proxy for this console, add its "
                "name to console.hosts in the settings, or have it pass on the Host header.",
            )
        if not user and not (path in _LOGINS and request.method == "POST"):
            raise HTTPException(401, "You are not logged in, so nothing was changed.")
        needs_token = path.startswith("/api/") and path not in _LOGINS  # forms carry their own
        if needs_token and not is_token_of(request, headers.get("x-csrf-token")):
            raise HTTPException(403, "Send the session's token as X-CSRF-Token.")
        chunked = "transfer-encoding" in headers
        if chunked or int(headers.get("content-length", 0)) > _MOST_BODY_BYTES:
            raise HTTPException(413, "Send at most 500 kB, with a Content-Length.")

    def _is_from_our_pages(self, request: Request) -> bool:
        headers = request.headers
        origin = headers.get("origin", f"//{headers['host']}").partition("//")[2]
        if origin == headers["host"]:
            return True
        # A proxy may have rewritten Host. Over HTTPS the browser itself says, and no page can.
        if site := headers.get("sec-fetch-site"):
            return site == "same-origin"
        known = {*self._hosts, _host_name(headers["host"])}
        known.add(_host_name(headers.get("x-forwarded-host", "")))
        return is_proxied(request) and _host_name(origin) in known - {""}

    def _own_host(self, request: Request) -> str | None:
        """Another site can point its name at us, but it cannot be reached by our bare address."""
        try:
            if (host := _host_name(request.headers.get("host", ""))) not in self._hosts:
                ipaddress.ip_address(host)
        except ValueError:
            return None
        return host


def _host_name(address: str) -> str:
    try:
        return urlsplit(f"//{address}").hostname or ""
    except ValueError:
        return ""
