"""Look again without the defects that were found. A speck must not account for the stain, the
scratch or the rough patch around it.
"""

import cv2
import numpy as np

from inspector.protocol.messages import Defect
from inspector.vision.detectors.edges import EDGE
from inspector.vision.evidence import Evidence, Limits
from inspector.vision.findings.masks import Masks, keep_groups, mask_defects
from inspector.vision.geometry.mending import mended
from inspector.vision.geometry.surface import Surface

_HALO_PX = 2  # a mask ends where the defect has not quite faded


def without_defects(evidence: Evidence, masks: Masks, defects: list[Defect]) -> Surface:
    surface = evidence.surface
    rows, columns = surface.pixels.shape
    marked = masks.pixels[surface.top_px :, surface.left_px :][:rows, :columns]
    mask, halo = np.zeros(marked.shape, np.uint8), np.ones((2 * _HALO_PX + 1,) * 2, np.uint8)
    boxes_px = (
        np.array([defect.box_px for defect in defects]) - (surface.left_px, surface.top_px) * 2
    )
    boxes_px = np.clip(boxes_px + np.repeat((-_HALO_PX, _HALO_PX), 2), 0, (columns, rows) * 2)
    boxes_px = boxes_px[(boxes_px[:, :2] < boxes_px[:, 2:]).all(axis=1)]
    for x0, y0, x1, y1 in boxes_px:
        mask[y0:y1, x0:x1] |= cv2.dilate(marked[y0:y1, x0:x1], halo) > 0
    return mended(surface, mask, boxes_px, evidence.plain.pyramid[0])


def add_hidden(masks: Masks, again: Evidence, limits: Limits) -> bool:
    """Mark what is still over the first look's limits. Says whether there was any."""
    hidden = mask_defects(again, {key: limits[key] for key in limits.keys() - {EDGE}})
    # What only the second look finds was made by the mending.
    keep_groups(hidden, (hidden.scores > 1) & (masks.closeness > 1))
    if not hidden.scores.any():
        return False
    np.maximum(masks.scores, hidden.scores, out=masks.scores)
    np.maximum(masks.pixels, hidden.pixels, out=masks.pixels)
    return True
