"""Give the defects on a board their kinds."""

import cv2
import numpy as np
from scipy.special import softmax

from inspector.config import Pitch
from inspector.protocol.messages import Defect
from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.workers import Workers
from inspector.vision.classification.classifier import UNKNOWN, Box, Classifier, Naming, crop_around
from inspector.vision.detectors.learned import Outlined
from inspector.vision.detectors.u_net import CELL_PX, DEFECT, KINDS
from inspector.vision.findings.parts import Part
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.surface import Surface
from inspector.vision.grading.rules import SHAPES

MOST_NAMED = 200  # so that a board with thousands of defects still meets its deadline
_SOUND_LOGIT, _SURE = -1.0, 0.75
_LEAST_OTHER_CELLS = 8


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
    defects: list[Defect], masked: Image, surface: Surface, channel: Outlined, pitch: Pitch
) -> tuple[list[Defect], list[list[Part]]]:
    """By the learned detector. Also the other kinds that each defect holds, so that a crack cannot
    take the name of the allowed knot that it runs from.
    """
    kinds, namings = (UNKNOWN, *channel.kinds), []
    held: list[list[Part]] = [[] for _ in defects]
    for defect, parts in zip(defects[:MOST_NAMED], held, strict=False):
        places, outputs = _cells_of(defect.box_px, masked, surface, channel)
        chances = softmax(outputs[KINDS], axis=0)
        # What only other detectors see is nothing that the labels showed.
        unlabelled = outputs[DEFECT] < _SOUND_LOGIT
        chances[:, unlabelled] = np.eye(len(kinds))[:, :1]
        overall = np.average(chances, 1, np.logaddexp(0, outputs[DEFECT]) + 1e-6)
        named = int(overall.argmax())
        namings.append(Naming(kinds[named], round(float(overall[named]), 3) if named else 0.0))
        if kinds[named] in SHAPES and kinds[named] != defect.shape:  # a rule takes it for a shape
            parts.append(Part(kinds[named], defect.area_mm2, defect.length_mm))
        for at, sure in enumerate(chances > _SURE):
            if at != named and (count := np.count_nonzero(sure)) >= _LEAST_OTHER_CELLS:
                extent_mm = np.hypot(*(np.ptp(places[sure], axis=0) + 1) * CELL_PX * pitch[::-1])
                area_mm2 = count * CELL_PX**2 * pitch.across * pitch.along
                parts.append(Part(kinds[at], min(area_mm2, defect.area_mm2), float(extent_mm)))
    return _named(defects, namings), held


def _cells_of(
    box_px: Box, masked: Image, surface: Surface, channel: Outlined
) -> tuple[Ints, Floats]:
    """The (row, column) of the network's cells that are masked in this box, and their outputs."""
    x0, y0, x1, y1 = box_px
    x0, y0 = x0 - x0 % CELL_PX, y0 - y0 % CELL_PX
    cells = cv2.dilate(masked[y0:y1, x0:x1], np.ones((CELL_PX, CELL_PX), np.uint8), anchor=(0, 0))
    corner = np.array([y0 - surface.top_px, x0 - surface.left_px]) // CELL_PX
    places = np.argwhere(cells[::CELL_PX, ::CELL_PX]) + corner
    rows, columns = np.clip(places, 0, np.subtract(channel.outputs.shape[1:], 1)).T
    return places, channel.outputs[:, rows, columns]


def _named(defects: list[Defect], namings: list[Naming]) -> list[Defect]:
    updates = [naming._asdict() for naming in namings]
    updates += [{"kind": UNKNOWN}] * (len(defects) - len(namings))
    return [defect.model_copy(update=each) for defect, each in zip(defects, updates, strict=True)]
