"""Follow a line's verdicts, missing none and repeating none. See docs/programs.md."""

import itertools
import logging
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import zmq
from pydantic import ValidationError

from inspector.protocol.addresses import is_loopback
from inspector.protocol.keys import secure_client
from inspector.protocol.messages import STATUS_TOPIC, VERDICT_TOPIC, Status, Verdict
from inspector.protocol.requests import (
    Acknowledge,
    Answer,
    Command,
    OrderReceipt,
    Replay,
    Request,
    Resume,
    SetOrder,
    check_name,
    first_problem,
)
from inspector.runtime.errors import InputError, LineError, closed_on_error

log = logging.getLogger(__name__)

NO_ANSWER = "The line's service does not answer. Start it, and try again."
_ASK_AGAIN_S = 1.0
_MOST_OPEN = 64
_MOST_WAITING = 256  # received but not yet handed out; past that, replay fetches the rest


class Delivery(NamedTuple):
    verdict: Verdict
    map_png: bytes  # empty for a board so old that the journal has let its map go


class _Asked(NamedTuple):
    request: Request
    sent_s: float
    answered: Callable[[Answer, float, list[bytes]], None]


class Client:
    """For one thread. With a name, the service remembers what it has acknowledged, and a restart
    goes on from there; otherwise it starts with the first verdict of the service's current run.
    """

    def __init__(
        self,
        endpoint: str,
        name: str | None = None,
        keys: Path | str | None = None,
        *,
        skip_expired: bool = False,
        from_now: bool = False,
    ) -> None:
        if name is not None:
            check_name(name)
        self._endpoint, self._name, self._keys = endpoint, name, Path(keys) if keys else None
        self._start = Resume(name=name, skip_expired=skip_expired, from_now=from_now)
        self.status: Status | None = None
        self.resumed: Answer | None = None
        self._subscriber = self._connect(zmq.SUB, endpoint)
        self._subscriber.subscribe(VERDICT_TOPIC)
        self._subscriber.subscribe(STATUS_TOPIC)
        self._dealer: zmq.Socket[bytes] | None = None
        self._numbers = itertools.count()
        self._asked: dict[bytes, _Asked] = {}
        self._unconfirmed: deque[Acknowledge] = deque(maxlen=10_000)
        self._waiting: deque[Delivery | Status] = deque()
        self._after = 0
        self._refused = False
        # As (boot ID, sequence): the last verdict received in order, and the last one heard of.
        self._cursor = self._latest = ("", 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Delivery]:
        """Every verdict in order, for ever."""
        while True:
            if isinstance(message := self.receive(1.0), Delivery):
                yield message

    def receive(self, timeout_s: float) -> Delivery | Status | None:
        """The next verdict or heartbeat; None after the timeout."""
        self._work_until(lambda: bool(self._waiting), timeout_s)
        return self._waiting.popleft() if self._waiting else None

    def acknowledge(self, verdict: Verdict, timeout_s: float = 2.0) -> bool:
        """Done with this verdict and all before it. True once the service has confirmed that;
        otherwise the client keeps trying whenever it is called.
        """
        if self._name is None:
            raise InputError("only a client with a name can acknowledge. Give it one.")
        self._refused = False
        self.tell(Acknowledge(name=self._name, board_id=verdict.board_id, boot_id=verdict.boot_id))
        return self._work_until(lambda: not self._unconfirmed, timeout_s) and not self._refused

    def tell(self, acknowledgement: Acknowledge) -> None:
        """Like `acknowledge`, with any outcome, and without waiting."""
        boot_id = acknowledgement.boot_id or self._cursor[0]
        self._unconfirmed.append(acknowledgement.model_copy(update={"boot_id": boot_id}))
        self._chase()

    def set_order(
        self,
        number: str | int,
        decor: str | int,
        *,
        bottom_decor: str | int | None = None,
        width_mm: float | None = None,
        length_mm: float | None = None,
        from_board_id: int | None = None,
        set_by: str | None = None,
        timeout_s: float = 10.0,
    ) -> OrderReceipt:
        """Set the next order, from this board on or else the next to reach the cameras.

        Raises InputError if it is refused, and LineError if the service does not answer. It is
        safe to set the same order again.
        """
        sides = {"width_mm": width_mm, "length_mm": length_mm}
        size = None if width_mm is None and length_mm is None else sides
        order = {"number": number, "decor": decor, "size": size, "from_board_id": from_board_id}
        return self._set_order(order | {"bottom_decor": bottom_decor}, set_by, timeout_s)

    def end_order(self, timeout_s: float = 10.0) -> OrderReceipt:
        """From the next board on there is no order, and none is to come. The recipe stays."""
        return self._set_order(None, None, timeout_s)

    def _set_order(self, order: object, set_by: str | None, timeout_s: float) -> OrderReceipt:
        values = {"order": order, "set_by": set_by or self._name or "client"}
        try:
            request = SetOrder.model_validate(values)
        except ValidationError as error:
            raise InputError(f"This order cannot be set. {first_problem(error)}.") from error
        receipt = self.request(request, timeout_s).receipt
        assert receipt
        return receipt

    def request(self, request: Command | SetOrder, timeout_s: float) -> Answer:
        """Ask once, and wait. Raises as `set_order` does."""
        answers: list[Answer] = []
        end_s = time.monotonic() + timeout_s
        for stale in self._open(type(request)):
            del self._asked[stale]
        if self._work_until(lambda: self._dealer is not None, timeout_s):
            self.ask(request, lambda answer, *_: answers.append(answer))
            self._work_until(lambda: bool(answers), end_s - time.monotonic())
        if not answers:
            raise LineError(NO_ANSWER)
        if answers[0].error:
            raise InputError(f"The line refuses this: {answers[0].error}")
        return answers[0]

    def ask(self, request: Request, answered: Callable[[Answer, float, list[bytes]], None]) -> None:
        """Send a request, unless one of its kind is open. A later call of this client passes the
        answer, the time of asking and any further frames to `answered`.
        """
        now_s = time.monotonic()
        if self._dealer is None or self._open(type(request), now_s - _ASK_AGAIN_S):
            return
        if len(self._asked) >= _MOST_OPEN:  # the earlier ones are kept, for a slow answer
            del self._asked[next(iter(self._asked))]
        number = b"%d" % next(self._numbers)
        self._asked[number] = _Asked(request, now_s, answered)
        if self._dealer.poll(0, zmq.POLLOUT):
            self._dealer.send_multipart([number, request.model_dump_json().encode()])

    def close(self) -> None:
        self._work_until(lambda: not self._unconfirmed, 0.3)
        self._subscriber.close()
        if self._dealer:
            self._dealer.close()

    def _connect(self, kind: int, endpoint: str) -> zmq.Socket[bytes]:
        if not re.fullmatch(r"tcp://.+:[0-9]{1,5}|ipc://.+", endpoint):
            raise InputError(f"{endpoint} is no endpoint. Write it like tcp://127.0.0.1:5555.")
        if self._keys is None and endpoint.startswith("tcp") and not is_loopback(_host(endpoint)):
            raise InputError(
                f"{endpoint} is not on loopback, so keys are required. Make them with "
                "`inspector keys` beside the service, and give this client its folder."
            )
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        socket.linger, socket.ipv6 = 0, "[" in endpoint
        socket.heartbeat_ivl, socket.heartbeat_timeout = 1000, 3000  # to notice a pulled cable
        with closed_on_error(socket):
            try:
                if self._keys:
                    secure_client(socket, self._keys)
                socket.connect(endpoint)
            except zmq.ZMQError as error:
                raise InputError(f"cannot connect to {endpoint}: {error}. Check it.") from error
        return socket

    def _open(self, kind: type[Request], since_s: float = 0.0) -> list[bytes]:
        return [
            number
            for number, asked in self._asked.items()
            if isinstance(asked.request, kind) and asked.sent_s > since_s
        ]

    def _work_until(self, done: Callable[[], bool], timeout_s: float) -> bool:
        end_s = time.monotonic() + timeout_s
        while True:
            self._chase()
            left_s = 0 if done() else min(max(end_s - time.monotonic(), 0), 0.1)
            poller = zmq.Poller()
            for socket in filter(None, (self._subscriber, self._dealer)):
                poller.register(socket, zmq.POLLIN)
            readable = dict(poller.poll(round(left_s * 1000)))
            if self._dealer and self._dealer in readable:
                self._hear_answer(*self._dealer.recv_multipart())
            if self._subscriber in readable:
                self._hear_line(*self._subscriber.recv_multipart())
            if done() or time.monotonic() >= end_s:
                return done()

    def _chase(self) -> None:
        if self._unconfirmed:
            self.ask(self._unconfirmed[0], self._confirmed)
        if self.resumed is None:
            self.ask(self._start, self._resume)
        elif len(self._waiting) < _MOST_WAITING and (
            self._latest[0] != self._cursor[0] or self._latest[1] > self._cursor[1]
        ):
            self.ask(Replay(after=self._after, boot_id=self._cursor[0]), self._replayed)

    def _hear_line(self, topic: bytes, body: bytes, map_png: bytes = b"") -> None:
        if topic == VERDICT_TOPIC:
            verdict = Verdict.model_validate_json(body)
            self._latest = verdict.boot_id, verdict.sequence
            follows = self._cursor == (verdict.boot_id, verdict.sequence - 1)
            if follows and not self._open(Replay) and len(self._waiting) < _MOST_WAITING:
                self._take(verdict, map_png)
            return
        status = Status.model_validate_json(body)
        self._latest = status.boot_id, status.sequence
        if self.status is None or self.status.boot_id != status.boot_id:
            if self._dealer:
                self._dealer.close()
            # The service may be bound to every interface; we know the one by which we reach it.
            start, _, _ = self._endpoint.rpartition(":")
            tcp = f"{start}:{status.replay.rpartition(':')[2]}"
            address = tcp if start.startswith("tcp") else status.replay
            self._dealer, self._asked = self._connect(zmq.DEALER, address), {}
        self.status = status
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append(status)

    def _hear_answer(self, number: bytes, body: bytes, *frames: bytes) -> None:
        answer = Answer.model_validate_json(body)
        if (asked := self._asked.get(number)) is None:
            return
        if answer.error:
            if isinstance(asked.request, Resume):
                raise InputError(f"the service refuses this client: {answer.error}")
            if not isinstance(asked.request, Command | SetOrder):  # whose caller is told
                log.warning("the service refused to %s: %s", asked.request.ask, answer.error)
                if not isinstance(asked.request, Acknowledge):
                    return  # it is asked again in a while
                self._refused = True
        for repeat in self._open(type(asked.request)):
            del self._asked[repeat]
        asked.answered(answer, asked.sent_s, list(frames))

    def _take(self, verdict: Verdict, map_png: bytes) -> None:
        self._after, self._cursor = verdict.board_id, (verdict.boot_id, verdict.sequence)
        self._waiting.append(Delivery(verdict, map_png))

    def _confirmed(self, *_: object) -> None:
        self._unconfirmed.popleft()

    def _resume(self, answer: Answer, *_: object) -> None:
        self.resumed, self._after, self._cursor = answer, answer.after, (answer.boot_id, -1)

    def _replayed(self, answer: Answer, _: float, frames: list[bytes]) -> None:
        for body, map_png in zip(frames[::2], frames[1::2], strict=True):
            self._take(Verdict.model_validate_json(body), map_png)
        if not answer.more:
            self._after, self._cursor = answer.after, (answer.boot_id, answer.sequence)
            if self._latest[0] != answer.boot_id:
                self._latest = self._cursor


def _host(endpoint: str) -> str:
    return endpoint.removeprefix("tcp://").rpartition(":")[0].strip("[]")
