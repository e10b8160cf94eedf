"""Act on what the adapters report of their PLCs: announcements, recipe and belt speed."""

import math
import time
from collections import deque

from inspector.acquisition.triggers.source import Triggers
from inspector.config import MIN_STRIP_PERIOD_S, Settings
from inspector.protocol.messages import PlcStatus
from inspector.protocol.requests import PlcReport
from inspector.service.changeover.runs import Changeover
from inspector.service.tracking.announcements import Pairing, Tracking
from inspector.service.tracking.odometer import Odometer

_SILENCE_S = 2.0
_STEADY = 0.02  # a speed that changes by more than this under a board spoils its image
_MOST_ADAPTERS = 32
_STRIPS_OVERDUE = 5
_UNANNOUNCED_BOARDS = 3


class Plcs:
    """Belongs to the service's loop."""

    def __init__(
        self,
        settings: Settings,
        boot_id: str,
        triggers: Triggers,
        odometer: Odometer,
        changeover: Changeover,
    ) -> None:
        self._settings, self._boot_id, self._triggers = settings, boot_id, triggers
        self._odometer, self._changeover = odometer, changeover
        self.tracking = Tracking(settings.plc, odometer)
        self._reports: dict[str, tuple[PlcReport, float]] = {}
        self._announcers: dict[str, int] = {}  # with the boards since each last said so
        self._waited = -1, time.monotonic()  # for the trigger after this one, since then
        self._steady_mm_s = settings.belt.speed_m_s * 1000
        self._unsteady_mm: deque[float] = deque(maxlen=1000)

    def hear(self, report: PlcReport) -> None:
        if report.name not in self._reports and len(self._reports) >= _MOST_ADAPTERS:
            return
        now_s = time.monotonic()
        self._reports[report.name] = report, now_s
        if report.announcing:
            self._announcers[report.name] = 0
        for announcement in report.announcements:
            if announcement.boot_id == self._boot_id and announcement.earliest_s <= now_s:
                self.tracking.announce(
                    announcement.model_copy(update={"latest_s": min(announcement.latest_s, now_s)})
                )
        if report.connected:
            plc = self._settings.plc
            eye_mm = self._odometer.span_mm(now_s)[1] + plc.photo_eye_mm
            self._changeover.hear_plc(report, eye_mm - plc.window_mm)

    def _live(self) -> list[PlcReport]:
        since_s = time.monotonic() - _SILENCE_S
        return [each for each, at_s in self._reports.values() if each.connected and at_s > since_s]

    def pair(self, leading_mm: float, trailing_mm: float) -> Pairing:
        """A PLC that has announced boards is held to it until it has let several pass without: a
        restarted adapter, or a counter that wraps, can show a 0 for a while.
        """
        pairing = self.tracking.pair(leading_mm, trailing_mm, bool(self._announcers))
        for report in self._live():
            if not report.announcing and report.name in self._announcers:
                self._announcers[report.name] += 1
                if self._announcers[report.name] >= _UNANNOUNCED_BOARDS:
                    del self._announcers[report.name]
        return pairing

    def status(self) -> tuple[PlcStatus, ...]:
        live = self._live()
        return tuple(
            PlcStatus(name=name, connected=report in live, announcing=report.announcing)
            for name, (report, _) in self._reports.items()
        )

    def _reported_mm_s(self) -> int | None:
        reported = [each.speed_mm_s for each in self._live() if each.speed_mm_s is not None]
        return max(reported, default=None)

    @property
    def triggers_missing(self) -> bool:
        """By the PLC's word, the belt has run for several strips since the last trigger."""
        now_s, trigger = time.monotonic(), self._triggers.latest()
        if trigger != self._waited[0] or not (speed_mm_s := self._reported_mm_s()):
            self._waited = trigger, now_s
            return False
        return (now_s - self._waited[1]) * speed_mm_s > _STRIPS_OVERDUE * self._settings.strip_mm

    def pace_triggers(self) -> None:
        """Without an encoder, the PLC's word is all that tells a stopped belt from a moving one."""
        reported = self._reported_mm_s()
        speed_mm_s = self._settings.belt.speed_m_s * 1000 if reported is None else reported
        period_s = self._settings.strip_mm / speed_mm_s if speed_mm_s else math.inf
        if not self._triggers.pace(max(period_s, MIN_STRIP_PERIOD_S)):
            return
        changed = abs(speed_mm_s - self._steady_mm_s) > _STEADY * self._steady_mm_s
        if changed or period_s < MIN_STRIP_PERIOD_S:
            self._steady_mm_s = speed_mm_s
            self._unsteady_mm.append(self._odometer.furthest_mm())

    def steady_under(self, leading_mm: float, trailing_mm: float) -> bool:
        """Otherwise clock-timed frames may have skipped part of this board."""
        reach_mm = trailing_mm + 2 * self._settings.strip_mm
        return not any(leading_mm <= at_mm <= reach_mm for at_mm in self._unsteady_mm)
