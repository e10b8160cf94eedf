"""What finds the defects: detectors, a way of setting their thresholds, and any print."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from inspector.config import Pitch
from inspector.runtime.workers import Workers
from inspector.vision.detectors.detector import Channel, Detector, Mismatch
from inspector.vision.detectors.learned import Learned
from inspector.vision.detectors.table import Scoring, detectors_for
from inspector.vision.detectors.u_net import Network
from inspector.vision.detectors.view import View
from inspector.vision.evidence import Evidence, Limits
from inspector.vision.geometry.registration import SAME_PRINT, Placement
from inspector.vision.geometry.surface import Surface
from inspector.vision.geometry.template import Template
from inspector.vision.thresholds.taught import SCORE_PER_SIGMA, Norms
from inspector.vision.thresholds.untaught import OwnThresholds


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

    def limits(self, evidence: Evidence) -> Limits:
        thresholds = self.thresholds
        if isinstance(thresholds, Norms):
            thresholds = thresholds.for_area(evidence.surface.pixels.size)
        return thresholds.limits(evidence.channels)

    def for_second_look(self) -> Model:
        needed = tuple(each for each in self.detectors if not each.sees_behind_defects)
        return replace(self, detectors=needed)

    def measure(self, surface: Surface, workers: Workers) -> Evidence:
        view = View(workers, surface, self.template, self.taught)
        responses = workers.map(lambda detector: list(detector.respond(view)), self.detectors)
        found = [each for response in responses for each in response]
        # The finest first, since a mask is grown from the first of several equal seeds.
        channels = sorted(
            (each for each in found if isinstance(each, Channel)), key=lambda c: c.level
        )
        mismatches = [each for each in found if isinstance(each, Mismatch)]
        if self.template and (placement := view.plain.placement):
            mismatches += _misprints(self.template, placement, surface)
        return Evidence(surface, view.plain, channels, mismatches)


def _misprints(template: Template, placement: Placement, surface: Surface) -> Iterator[Mismatch]:
    if not placement.found:
        score = 1 + SAME_PRINT - placement.likeness + SCORE_PER_SIGMA
        yield Mismatch("wrong_decor", score, "wrong decor, or no paper: the print was not found")
    elif template.layout.in_register:
        shift_mm, most_mm = template.shift_mm(surface, placement), template.layout.most_shift_mm
        reason = f"paper displaced by {shift_mm:.0f} mm, over the {most_mm:.0f} mm allowed"
        yield Mismatch("displaced", shift_mm / most_mm, reason)
