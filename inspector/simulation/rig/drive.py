"""How the belt moves from each trigger to the next."""

import math
from collections import deque
from typing import NamedTuple

from inspector.config import Settings

_SWING_STRIPS = 24  # from one fastest moment to the next


class Leg(NamedTuple):
    period_s: float  # of moving
    stop_after_s: float = 0.0
    stop_s: float = 0.0


class Drive:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stops_mm: deque[float] = deque()

    def lay(self, number: int, middle_mm: float) -> None:
        """Note board `number`, from 0, which may be one to stop for."""
        every = self._settings.simulation.stop_every
        if every and (number + 1) % every == 0:
            self._stops_mm.append(middle_mm)

    def leg_after(self, trigger: int) -> Leg:
        """Ask once for each trigger, in order."""
        settings, wanted = self._settings, self._settings.simulation
        slowing = wanted.speed_change * math.sin(math.pi * trigger / _SWING_STRIPS) ** 2
        period_s = settings.strip_period_s / (1 - slowing)
        if self._stops_mm and (share := self._stops_mm[0] / settings.strip_mm - trigger - 1) < 1:
            self._stops_mm.popleft()
            return Leg(period_s, max(share, 0) * period_s, wanted.stop_s)
        return Leg(period_s)
