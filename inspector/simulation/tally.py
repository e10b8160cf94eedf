"""Verdicts against the simulator's truth."""

from collections import Counter
from dataclasses import dataclass, field

from inspector.config import Settings
from inspector.protocol.messages import Defect, Face, Verdict
from inspector.simulation.boards.maker import LaidDefect
from inspector.simulation.rig.belt import Truth


@dataclass
class Tally:
    settings: Settings
    awaited: list[Truth] = field(default_factory=list)
    laid: int = 0
    surplus: int = 0  # verdicts that belong to no board, or to one that has had its own
    faults: int = 0
    boards: Counter[tuple[str, str]] = field(default_factory=Counter)  # by class and verdict
    defects: Counter[tuple[str, bool]] = field(default_factory=Counter)  # by severity and "found"
    named: Counter[bool] = field(default_factory=Counter)  # by "rightly"
    latencies_ms: list[float] = field(default_factory=list)

    def lay(self, truth: Truth) -> None:
        self.laid += 1
        self.awaited.append(truth)

    def count(self, verdict: Verdict) -> Truth | None:
        """Pair by belt position, so that one missed board cannot shift all the rest."""
        self.faults += verdict.fault is not None
        self.latencies_ms.append(verdict.latency_ms)
        for at, truth in enumerate(self.awaited):
            if truth.start_mm - 1 <= verdict.belt_mm < truth.end_mm:
                del self.awaited[at]
                all_laid = [(face, d) for face, own in truth.faces.items() for d in own.defects]
                kind = "file" if truth.source else "defective" if all_laid else "clean"
                self.boards[kind, verdict.verdict] += 1
                for face, laid in all_laid:
                    found = self._found(laid, face, truth, verdict)
                    self.defects[laid.severity, found is not None] += 1
                    if found and found.confidence is not None:
                        self.named[found.kind == laid.kind] += 1
                return truth
        self.surplus += 1
        return None

    def _found(self, laid: LaidDefect, face: Face, truth: Truth, verdict: Verdict) -> Defect | None:
        """The largest of those found that touches it."""
        image = self.settings.image
        down = round((verdict.belt_mm - truth.start_mm) / image.mm_per_px_along) - image.margin_px
        touching = (
            defect
            for defect in verdict.defects
            for x0, y0, x1, y1 in [defect.box_px]
            if defect.face == face and laid.touches((x0, y0 + down, x1, y1 + down))
        )
        return max(touching, key=lambda defect: defect.area_mm2, default=None)
