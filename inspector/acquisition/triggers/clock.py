"""Numbered triggers that every camera shares. A frame's identity is its trigger's number."""

import contextlib
import math
import os
import time
from typing import Protocol

from inspector.runtime.processes import SPAWN

_REMEMBERED = 1024


class Triggers(Protocol):
    def latest(self) -> int:
        """The newest trigger's number; -1 before the first."""

    def time_s(self, trigger: int) -> float:
        """When it came, on the monotonic clock."""

    def wait(self, camera: int, trigger: int, timeout_s: float) -> None:
        """Sleep until this trigger has come, or at most until the timeout."""

    def rows_late(self, trigger: int, exposed_s: float) -> int:
        """How far the belt had moved on when the frame was exposed."""

    def pace(self, period_s: float) -> bool:
        """Follow a belt speed that the PLC reports. False if the triggers know better."""


class ClockTriggers:
    """For a belt without an encoder: each camera triggers itself at the same monotonic deadline."""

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

    def wait(self, camera: int, trigger: int, timeout_s: float) -> None:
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


class SimulatedTriggers:
    """A wire from another process, which plays the encoder. Sending never waits for a camera."""

    def __init__(self, cameras: int) -> None:
        self._sent = SPAWN.RawValue("q", 0)
        self._times_s = SPAWN.RawArray("d", _REMEMBERED)
        self._bells = [SPAWN.Pipe(duplex=False) for _ in range(cameras)]
        for _, ringer in self._bells:
            os.set_blocking(ringer.fileno(), False)

    def send(self) -> None:
        self._times_s[self._sent.value % _REMEMBERED] = time.monotonic()
        self._sent.value += 1
        for _, ringer in self._bells:
            with contextlib.suppress(BlockingIOError):  # that camera has enough to wake it
                os.write(ringer.fileno(), b".")

    def latest(self) -> int:
        return int(self._sent.value) - 1

    def time_s(self, trigger: int) -> float:
        return float(self._times_s[trigger % _REMEMBERED])

    def wait(self, camera: int, trigger: int, timeout_s: float) -> None:
        bell = self._bells[camera][0]
        if self.latest() < trigger and bell.poll(timeout_s):
            os.read(bell.fileno(), 4096)

    def rows_late(self, trigger: int, exposed_s: float) -> int:
        return 0  # the frame for a trigger is laid before the trigger is sent

    def pace(self, period_s: float) -> bool:
        return False
