"""What is belt. A line knows it from its settings; an image shows it at its borders."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import cv2
import numpy as np

from inspector.config import BELT_MAX_GREY, Settings
from inspector.runtime.arrays import Flags, Image, Ints
from inspector.runtime.compiling import kernel

_BLOCK_PX = 32
_MIN_STEP_GREY = 7  # a board is at least twice this much brighter than the belt
_MIN_BORDER_SHARE = 0.3  # of one side of the frame is dark where there is belt


class Belt(NamedTuple):
    grey: float
    tolerance_grey: float  # anything further from `grey` lies on the belt

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.belt.grey, settings.belt.tolerance_grey)

    def covered_rows(self, pixels: Image, unseen: Iterable[slice] = ()) -> Flags:
        """Whether each row shows something other than belt, outside the `unseen` columns."""
        seen = np.ones(pixels.shape[1], np.bool_)
        for columns in unseen:
            seen[columns] = False
        blocks = seen[: len(seen) - len(seen) % _BLOCK_PX].reshape(-1, _BLOCK_PX).all(axis=1)
        return _rows_unlike_belt(pixels, np.asarray(blocks), self.grey, self.tolerance_grey)

    def covered_columns(self, pixels: Image) -> Ints:
        off_belt = np.abs(pixels.sum(axis=0, dtype=np.int32) - self.grey * len(pixels))
        return np.flatnonzero(off_belt > self.tolerance_grey * len(pixels))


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
        float(np.median(part))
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


@kernel
def _rows_unlike_belt(pixels: Image, blocks: Flags, belt_grey: float, tolerance: float) -> Flags:
    """Darker counts as well as brighter, so that a black board is seen and gets its reject."""
    covered = np.zeros(len(pixels), np.bool_)
    for y in range(len(pixels)):
        unlike = 0
        for block in range(len(blocks)):
            some = pixels[y, block * _BLOCK_PX :]
            total = np.uint16(0)
            for x in range(_BLOCK_PX):
                total = np.uint16(total + some[x])
            if blocks[block] and abs(total / _BLOCK_PX - belt_grey) > tolerance:
                unlike += 1
            if unlike == 2:
                covered[y] = True
                break
    return covered
