"""What a request shows of a reverse proxy, and of the visitor behind it."""

from starlette.requests import Request

from inspector.console.users import Visitor
from inspector.protocol.addresses import is_loopback

_HEADERS = "forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"


def is_proxied(request: Request) -> bool:
    """A proxy on this computer makes every visitor look local. One that adds no header, as nginx
    by default, still gives itself away by speaking HTTP/1.0, which no browser does.
    """
    said = any(name in request.headers for name in (*_HEADERS, "x-real-ip"))
    return said or request.scope["http_version"] == "1.0"


def visitor(request: Request) -> Visitor:
    """Only a proxy on this computer is believed, and only in the address that it added last."""
    address, headers = request.client.host if request.client else "", request.headers
    if not (address and is_loopback(address) and is_proxied(request)):
        return Visitor(address)
    forwarded = ",".join(headers.getlist("x-forwarded-for")) or headers.get("x-real-ip", "")
    return Visitor(forwarded.rpartition(",")[2].strip()[:64], by_proxy=True)


def reached_by_https(request: Request) -> bool:
    headers = request.headers
    schemes = request.scope["scheme"], headers.get("x-forwarded-proto", "")
    pages = headers.get("origin", ""), headers.get("referer", "")
    own_page = headers.get("sec-fetch-site") == "same-origin"
    return "https" in schemes or (own_page and any(at.startswith("https://") for at in pages))
