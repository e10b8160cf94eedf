"""An adapter's loop: the service on one side, a PLC on the other, the handshake between them."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from inspector.client import Client, Delivery
from inspector.plc.codes import FAULT_CODES, FromPlc, ResultWords, ToPlc
from inspector.plc.handshake import Handshake
from inspector.plc.transports.protocols import Target, check_target, open_link
from inspector.plc.transports.reconnecting import ReconnectingLink
from inspector.protocol.requests import Answer
from inspector.runtime.systemd import Watchdog

log = logging.getLogger(__name__)

POLL_S = 0.02
_REPORT_S = 0.1
_FAULT_WORDS = {
    "service": "the service is silent or stopping. Check that it runs, --service and --keys",
    "camera": "a camera is not grabbing. See the service's log",
    "recipe": "the requested recipe cannot be used. See the service's log",
    "untaught": "the line has no taught recipe. Teach one, or use shadow mode",
    "simulated": "the service runs on the emulator, and line.simulated is not set: all is rejected",
    "length": "nothing vouches for the boards' length. See the service's log",
    "stalled": "scoring has stalled. Restart the service",
    "plc": "the PLC's heartbeat word does not change. Check that its program runs",
}


@dataclass(frozen=True)
class Adapter:
    target: Target
    service: str
    name: str
    keys: Path | None = None
    low_word_first: bool = False

    def run(self, carry_on: Callable[[], bool] = lambda: True) -> None:
        check_target(self.target)
        with (
            Client(self.service, self.name, self.keys, skip_expired=True) as client,
            closing(ReconnectingLink(lambda: open_link(self.target))) as link,
        ):
            handshake = Handshake(self.name, client.tell, polled=not self.target.listens)
            loop = _Loop(client, link, handshake, self.low_word_first, self.target.orders)
            watchdog = Watchdog()
            watchdog.ready()
            while carry_on():
                loop.turn()
                watchdog.feed()
            watchdog.stopping()
            # Nobody will be here to withdraw a result, so leave none.
            gone = loop.shown._replace(ready=0, fault=FAULT_CODES["service"], result=ResultWords())
            link.write(gone.words(self.low_word_first, self.target.orders))


@dataclass
class _Loop:
    client: Client
    link: ReconnectingLink
    handshake: Handshake
    low_word_first: bool
    orders: bool

    def __post_init__(self) -> None:
        self.shown = ToPlc()
        self._poll_s = self._report_s = 0.0
        self._resumed = False
        self._logged, self._log_s = -1, time.monotonic() + 2  # quiet while the links come up

    def turn(self) -> None:
        handshake, client = self.handshake, self.client
        message = client.receive(max(0.0, self._poll_s - time.monotonic()))
        if client.resumed and not self._resumed:
            self._resumed = True
            handshake.resume(client.resumed.offered)
        if client.status:
            handshake.hear_status(client.status, time.monotonic())
        if isinstance(message, Delivery):
            handshake.add(message.verdict)
            self._show()  # before a poll can hold it up
        if time.monotonic() >= self._poll_s:
            self._poll()
        self._show()
        if handshake.plc.sightings or time.monotonic() >= self._report_s:
            self._report()

    def _poll(self) -> None:
        asked_s = time.monotonic()
        self._poll_s = asked_s + POLL_S
        if (words := self.link.read()) is None:
            self.handshake.plc.lose()
        else:
            heard = FromPlc.from_words(words, self.low_word_first)
            before = self.handshake.plc.words
            if (heard.recipe, heard.order) != (before.recipe, before.order):
                self._report_s = 0.0
            self.handshake.plc.hear(heard, asked_s, time.monotonic())

    def _show(self) -> None:
        self.shown = self.handshake.step(time.monotonic())
        self.link.write(self.shown.words(self.low_word_first, self.orders))
        fault = 0 if self.shown.ready else self.shown.fault
        if fault != self._logged and (self.shown.ready or time.monotonic() > self._log_s):
            self._logged = fault
            if self.shown.ready:
                log.info("ready")
            else:
                name = next(name for name, code in FAULT_CODES.items() if code == fault)
                log.warning("not ready, fault %d: %s.", fault, _FAULT_WORDS[name])

    def _report(self) -> None:
        self._report_s = time.monotonic() + _REPORT_S
        sightings, report = self.handshake.plc.sightings, self.handshake.report(time.monotonic())
        sent = list(sightings) if report.announcements else []

        def answered(answer: Answer, asked_s: float, _: list[bytes]) -> None:
            self.handshake.travel.hear(answer, asked_s, time.monotonic())
            while sightings and sightings[0] in sent:
                sightings.popleft()

        self.client.ask(report, answered)
