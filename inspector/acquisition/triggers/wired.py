"""One encoder wired to every camera's Line1. The host learns of its triggers only from frames.

Each camera's process numbers its frames by its own trigger counter, and notes their times where the
others can see them. A camera that was reopened, or has slipped, takes the highest number that those
notes imply for its frame's time. So all agree again within a trigger, with no lock for a killed
process to keep.
"""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from inspector.acquisition.camera import TRIGGER_COUNTS, Camera, CameraError, FrameLost
from inspector.acquisition.triggers.source import REMEMBERED, Grab, Triggers
from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.processes import SPAWN

SAME_TRIGGER_S = 0.008  # under half the shortest time between two
_LISTEN_MS = 100
_MOST_MISSED = 4  # triggers that only the other cameras had, before this one is opened anew
_DEAF_S = 1.5


class WiredTriggers(Triggers):
    most_skew_s = SAME_TRIGGER_S  # wired cameras expose together

    def __init__(
        self, cameras: int, period_s: float, now_s: Callable[[], float] = time.monotonic
    ) -> None:
        self._period_s, self._now_s = period_s, now_s
        self._triggers = SPAWN.RawArray("q", [-1] * cameras * REMEMBERED)
        self._times_s = SPAWN.RawArray("d", cameras * REMEMBERED)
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
            trigger += 1 + self._unheard(self._now_s())
        self._note(camera, trigger, exposed_s)
        self._listened_s.value = self._now_s()
        self.listening(camera, counting=True)
        return trigger

    def _note(self, camera: int, trigger: int, time_s: float) -> None:
        at = camera * REMEMBERED + trigger % REMEMBERED
        self._triggers[at] = -1
        self._times_s[at] = time_s
        self._triggers[at] = trigger

    def _counted_by_another(self, camera: int) -> bool:
        # A counting camera says so ten times a second.
        others_s = (at_s for at, at_s in enumerate(self._counting_s) if at != camera)
        return self._now_s() - max(others_s, default=0.0) < min(0.25, self._period_s)

    def listening(self, camera: int, counting: bool) -> None:
        """`counting`: it has had a frame since it opened, so it knows of every trigger since."""
        now_s = self._now_s()
        if (latest := self.latest()) > self.heard():  # the guess stands, so that none is undone
            self._note(camera, latest, now_s - _DEAF_S)
        self._listened_s.value = now_s
        if counting:
            self._counting_s[camera] = now_s

    def heard(self) -> int:
        return int(np.frombuffer(self._triggers, np.int64).max())

    def latest(self) -> int:
        heard = self.heard()
        return heard + self._unheard(self._now_s()) if heard >= 0 else -1

    def time_s(self, trigger: int) -> float:
        triggers, times_s = self._notes()
        before = int(triggers[triggers <= trigger].max(initial=-1))
        if before < 0:
            return 0.0
        guess_s = float(times_s[triggers == before].min()) + (trigger - before) * self._period_s
        return min(guess_s, float(times_s[triggers > trigger].min(initial=self._now_s())))

    def grabs(self, index: int, camera: Camera, frame: Image) -> Iterator[Grab]:
        grab, count, lost = Grab(self.latest()), None, 0
        self.listening(index, counting=False)
        heard = self.heard()
        while True:
            yield grab
            try:
                exposure = camera.receive(frame, _LISTEN_MS)
            except FrameLost as error:
                grab, lost = Grab(grab.trigger, problem=f"lost a frame: {error}"), lost + 1
                continue
            if exposure is None:
                if self.heard() - heard >= _MOST_MISSED:
                    raise CameraError("the other cameras get triggers, and this one none on Line1")
                self.listening(index, counting=count is not None)
                grab = Grab(grab.trigger)
                continue
            expected, problem = None, ""
            if count is not None:
                expected = grab.trigger + (exposure.triggers - count) % TRIGGER_COUNTS
                if exposure.frames_lost:
                    problem = "frames were lost on the network: run `inspector doctor`"
                elif expected - grab.trigger > 1 + lost:
                    problem = "triggers came faster than it can take frames"
            heard = self.number(index, exposure.time_s, expected)
            grab, count, lost = Grab(heard, exposure.time_s, problem), exposure.triggers, 0
