"""From evidence to a grade, looking again wherever one defect could hide or inflate another."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import MAP_CELL_PX, Defect
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.workers import Workers
from inspector.vision.classification.kinds import name_by_labels, name_defects
from inspector.vision.detectors.edges import EDGE
from inspector.vision.detectors.learned import Outlined
from inspector.vision.evidence import Evidence, Limits
from inspector.vision.findings.defects import defect_map, list_defects
from inspector.vision.findings.masks import Masks, add_doubtful, keep_groups, mask_defects
from inspector.vision.findings.parts import Part
from inspector.vision.geometry.mending import mended
from inspector.vision.geometry.surface import Surface
from inspector.vision.grading.grades import BoardSize, Grading, grade_board
from inspector.vision.grading.ignored import covered, ignored_boxes_mm, paint_boxes
from inspector.vision.recipe import Recipe

_FURTHER_LOOKS = 2
_SHARP_PX = 0.8  # of the optics' blur: a defect then fades within a pixel of its mask


class Graded(NamedTuple):
    defects: list[Defect]
    parts: list[list[Part]]
    defect_map: Image
    grading: Grading


@dataclass(frozen=True)
class Looks:
    image: Image
    recipe: Recipe
    pitch: Pitch
    blur_px: float  # of the optics
    workers: Workers

    def grade(self, evidence: Evidence, limits: Limits) -> Graded:
        boxes_mm = ignored_boxes_mm(self.recipe.rules, evidence.surface.outline, self.pitch)
        masks = self._masks(evidence, limits, boxes_mm)
        graded = self._look_behind(evidence, limits, masks)
        if len(boxes_mm) and not graded.grading.accepted:
            graded = self._look_past_ignored(evidence, masks, boxes_mm) or graded
        return graded

    def _masks(self, evidence: Evidence, limits: Limits, ignored_mm: Floats) -> Masks:
        masks, surface = mask_defects(evidence, limits, self.workers), evidence.surface
        # What lies in a defect's extent can come out apart from the defect itself.
        keep_groups(masks, masks.scores > 1)
        if (labelled := _labelled(evidence)) and masks.scores.any():
            # The threshold protects boards that have no defect. This one has, so what is merely
            # likely on it is more often a defect than not, and its grade and pieces depend on that.
            ignored = paint_boxes(ignored_mm, surface, self.pitch, MAP_CELL_PX)[0]
            if masks.scores[surface.map_window][ignored == 0].any():
                add_doubtful(labelled, limits[labelled.id], surface, masks)
        return masks

    def _listed(self, evidence: Evidence, masks: Masks) -> tuple[list[Defect], list[list[Part]]]:
        surface, classifier = evidence.surface, self.recipe.classifier
        defects, parts = list_defects(masks, surface.outline, self.pitch, self.blur_px)
        if classifier:
            defects = name_defects(defects, self.image, surface.outline, classifier, self.workers)
        elif labelled := _labelled(evidence):
            defects, held = name_by_labels(defects, masks.pixels, surface, labelled, self.pitch)
            parts = [shapes + kinds for shapes, kinds in zip(parts, held, strict=True)]
        return defects, parts

    def _look_behind(self, evidence: Evidence, limits: Limits, masks: Masks) -> Graded:
        """A board that would pass with defects is measured again without them. A speck must not
        account for the stain, the scratch or the rough patch around it.
        """
        outline, recipe = evidence.surface.outline, self.recipe
        surface_limits = {key: limits[key] for key in limits.keys() - {EDGE}}
        first = evidence
        for looks_left in range(_FURTHER_LOOKS, -1, -1):
            defects, parts = self._listed(first, masks)
            grading = grade_board(defects, parts, BoardSize.of(outline, self.pitch), recipe.rules)
            passes = grading.accepted or recipe.rules.cutting  # whole, or in pieces
            if not (looks_left and defects and passes and masks.closeness.max() > 1):
                break
            without = self._without(evidence, masks, defects)
            evidence = recipe.model.for_second_look().measure(without, self.workers)
            hidden = mask_defects(evidence, surface_limits, self.workers)
            # What only this look finds was made by the mending.
            keep_groups(hidden, (hidden.scores > 1) & (masks.closeness > 1))
            if not hidden.scores.any():
                break
            np.maximum(masks.scores, hidden.scores, out=masks.scores)
            np.maximum(masks.pixels, hidden.pixels, out=masks.pixels)
        return Graded(defects, parts, defect_map(masks), grading)

    def _look_past_ignored(self, first: Evidence, masks: Masks, boxes_mm: Floats) -> Graded | None:
        """An ignored stamp's mask can run along the grain and out of its zone. So judge the board
        with such zones covered, as it was taught. None unless that accepts it.
        """
        surface, model = first.surface, self.recipe.model
        zones = paint_boxes(boxes_mm, surface, self.pitch, MAP_CELL_PX)[0]
        if not (masks.scores[surface.map_window] * zones).any():
            return None
        evidence = model.measure(covered(surface, boxes_mm, self.pitch), self.workers)
        if model.template:
            plain = evidence.plain.pyramid[0]
            evidence = model.measure(
                covered(evidence.surface, boxes_mm, self.pitch, plain), self.workers
            )
        limits = model.limits(evidence)
        outside = self._masks(evidence, limits, boxes_mm)
        # What lies inside is still listed.
        inside = np.zeros(masks.scores.shape, np.bool_)
        inside[surface.map_window] = cv2.erode(zones, np.ones((3, 3), np.uint8))
        outside.scores[inside], outside.at_edge[inside] = (
            masks.scores[inside],
            masks.at_edge[inside],
        )
        rows, columns = masks.pixels.shape
        pixels = inside.repeat(MAP_CELL_PX, 0).repeat(MAP_CELL_PX, 1)[:rows, :columns]
        np.copyto(outside.pixels, masks.pixels, where=pixels)
        graded = self._look_behind(evidence, limits, outside)
        return graded if graded.grading.accepted and graded.defects else None

    def _without(self, evidence: Evidence, masks: Masks, defects: list[Defect]) -> Surface:
        surface, halo_px = evidence.surface, 1 if self.blur_px <= _SHARP_PX else 2
        (rows, columns), corner = surface.pixels.shape, (surface.left_px, surface.top_px)
        marked = masks.pixels[surface.top_px :, surface.left_px :][:rows, :columns]
        mask, halo = np.zeros(marked.shape, np.uint8), np.ones((2 * halo_px + 1,) * 2, np.uint8)
        boxes_px = np.array([defect.box_px for defect in defects]) - corner * 2
        boxes_px = np.clip(boxes_px + np.repeat((-halo_px, halo_px), 2), 0, (columns, rows) * 2)
        boxes_px = boxes_px[(boxes_px[:, :2] < boxes_px[:, 2:]).all(axis=1)]
        for x0, y0, x1, y1 in boxes_px:
            mask[y0:y1, x0:x1] |= cv2.dilate(marked[y0:y1, x0:x1], halo) > 0
        return mended(surface, mask, boxes_px, evidence.plain.pyramid[0])


def _labelled(evidence: Evidence) -> Outlined | None:
    return next((c for c in evidence.channels if isinstance(c, Outlined) and c.kinds), None)
