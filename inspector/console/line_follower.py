"""The console's ear on the line, and its way of asking things of it."""

import threading
import time
from collections import deque
from concurrent.futures import Future
from queue import Empty, SimpleQueue

from inspector.client import Client, Delivery
from inspector.config import PublishSettings
from inspector.protocol.messages import Status, Verdict
from inspector.protocol.requests import Order
from inspector.runtime.errors import LineError

_MISSED_BEATS = 4
_PATIENCE_S = 3.0


class LineFollower:
    def __init__(self, publish: PublishSettings) -> None:
        self._client = Client(publish.local_endpoint, keys=publish.keys, from_now=True)
        self._orders: SimpleQueue[tuple[Order, Future[None]]] = SimpleQueue()
        self.status: Status | None = None
        self.recent: tuple[Verdict, ...] = ()  # also those that a failing journal lacks
        self._heard_s = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="line", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def silent_s(self) -> float | None:
        """For how long nothing has been heard, if that is too long."""
        silent_s = time.monotonic() - self._heard_s
        fresh = self.status and silent_s < max(_MISSED_BEATS * self.status.heartbeat_s, 2)
        return None if fresh else silent_s

    def order(self, order: Order) -> None:
        done: Future[None] = Future()
        try:
            if self.silent_s is not None:
                raise TimeoutError
            self._orders.put((order, done))
            done.result(_PATIENCE_S)
        except TimeoutError:
            raise LineError(
                "The line's service does not answer. Start it, and try again."
            ) from None

    def _run(self) -> None:
        recent: deque[Verdict] = deque(maxlen=12)
        while True:
            message = self._client.receive(0.05)
            if isinstance(message, Status):
                self.status, self._heard_s = message, time.monotonic()
            elif isinstance(message, Delivery):
                recent.appendleft(message.verdict)
                self.recent = tuple(recent)
            try:
                order, done = self._orders.get_nowait()
            except Empty:
                continue
            if self._client.order(order, _PATIENCE_S / 2):
                done.set_result(None)
