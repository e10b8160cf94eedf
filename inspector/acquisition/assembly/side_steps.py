"""Sharp steps across the belt that go on along it, as a board's sides do."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from inspector.runtime.arrays import Flags, Floats, Image, plain
from inspector.runtime.compiling import kernel

_CELL_ROWS, _CELL_PX = 8, 4
_LASTING_CELLS, _ASKEW_CELLS = 3, 7  # along the belt, and across it meanwhile
_REACH_CELLS = 7  # a skewed end begins before both its sides do
_PAD_CELLS = 3
_CAMERA_SHARE = 0.25  # of the grey, by which uncalibrated neighbours may differ


class Steps(NamedTuple):
    """In grey levels."""

    largest: Floats  # for each row: of the sharp steps near it that go on along the belt
    rises: Floats  # for each cell: from the one before it to the one after
    sharp: Floats  # for each cell: the largest sharp step beside it

    @property
    def usual(self) -> Floats:
        """For each row: of any kind."""
        return _by_row(np.median(np.abs(self.rises[:, ::5]), axis=1), len(self.largest))

    @property
    def throughout(self) -> Floats:
        """For each few columns: the mean sharp step there."""
        return np.asarray(self.sharp.mean(axis=0))


def side_steps(frame: Image, seams_px: Sequence[int] = (), ignored: Flags | None = None) -> Steps:
    """`seams_px` lie between cameras that differ. `ignored` is shaped like `Steps.throughout`."""
    cells, rises, sharp = _cell_steps(plain(frame))
    for at in (column // _CELL_PX for column in seams_px):
        seam = sharp[:, max(at - 2, 0) : at + 3]
        seam[seam < _CAMERA_SHARE * cells[:, at + _PAD_CELLS, None]] = 0
    sharp = np.asarray(cv2.dilate(sharp, np.ones((1, _ASKEW_CELLS), np.uint8)))
    if ignored is not None:
        sharp[:, ignored] = 0
    lasting = cv2.erode(sharp, np.ones((_LASTING_CELLS, 1), np.uint8)).max(axis=1, keepdims=True)
    largest = cv2.dilate(lasting, np.ones((_REACH_CELLS, 1), np.uint8))[:, 0]
    largest[[0, -1]] = np.maximum(largest, sharp.max(axis=1))[[0, -1]]  # the frame cuts these short
    return Steps(_by_row(largest, len(frame)), rises, sharp)


def _by_row(by_cell: Image, rows: int) -> Floats:
    return np.asarray(by_cell.take(np.arange(rows) // _CELL_ROWS, mode="clip"), np.float32)


@kernel
def _cell_steps(frame: Image) -> tuple[Floats, Floats, Floats]:
    """Each cell's grey, with a few more at both ends; its rise; and how much of that is sharp."""
    rows, columns = len(frame) // _CELL_ROWS, frame.shape[1] // _CELL_PX
    cells = np.empty((rows, columns + 2 * _PAD_CELLS), np.float32)
    rises, sharp = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.float32)
    sums, zero = np.empty(columns * _CELL_PX, np.uint16), np.float32(0)
    for y in range(rows):
        some, greys = frame[y * _CELL_ROWS :], cells[y]
        for x in range(len(sums)):
            total = np.uint16(0)
            for down in range(_CELL_ROWS):
                total = np.uint16(total + some[down, x])
            sums[x] = total
        for x in range(columns):
            total = np.uint16(0)
            for right in range(_CELL_PX):
                total = np.uint16(total + sums[x * _CELL_PX + right])
            greys[x + _PAD_CELLS] = np.float32(total) * np.float32(1 / (_CELL_ROWS * _CELL_PX))
        greys[:_PAD_CELLS], greys[-_PAD_CELLS:] = greys[_PAD_CELLS], greys[-_PAD_CELLS - 1]
        for x in range(columns):
            before, rise = greys[x + 2] - greys[x], greys[x + 4] - greys[x + 2]
            after = greys[x + 6] - greys[x + 4]
            # A slope goes on at each side of its steepest place, and a step does not.
            way = np.float32(rise > 0) - np.float32(rise < 0)
            slopes = max(before * way, zero) + max(after * way, zero)
            rises[y, x], sharp[y, x] = rise, abs(rise) - slopes * np.float32(0.5)
    return cells, rises, sharp
