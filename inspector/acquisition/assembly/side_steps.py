"""Sharp steps across the belt that go on along it, as a board's sides do."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from inspector.runtime.arrays import Flags, Floats, Image

_CELL_ROWS, _CELL_PX = 8, 4
_LASTING_CELLS, _ASKEW_CELLS = 3, 7  # along the belt, and across it meanwhile
_REACH_CELLS = 7  # a skewed end begins before both its sides do
_CAMERA_SHARE = 0.25  # of the grey, by which uncalibrated neighbours may differ


class Steps(NamedTuple):
    """In grey levels."""

    largest: Floats  # for each row: of the sharp steps near it that go on along the belt
    usual: Floats  # for each row: of any kind
    throughout: Floats  # for each few columns: the mean sharp step there


def side_steps(frame: Image, seams_px: Sequence[int] = (), ignored: Flags | None = None) -> Steps:
    """`seams_px` lie between cameras that differ. `ignored` is shaped like `Steps.throughout`."""
    rows, columns = len(frame) // _CELL_ROWS, frame.shape[1] // _CELL_PX
    whole = frame[: rows * _CELL_ROWS, : columns * _CELL_PX]
    sums = whole.reshape(rows, _CELL_ROWS, -1).sum(axis=1, dtype=np.uint16).astype(np.float32)
    cells = cv2.resize(sums, (columns, rows), interpolation=cv2.INTER_AREA) / _CELL_ROWS
    cells = np.pad(cells, ((0, 0), (3, 3)), "edge")
    rises = cells[:, 2:] - cells[:, :-2]
    step = rises[:, 2:-2]
    # A slope goes on at each side of its steepest place, and a step does not.
    slopes = (np.maximum(each * np.sign(step), 0) for each in (rises[:, :-4], rises[:, 4:]))
    sharp = np.abs(step) - (next(slopes) + next(slopes)) / 2
    for at in (column // _CELL_PX for column in seams_px):
        seam = sharp[:, max(at - 2, 0) : at + 3]
        seam[seam < _CAMERA_SHARE * cells[:, at + 3, None]] = 0
    sharp = cv2.dilate(sharp, np.ones((1, _ASKEW_CELLS), np.uint8))
    if ignored is not None:
        sharp[:, ignored] = 0
    lasting = cv2.erode(sharp, np.ones((_LASTING_CELLS, 1), np.uint8)).max(axis=1, keepdims=True)
    largest = cv2.dilate(lasting, np.ones((_REACH_CELLS, 1), np.uint8))[:, 0]
    largest[[0, -1]] = np.maximum(largest, sharp.max(axis=1))[[0, -1]]  # the frame cuts these short
    of_row = np.minimum(np.arange(len(frame)) // _CELL_ROWS, rows - 1)
    usual = np.median(np.abs(step[:, ::5]), axis=1)
    return Steps(np.asarray(largest[of_row], np.float32), usual[of_row], sharp.mean(axis=0))
