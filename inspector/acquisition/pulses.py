"""Numbered trigger pulses that every camera shares. A frame's identity is its pulse's number."""

import contextlib
import math
import os
import time
from dataclasses import dataclass
from typing import Protocol

from inspector.processes import SPAWN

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


@dataclass(frozen=True)
class ClockPulses:
    """For a belt of constant speed: each camera triggers itself at the same monotonic deadline."""

    first_s: float
    period_s: float
    rows_per_pulse: int

    def latest(self) -> int:
        return max(-1, math.floor((time.monotonic() - self.first_s) / self.period_s))

    def time_s(self, pulse: int) -> float:
        return self.first_s + pulse * self.period_s

    def wait(self, camera: int, pulse: int, timeout_s: float) -> None:
        time.sleep(min(max(self.time_s(pulse) - time.monotonic(), 0), timeout_s))

    def rows_late(self, pulse: int, exposed_s: float) -> int:
        return round((exposed_s - self.time_s(pulse)) / self.period_s * self.rows_per_pulse)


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
