"""What finds the defects: detectors, a way of setting their thresholds, and any print."""

from dataclasses import dataclass, field, replace

import numpy as np

from inspector.config import Pitch
from inspector.runtime.workers import Workers
from inspector.vision.detectors.detector import Channel, Detector, Mismatch
from inspector.vision.detectors.learned import Learned
from inspector.vision.detectors.table import Scoring, detectors_for
from inspector.vision.detectors.u_net import Network
from inspector.vision.detectors.view import View
from inspector.vision.evidence import Evidence
from inspector.vision.geometry.registration import Placement
from inspector.vision.geometry.surface import Surface
from inspector.vision.geometry.template import SAME_PRINT, Template
from inspector.vision.thresholds.taught import SCORE_PER_SIGMA, Norms
from inspector.vision.thresholds.untaught import OwnThresholds

MOST_SHIFT_MM = 30.0  # the normal 20, and the doubt about where the middle is


@dataclass(frozen=True)
class Model:
    """Untaught by default."""

    scoring: Scoring = "untaught"
    detectors: tuple[Detector, ...] = tuple(each() for each in detectors_for("untaught"))
    thresholds: OwnThresholds | Norms = field(default_factory=OwnThresholds)
    pitch: Pitch = field(default_factory=Pitch)
    template: Template | None = None
    whole_boards: bool = False  # the good boards showed all four edges
    edge_blur_px: float | None = None  # the most that they showed

    @property
    def taught(self) -> bool:
        return self.scoring != "untaught"

    @property
    def network(self) -> Network | None:
        return next((each.network for each in self.detectors if isinstance(each, Learned)), None)

    def for_second_look(self) -> "Model":
        needed = tuple(each for each in self.detectors if not each.sees_behind_defects)
        return replace(self, detectors=needed)

    def measure(self, surface: Surface, workers: Workers) -> Evidence:
        view = View(workers, surface, self.template)
        responses = workers.map(lambda detector: list(detector.respond(view)), self.detectors)
        found = [each for response in responses for each in response]
        # The finest first, since a mask is grown from the first of several equal seeds.
        channels = sorted(
            (each for each in found if isinstance(each, Channel)), key=lambda c: c.level
        )
        mismatches = [each for each in found if isinstance(each, Mismatch)]
        if (placement := view.plain.placement) and (misprint := self._misprint(placement)):
            mismatches.append(misprint)
        return Evidence(surface, view.plain, channels, mismatches)

    def _misprint(self, placement: Placement) -> Mismatch | None:
        if placement.likeness < SAME_PRINT:
            score = 1 + SAME_PRINT - placement.likeness + SCORE_PER_SIGMA
            reason = "wrong decor, no paper, or paper far out of place: the print was not found"
            return Mismatch("wrong_decor", score, reason)
        if (shift_mm := float(np.abs(placement.shift_px * self.pitch).max())) > MOST_SHIFT_MM:
            reason = (
                f"paper displaced by {shift_mm:.0f} mm, over the {MOST_SHIFT_MM:.0f} mm allowed"
            )
            return Mismatch("displaced", shift_mm / MOST_SHIFT_MM, reason)
        return None
