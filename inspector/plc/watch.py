"""What the PLC's words tell over time: that it lives, and when each board passed its photo-eye."""

from collections import deque
from typing import NamedTuple

from inspector.plc.codes import BeltCode, FromPlc

SILENCE_S = 3.0


class Sighting(NamedTuple):
    plc_board_id: int
    earliest_s: float
    latest_s: float


class PlcWatch:
    def __init__(self) -> None:
        self.words = FromPlc()
        self.sightings: deque[Sighting] = deque(maxlen=16)
        self._beats_s: deque[float] = deque(maxlen=2)  # when its heartbeat last changed
        self._last_beat: int | None = None
        self._linked = False

    def hear(self, words: FromPlc, asked_s: float, now_s: float) -> None:
        # An announcement is newer than the last heartbeat but one: a single message can have
        # been held up on the way, but a PLC waits for its answer before it sends the next.
        # One that was there before we were cannot be dated, so it cannot be paired.
        is_new = words.announcement not in (0, self.words.announcement)
        if is_new and words.board_id and len(self._beats_s) == 2:
            self.sightings.append(Sighting(words.board_id, self._beats_s[0], now_s))
        if self._last_beat not in (None, words.heartbeat):
            self._beats_s.append(asked_s)
            self._linked = True
        self.words, self._last_beat = words, words.heartbeat

    def lose(self) -> None:
        self._last_beat, self._linked = None, False

    def alive(self, now_s: float, within_s: float = SILENCE_S) -> bool:
        return self._linked and now_s - self._beats_s[-1] < within_s

    def speed_mm_s(self, now_s: float) -> int | None:
        """None unless the PLC reports it. Only a fresh word may stop the clock on a result."""
        if self.words.belt == BeltCode.STOPPED and self.alive(now_s, SILENCE_S / 2):
            return 0
        if self.words.belt == BeltCode.RUNNING and self.alive(now_s):
            return self.words.speed_mm_s or None
        return None
