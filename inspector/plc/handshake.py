"""The one handshake, for every protocol. It has no sockets and no clock. See docs/plc.md."""

import logging
from collections import deque
from collections.abc import Callable

from inspector.messages import Status, Verdict
from inspector.plc.codes import (
    FAULT_CODES,
    ModeCode,
    ResultWords,
    ToPlc,
    VerdictCode,
    following,
    result_words,
)
from inspector.plc.travel import Travel
from inspector.plc.watch import PlcWatch
from inspector.requests import Acknowledge, Outcome, Report

log = logging.getLogger(__name__)

_MISSED_BEATS = 3
_LEAST_SILENCE_S = 1.0
_MOST_WITHDRAWN = 1000  # in a row, by which our count can be ahead of the PLC's


class Handshake:
    def __init__(
        self, name: str, tell: Callable[[Acknowledge], None], polled: bool = False
    ) -> None:
        self._name, self._tell = name, tell
        self.plc = PlcWatch(polled)
        self.travel = Travel()
        self._status: Status | None = None
        self._status_s = 0.0
        self._heartbeat = 0
        self._queue: deque[Verdict] = deque()  # the first is on offer while `_result` has a verdict
        self._result = ResultWords()
        self._offer: Acknowledge | None = None  # the last one, perhaps by an earlier process
        self._offer_is_open = self._offered_announced = self._board_fault = False

    def resume(self, offer: Acknowledge | None) -> None:
        """Call before the first verdict, with what the service remembers of this adapter."""
        self._offer, self._offer_is_open = offer, offer is not None

    def hear_status(self, status: Status, now_s: float) -> None:
        if status is not self._status:
            self._status, self._status_s = status, now_s
            if status.fault != "stalled":
                self._heartbeat = following(self._heartbeat)

    def add(self, verdict: Verdict) -> None:
        self._queue.append(verdict)

    def step(self, now_s: float) -> ToPlc:
        """The words that the PLC should see now."""
        self.travel.advance(now_s, self.plc.speed_mm_s(now_s))
        alive = self.plc.alive(now_s)
        if alive:
            self._note_acknowledgement()
        # A withdrawal is written by itself first: a PLC that looks during a write must not find
        # a new result's words beside a sequence number that it has yet to acknowledge.
        acknowledged = self._result.sequence in (0, self.plc.words.acknowledged)
        if not (acknowledged or self._result.verdict):  # the PLC has restarted
            self._result = ResultWords()
        self._drop_expired()
        known = self._queue and self.travel.expired(self._queue[0]) is not None
        if alive and known and acknowledged and not self._result.verdict:
            self._post(self._queue[0])
        fault = self._fault(now_s)
        return ToPlc(
            heartbeat=self._heartbeat,
            ready=fault in (None, "board"),
            fault=FAULT_CODES[fault] if fault else 0,
            recipe=self._status.recipe_number if self._status else 0,
            result=self._result,
            mode=self._mode(),
            echo=self.plc.words.announcement,
        )

    def report(self, now_s: float) -> Report:
        boot_id = self._status.boot_id if self._status else ""
        announcements = (self.travel.announcement(each, boot_id) for each in self.plc.sightings)
        return Report(
            name=self._name,
            connected=self.plc.alive(now_s),
            announcing=self._announcing,
            recipe_number=self.plc.words.recipe,
            speed_mm_s=self.plc.speed_mm_s(now_s),
            announcements=tuple(filter(None, announcements)),
        )

    @property
    def _announcing(self) -> bool:
        return self.plc.words.announcement != 0

    def _note_acknowledgement(self) -> None:
        if not (offer := self._offer):
            return
        if self._offer_is_open and offer.plc_sequence == self.plc.words.acknowledged:
            self._offer_is_open = False
            self._record(offer.board_id, "taken")
            # A PLC that restarts forgets what it has acknowledged, and must not take it again.
            self._result = self._result._replace(verdict=VerdictCode.NONE)
        if not self._offer_is_open and self._queue and self._queue[0].board_id == offer.board_id:
            self._queue.popleft()

    def _drop_expired(self) -> None:
        while self._queue:
            verdict = self._queue[0]
            expired = self.travel.expired(verdict)
            if expired is None:  # of an earlier run of the service, it never will be known
                expired = self._status is not None and verdict.boot_id != self._status.boot_id
            # Once a PLC announces, it would take our ID for one of its own.
            misnamed = self._result.verdict and self._announcing and not self._offered_announced
            if not (expired or misnamed):
                return
            if self._result.verdict:
                self._result = ResultWords()
            log.warning("board %d: expired before the PLC took it", verdict.board_id)
            self._record(self._queue.popleft().board_id, "expired")

    def _post(self, verdict: Verdict) -> None:
        acknowledged, offer = self.plc.words.acknowledged, self._offer
        last = offer.plc_sequence or 0 if offer else acknowledged
        if offer and offer.board_id == verdict.board_id and last != acknowledged:
            sequence = last  # as before the restart, in case the PLC is just about to take it
        elif 0 < (last - acknowledged) % 0xFFFF < _MOST_WITHDRAWN:
            sequence = following(last)  # a late acknowledgement must not fit the new result
        else:
            sequence = following(acknowledged)
        self._result = result_words(verdict, self._announcing, sequence)
        self._offered_announced = self._announcing or verdict.plc_board_id is not None
        self._board_fault = verdict.fault is not None
        self._offer_is_open = True
        self._offer = self._record(verdict.board_id, "offered", sequence)

    def _record(self, board_id: int, outcome: Outcome, sequence: int | None = None) -> Acknowledge:
        told = Acknowledge(
            name=self._name, board_id=board_id, outcome=outcome, plc_sequence=sequence
        )
        self._tell(told)
        return told

    def _fault(self, now_s: float) -> str | None:
        status = self._status
        if status is None or now_s - self._status_s > max(
            _MISSED_BEATS * status.heartbeat_s, _LEAST_SILENCE_S
        ):
            return "service"
        if not status.ready:
            return status.fault or "service"
        if status.simulated and not status.declared_simulated:
            return "simulated"
        if not self.plc.alive(now_s):
            return "plc"
        return "board" if self._board_fault else None

    def _mode(self) -> ModeCode:
        if self._status is None:
            return ModeCode.UNKNOWN
        if self._status.mode == "shadow":
            return ModeCode.SHADOW
        return ModeCode.SIMULATED if self._status.simulated else ModeCode.LIVE
