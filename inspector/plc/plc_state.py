"""What the PLC's words tell over time: that it lives, and when each board passed its photo-eye."""

from collections import deque
from typing import NamedTuple

from inspector.plc.codes import BeltCode, FromPlc

SILENCE_S = 3.0
_READS_BACK = 5


class Sighting(NamedTuple):
    plc_board_id: int
    earliest_s: float
    latest_s: float


class PlcState:
    def __init__(self, polled: bool = False) -> None:
        """`polled`: each reading comes from the PLC's own memory, not from what it last sent."""
        self._polled = polled
        self._reads_s: deque[float] = deque(maxlen=_READS_BACK)
        self._announced_id: int | None = None
        self._announced_since_s: float | None = None  # while its ID is still to come
        self.words = FromPlc()
        self.sightings: deque[Sighting] = deque(maxlen=16)
        self._beats_s: deque[float] = deque(maxlen=2)  # when its heartbeat last changed
        self._last_beat: int | None = None
        self._linked = False

    def hear(self, words: FromPlc, asked_s: float, now_s: float) -> None:
        """The words were read at some moment between `asked_s` and `now_s`."""
        if words.announcement not in (0, self.words.announcement):
            self._announced_since_s = self._earliest_s()
            if self._announced_since_s is None:  # it was there before we were: it has no date
                self._announced_id = words.board_id
        elif self._announced_since_s is not None and not words.board_id:
            self._announced_since_s = None  # it named no board
        # A PLC that writes in address order shows the new sequence beside the last board's ID.
        if self._announced_since_s is not None and words.board_id not in (0, self._announced_id):
            self.sightings.append(Sighting(words.board_id, self._announced_since_s, now_s))
            self._announced_id, self._announced_since_s = words.board_id, None
        self._reads_s.append(asked_s)
        if self._last_beat not in (None, words.heartbeat):
            self._beats_s.append(asked_s)
            self._linked = True
        self.words, self._last_beat = words, words.heartbeat

    def _earliest_s(self) -> float | None:
        """News is younger than the last heartbeat but one: a single message can have been held up
        on the way, but a PLC waits for its answer before it sends the next.
        """
        if len(self._beats_s) < 2:
            return None
        return max(self._beats_s[0], self._reads_s[0]) if self._polled else self._beats_s[0]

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
