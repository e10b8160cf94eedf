"""How near each cell of the defect map comes to any threshold."""

from itertools import groupby

import cv2
import numpy as np

from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Floats
from inspector.runtime.compiling import inner_kernel
from inspector.runtime.lanes import greater, load, store
from inspector.runtime.workers import Workers
from inspector.vision.detectors.detector import Channel
from inspector.vision.geometry.surface import Surface
from inspector.vision.kernels.bits import prefetch

_CELLS_PER_JOB = 64_000
_LANES, _AHEAD_CELLS = 16, 512


def closeness_of(thresholds: dict[Channel, float], surface: Surface, workers: Workers) -> Floats:
    """In each cell of the surface's map, the greatest response as a share of its threshold."""
    channels = sorted(thresholds, key=lambda channel: -channel.cell_px)
    total, before_px = np.zeros(channels[0].response.shape, np.float32), channels[0].cell_px
    for cell_px, alike in groupby(channels, lambda channel: channel.cell_px):
        scaled = {each: np.float32(1 / thresholds[each]) for each in alike}
        shape = next(iter(scaled)).response.shape
        total, before_px = _enlarged(total, before_px // cell_px, shape), cell_px
        _raise_by_all(total, scaled, workers)
    on_board = surface.cells_on_board
    return _enlarged(total, before_px // MAP_CELL_PX, on_board.shape) * on_board


def _raise_by_all(total: Floats, scaled: dict[Channel, np.float32], workers: Workers) -> None:
    def some(rows: slice) -> None:
        for channel, scale in scaled.items():
            response = np.ascontiguousarray(channel.response[rows], np.float32)
            _raise(total[rows], response, channel.row_peaks[rows], scale)

    workers.spans(some, len(total), -(-_CELLS_PER_JOB // total.shape[1]))


@inner_kernel
def _raise(total: Floats, response: Floats, row_peaks: Floats, scale: np.float32) -> None:
    columns = total.shape[1]
    for y in range(len(total)):
        if row_peaks[y] > 0:
            first, last = y * columns, (y + 1) * columns
            for at in range(first, last - _LANES + 1, _LANES):
                prefetch(response, at + _AHEAD_CELLS)
                store(
                    total, at, greater(load(response, at, _LANES) * scale, load(total, at, _LANES))
                )
            for at in range(last - columns % _LANES, last):
                store(total, at, greater(load(response, at, 1) * scale, load(total, at, 1)))


def _enlarged(cells: Floats, factor: int, shape: tuple[int, ...]) -> Floats:
    if factor == 1:
        return cells
    large = cv2.resize(cells, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
    return np.ascontiguousarray(large[: shape[0], : shape[1]])
