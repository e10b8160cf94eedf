"""The good boards of one teaching. They are read several times, so as many as fit are kept."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.workers import ALONE
from inspector.vision.detectors.view import View
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.surface import Surface, find_surface
from inspector.vision.geometry.template import Template
from inspector.vision.grading.ignored import covered, ignored_boxes_mm, paint_boxes
from inspector.vision.grading.rules import Rules, default_rules

KEPT_BYTES = 450_000_000


@dataclass(frozen=True)
class LeftOut:
    """The places on a board that teaching must not learn from."""

    pitch: Pitch = field(default_factory=Pitch)
    rules: Rules = field(default_factory=default_rules)
    marks_mm: tuple[tuple[float, float, float, float], ...] = ()

    def boxes_mm(self, outline: Outline) -> Floats:
        ignored = ignored_boxes_mm(self.rules, outline, self.pitch)
        return np.vstack([ignored, np.reshape(self.marks_mm, (-1, 4))])

    def mask(self, surface: Surface) -> Image:
        return paint_boxes(self.boxes_mm(surface.outline), surface, self.pitch)[0]

    def cover(self, surface: Surface, plain: Image | None = None) -> Surface:
        return covered(surface, self.boxes_mm(surface.outline), self.pitch, plain)


@dataclass(eq=False)
class Sample:
    name: str
    read: Callable[[], Image]
    left_out: LeftOut = field(default_factory=LeftOut)
    kept: Surface | None = None

    def load(self) -> Surface:
        return self.kept or self.left_out.cover(find_surface(self.read()))

    def load_for(self, template: Template | None) -> Surface:
        """Where a print was covered it would no longer match its template, so the print stays."""
        surface = self.load()
        if template is None or not len(self.left_out.boxes_mm(surface.outline)):
            return surface
        return self.left_out.cover(surface, View(ALONE, surface, template).plain.pyramid[0])
