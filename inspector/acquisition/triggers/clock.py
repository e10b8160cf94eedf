"""For a belt without an encoder: each camera triggers itself at the same monotonic deadline."""

import math
import time

from inspector.acquisition.triggers.source import SoftwareTriggers
from inspector.runtime.processes import SPAWN


class ClockTriggers(SoftwareTriggers):
    def __init__(self, first_s: float, period_s: float, rows_per_trigger: int) -> None:
        self._rows_per_trigger = rows_per_trigger
        # Two copies of (a time, the trigger count then, triggers per second): readers in other
        # processes use one while the other is written.
        self._paces = SPAWN.RawArray("d", [first_s, 0.0, 1 / period_s] * 2)
        self._current = SPAWN.RawValue("i", 0)

    def _pace(self) -> list[float]:
        at = 3 * self._current.value
        return list(self._paces[at : at + 3])

    def _count(self, time_s: float) -> float:
        since_s, count, rate = self._pace()
        return count + (time_s - since_s) * rate

    def latest(self) -> int:
        return max(-1, math.floor(self._count(time.monotonic())))

    def time_s(self, trigger: int) -> float:
        since_s, count, rate = self._pace()
        if rate == 0:
            return since_s if trigger <= count else math.inf
        return since_s + (trigger - count) / rate

    def _wait(self, index: int, trigger: int, timeout_s: float) -> None:
        # Short naps, because the pace may change meanwhile.
        time.sleep(min(max(self.time_s(trigger) - time.monotonic(), 0), timeout_s, 0.02))

    def rows_late(self, trigger: int, exposed_s: float) -> int:
        return max(0, round((self._count(exposed_s) - trigger) * self._rows_per_trigger))

    def pace(self, period_s: float) -> bool:
        if 1 / period_s != self._pace()[2]:
            now_s, spare = time.monotonic(), 1 - self._current.value
            self._paces[3 * spare : 3 * spare + 3] = [now_s, self._count(now_s), 1 / period_s]
            self._current.value = spare
        return True
