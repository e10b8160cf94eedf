"""Give the defects on a board their kinds."""

import numpy as np

from inspector.protocol.messages import Defect
from inspector.runtime.arrays import Image
from inspector.runtime.workers import Workers
from inspector.vision.classification.classifier import UNKNOWN, Box, Classifier, Naming, crop_around
from inspector.vision.detectors.learned import Outlined
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.surface import Surface

MOST_NAMED = 200  # so that a board with thousands of defects still meets its deadline


def board_box(outline: Outline) -> Box:
    """The upright box that is all board, where the board is not much turned."""
    (x0, x1), (y0, y1) = np.clip(np.sort(outline.corners_px, axis=0)[1:3], 0, outline.shape[::-1]).T
    return int(np.ceil(x0)), int(np.ceil(y0)), int(x1), int(y1)


def name_defects(
    defects: list[Defect], image: Image, outline: Outline, classifier: Classifier, workers: Workers
) -> list[Defect]:
    """The strongest come first; any past MOST_NAMED are unknown."""
    if not defects:
        return []
    within = board_box(outline)
    crops = [crop_around(image, defect.box_px, within) for defect in defects[:MOST_NAMED]]
    return _named(defects, classifier.name_defects(crops, workers))


def name_by_labels(
    defects: list[Defect], masked: Image, surface: Surface, channel: Outlined
) -> list[Defect]:
    """By the learned detector, which has judged the whole surface already."""
    namings = []
    for x0, y0, x1, y1 in (defect.box_px for defect in defects[:MOST_NAMED]):
        corner_px = x0 - surface.left_px, y0 - surface.top_px
        namings.append(channel.naming(corner_px, masked[y0:y1, x0:x1] > 0))
    return _named(defects, namings)


def _named(defects: list[Defect], namings: list[Naming]) -> list[Defect]:
    updates = [naming._asdict() for naming in namings]
    updates += [{"kind": UNKNOWN}] * (len(defects) - len(namings))
    return [defect.model_copy(update=each) for defect, each in zip(defects, updates, strict=True)]
