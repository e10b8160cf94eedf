"""One encoder wired to every camera's Line1. The host learns of its triggers only from frames.

Each camera's process numbers its frames by its own trigger counter, and notes their times where the
others can see them. A camera that was reopened, or has slipped, takes the highest number that those
notes imply for its frame's time. So all agree again within a trigger, with no lock for a killed
process to keep.
"""

import math
import time

import numpy as np

from inspector.runtime.arrays import Floats, Ints
from inspector.runtime.processes import SPAWN

SAME_TRIGGER_S = 0.008  # under half the shortest time between two
_REMEMBERED = 1024
_DEAF_S = 1.5


class WiredTriggers:
    def __init__(self, cameras: int, period_s: float) -> None:
        self._period_s = period_s
        self._triggers = SPAWN.RawArray("q", [-1] * cameras * _REMEMBERED)
        self._times_s = SPAWN.RawArray("d", cameras * _REMEMBERED)
        self._counting_s = SPAWN.RawArray("d", cameras)  # when each was last sure of its count
        self._listened_s = SPAWN.RawValue("d", 0.0)  # when any was last open

    def _notes(self) -> tuple[Ints, Floats]:
        # Numbers first: a half-written note then shows an old number, which is harmless.
        triggers = np.frombuffer(self._triggers, np.int64).copy()
        return triggers, np.frombuffer(self._times_s).copy()

    def _unheard(self, time_s: float) -> int:
        """While no camera listens, the belt must be taken to run on."""
        deaf_s = time_s - self._listened_s.value - _DEAF_S
        return math.ceil((deaf_s + _DEAF_S) / self._period_s) if deaf_s > 0 else 0

    def number(self, camera: int, exposed_s: float, expected: int | None) -> int:
        """`expected` follows from this camera's last frame, if it has had one since it opened."""
        triggers, times_s = self._notes()
        implied = triggers + (times_s < exposed_s - SAME_TRIGGER_S)
        implied = implied[(triggers >= 0) & (times_s < exposed_s + SAME_TRIGGER_S)]
        trigger = max(int(implied.max(initial=0)), expected or 0)
        is_first = not (times_s > exposed_s - SAME_TRIGGER_S).any()
        if expected is None and implied.size and is_first and not self._counted_by_another(camera):
            # Triggers may have gone unheard. Leave a gap, so that no board is joined across it.
            trigger += 1 + self._unheard(time.monotonic())
        self._note(camera, trigger, exposed_s)
        self._listened_s.value = time.monotonic()
        self.listening(camera, counting=True)
        return trigger

    def _note(self, camera: int, trigger: int, time_s: float) -> None:
        at = camera * _REMEMBERED + trigger % _REMEMBERED
        self._triggers[at] = -1
        self._times_s[at] = time_s
        self._triggers[at] = trigger

    def _counted_by_another(self, camera: int) -> bool:
        # A counting camera says so ten times a second.
        others_s = (at_s for at, at_s in enumerate(self._counting_s) if at != camera)
        return time.monotonic() - max(others_s, default=0.0) < min(0.25, self._period_s)

    def listening(self, camera: int, counting: bool) -> None:
        """`counting`: it has had a frame since it opened, so it knows of every trigger since."""
        now_s = time.monotonic()
        if (latest := self.latest()) > self.heard():  # the guess stands, so that none is undone
            self._note(camera, latest, now_s - _DEAF_S)
        self._listened_s.value = now_s
        if counting:
            self._counting_s[camera] = now_s

    def heard(self) -> int:
        return int(np.frombuffer(self._triggers, np.int64).max())

    def latest(self) -> int:
        heard = self.heard()
        return heard + self._unheard(time.monotonic()) if heard >= 0 else -1

    def time_s(self, trigger: int) -> float:
        triggers, times_s = self._notes()
        before = int(triggers[triggers <= trigger].max(initial=-1))
        if before < 0:
            return 0.0
        guess_s = float(times_s[triggers == before].min()) + (trigger - before) * self._period_s
        return min(guess_s, float(times_s[triggers > trigger].min(initial=time.monotonic())))

    def wait(self, camera: int, trigger: int, timeout_s: float) -> None:
        raise TypeError("wired cameras wait for frames, not for triggers")

    def rows_late(self, trigger: int, exposed_s: float) -> int:
        return 0

    def pace(self, period_s: float) -> bool:
        return False
