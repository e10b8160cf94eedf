"""The one scoring path: a board image in, a result and a defect map out."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import Fault, OrderSize, Result, map_shape
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.cutting.cut_list import cut_list, warm_up_cutting
from inspector.vision.detectors.edges import EdgeDamage
from inspector.vision.findings.defects import (
    round_score,
    whole_board,
    whole_map,
)
from inspector.vision.geometry.focus import checked_blur_px
from inspector.vision.geometry.in_view import check_all_edges, check_not_blank, check_whole
from inspector.vision.geometry.mending import mended
from inspector.vision.geometry.new_paper import check_known_paper
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import Surface, find_surface
from inspector.vision.grading.grades import BoardSize, GradedFace, Grading
from inspector.vision.grading.looks import Looks
from inspector.vision.kernels.pooling import pool_means
from inspector.vision.recipe import Recipe

log = logging.getLogger(__name__)
cv2.setNumThreads(0)  # the worker pool owns the cores


@dataclass(frozen=True)
class Inspection:
    result: Result
    defect_map: Image
    tone_share: float = 0.0  # of the difference from the recipe's tone that rejects
    face: GradedFace | None = None  # none after a fault, or for a board of the wrong decor or tone
    outline: Outline | None = None  # none after a fault


@dataclass(frozen=True)
class Inspector:
    pitch: Pitch = field(default_factory=Pitch)
    workers: Workers = ALONE
    recipe: Recipe = field(default_factory=Recipe)
    known_decor: Callable[[Surface], str | None] = lambda _: None  # the recipe that a board matches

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

    def for_size(self, size: OrderSize | None) -> Self:
        """An order's size replaces those that the recipe allows."""
        if size is None:
            return self
        rules = self.recipe.rules.for_size(size.width_mm, size.length_mm)
        return replace(self, recipe=replace(self.recipe, rules=rules))

    def refuse(self, shape: tuple[int, ...], fault: Fault, reason: str) -> Inspection:
        """The whole map is marked: no part of this board is known to be sound."""
        result = Result(
            recipe=self.recipe.name,
            rules=self.recipe.rules_digest,
            fault=fault,
            reason=reason,
            pieces=() if self.recipe.rules.cutting else None,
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
        find_surface(np.pad(image, 20, constant_values=236))  # on a belt that is not dark
        mended(find_surface(image), np.zeros_like(image), [np.array([0, 0, 8, 8])])
        warm_up_cutting()
        if self.recipe.classifier:
            self.recipe.classifier.classify([image])
        if self.recipe.model.network:
            self.recipe.model.network.outputs(image, ALONE)
            pool_means(image.astype(np.float32), image > 0, 2)
        if self.recipe.model.template:
            self.recipe.model.template.warm_up()

    def _other_recipe(self, surface: Surface) -> str | None:
        name = self.known_decor(surface)
        return None if name == self.recipe.name.rpartition("@")[0] else name

    def _inspect(self, image: Image, whole_in_view: bool) -> Inspection:
        model, rules, pitch = self.recipe.model, self.recipe.rules, self.pitch
        surface = find_surface(image, self.workers)
        outline, size = surface.outline, BoardSize.of(surface.outline, pitch)
        if whole_in_view:
            check_all_edges(outline)
        check_not_blank(image, outline)
        check_whole(outline, pitch, rules.size, model.whole_boards)
        blur_px = checked_blur_px(image, outline, pitch, model.edge_blur_px)

        evidence = model.measure(surface, self.workers)
        limits = model.limits(evidence)
        score = evidence.score(limits)
        face, pieces, matches = None, None, None
        if mismatch := evidence.mismatch:
            score = max(score, mismatch.score)
            defects = [whole_board(mismatch.kind, score, outline, pitch)]
            matches = None if mismatch.kind == "displaced" else self._other_recipe(surface)
            reason = mismatch.reason + (f". It matches the recipe {matches}" if matches else "")
            marked, grading = whole_map(surface), Grading("C", False, reason, mismatch.kind)
        else:
            if model.template and (unseen := evidence.plain.unseen) is not None:
                check_known_paper(unseen, surface, pitch, rules, model.template.layout.doubt_mm)
            looks = Looks(image, self.recipe, pitch, blur_px, self.workers)
            defects, parts, marked, grading = looks.grade(evidence, limits)
            face = GradedFace(defects, parts, size, rules)
            if score > 1.001 and not defects:
                raise ArithmeticError("a defect could not be located")
        if rules.cutting:
            pieces = cut_list([face], rules.cutting) if face else ()

        edges = next(each for each in evidence.channels if isinstance(each, EdgeDamage))
        result = Result(
            recipe=self.recipe.name,
            rules=self.recipe.rules_digest,
            verdict="accept" if grading.accepted else "reject",
            grade=grading.grade,
            reason=grading.reason,
            cause=grading.cause,
            matches=matches,
            score=float(round_score(np.array(score))),
            width_mm=round(size.width_mm, 1),
            length_mm=round(size.length_mm, 1),
            edge_damage_mm=round(edges.deepest_mm(pitch), 1),
            corners_px=outline.corners_px.round(1).tolist(),
            defects=tuple(defects),
            pieces=pieces,
        )
        tones = (each.score for each in evidence.mismatches if each.kind == "wrong_tone")
        return Inspection(result, marked, next(tones, 0.0), face, outline)
