"""What a PLC can sense of the belt: its position, and leading edges at the photo-eye."""

import time

from inspector.acquisition.pulses import EncoderPulses
from inspector.config import Settings
from inspector.processes import SPAWN

_REMEMBERED = 1024


class Sensors:
    """The belt's process writes; any other reads. The eye is at the start of the cameras' view."""

    def __init__(self, settings: Settings, pulses: EncoderPulses) -> None:
        self._pulses = pulses
        self._strip_mm, self._period_s = settings.strip_mm, settings.strip_period_s
        self._edges_mm = SPAWN.RawArray("d", _REMEMBERED)
        self._edges = SPAWN.RawValue("q", 0)

    def lay_edge(self, at_mm: float) -> None:
        self._edges_mm[self._edges.value % _REMEMBERED] = at_mm
        self._edges.value += 1

    def edge_mm(self, number: int) -> float | None:
        return self._edges_mm[number % _REMEMBERED] if number < self._edges.value else None

    @property
    def edges(self) -> int:
        return int(self._edges.value)

    def _since_pulse(self) -> tuple[int, float]:
        pulse = self._pulses.latest()
        return pulse, (time.monotonic() - self._pulses.time_s(pulse)) / self._period_s

    def position_mm(self) -> float:
        pulse, periods = self._since_pulse()
        return 0.0 if pulse < 0 else (pulse + 1 + min(periods, 1)) * self._strip_mm

    def moving(self) -> bool:
        pulse, periods = self._since_pulse()
        return pulse >= 0 and periods < 3
