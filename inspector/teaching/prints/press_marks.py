"""Spots that many boards have and the others lack. Where the paper hardly moves on the board, a
template's tolerance would otherwise take them in.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Floats, Image
from inspector.teaching.prints.copies import Copies
from inspector.teaching.repeated_defects import RepeatedDefect, are_many, around_mm
from inspector.vision.geometry.warp import rotation_by
from inspector.vision.kernels.cells import CELL_PX, cell_greys

_STILL_PAPER_MM = 12.0
_PRESS_MARK_GREY = 6.0
_STEPS_PX = 3 * (np.argwhere(np.ones((3, 3))) - 1)


def press_marks(laid: Copies, pitch: Pitch) -> Iterator[RepeatedDefect]:
    for way in 1, -1:
        if len(copies := [copy for copy in laid.copies if copy.way == way]) > 1:
            if laid.endless:  # all in the first one's repeat
                rows, top = laid.shape[0], copies[0].top_px
                copies = [
                    each.moved(0, rows * round((top - each.top_px) / rows)) for each in copies
                ]
            corners_mm = np.array([copy.pose.corner_px for copy in copies]) * pitch
            if np.ptp(corners_mm, axis=0).max() <= _STILL_PAPER_MM:
                yield from _marks(Copies.framed(copies), way, pitch)


def _marks(laid: Copies, way: int, pitch: Pitch) -> Iterator[RepeatedDefect]:
    copies, picture = laid.copies, laid.paper().picture
    corners_px = np.array([copy.pose.corner_px for copy in copies])
    sheets = np.zeros((len(copies), *laid.shape), np.uint8)
    for sheet, (place, layer) in zip(sheets, laid.layers(), strict=True):
        sheet[place] = layer
    darkest, brightest, _ = cell_greys(picture)
    odd = laid.variation(picture)[0] - (brightest - darkest) / 2
    _, _, stats, _ = cv2.connectedComponentsWithStats(
        cv2.dilate((odd > _PRESS_MARK_GREY).view(np.uint8), np.ones((3, 3), np.uint8))
    )
    # A press mark stays with the board, so on the print it moves against the paper.
    moves_px = corners_px - corners_px.mean(axis=0)
    for left, top, width, height in (stats[1:, :4] * CELL_PX).tolist():
        middle_px = np.array([left + width / 2, top + height / 2])
        # The marks lie a little apart on the paper, so their middle is only nearly known.
        tried = [_greys_at(middle_px + step + moves_px, sheets, picture) for step in _STEPS_PX]
        shown, offs = max(tried, key=lambda each: np.diff(np.sort(each[1])).max())
        boxes = [cv2.getRectSubPix(each, (width, height), middle_px.tolist()) for each in sheets]
        edges = np.array([cv2.Laplacian(box, cv2.CV_32F, ksize=5).std() for box in boxes])
        marked = offs > (offs.min() + offs.max()) / 2
        if marked.any() and edges[marked].mean() < edges[~marked].mean():  # a mark has a rim
            marked = ~marked
        # The boards fall into two groups, which no blur or misplacement of the print gives.
        apart = np.diff(np.sort(offs)).max() > max(float(np.ptp(offs)) / 3, 2 * _PRESS_MARK_GREY)
        if shown.all() and apart and are_many(int(marked.sum()), len(copies)):
            box_px = np.array([[left, top], [left + width, top + height]]) - corners_px.mean(axis=0)
            box_px = np.sort(
                box_px if way > 0 else np.array(copies[0].pose.size_px) - box_px, axis=0
            )
            box_mm = box_px @ rotation_by(copies[0].pose.turn) * pitch
            length_mm = (max(width, height) - 2 * CELL_PX) * max(pitch)
            yield RepeatedDefect(
                "spot", around_mm(box_mm.reshape(1, 4)), length_mm, int(marked.sum())
            )


def _greys_at(places_px: Floats, sheets: Image, picture: Image) -> tuple[Image, Floats]:
    """A cell of each sheet, and by how much it is brighter than the picture there."""
    pairs = [
        [cv2.getRectSubPix(each, (CELL_PX, CELL_PX), at) for each in (sheet, picture)]
        for sheet, at in zip(sheets, places_px.tolist(), strict=True)
    ]
    shown, usual = np.array(pairs).swapaxes(0, 1)
    return shown, shown.mean(axis=(1, 2)) - usual.mean(axis=(1, 2))
