"""The one scoring path: a board image in, a result and a defect map out."""

import logging
from dataclasses import dataclass, field

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import MAP_CELL_PX, Defect, Fault, Result, map_shape
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.classification.kinds import name_defects
from inspector.vision.evidence import Evidence, Limit, board_score
from inspector.vision.findings.defects import (
    defect_map,
    list_defects,
    round_score,
    whole_board,
    whole_map,
)
from inspector.vision.findings.masks import keep_groups, mark_defects
from inspector.vision.findings.second_look import add_hidden, without_defects
from inspector.vision.geometry.focus import check_focus
from inspector.vision.geometry.in_view import check_not_blank, check_whole
from inspector.vision.geometry.mending import mended
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import find_face
from inspector.vision.grading.grades import BoardSize, Grading, grade_board
from inspector.vision.grading.ignored import ignored_boxes_mm, paint_boxes
from inspector.vision.model import Taught
from inspector.vision.recipe import Recipe

log = logging.getLogger(__name__)
cv2.setNumThreads(0)  # the worker pool owns the cores

_FURTHER_LOOKS = 2
_MOST_UNJUDGED_MM2 = 400.0  # a skewed board's corner, which is still searched for spots


@dataclass(frozen=True)
class Inspection:
    result: Result
    defect_map: Image
    tone_share: float = 0.0  # of the difference from the recipe's tone that rejects


@dataclass(frozen=True)
class Inspector:
    pitch: Pitch = field(default_factory=Pitch)
    workers: Workers = ALONE
    recipe: Recipe = field(default_factory=Recipe)

    def inspect(self, image: Image, whole_in_view: bool = False) -> Inspection:
        """Judge an 8-bit grey image. Whatever goes wrong in the scoring ends as a fault.

        With `whole_in_view`, a board that the frame cuts is a fault: the rest went unseen.
        Raises InputError for anything but a grey image that is large enough to judge.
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
        result = Result(
            recipe=self.recipe.name, rules=self.recipe.rules_digest, fault=fault, reason=reason
        )
        return Inspection(result, np.full(map_shape(shape), 255, np.uint8))

    def warm_up(self) -> None:
        """Compile or load every kernel, so that the first board is as quick as the rest."""
        image = np.random.default_rng(0).integers(150, 156, (400, 400), np.uint8)
        image[100:140, 100:140] = image[:6, 200:220] = 18
        image[250:, :] //= 2
        # Each of these gives the masks another layout in memory.
        for belt_px in (0, 0), (20, 20), (0, 20):
            Inspector()._inspect(np.pad(image, belt_px, constant_values=18), False)
        mended(find_face(image)[1], np.zeros_like(image), [np.array([0, 0, 8, 8])])
        if self.recipe.classifier:
            self.recipe.classifier.classify([image])
        if isinstance(self.recipe.model, Taught) and self.recipe.model.template:
            self.recipe.model.template.warm_up()

    def _inspect(self, image: Image, whole_in_view: bool) -> Inspection:
        outline, face = find_face(image)
        self._check_view(image, outline, whole_in_view)
        evidence = self.recipe.model.measure(face, outline, self.workers)
        limits = self.recipe.model.limits(evidence)
        score = board_score(evidence.peaks, limits)
        if np.isnan([score, *(each.score for each in evidence.mismatches)]).any():
            raise ArithmeticError("a detector gave NaN")
        size = BoardSize(
            *outline.size_mm(self.pitch),
            outline.whole_width,
            outline.whole_length,
            outline.out_of_square_degrees(self.pitch),
        )
        if mismatch := evidence.mismatch:
            score = max(score, mismatch.score)
            defects = [whole_board(mismatch.kind, score, outline, self.pitch)]
            grading = Grading("C", False, mismatch.reason, mismatch.kind)
            marked = whole_map(face, image.shape)
        else:
            self._check_judged(evidence)
            defects, marked, grading = self._grade(image, evidence, limits, size)
            if score > 1.001 and not defects:
                raise ArithmeticError("a finding could not be located")
        result = Result(
            recipe=self.recipe.name,
            rules=self.recipe.rules_digest,
            verdict="accept" if grading.accepted else "reject",
            grade=grading.grade,
            reason=grading.reason,
            cause=grading.cause,
            score=float(round_score(np.array(score))),
            width_mm=round(size.width_mm, 1),
            length_mm=round(size.length_mm, 1),
            edge_damage_mm=round(evidence.edges.deepest_px * max(self.pitch), 1),
            defects=tuple(defects),
        )
        tones = (each.score for each in evidence.mismatches if each.kind == "wrong_tone")
        return Inspection(result, marked, next(tones, 0.0))

    def _check_view(self, image: Image, outline: Outline, whole_in_view: bool) -> None:
        if whole_in_view and len(outline.sides) < 4:
            raise NotInspectable(
                Fault.OUT_OF_VIEW,
                "part of the board is outside the cameras' view: check the guides",
            )
        model = self.recipe.model
        check_not_blank(image, outline)
        check_whole(outline, self.pitch, self.recipe.rules.size, model.whole_boards)
        check_focus(image, outline, self.pitch, model.edge_blur_px)

    def _check_judged(self, evidence: Evidence) -> None:
        if evidence.unjudged is None or not evidence.unjudged.any():
            return
        outline, pitch = evidence.edges.outline, self.pitch
        boxes_mm = ignored_boxes_mm(self.recipe.rules, outline, pitch)
        ignored, _ = paint_boxes(boxes_mm, outline, evidence.face, pitch, MAP_CELL_PX)
        cells = np.count_nonzero(evidence.unjudged & (ignored == 0))
        if (area_mm2 := cells * MAP_CELL_PX**2 * pitch.across * pitch.along) > _MOST_UNJUDGED_MM2:
            raise NotInspectable(
                Fault.UNTAUGHT_SURFACE,
                f"{area_mm2 / 100:.0f} cm² of the board show paper that no taught board did: "
                "check its size and the paper's place, or teach with such boards too",
            )

    def _grade(
        self, image: Image, evidence: Evidence, limits: dict[str, Limit], size: BoardSize
    ) -> tuple[list[Defect], Image, Grading]:
        outline, marks = evidence.edges.outline, mark_defects(evidence, limits)
        # What lies in a finding's extent can come out apart from the finding itself.
        keep_groups(marks, marks.scores > 1)
        latest = evidence
        for looks_left in range(_FURTHER_LOOKS, -1, -1):
            defects, parts = list_defects(marks, outline, self.pitch)
            if classifier := self.recipe.classifier:
                defects = name_defects(defects, image, outline, classifier, self.workers)
            grading = grade_board(defects, parts, size, self.recipe.rules)
            if not (looks_left and grading.accepted and marks.closeness.max() > 1 and defects):
                break
            face = without_defects(latest, marks, defects)
            latest = self.recipe.model.measure(face, outline, self.workers)
            if not add_hidden(marks, latest, limits):
                break
        return defects, defect_map(marks), grading
