"""Scratches and cracks: two-sided ridges, pooled along winding paths."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Ints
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
from inspector.vision.kernels.cells import RIDGE_LENGTH_PX, cell_ridges
from inspector.vision.kernels.paths import STEPS, pool_paths

_LEVELS = 3
_DIRECTIONS = ("across", "along", "falling", "rising")
_QUIET_CONTRAST = 0.02  # what is fainter never counts
# Sound surfaces respond evenly: at each higher quantile, to at most so many times the lower one.
_EVEN = (0.995, 0.75, 8), (0.97, 0.75, 5), (0.9, 0.5, 6), (0.75, 0.25, 6), (0.5, 0.1, 6)
_LEAST_CELLS = 400  # for such quantiles


class Lines(Detector):
    name = "line"

    def respond(self, view: View) -> Iterator[Channel]:
        for level, pixels in enumerate(view.plain.pyramid[:_LEVELS]):
            ridges, cells = cell_ridges(pixels, view.workers), view.cells(level)
            # Off the board nothing counts: beside a long, skewed board the mirrored rim is wide,
            # and each step in its edge draws a line across that.
            visible = cells.visible if level else _doubled(cells.visible, cells.mean.shape)
            weights = (1 / RIDGE_LENGTH_PX) / (cells.mean + BLACK_GREY) * visible
            pooled = partial(_pooled, ridges, weights, cells, level)
            yield from view.workers.map(pooled, np.ndindex(ridges.shape[:2]))

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        return Prior(0.012, stretch=1.4, least_spread=0.07)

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


def _doubled(cells: Floats, shape: tuple[int, ...]) -> Floats:
    doubled = cv2.resize(cells, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    return np.asarray(doubled[: shape[0], : shape[1]])


def _pooled(
    ridges: Ints, weights: Floats, cells: Cells, level: int, which: tuple[int, ...]
) -> Channel:
    sign, direction = (DARK, BRIGHT)[which[0]], which[1]
    response = pool_paths(ridges[which], weights, STEPS[direction], 1 if level else 2)
    growth = Growth(cells.around, cells.noise_grey, extends=sign == DARK, on_line=True)
    return Channel(ChannelId(Lines, sign, level, _DIRECTIONS[direction]), response, level, growth)
