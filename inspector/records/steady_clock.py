"""The time of day, for decisions that a wrong clock must not take."""

import time

SETTLING_S = 3600.0
_STEP_S = 60.0  # a smaller correction is nothing beside ages that count in days


class SteadyClock:
    """Believes the computer's clock once it has run for an hour without a step. Ask it often."""

    def __init__(self) -> None:
        self._since_s = time.monotonic()
        self._offset_s = self._believed_offset_s = time.time() - self._since_s
        self._settled = False

    def earliest_s(self) -> float | None:
        """A Unix time that has surely come; None until the clock has first settled."""
        both_s = self._read()
        return min(both_s) if self._settled else None

    def latest_s(self) -> float:
        """A Unix time that has surely not passed."""
        return max(self._read())

    def _read(self) -> tuple[float, float]:
        """The time as the clock says it, and as counted on from when it was last believed."""
        running_s, clock_s = time.monotonic(), time.time()
        if abs(clock_s - running_s - self._offset_s) > _STEP_S:
            self._offset_s, self._since_s = clock_s - running_s, running_s
        elif running_s - self._since_s >= SETTLING_S:
            self._believed_offset_s, self._settled = self._offset_s, True
        return clock_s, running_s + self._believed_offset_s
