"""What a PLC can sense of the belt: its position, and leading edges at the photo-eye."""

import time

from inspector.config import Settings
from inspector.runtime.processes import SPAWN
from inspector.simulation.rig.drive import Leg
from inspector.simulation.rig.encoder import SimulatedTriggers

_REMEMBERED = 1024


class Sensors:
    """The belt's process writes; any other reads. The eye is at the start of the cameras' view."""

    def __init__(self, settings: Settings, triggers: SimulatedTriggers) -> None:
        self._triggers = triggers
        self._strip_mm = settings.strip_mm
        self._legs = SPAWN.RawArray("d", [*Leg(settings.strip_period_s)] * _REMEMBERED)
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

    def plan(self, trigger: int, leg: Leg) -> None:
        """Say how the belt will move after this trigger, before it is sent."""
        self._legs[_place(trigger)] = leg

    def _motion(self) -> tuple[float, float]:
        """Position in mm and speed in m/s."""
        if (trigger := self._triggers.latest()) < 0:
            return 0.0, 0.0
        leg = Leg(*self._legs[_place(trigger)])
        since_s = time.monotonic() - self._triggers.time_s(trigger)
        stood_s = min(max(since_s - leg.stop_after_s, 0), leg.stop_s)
        periods = (since_s - stood_s) / leg.period_s
        moving = periods < 3 and not 0 < stood_s < leg.stop_s
        speed_m_s = self._strip_mm / 1000 / leg.period_s
        return (trigger + 1 + min(periods, 1)) * self._strip_mm, speed_m_s if moving else 0.0

    def position_mm(self) -> float:
        return self._motion()[0]

    def speed_m_s(self) -> float:
        return self._motion()[1]


def _place(trigger: int) -> slice:
    start = trigger % _REMEMBERED * len(Leg._fields)
    return slice(start, start + len(Leg._fields))
