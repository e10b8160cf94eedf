"""A server's connections. When there are too many, an idle one makes room for the newcomer: the
libraries would refuse the newcomer, which may be the PLC coming back.
"""

import asyncio
import logging
import time
from typing import cast

from inspector.plc.plc_state import SILENCE_S

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 50
_WARN_EVERY_S = 60.0


class Connections:
    """Belongs to the server's event loop."""

    def __init__(self) -> None:
        self._open: set[_Connection] = set()
        self._warn_s = 0.0

    def wrap(self, handler: asyncio.Protocol) -> asyncio.Protocol:
        """Wraps the library's handler of one new connection."""
        return _Connection(self, handler)

    def add(self, newcomer: _Connection) -> None:
        if len(self._open) >= MOST_CONNECTIONS:
            self._close_idlest(time.monotonic())
        self._open.add(newcomer)

    def remove(self, connection: _Connection) -> None:
        self._open.discard(connection)

    def _close_idlest(self, now_s: float) -> None:
        # A burst of newcomers must not displace a PLC that is between two requests.
        idlest = min(self._open, key=lambda each: (each.in_use(now_s), each.heard_s))
        self.remove(idlest)
        if now_s >= self._warn_s:
            self._warn_s = now_s + _WARN_EVERY_S
            log.warning(
                "%d connections are open, so the idlest, from %s, was closed to admit another. "
                "Find the program that leaves its connections open.",
                MOST_CONNECTIONS,
                (idlest.transport.get_extra_info("peername") or ["an unknown address"])[0],
            )
        idlest.transport.abort()


class _Connection(asyncio.Protocol):
    def __init__(self, connections: Connections, handler: asyncio.Protocol) -> None:
        self._connections, self._handler = connections, handler
        self.heard_s = time.monotonic()
        self._has_spoken = False

    def in_use(self, now_s: float) -> bool:
        return self._has_spoken and now_s - self.heard_s < SILENCE_S

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._connections.add(self)
        self._handler.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self.heard_s, self._has_spoken = time.monotonic(), True
        self._handler.data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.remove(self)
        self._handler.connection_lost(exc)
