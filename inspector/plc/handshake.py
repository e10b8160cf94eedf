"""The one handshake, for every protocol. It has no sockets and no clock. See docs/plc.md."""

import logging
from collections import deque
from collections.abc import Callable

from inspector.plc.codes import (
    FAULT_CODES,
    ModeCode,
    ResultWords,
    ToPlc,
    VerdictCode,
    following,
    mode_code,
    order_code,
    result_words,
)
from inspector.plc.plc_state import PlcState
from inspector.plc.travel import TravelEstimate
from inspector.protocol.messages import Status, Verdict
from inspector.protocol.requests import Acknowledge, Outcome, PlcReport

log = logging.getLogger(__name__)

_MISSED_BEATS = 3
_LEAST_SILENCE_S = 1.0
_MOST_WITHDRAWN = 1000  # in a row, by which our count can be ahead of the PLC's


class Handshake:
    def __init__(
        self, name: str, tell: Callable[[Acknowledge], None], polled: bool = False
    ) -> None:
        self._name, self._tell = name, tell
        self.plc = PlcState(polled)
        self.travel = TravelEstimate()
        self._status: Status | None = None
        self._status_s = 0.0
        self._heartbeat = 0
        self._queue: deque[Verdict] = deque()  # the first is on offer while `_result` has a verdict
        self._result = ResultWords()
        self._offer: Acknowledge | None = None  # the last one, perhaps by an earlier process
        self._offer_is_open = self._board_fault = False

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
        while self._queue and (why := self._why_void(self._queue[0], alive)):
            self._withdraw(why)
        if alive and acknowledged and not self._result.verdict and self._may_post():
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
            order=order_code(self._status.order if self._status else None),
        )

    def report(self, now_s: float) -> PlcReport:
        boot_id = self._status.boot_id if self._status else ""
        announcements = (self.travel.announcement(each, boot_id) for each in self.plc.sightings)
        return PlcReport(
            name=self._name,
            connected=self.plc.alive(now_s),
            announcing=self._announcing,
            recipe_number=self.plc.words.recipe,
            order_number=self.plc.words.order,
            order_width_mm=self.plc.words.order_width_mm,
            order_length_mm=self.plc.words.order_length_mm,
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

    def _why_void(self, verdict: Verdict, alive: bool) -> str | None:
        """Why the first verdict in the queue must not be on offer any more."""
        if (belt_mm := self.travel.belt_mm(verdict)) is None:
            if self._status is not None and verdict.boot_id != self._status.boot_id:
                return "the service has restarted, so the board's place is unknown"
            return None
        if belt_mm >= verdict.gate_mm:
            return "the board has reached the gate"
        on_offer = bool(self._result.verdict)
        if on_offer and self._words(verdict, self._result.sequence) != self._result:
            return "the line's mode has changed, or the PLC has begun or ceased to announce"
        # Until a PLC has been heard, its words do not tell whether it announces.
        if (alive or on_offer) and not self._announcing and self._next_may_have_ended(belt_mm):
            return "it could be taken for the next board's. Have the PLC announce its boards"
        return None

    def _next_may_have_ended(self, belt_mm: float) -> bool:
        first, last = self._queue[0], self._queue[-1]
        if last.boot_id != first.boot_id or last.belt_mm > first.belt_mm:
            return True
        # A service of release 0.2.0 does not say, so take a next board of the same length.
        return belt_mm >= (first.next_end_mm or first.belt_mm + 2 * (first.length_mm or 0))

    def _withdraw(self, why: str) -> None:
        if self._result.verdict:
            self._result = ResultWords()
        board_id = self._queue.popleft().board_id
        log.warning("board %d: its result expired before the PLC took it: %s.", board_id, why)
        self._record(board_id, "expired")

    def _may_post(self) -> bool:
        if not self._queue or self.travel.belt_mm(self._queue[0]) is None:
            return False
        last, status = self._queue[-1], self._status
        # A later verdict that is still on its way to us may make this one void.
        behind = status and status.boot_id == last.boot_id and status.sequence > last.sequence
        return self._announcing or not behind

    def _words(self, verdict: Verdict, sequence: int) -> ResultWords:
        return result_words(verdict, self._announcing, sequence, self._mode())

    def _post(self, verdict: Verdict) -> None:
        acknowledged, offer = self.plc.words.acknowledged, self._offer
        last = offer.plc_sequence or 0 if offer else acknowledged
        if offer and offer.board_id == verdict.board_id and last != acknowledged:
            sequence = last  # as before the restart, in case the PLC is just about to take it
        elif 0 < (last - acknowledged) % 0xFFFF < _MOST_WITHDRAWN:
            sequence = following(last)  # a late acknowledgement must not fit the new result
        else:
            sequence = following(acknowledged)
        self._result = self._words(verdict, sequence)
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
        return mode_code(self._status) if self._status else ModeCode.UNKNOWN
