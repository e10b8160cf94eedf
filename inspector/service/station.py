"""One face's cameras, and all that is kept for that face alone. A line has one station or two."""

from collections.abc import Iterator

from inspector.acquisition.assembly.assembler import Assembler, Capture
from inspector.acquisition.assembly.slots import BoardSlots
from inspector.acquisition.assembly.stitcher import Stitcher
from inspector.acquisition.assembly.strips import Strip
from inspector.acquisition.rig import Rig
from inspector.acquisition.supervision import Cameras
from inspector.config import Settings
from inspector.protocol.messages import AlarmName, Face, Verdict
from inspector.records.journal.verdicts import Journal
from inspector.service.monitoring.belt_check import BeltCheck
from inspector.service.monitoring.drift import Drift
from inspector.service.monitoring.patterns import Repeats
from inspector.service.scoring import Scored
from inspector.service.tracking.faces import SeenFace
from inspector.service.tracking.travel import TravelCheck


class Station:
    """Belongs to the service's loop. Its positions are those of the belt at the top's view."""

    cameras: Cameras

    def __init__(self, line: Settings, face: Face, rig: Rig, journal: Journal) -> None:
        self.face, self._settings = face, line.station(face)
        self.named_face = face if line.bottom.distance_mm else None  # in alarms
        self._offset_mm = line.bottom.distance_mm if face == "bottom" else 0.0
        self._rig, settings = rig.station(face, line.cameras.count), self._settings
        self.slots = BoardSlots.of(line, face)
        self._stitcher, self._assembler = Stitcher(settings), Assembler(settings, self.slots)
        self.travel = TravelCheck(settings, rig.encoder)
        self.belt_check = BeltCheck(self._stitcher.empty_view)
        self._repeats, self._drift = Repeats(settings), Drift(settings, journal, face)

    def start(self) -> None:
        self.cameras = Cameras(self._rig, self._settings, self.face)

    def close(self) -> None:
        self.cameras.close()

    @property
    def sees_board(self) -> bool:
        return self._assembler.sees_board

    @property
    def settled_mm(self) -> float:
        """Every face that begins before this has been handed over."""
        return self._assembler.settled_row * self._settings.image.mm_per_px_along - self._offset_mm

    def strips(self) -> Iterator[tuple[Strip, list[SeenFace]]]:
        """Each new one, stitched, with the faces that it completes."""
        for strip in map(self._stitcher.join, self.cameras.strips()):
            yield strip, list(map(self._seen, self._assembler.add(strip)))

    def abandon(self) -> list[SeenFace]:
        return list(map(self._seen, self._assembler.abandon()))

    def own_ends_mm(self, capture: Capture) -> tuple[float, float]:
        """The belt's positions when the edges reach this station's view."""
        mm_per_row = self._settings.image.mm_per_px_along
        return capture.leading_row * mm_per_row, capture.trailing_row * mm_per_row

    def discard(self, capture: Capture) -> None:
        if capture.image is not None:
            self.slots.release()

    def watch(
        self, verdict: Verdict, capture: Capture, scored: Scored, whole: bool
    ) -> dict[AlarmName, str]:
        """The message of each alarm that this face tells of; empty where all is well."""
        result, messages = scored.result, dict[AlarmName, str]()
        self.belt_check.add(result)
        if result.width_mm is not None:  # it was scored
            defects = [each for each in verdict.defects if each.face == self.face]
            messages |= self._repeats.add(verdict.sequence, capture.leading_row, defects)
        if whole and result.fault is None and capture.image is not None:
            messages |= self._drift.add(capture.image, result.recipe, scored.tone_share)
        return messages

    def _seen(self, capture: Capture) -> SeenFace:
        leading_mm, trailing_mm = (at_mm - self._offset_mm for at_mm in self.own_ends_mm(capture))
        return SeenFace(capture, (leading_mm, trailing_mm), self._stitcher.travel_share)
