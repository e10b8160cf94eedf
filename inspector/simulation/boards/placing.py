"""Lay a sheet or a board down: shifted, a little askew, and either way round."""

import cv2
import numpy as np

from inspector.acquisition.calibration.interpolation import LANES
from inspector.acquisition.calibration.warp import Warp
from inspector.runtime.arrays import Floats, Image


def placed(source: Image, to_source: Floats, columns: int, rows: int, beyond: int | None) -> Image:
    """`to_source` is affine. `beyond` the source lies this grey, or else its own reflection."""
    width = source.shape[1]
    if to_source[0, 0] < 0:
        source = cv2.flip(source, 1)
        to_source = np.array([[-1, 0, width - 1], [0, 1, 0]]) @ np.vstack([to_source, (0, 0, 1)])
    if beyond is None:
        xs = to_source[0] @ [[0, 0, columns, columns], [0, rows, 0, rows], [1, 1, 1, 1]]
        pad_px = max(int(np.ceil(max(-xs.min(), xs.max() - width + 1))), LANES - width, 0)
    else:
        pad_px = LANES // 2
    if pad_px:
        border = cv2.BORDER_REFLECT if beyond is None else cv2.BORDER_CONSTANT
        source = cv2.copyMakeBorder(
            source, pad_px, pad_px, pad_px, pad_px, border, value=(beyond or 0,)
        )
    turn, shift_px = to_source[:, :2].T, to_source[:, 2] + pad_px
    warp = Warp(lambda at: at @ turn + shift_px, range(columns), range(rows), source.shape[1])
    warp.fill(source, out := np.empty((rows, columns), np.uint8))
    return out
