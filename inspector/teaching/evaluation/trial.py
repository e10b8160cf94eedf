"""Inspect one labelled image, and compare the defects with its mask."""

from dataclasses import dataclass

import cv2
import numpy as np

from inspector.protocol.messages import MAP_CELL_PX, MAP_DEFECT, Defect, Result
from inspector.runtime.arrays import Flags, Image
from inspector.runtime.images import read_grey
from inspector.teaching.evaluation.paper import TileScores, score_tiles
from inspector.teaching.labelled.sets import GOOD, Case
from inspector.vision.classification.classifier import Box
from inspector.vision.geometry.surface import cut_surface
from inspector.vision.pipeline import Inspector


@dataclass(frozen=True)
class Trial:
    case: Case
    result: Result
    found: list[tuple[str, bool]]  # each label's kind, and whether a defect touches it
    on_a_label: list[bool]  # whether each defect touches a label
    tiles: TileScores | None
    namings: list[tuple[str, Defect]]  # each true defect, after the kind that its label has
    overlap_cells: tuple[int, int] = (0, 0)  # of the map: both flagged and labelled; either

    @property
    def defective(self) -> bool:
        return self.case.label != GOOD

    @property
    def unlabelled(self) -> bool:
        """It is defective, and no mask or box says where."""
        return self.defective and not self.found


def try_case(case: Case, inspector: Inspector) -> Trial:
    image = read_grey(case.path)
    inspection = inspector.inspect(image)
    result = inspection.result
    truth = np.zeros(image.shape, np.bool_) if case.label == GOOD else case.mask(image.shape)
    if truth is None or (case.label != GOOD and not truth.any()):
        return Trial(case, result, [], [], None, [])

    detected = (inspection.defect_map >= MAP_DEFECT) & (result.fault is None)
    cells = cv2.dilate(truth.view(np.uint8), np.ones((MAP_CELL_PX,) * 2, np.uint8), anchor=(0, 0))
    cells = cells[::MAP_CELL_PX, ::MAP_CELL_PX]
    # On the map's grid, so that a thin mask that breaks into pieces is one defect.
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cells)
    touched = np.bincount(labels[detected].astype(np.intp), minlength=count) > 0
    kinds = [GOOD]
    for x, y, width, height in (stats[1:, :4] * MAP_CELL_PX).tolist():
        kinds.append(case.kind_at((x, y, x + width, y + height)))
    hits = detected & (cells > 0)
    under = [_commonest(labels, hits, defect.box_px) for defect in result.defects]
    surface = cut_surface(image, inspection.outline) if inspection.outline else None
    return Trial(
        case,
        result,
        list(zip(kinds[1:], touched[1:].tolist(), strict=True)),
        [label > 0 for label in under],
        score_tiles(surface, truth, detected, labels, kinds) if surface else None,
        [(kinds[at], each) for at, each in zip(under, result.defects, strict=True) if at],
        (int(hits.sum()), int((detected | (cells > 0)).sum())),
    )


def _commonest(labels: Image, hits: Flags, box_px: Box) -> int:
    """The label that most of the box's hits lie on; 0 if it has none."""
    x0, y0, x1, y1 = (at // MAP_CELL_PX for at in box_px)
    cells = np.s_[y0 : y1 + 1, x0 : x1 + 1]
    return int(np.bincount(labels[cells][hits[cells]], minlength=1).argmax())
