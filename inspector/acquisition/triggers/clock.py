"""Numbered trigger pulses that every camera shares. A frame's identity is its pulse's number."""

import contextlib
import math
import os
import time
from typing import Protocol

from inspector.runtime.processes import SPAWN

_REMEMBERED = 1024


class Pulses(Protocol):
    def latest(self) -> int:
        """The newest pulse's number; -1 before the first."""

    def time_s(self, pulse: int) -> float:
        """When it came, on the monotonic clock."""

    def wait(self, camera: int, pulse: int, timeout_s: float) -> None:
        """Sleep until this pulse has come, or at most until the timeout."""

    def rows_late(self, pulse: int, exposed_s: float) -> int:
        """How far the belt had moved on when the frame was exposed."""

    def pace(self, period_s: float) -> bool:
        """Follow a belt speed that the PLC reports. False if the pulses know better."""


class ClockPulses:
    """For a belt without an encoder: each camera triggers itself at the same monotonic deadline."""

    def __init__(self, first_s: float, period_s: float, rows_per_pulse: int) -> None:
        self._rows_per_pulse = rows_per_pulse
        # Two copies of (a time, the pulse count then, pulses per second): readers in other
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

    def time_s(self, pulse: int) -> float:
        since_s, count, rate = self._pace()
        if rate == 0:
            return since_s if pulse <= count else math.inf
        return since_s + (pulse - count) / rate

    def wait(self, camera: int, pulse: int, timeout_s: float) -> None:
        # Short naps, because the pace may change meanwhile.
        time.sleep(min(max(self.time_s(pulse) - time.monotonic(), 0), timeout_s, 0.02))

    def rows_late(self, pulse: int, exposed_s: float) -> int:
        return max(0, round((self._count(exposed_s) - pulse) * self._rows_per_pulse))

    def pace(self, period_s: float) -> bool:
        if 1 / period_s != self._pace()[2]:
            now_s, spare = time.monotonic(), 1 - self._current.value
            self._paces[3 * spare : 3 * spare + 3] = [now_s, self._count(now_s), 1 / period_s]
            self._current.value = spare
        return True


class EncoderPulses:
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

    def time_s(self, pulse: int) -> float:
        return float(self._times_s[pulse % _REMEMBERED])

    def wait(self, camera: int, pulse: int, timeout_s: float) -> None:
        bell = self._bells[camera][0]
        if self.latest() < pulse and bell.poll(timeout_s):
            os.read(bell.fileno(), 4096)

    def rows_late(self, pulse: int, exposed_s: float) -> int:
        return 0  # the frame for a pulse is laid before the pulse is sent

    def pace(self, period_s: float) -> bool:
        return False
