"""The console's ear on the line, and its way of asking things of it."""

import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from inspector.client import NO_ANSWER, Client, Delivery
from inspector.config import PublishSettings
from inspector.protocol.messages import Status, Verdict
from inspector.protocol.requests import Answer, Command, NewOrder, OrderReceipt, SetOrder
from inspector.records.journal.tallies import recipe_name
from inspector.runtime.errors import InputError, LineError

_MISSED_BEATS = 4
_PATIENCE_S = 3.0
_ORDER_PATIENCE_S = 10.0  # its answer waits for the recipe to load


class LineFollower:
    def __init__(self, publish: PublishSettings) -> None:
        self._client = Client(publish.local_endpoint, keys=publish.keys, from_now=True)
        self._requests: SimpleQueue[tuple[Command | SetOrder, float, Future[Answer]]] = (
            SimpleQueue()
        )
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

    @property
    def running(self) -> str | None:
        """The recipe with its version, or None while the line is silent."""
        return self.status.recipe if self.status and self.silent_s is None else None

    @property
    def running_versions(self) -> dict[str, str]:
        """By name, for the top and then for the bottom. Empty while the line is silent."""
        both = (self.running, self.status.bottom_recipe) if self.status and self.running else ()
        return {recipe_name(version): version for version in both if version}

    def command(self, command: Command) -> None:
        self._ask(command, _PATIENCE_S)

    def set_order(self, order: NewOrder | None, user: str) -> OrderReceipt:
        """None ends the order."""
        receipt = self._ask(SetOrder(order=order, set_by=user), _ORDER_PATIENCE_S).receipt
        assert receipt
        return receipt

    def _ask(self, request: Command | SetOrder, patience_s: float) -> Answer:
        if self.silent_s is None:
            answer: Future[Answer] = Future()
            self._requests.put((request, patience_s / 2, answer))
            with suppress(TimeoutError):
                return answer.result(patience_s)
            answer.cancel()  # whoever was told that it failed does not expect it to act later
        raise LineError(NO_ANSWER)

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
                request, timeout_s, answer = self._requests.get_nowait()
            except Empty:
                continue
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(self._client.request(request, timeout_s))
                except (InputError, LineError) as error:
                    answer.set_exception(error)
