"""The good boards of one teaching. They are read several times, so as many as fit are kept."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Floats, Image
from inspector.vision.geometry.mending import mended
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.surface import Face, find_face
from inspector.vision.grading.ignored import ignored_boxes_mm, paint_boxes
from inspector.vision.grading.rules import Rules, default_rules

KEPT_BYTES = 450_000_000


@dataclass(frozen=True)
class LeftOut:
    """The places on every board that teaching must not learn from."""

    pitch: Pitch = field(default_factory=Pitch)
    rules: Rules = field(default_factory=default_rules)
    marks_mm: tuple[tuple[float, float, float, float], ...] = ()

    def boxes_mm(self, outline: Outline) -> Floats:
        ignored = ignored_boxes_mm(self.rules, outline, self.pitch)
        return np.vstack([ignored, np.reshape(self.marks_mm, (-1, 4))])

    def mask(self, outline: Outline, face: Face) -> Image:
        return paint_boxes(self.boxes_mm(outline), outline, face, self.pitch)[0]

    def cover(self, outline: Outline, face: Face, plain: Image | None = None) -> Face:
        """The face with those places mended; the very same face if there are none."""
        if not len(boxes_mm := self.boxes_mm(outline)):
            return face
        return mended(face, *paint_boxes(boxes_mm, outline, face, self.pitch), plain)


@dataclass(eq=False)
class Sample:
    name: str
    read: Callable[[], Image]
    left_out: LeftOut = field(default_factory=LeftOut)
    kept: tuple[Outline, Face] | None = None

    def load(self) -> tuple[Outline, Face]:
        if self.kept:
            return self.kept
        outline, face = find_face(self.read())
        return outline, self.left_out.cover(outline, face)
