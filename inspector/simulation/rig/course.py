"""Where the belt truly is at each trigger, which need not be where the line believes."""

from collections.abc import Mapping

from inspector.config import Settings


class Course:
    """`travel` gives, for some triggers, the strips by which the belt has moved since the last:
    2 after a lost trigger, and less than 0 while it backs up. Rows count from the first strip.
    """

    def __init__(self, settings: Settings, travel: Mapping[int, float] | None = None) -> None:
        self._cameras, self._travel = settings.cameras, travel or {}
        self._usual = 1 + settings.simulation.speed_error
        self._trigger, self._top_row = 0, 0.0  # as far as `counted_row` has looked

    @property
    def most_rows_back(self) -> int:
        """Behind the furthest place that the belt has reached."""
        behind = most = 0.0
        for trigger in range(max(self._travel, default=0) + 1):
            behind = max(behind - self.rows_before(trigger), 0)
            most = max(most, behind)
        return round(most) + 1

    def rows_before(self, trigger: int) -> float:
        return self._travel.get(trigger, self._usual) * self._cameras.strip_rows

    def periods_before(self, trigger: int) -> float:
        """Lost triggers take their time. Any other trigger comes after the usual period."""
        return max(round(abs(self._travel.get(trigger, 1))), 1)

    def counted_row(self, row: int) -> int:
        """Where the triggers put a row of the belt, as it first comes into view or passes unseen.
        Ask in the order of the rows.
        """
        strip_rows = self._cameras.strip_rows
        while round(self._top_row) + strip_rows <= row:
            self._trigger += 1
            self._top_row += self.rows_before(self._trigger)
        down = row - round(self._top_row)
        return self._trigger * strip_rows + (down if down >= -self._cameras.strip_overlap_px else 0)
