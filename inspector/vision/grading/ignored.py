"""The parts of a board that the rules ignore, as pixels."""

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Floats, Image, Ints
from inspector.vision.geometry.mending import mended
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.surface import Surface
from inspector.vision.grading.rules import Rules

_PAST_EDGE_MM = 5.0  # so that a zone which ends at the edge takes in its last pixels


def ignored_boxes_mm(rules: Rules, outline: Outline, pitch: Pitch) -> Floats:
    """The ignored zones and the edge margin, as rows of x0, y0, x1, y1 on the board."""
    (width_mm, length_mm), margin_mm = outline.size_mm(pitch), rules.edge_margin_mm
    boxes = [
        (zone.x_mm[0], zone.y_mm[0], zone.x_mm[1], zone.y_mm[1])
        for zone in rules.zone.values()
        if zone.ignore
    ]
    far = np.inf
    if margin_mm and outline.whole_width:
        boxes += [(-far, -far, margin_mm, far), (width_mm - margin_mm, -far, far, far)]
    if margin_mm and outline.whole_length:
        boxes += [(-far, -far, far, margin_mm), (-far, length_mm - margin_mm, far, far)]
    ends_mm = np.array((width_mm, length_mm) * 2) + _PAST_EDGE_MM
    return np.asarray(np.clip(np.reshape(boxes, (-1, 4)), -_PAST_EDGE_MM, ends_mm))


def covered(
    surface: Surface, boxes_mm: Floats, pitch: Pitch, plain: Image | None = None
) -> Surface:
    """With these boxes mended; the very same surface if there are none."""
    return (
        mended(surface, *paint_boxes(boxes_mm, surface, pitch), plain) if len(boxes_mm) else surface
    )


def paint_boxes(
    boxes_mm: Floats, surface: Surface, pitch: Pitch, cell_px: int = 1
) -> tuple[Image, Ints]:
    """A mask of the surface, in cells of this size, and the upright box around each in it."""
    rows, columns = (-(-size // cell_px) for size in surface.pixels.shape)
    mask = np.zeros((rows, columns), np.uint8)
    corners_mm = boxes_mm[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    corners = (
        surface.outline.image_px(corners_mm, pitch) - (surface.left_px, surface.top_px)
    ) // cell_px
    for polygon in corners.astype(np.int32):
        cv2.fillConvexPoly(mask, polygon, (1,))
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1) + 1]).astype(np.int64)
    return mask, np.clip(boxes, 0, (columns, rows) * 2)
