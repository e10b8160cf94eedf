"""The one scoring path: a board image in, a result and a defect map out."""

import logging
from dataclasses import dataclass, field

import cv2
import numpy as np

from inspector.arrays import Image
from inspector.config import Pitch
from inspector.errors import InputError
from inspector.messages import MAP_CELL_PX, TOP_SCORE, Defect, Fault, Result
from inspector.scoring.evidence import board_score
from inspector.scoring.face import find_face
from inspector.scoring.findings import defect_map, list_defects, round_score
from inspector.scoring.masks import mark_defects
from inspector.scoring.silhouette import NotInspectable
from inspector.scoring.untaught import Untaught
from inspector.texture.workers import ALONE, Workers

log = logging.getLogger(__name__)
cv2.setNumThreads(0)  # the worker pool owns the cores


@dataclass(frozen=True)
class Inspection:
    result: Result
    defect_map: Image


@dataclass(frozen=True)
class Inspector:
    pitch: Pitch = field(default_factory=Pitch)
    workers: Workers = ALONE
    model: Untaught = field(default_factory=Untaught)

    def inspect(self, image: Image, whole_in_view: bool = False) -> Inspection:
        """Judge an 8-bit grey image. Whatever goes wrong in the scoring ends as a fault.

        With `whole_in_view`, a board that the frame cuts is a fault: the rest went unseen.
        Raises InputError for an image that is too small to judge.
        """
        try:
            return self._inspect(image, whole_in_view)
        except NotInspectable as refusal:
            return self.refuse(image.shape, refusal.fault, str(refusal))
        except InputError:
            raise
        except Exception as error:
            log.exception("scoring failed")
            return self.refuse(image.shape, Fault.SCORING_ERROR, f"scoring failed: {error!r}")

    def refuse(self, shape: tuple[int, ...], fault: Fault, reason: str) -> Inspection:
        """The whole map is marked: no part of this board is known to be sound."""
        cells = [-(-size // MAP_CELL_PX) for size in shape]
        result = Result(recipe=self.model.name, fault=fault, reason=reason)
        return Inspection(result, np.full(cells, 255, np.uint8))

    def warm_up(self) -> None:
        """Compile or load every kernel, so that the first board is as quick as the rest."""
        image = np.random.default_rng(0).integers(150, 156, (400, 400), np.uint8)
        image[100:140, 100:140] = image[:6, 200:220] = 18
        image[250:, :] //= 2
        Inspector(self.pitch, self.workers)._inspect(np.pad(image, 20, constant_values=18), False)

    def _inspect(self, image: Image, whole_in_view: bool) -> Inspection:
        outline, face = find_face(image)
        if whole_in_view and len(outline.sides) < 4:
            raise NotInspectable(
                Fault.OUT_OF_VIEW,
                "part of the board is outside the cameras' view: check the guides",
            )
        evidence = self.model.measure(face, outline, self.workers)
        limits = self.model.limits(evidence)
        score = board_score(evidence.peaks, limits)
        if np.isnan(score):
            raise ArithmeticError("a detector gave NaN")
        marks = mark_defects(evidence, limits)
        defects = list_defects(marks, outline, self.pitch)
        width_mm, length_mm = outline.size_mm(self.pitch)
        sound = score <= 1
        result = Result(
            recipe=self.model.name,
            verdict="accept" if sound else "reject",
            grade="A" if sound else "C",
            reason="no defects" if sound else _reason(defects),
            score=float(round_score(np.minimum(score, TOP_SCORE))),
            width_mm=round(width_mm, 1),
            length_mm=round(length_mm, 1),
            defects=tuple(defects),
        )
        return Inspection(result, defect_map(marks))


def _reason(defects: list[Defect]) -> str:
    worst, others = defects[0], f", and {len(defects) - 1} more" if defects[1:] else ""
    return (
        f"{worst.kind} of {worst.area_mm2:.0f} mm² at {worst.x_mm:.0f}, {worst.y_mm:.0f} mm{others}"
    )
