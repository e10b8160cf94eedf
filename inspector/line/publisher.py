"""The ZeroMQ socket on which verdicts and heartbeats leave."""

import zmq

from inspector.errors import InputError, LineError
from inspector.messages import STATUS_TOPIC, VERDICT_TOPIC, Status, Verdict

_LINGER_MS = 1000


class Publisher:
    """Belongs to one thread. Sending never waits for a subscriber."""

    def __init__(self, endpoint: str) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.linger = _LINGER_MS
        self._socket.heartbeat_ivl = 1000  # or a subscriber behind a pulled cable is kept for ever
        self._socket.heartbeat_timeout = 10_000
        self._socket.maxmsgsize = 1024  # subscribers send nothing but topics
        try:
            # ZeroMQ binds addresses, not host names.
            self._socket.bind(endpoint.replace("//localhost:", "//127.0.0.1:"))
        except zmq.ZMQError as error:
            self.close()
            if error.errno == zmq.EADDRINUSE:
                raise LineError(
                    f"{endpoint} is in use. Stop the program that holds it, or choose another port."
                ) from error
            raise InputError(
                f"cannot publish on {endpoint}: {zmq.strerror(error.errno or 0)}. "
                "Use an address of this computer, such as tcp://127.0.0.1:5555."
            ) from error
        self.endpoint = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def verdict(self, verdict: Verdict, map_png: bytes) -> None:
        self._socket.send_multipart([VERDICT_TOPIC, verdict.model_dump_json().encode(), map_png])

    def status(self, status: Status) -> None:
        self._socket.send_multipart([STATUS_TOPIC, status.model_dump_json().encode()])

    def close(self) -> None:
        self._socket.close()
        self._context.term()
