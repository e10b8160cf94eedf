"""Number each verdict, journal it, and send it; and send heartbeats and alarms."""

import logging
import time

import zmq

from inspector import __version__
from inspector.config import Settings
from inspector.protocol.messages import (
    ALARM_TOPIC,
    JUDGEMENT_TOPIC,
    STATUS_TOPIC,
    VERDICT_TOPIC,
    Alarm,
    Judgement,
    Order,
    Result,
    Status,
    Verdict,
    time_now,
)
from inspector.records.journal.verdicts import Journal
from inspector.service.decision import Decision

log = logging.getLogger(__name__)

_LOGGED = {"board_id", "plc_board_id", "recipe", "verdict", "fault", "grade"}


class Publisher:
    """Belongs to the service's loop."""

    def __init__(
        self, settings: Settings, socket: zmq.Socket[bytes], journal: Journal, emulated: bool
    ) -> None:
        self._settings, self._socket, self._journal = settings, socket, journal
        self.simulated = emulated or settings.line.simulated
        self.sequence = 0
        self.unjournalled_s: float | None = None  # when the last such verdict left

    def verdict(
        self,
        decision: Decision,
        map_png: bytes,
        ends_mm: tuple[float, float],
        exposed_s: float,
        next_end_mm: float | None = None,
        order: Order | None = None,
        bottom_png: bytes = b"",
    ) -> Verdict:
        self.sequence += 1
        (leading_mm, trailing_mm), image = ends_mm, self._settings.image
        rows = round((trailing_mm - leading_mm) / image.mm_per_px_along) + 1 + 2 * image.margin_px
        verdict = Verdict(
            **dict(decision.result),
            boot_id=self._journal.boot_id,
            sequence=self.sequence,
            board_id=self._journal.next_board_id(),
            plc_board_id=decision.plc_board_id,
            order=order,
            time=time_now(),
            simulated=self.simulated,
            mode=self._settings.line.mode,
            barred=decision.barred,
            software=__version__,
            image_px=(self._settings.image_shape[1], min(rows, image.rows)),
            latency_ms=_ms_since(exposed_s),
            belt_mm=round(leading_mm, 1),
            gate_mm=round(leading_mm + self._settings.belt.gate_distance_mm, 1),
            next_end_mm=None if next_end_mm is None else round(next_end_mm, 1),
        )
        if not self._journal.add(verdict, map_png, bottom_png):
            self.unjournalled_s = time.monotonic()
            late = {"journalled": False, "latency_ms": _ms_since(exposed_s)}
            verdict = verdict.model_copy(update=late)
        self._socket.send_multipart([VERDICT_TOPIC, verdict.model_dump_json().encode(), map_png])
        fields = verdict.model_dump(include=_LOGGED, exclude_none=True)
        words = verdict.board_id, verdict.verdict, verdict.reason
        log.info("board %d: %s, %s", *words, extra={"fields": fields})
        return verdict

    def judgement(
        self, board_id: int, result: Result, map_png: bytes, bottom_png: bytes = b""
    ) -> None:
        """Of a board that has had its verdict. It takes no sequence number, and works no gate."""
        judgement = Judgement(**dict(result), board_id=board_id, time=time_now())
        self._journal.add_judgement(judgement, map_png, bottom_png)
        self._socket.send_multipart(
            [JUDGEMENT_TOPIC, judgement.model_dump_json().encode(), map_png]
        )
        log.info("board %d, judged later: %s, %s", board_id, result.verdict, result.reason)

    def status(self, status: Status) -> None:
        self._socket.send_multipart([STATUS_TOPIC, status.model_dump_json().encode()])

    def alarm(self, alarm: Alarm) -> None:
        self._socket.send_multipart([ALARM_TOPIC, alarm.model_dump_json().encode()])


def _ms_since(time_s: float) -> float:
    return round((time.monotonic() - time_s) * 1000, 1)
