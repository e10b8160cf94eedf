"""Look again without the defects that were found. A speck must not account for the stain, the
scratch or the rough patch around it.
"""

import cv2
import numpy as np

from inspector.protocol.messages import Defect
from inspector.vision.evidence import EDGE, Evidence, Limit
from inspector.vision.findings.masks import Marks, keep_groups, mark_defects
from inspector.vision.geometry.mending import mended
from inspector.vision.geometry.surface import Face

_HALO_PX = 2  # a mask ends where the defect has not quite faded


def without_defects(evidence: Evidence, marks: Marks, defects: list[Defect]) -> Face:
    face = evidence.face
    rows, columns = face.pixels.shape
    marked = marks.pixels[face.top_px :, face.left_px :][:rows, :columns]
    mask, halo = np.zeros(marked.shape, np.uint8), np.ones((2 * _HALO_PX + 1,) * 2, np.uint8)
    boxes_px = np.array([defect.box_px for defect in defects]) - (face.left_px, face.top_px) * 2
    boxes_px = np.clip(boxes_px + np.repeat((-_HALO_PX, _HALO_PX), 2), 0, (columns, rows) * 2)
    boxes_px = boxes_px[(boxes_px[:, :2] < boxes_px[:, 2:]).all(axis=1)]
    for x0, y0, x1, y1 in boxes_px:
        mask[y0:y1, x0:x1] |= cv2.dilate(marked[y0:y1, x0:x1], halo) > 0
    return mended(face, mask, boxes_px, evidence.pyramid[0])


def add_hidden(marks: Marks, again: Evidence, limits: dict[str, Limit]) -> bool:
    """Mark what is still over the first look's limits. Says whether there was any."""
    hidden = mark_defects(again, limits | {EDGE: Limit(np.inf, np.inf)})
    # What only the second look finds was made by the mending.
    keep_groups(hidden, (hidden.scores > 1) & (marks.closeness > 1))
    if not hidden.scores.any():
        return False
    np.maximum(marks.scores, hidden.scores, out=marks.scores)
    np.maximum(marks.pixels, hidden.pixels, out=marks.pixels)
    return True
