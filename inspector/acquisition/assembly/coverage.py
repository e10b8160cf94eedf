"""Which rows and columns of a strip show something other than the bare belt."""

from collections.abc import Iterable

import numpy as np

from inspector.config import Settings
from inspector.runtime.arrays import Flags, Image, Ints
from inspector.runtime.compiling import kernel

_BLOCK_PX = 32


def covered_rows(pixels: Image, settings: Settings, blind_cameras: Iterable[int] = ()) -> Flags:
    seen = np.ones(pixels.shape[1], np.bool_)
    for camera in blind_cameras:
        seen[settings.cameras.band(camera)] = False
    blocks = seen[: len(seen) - len(seen) % _BLOCK_PX].reshape(-1, _BLOCK_PX).all(axis=1)
    belt = settings.belt
    return _rows_unlike_belt(pixels, np.asarray(blocks), belt.grey, belt.tolerance_grey)


def covered_columns(pixels: Image, settings: Settings) -> Ints:
    belt = settings.belt
    off_belt = np.abs(pixels.sum(axis=0, dtype=np.int32) - belt.grey * len(pixels))
    return np.flatnonzero(off_belt > belt.tolerance_grey * len(pixels))


@kernel
def _rows_unlike_belt(pixels: Image, blocks: Flags, belt_grey: int, tolerance: int) -> Flags:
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
