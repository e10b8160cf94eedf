"""Pair the PLC's announcements with boards by belt position, never by order."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from inspector.config import PlcSettings
from inspector.protocol.messages import Fault
from inspector.protocol.requests import Announcement
from inspector.service.tracking.odometer import Odometer

_REMEMBERED = 1000


class Pairing(NamedTuple):
    plc_board_id: int | None = None
    fault: Fault | None = None
    reason: str = ""


class Unseen(NamedTuple):
    plc_board_id: int
    leading_mm: float


@dataclass
class Tracking:
    settings: PlcSettings
    odometer: Odometer

    def __post_init__(self) -> None:
        self._heard: deque[Announcement] = deque(maxlen=_REMEMBERED)
        self._open: deque[Announcement] = deque(maxlen=_REMEMBERED)
        self._edges_mm: deque[float] = deque(maxlen=_REMEMBERED)

    def announce(self, announcement: Announcement) -> None:
        # An adapter repeats what we were slow to confirm, and a restarted one the PLC's last.
        if not any(
            each.plc_board_id == announcement.plc_board_id
            and (each is self._heard[-1] or each.latest_s >= announcement.earliest_s)
            for each in self._heard
        ):
            self._heard.append(announcement)
            self._open.append(announcement)

    def pair(self, leading_mm: float, trailing_mm: float, required: bool) -> Pairing:
        """Call once for each board, in order."""
        reaches = [(each, *self._reach_mm(each)) for each in self._open]
        candidates = [each for each in reaches if each[1] <= leading_mm <= each[2]]
        # Where the board before this one began, or an unseen one of its length might have.
        before_mm = max([2 * leading_mm - trailing_mm, *list(self._edges_mm)[-1:]])
        self._edges_mm.append(leading_mm)
        if not candidates:
            reason = "the PLC announced no board here: check plc.photo_eye_mm"
            return Pairing(None, Fault.UNANNOUNCED, reason) if required else Pairing()
        announcement, low_mm, high_mm = candidates[0]
        if candidates[1:] or low_mm <= before_mm or high_mm >= trailing_mm:
            reason = "the PLC's announcements fit more than one way: is its heartbeat slow?"
            return Pairing(None, Fault.AMBIGUOUS, reason)
        self._open.remove(announcement)
        return Pairing(announcement.plc_board_id)

    def unseen(self, settled_mm: float) -> list[Unseen]:
        """Announced boards that did not come. Every board before this position has been paired."""
        missed = []
        for announcement in list(self._open):
            low_mm, high_mm = self._reach_mm(announcement)
            if high_mm < settled_mm:
                self._open.remove(announcement)
                # A board within its reach has had its fault already.
                if not any(low_mm <= edge_mm <= high_mm for edge_mm in self._edges_mm):
                    leading_mm = high_mm - self.settings.window_mm
                    missed.append(Unseen(announcement.plc_board_id, leading_mm))
        return missed

    def _reach_mm(self, announcement: Announcement) -> tuple[float, float]:
        eye_mm, window_mm = self.settings.photo_eye_mm, self.settings.window_mm
        return (
            self.odometer.span_mm(announcement.earliest_s)[0] + eye_mm - window_mm,
            self.odometer.span_mm(announcement.latest_s)[1] + eye_mm + window_mm,
        )
