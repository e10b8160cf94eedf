"""Shifts and dates, in the plant's time zone."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from inspector.config import PlantSettings
from inspector.runtime.errors import InputError

Shift = Literal["current", "last"]
_YEARS = range(2000, 2200)
_MOST_DAYS = 3660


class Period(NamedTuple):
    """In UTC, since arithmetic on local times goes wrong when the clocks change."""

    start: datetime
    end: datetime


@dataclass(frozen=True)
class Calendar:
    zone: tzinfo
    shift_starts: tuple[time, ...]

    @classmethod
    def of(cls, plant: PlantSettings) -> Calendar:
        zone = ZoneInfo(plant.time_zone) if plant.time_zone else get_localzone()
        return cls(zone, tuple(sorted({time.fromisoformat(at.zfill(5)) for at in plant.shifts})))

    def _at(self, day: date, clock: time) -> datetime:
        return datetime.combine(day, clock, self.zone).astimezone(UTC)

    def shift(self, which: Shift = "current", now: datetime | None = None) -> Period:
        now = now or datetime.now(UTC)
        days = (now.astimezone(self.zone).date() + timedelta(offset) for offset in range(-2, 2))
        starts = sorted(self._at(day, clock) for day in days for clock in self.shift_starts)
        following = sum(start <= now for start in starts) - (which == "last")
        return Period(starts[following - 1], starts[following])

    def moment(self, text: str, is_end: bool = False) -> datetime:
        """A date alone means its start, or with `is_end` its end."""
        text = text.strip()
        try:
            moment = datetime.fromisoformat(text)
            if moment.year not in _YEARS:
                raise ValueError
        except ValueError:
            raise InputError(
                f"{text!r} is not a date. Write it like 2027-01-31, or 2027-01-31T14:00."
            ) from None
        if is_end and len(text) <= len("2027-01-31"):
            moment += timedelta(1)
        return (moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).astimezone(UTC)

    def period(self, shift: Shift | None, start: str | None, end: str | None) -> Period:
        if not (start or end):
            return self.shift(shift or "current")
        if shift or not start:
            raise InputError("Give either a shift, or a first date and optionally a last one.")
        period = Period(self.moment(start), self.moment(end, True) if end else datetime.now(UTC))
        if not timedelta() < period.end - period.start <= timedelta(_MOST_DAYS):
            raise InputError("The range must end after it starts, and span ten years at most.")
        return period

    def text(self, moment: datetime | str, form: str = "%Y-%m-%d %H:%M") -> str:
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        return moment.astimezone(self.zone).strftime(form)
