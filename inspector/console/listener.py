"""The console's socket, opened before the slow import of its server."""

import socket

from inspector.config import Settings
from inspector.protocol.addresses import LOOPBACK, join_address, split_address
from inspector.runtime.errors import LineError


def listen(address: str | None) -> socket.socket:
    """With no address, on any free port of loopback."""
    host, port = split_address(address, 8080) if address else (LOOPBACK, 0)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise LineError(
            f"the console cannot listen on {address}: {error.strerror}. Choose another address."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url(settings: Settings, listener: socket.socket) -> str:
    scheme = "https" if settings.console.certificate else "http"
    return f"{scheme}://{join_address(*listener.getsockname()[:2])}/"
