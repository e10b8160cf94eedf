"""Bind the line's two ZeroMQ sockets: in the clear on loopback, or with CURVE."""

from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from inspector.config import PublishSettings
from inspector.protocol.addresses import is_loopback
from inspector.protocol.keys import AllowedClients, service_pair
from inspector.runtime.errors import InputError, LineError, closed_on_error

_MOST_REQUEST_BYTES = 8192


class Sockets:
    def __init__(self, settings: PublishSettings) -> None:
        # ZeroMQ binds addresses, not host names.
        endpoint = settings.endpoint.replace("//localhost:", "//127.0.0.1:")
        start, tcp = endpoint.rpartition(":")[0], endpoint.startswith("tcp")
        host = start.removeprefix("tcp://").strip("[]")
        if tcp and "//" in start and not settings.keys and not (is_loopback(host) or host == "lo"):
            raise InputError(
                f"{endpoint} is not on loopback, so keys are required. Make them with "
                "`inspector keys DIR --client NAME`, and set publish.keys to that folder."
            )
        self._pair = service_pair(Path(settings.keys)) if settings.keys else None
        self._context = zmq.Context()
        self._guard = ThreadAuthenticator(self._context) if settings.keys else None
        if self._guard:
            self._guard.configure_curve_callback("*", AllowedClients(Path(settings.keys)))
            self._guard.start()
        with closed_on_error(self):
            # Sending never waits. Past these few queued messages, a slow subscriber must replay.
            self.publisher = self._bind(zmq.PUB, endpoint, queued=200, linger_ms=1000)
            self.endpoint = self.publisher.getsockopt_string(zmq.LAST_ENDPOINT)
            self.local_endpoint = PublishSettings(endpoint=self.endpoint).local_endpoint
            replay = f"{start}:{settings.replay_port or '*'}" if tcp else f"{self.endpoint}.replay"
            self.router = self._bind(zmq.ROUTER, replay, queued=8, linger_ms=0)
            self.replay_endpoint = self.router.getsockopt_string(zmq.LAST_ENDPOINT)

    def _bind(self, kind: int, endpoint: str, queued: int, linger_ms: int) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        socket.linger, socket.hwm, socket.ipv6 = linger_ms, queued, "[" in endpoint
        socket.heartbeat_ivl = 1000  # or a client behind a pulled cable is kept for ever
        socket.heartbeat_timeout = 10_000
        socket.maxmsgsize = _MOST_REQUEST_BYTES
        if self._pair:
            socket.curve_publickey, socket.curve_secretkey = self._pair
            socket.curve_server = True
        try:
            socket.bind(endpoint)
        except zmq.ZMQError as error:
            socket.close()
            if error.errno == zmq.EADDRINUSE:
                raise LineError(
                    f"{endpoint} is in use. Stop the program that holds it, or choose another port."
                ) from error
            raise InputError(
                f"cannot publish on {endpoint}: {zmq.strerror(error.errno or 0)}. "
                "Use an address of this computer, such as tcp://127.0.0.1:5555."
            ) from error
        return socket

    def close(self) -> None:
        if self._guard:
            self._guard.stop()
        self._context.destroy()
