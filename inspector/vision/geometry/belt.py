"""What the borders of an image show of the belt, and how a dark one is recognised there."""

from typing import NamedTuple

import cv2
import numpy as np

from inspector.config import BELT_MAX_GREY
from inspector.runtime.arrays import Floats, Image
from inspector.vision.kernels.quantiles import median

LEAST_STEP_GREY = 6  # a board that differs less from the belt cannot be told from it
TOO_ALIKE = (
    "the board cannot be told from the belt, as both have nearly the same grey: use a belt of "
    "another shade for this decor, or more light if both are dark"
)
_BORDER = slice(1, 7)  # a resampled image's outermost pixel may be spoilt
_MIN_STEP_GREY = 7  # a board is at least twice this much brighter than the belt
_MIN_BORDER_SHARE = 0.3  # of one side of the frame is dark where there is belt


class Belt(NamedTuple):
    grey: float
    tolerance_grey: float  # anything further from `grey` lies on the belt


def border_greys(pixels: Image | Floats) -> tuple[Floats, Floats]:
    """Of each row, at its left end and at its right."""
    left, right = (
        each[:, _BORDER].mean(axis=1, dtype=np.float32) for each in (pixels, pixels[:, ::-1])
    )
    return left, right


def agreed_greys(one: Floats, other: Floats, usual: Floats | float) -> Floats:
    """What both borders show runs right across. What only one shows is dirt, shadow or board."""
    both = np.clip(usual, np.minimum(one, other), np.maximum(one, other)).astype(np.float32)
    return np.asarray(cv2.medianBlur(both[None], 5)[0])


def may_be_belt(grey: float) -> bool:
    return grey <= BELT_MAX_GREY


def find_belt(coarse: Image) -> tuple[Belt | None, int]:
    """The belt, if a side of this reduced image shows it; and the median grey of the rest."""
    grey, mottle_grey = _belt_greys(coarse)
    if grey is None:
        return None, _median(coarse)
    board_grey = _median(coarse, above=grey + 2 * _MIN_STEP_GREY)
    # Close to the belt, so that a dark defect at the edge stays part of the board.
    tolerance_grey = max(_MIN_STEP_GREY, min(3 * mottle_grey, 0.12 * (board_grey - grey)))
    return Belt(grey, tolerance_grey), board_grey


def _belt_greys(coarse: Image) -> tuple[float | None, float]:
    """The belt's tone where it is brightest, or None if no side of the frame shows belt; and how
    much that tone varies.
    """
    filled = np.flatnonzero(coarse.max(axis=1))
    if not filled.size:
        return None, 0
    seen = coarse[filled[0] : filled[-1] + 1]  # the line leaves the rows past a board blank
    borders = (seen[:, 0], seen[:, -1], seen[0], seen[-1])
    dark = [edge[edge <= BELT_MAX_GREY] for edge in borders]
    belts = [
        float(median(part))
        for part, edge in zip(dark, borders, strict=True)
        if part.size >= _MIN_BORDER_SHARE * edge.size
    ]
    if not belts:
        return (0.0 if len(seen) < len(coarse) else None), BELT_MAX_GREY
    # A dark board that the frame cuts must not raise the estimate to its own tone.
    board_grey = _median(seen, above=BELT_MAX_GREY)
    if np.count_nonzero(seen > BELT_MAX_GREY) < 0.02 * seen.size:
        board_grey = _median(seen, above=min(belts) + 2 * _MIN_STEP_GREY) or 255
    belt_grey = max(belt for belt in belts if belt <= (min(belts) + board_grey) / 2)
    low, high = np.quantile(np.concatenate(dark), (0.05, 0.95))
    return belt_grey, float(high - low)


def _median(cells: Image, above: float = 0) -> int:
    """Of the greys over `above`; 0 if there are none."""
    counts = cv2.calcHist([cells], [0], None, [256], [0, 256]).ravel()
    counts[: int(above) + 1] = 0
    return int(np.searchsorted(counts.cumsum(), 0.5 * counts.sum()))
