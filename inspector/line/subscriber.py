"""Listen to a line, as any other program would."""

import zmq

from inspector.messages import VERDICT_TOPIC, Status, Verdict


class Subscriber:
    def __init__(self, endpoint: str) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._socket.subscribe(b"")
        self._socket.connect(endpoint)

    def receive(self, timeout_s: float) -> Verdict | Status | None:
        if not self._socket.poll(round(timeout_s * 1000)):
            return None
        topic, body, *_ = self._socket.recv_multipart()
        return (Verdict if topic == VERDICT_TOPIC else Status).model_validate_json(body)

    def close(self) -> None:
        self._socket.close()
