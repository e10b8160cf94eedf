"""Where the belt was at a given time, from the triggers. Positions are of the belt at the start of
the cameras' view, so a board's leading edge gets there when the position equals its `belt_mm`.
"""

import bisect
import itertools
import math
from collections import deque

from inspector.acquisition.triggers.source import Triggers

_REMEMBERED = 1000
_FASTER = 1.05  # than in the neighbouring strips, at most


class Odometer:
    def __init__(self, triggers: Triggers, strip_mm: float, started_s: float) -> None:
        self._started_s = started_s
        self._triggers, self._strip_mm = triggers, strip_mm
        self._latest = max(-1, triggers.latest() - 2)
        self._times_s: deque[float] = deque(maxlen=_REMEMBERED)

    def furthest_mm(self) -> float:
        """The belt is short of the next trigger. Any thread may ask."""
        return (self._triggers.latest() + 2) * self._strip_mm

    def update(self) -> None:
        latest = self._triggers.latest()
        for trigger in range(max(self._latest, latest - _REMEMBERED) + 1, latest + 1):
            self._times_s.append(self._triggers.time_s(trigger))
        self._latest = max(latest, self._latest)

    def span_mm(self, time_s: float) -> tuple[float, float]:
        """The least and most that the position can have been. Between two triggers the belt may
        have stood still at any point, so the span is wide where they are far apart.
        """
        times = self._times_s
        following = bisect.bisect(times, time_s)
        high = (self._latest - len(times) + following + 2) * self._strip_mm
        if following == 0:
            from_the_start = len(times) > self._latest and time_s >= self._started_s
            return (high - self._strip_mm if from_the_start else -math.inf), high
        near = itertools.islice(times, max(following - 2, 0), following + 2)
        period_s = min((b - a for a, b in itertools.pairwise(near)), default=0.0)
        low = high - self._strip_mm
        if period_s <= 0:
            return low, high
        speed = _FASTER * self._strip_mm / period_s
        until_s = times[following] - time_s if following < len(times) else math.inf
        return (
            max(low, high - speed * until_s),
            min(high, low + speed * (time_s - times[following - 1])),
        )
