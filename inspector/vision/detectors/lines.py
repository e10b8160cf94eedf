"""Scratches and cracks: two-sided ridges, pooled along winding paths."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.compiling import kernel
from inspector.vision.detectors.detector import (
    BRIGHT,
    DARK,
    LEAST_USUAL,
    Channel,
    ChannelId,
    Detector,
    Growth,
    Prior,
)
from inspector.vision.detectors.view import BLACK_GREY, Cells, View
from inspector.vision.kernels.cells import CELL_PIXELS
from inspector.vision.kernels.paths import STEPS, pool_paths
from inspector.vision.kernels.ridges import LENGTH_PX, ridge_roots

_LEVELS = 3
_DIRECTIONS = ("across", "along", "falling", "rising")
_LEAST_PEAK = 0.012  # under every taught limit, so fainter ridges need not be pooled
_QUIET_CONTRAST = 0.02  # what is fainter never counts
# Sound surfaces respond evenly: at each higher quantile, to at most so many times the lower one.
_EVEN = (0.995, 0.75, 8), (0.97, 0.75, 5), (0.9, 0.5, 6), (0.75, 0.25, 6), (0.5, 0.1, 6)
_LEAST_CELLS = 400  # for such quantiles


class Lines(Detector):
    name = "line"

    def respond(self, view: View) -> Iterator[Channel]:
        for level, pixels in enumerate(view.plain.pyramid[:_LEVELS]):
            cells = view.cells(level)
            roots = ridge_roots(pixels, _weights(cells.total, cells.visible), view.workers)
            pooled = partial(_pooled, roots, cells, level, _LEAST_PEAK if view.taught else 0.0)
            yield from view.workers.map(pooled, np.ndindex(roots.shape[:2]))

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        return Prior(_LEAST_PEAK, stretch=1.4, least_spread=0.07)

    @staticmethod
    def own_threshold(channel: Channel) -> float:
        lively = 1.3 * channel.usual + 1.2 * channel.usual**0.5
        thresholds = [channel.glare_allowance * min(lively, _QUIET_CONTRAST + 6 * channel.usual)]
        # A crowd of defects must not set its own threshold. Along the belt, it could be grain.
        if channel.id.variant != "along" and channel.response.size >= _LEAST_CELLS:
            for high, low, times in _EVEN:
                even = _QUIET_CONTRAST + times * max(channel.quantile(low), LEAST_USUAL)
                if channel.quantile(high) > even:
                    thresholds.append(even)
        return min(thresholds)


@kernel
def _weights(totals: Ints, visible: Image) -> Floats:
    """From a ridge to its contrast. `visible` may be of half the size.

    Off the board nothing counts: beside a long, skewed board the mirrored rim is wide, and each
    step in its edge draws a line across that.
    """
    weights, shift = np.empty(totals.shape, np.float32), int(visible.shape != totals.shape)
    shown = np.empty(2 * totals.shape[1], np.uint8)
    for y in range(len(totals)):
        source, sums, row = visible[y >> shift], totals[y], weights[y]
        if shift and y % 2 == 0:
            for x in range(len(source)):
                shown[2 * x] = shown[2 * x + 1] = source[x]
        source = shown if shift else source
        for x in range(len(row)):
            grey = np.float32(sums[x]) * np.float32(1 / CELL_PIXELS) + np.float32(BLACK_GREY)
            row[x] = np.float32(source[x]) * np.float32(1 / LENGTH_PX) / grey
    return weights


def _pooled(roots: Ints, cells: Cells, level: int, faint: float, which: tuple[int, ...]) -> Channel:
    sign, direction = (DARK, BRIGHT)[which[0]], which[1]
    response = pool_paths(
        roots[which], cells.total.shape[1], STEPS[direction], 1 if level else 2, faint
    )
    growth = Growth(cells.around, cells.noise_grey, extends=sign == DARK, on_line=True)
    return Channel(ChannelId(Lines, sign, level, _DIRECTIONS[direction]), response, level, growth)
