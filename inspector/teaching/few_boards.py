"""Teaching paper from a few boards. They are too few to show what is unusual among them, so each
is held against itself, less the print that the others show.
"""

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import MAP_CELL_PX, Defect
from inspector.teaching.repeated_defects import defects_over, untaught_limits
from inspector.vision.detectors.texture import Texture
from inspector.vision.detectors.view import BLACK_GREY
from inspector.vision.evidence import Evidence, Peaks
from inspector.vision.geometry.surface import Surface
from inspector.vision.kernels.halving import halve

LEAST_BOARDS = 3
ENOUGH_BOARDS = 10  # for natural material, and to know a bad board by the others
_PLAIN_CONTRAST = 0.007  # sound spruce has twice this, and heavy embossing half
_MOST_MARKS, _MOST_MARKED_SHARE = 30, 0.1
_MOST_OVER_USUAL = 1.3

Marks = dict[str, list[Defect]]  # by the board's name


def is_plain(surface: Surface) -> bool:
    grey = halve(halve(surface.pixels)).astype(np.float32) + BLACK_GREY
    return bool(
        np.quantile(np.abs(grey / cv2.blur(grey, (25, 25)) - 1)[::3, ::3], 0.68) < _PLAIN_CONTRAST
    )


def own_marks(evidence: Evidence, pitch: Pitch) -> list[Defect]:
    """What untaught scoring finds. On paper that no other board shows, it is taken for design."""
    surface, unseen = evidence.surface, evidence.plain.unseen
    if evidence.mismatch:
        return []
    defects = defects_over(evidence, untaught_limits(evidence), pitch)
    if unseen is None:
        return defects
    near = cv2.dilate(unseen.view(np.uint8), np.ones((7, 7), np.uint8))

    def on_known_paper(defect: Defect) -> bool:
        box_px = np.subtract(defect.box_px, (surface.left_px, surface.top_px) * 2)
        x0, y0, x1, y1 = np.maximum(box_px, 0) // MAP_CELL_PX
        return not near[y0 : y1 + 1, x0 : x1 + 1].all()

    return list(filter(on_known_paper, defects))


def too_marked(marks: list[Defect], evidence: Evidence, pitch: Pitch) -> bool:
    area_mm2 = evidence.surface.pixels.size * pitch.across * pitch.along
    marked_mm2 = sum(mark.area_mm2 for mark in marks)
    return len(marks) > _MOST_MARKS or marked_mm2 > _MOST_MARKED_SHARE * area_mm2


def steadied(peaks: list[Peaks], printed: bool) -> list[Peaks]:
    """So that one board's chip or faint mark sets no threshold. A print's odd tiles are its
    design, which any board may show, so there the highest peak counts for all.
    """
    boards = [dict(board) for board in peaks]
    for key in {key for board in boards for key in board}:
        known = [board[key] for board in boards if key in board]
        least = max(known) if printed and key.detector is Texture else 0.0
        most = max(least, _MOST_OVER_USUAL * float(np.median(known)))
        for board in boards:
            if key in board:
                board[key] = min(max(board[key], least), most)
    return boards
