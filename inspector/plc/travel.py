"""How far the belt may have got, and what the service's clock reads, as an adapter can know them.

Both come from timed questions to the service, so neither needs the two computers' clocks to agree,
and a message that was held up can only make a result expire sooner.
"""

from typing import NamedTuple

from inspector.plc.plc_state import Sighting
from inspector.protocol.messages import Verdict
from inspector.protocol.requests import Announcement, Answer

_BLIND_S = 1.0  # after such a pause of our own, the PLC's last word says nothing about the belt
_PROMPT_S = 0.03
_CLOCK_KEPT_S = 10.0
_BOOTS_KEPT = 4


class _Clock(NamedTuple):
    boot_id: str
    least_ahead_s: float
    most_ahead_s: float
    read_s: float


class TravelEstimate:
    def __init__(self) -> None:
        self._belt_mm: dict[str, float] = {}  # by boot, as each has its own origin
        self._nominal_mm_s = self._speed_mm_s = 0.0
        self._clock: _Clock | None = None
        self._now_s = 0.0

    def advance(self, now_s: float, reported_mm_s: int | None) -> None:
        """Between answers, and while the service is silent, go by the belt's speed."""
        speed_mm_s = self._nominal_mm_s if reported_mm_s is None else reported_mm_s
        blind_mm_s = self._nominal_mm_s if now_s - self._now_s > _BLIND_S else 0.0
        travel_mm = max(speed_mm_s, self._speed_mm_s, blind_mm_s) * (now_s - self._now_s)
        self._belt_mm = {boot: at_mm + travel_mm for boot, at_mm in self._belt_mm.items()}
        self._now_s, self._speed_mm_s = now_s, speed_mm_s

    def hear(self, answer: Answer, asked_s: float, now_s: float) -> None:
        self._nominal_mm_s = answer.speed_m_s * 1000
        since_mm = max(self._nominal_mm_s, self._speed_mm_s) * max(self._now_s - asked_s, 0)
        self._belt_mm[answer.boot_id] = answer.belt_mm + since_mm
        self._belt_mm = dict(list(self._belt_mm.items())[-_BOOTS_KEPT:])
        old = self._clock
        if (
            old is None
            or old.boot_id != answer.boot_id
            or now_s - asked_s < max(_PROMPT_S, old.most_ahead_s - old.least_ahead_s)
            or now_s - old.read_s > _CLOCK_KEPT_S
        ):
            ahead_s = answer.clock_s - now_s, answer.clock_s - asked_s
            self._clock = _Clock(answer.boot_id, *ahead_s, now_s)

    def belt_mm(self, verdict: Verdict) -> float | None:
        """None if the service that gave this verdict has not told us where the belt is."""
        return self._belt_mm.get(verdict.boot_id)

    def announcement(self, sighting: Sighting, boot_id: str) -> Announcement | None:
        if (clock := self._clock) is None or clock.boot_id != boot_id:
            return None
        return Announcement(
            boot_id=boot_id,
            plc_board_id=sighting.plc_board_id,
            earliest_s=sighting.earliest_s + clock.least_ahead_s,
            latest_s=sighting.latest_s + clock.most_ahead_s,
        )
