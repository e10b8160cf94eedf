"""Score one board of the line, in the form that is published."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inspector.protocol.messages import Face, Fault, OrderSize, Result
from inspector.runtime.arrays import Image
from inspector.runtime.images import png_bytes
from inspector.vision.faces import join_faces
from inspector.vision.grading.grades import GradedFace
from inspector.vision.grading.rules import Size
from inspector.vision.pipeline import Inspection, Inspector


class Scored(NamedTuple):
    """One face."""

    result: Result
    map_png: bytes
    tone_share: float
    size: Size  # that its recipe asks for
    graded: GradedFace | None
    scored_s: tuple[float, float] | None = None  # from and until


def for_board(
    inspectors: Mapping[Face, Inspector], size: OrderSize | None
) -> dict[Face, Inspector]:
    """A board has one size and is cut one way, so both faces get the top's, or else the bottom's.
    An order's size replaces those that the recipes allow.
    """
    rules = [inspector.recipe.rules for inspector in inspectors.values()]
    sized = next((each for each in rules if each.size.choices), rules[0])
    shared = {
        "size": (sized.for_size(size.width_mm, size.length_mm) if size else sized).size,
        "cutting": next((each.cutting for each in rules if each.cutting), None),
    }

    def sharing(inspector: Inspector) -> Inspector:
        recipe = inspector.recipe
        if (changed := recipe.rules.model_copy(update=shared)) == recipe.rules:
            return inspector
        return replace(inspector, recipe=replace(recipe, rules=changed))

    return {face: sharing(inspector) for face, inspector in inspectors.items()}


def score(inspector: Inspector, image: Image) -> Scored:
    return _encoded(inspector.inspect(image, whole_in_view=True), inspector)


def refused(inspector: Inspector, shape: tuple[int, ...], fault: Fault, reason: str) -> Scored:
    return _encoded(inspector.refuse(shape, fault, reason), inspector)


def board_result(faces: Mapping[Face, Scored]) -> Result:
    if len(faces) == 1:
        return faces["top"].result
    no_map = np.empty((0, 0), np.uint8)
    seen = {face: Inspection(each.result, no_map, face=each.graded) for face, each in faces.items()}
    return join_faces(seen["top"], seen["bottom"])


def _encoded(inspection: Inspection, inspector: Inspector) -> Scored:
    map_png, size = png_bytes(inspection.defect_map), inspector.recipe.rules.size
    return Scored(inspection.result, map_png, inspection.tone_share, size, inspection.face)
