"""The simulated belt's encoder: a wire from its process to the cameras'."""

import contextlib
import os
import time

from inspector.acquisition.triggers.source import REMEMBERED, SoftwareTriggers
from inspector.runtime.processes import SPAWN


class SimulatedTriggers(SoftwareTriggers):
    """Sending never waits for a camera. No frame is late, since it is laid before its trigger."""

    def __init__(self, cameras: int) -> None:
        self._sent = SPAWN.RawValue("q", 0)
        self._times_s = SPAWN.RawArray("d", REMEMBERED)
        self._bells = [SPAWN.Pipe(duplex=False) for _ in range(cameras)]
        for _, ringer in self._bells:
            os.set_blocking(ringer.fileno(), False)

    def send(self) -> None:
        self._times_s[self._sent.value % REMEMBERED] = time.monotonic()
        self._sent.value += 1
        for _, ringer in self._bells:
            with contextlib.suppress(BlockingIOError):  # that camera has enough to wake it
                os.write(ringer.fileno(), b".")

    def latest(self) -> int:
        return int(self._sent.value) - 1

    def time_s(self, trigger: int) -> float:
        return float(self._times_s[trigger % REMEMBERED])

    def _wait(self, index: int, trigger: int, timeout_s: float) -> None:
        bell = self._bells[index][0]
        if self.latest() < trigger and bell.poll(timeout_s):
            os.read(bell.fileno(), 4096)
