"""Scratches and cracks: two-sided ridges, pooled along winding paths."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from inspector.runtime.arrays import Floats, Ints
from inspector.vision.detectors.crowds import QUIET_CONTRAST, held_below_crowds
from inspector.vision.detectors.detector import (
    BRIGHT,
    DARK,
    Channel,
    ChannelId,
    Detector,
    Growth,
    Prior,
)
from inspector.vision.detectors.view import BLACK_GREY, Cells, View
from inspector.vision.kernels.cells import RIDGE_LENGTH_PX, cell_ridges
from inspector.vision.kernels.paths import STEPS, pool_paths

_HANDICAPS = (0.5, 0.5, 2.0)  # one for each level; on the last, grain looks like lines
_DIRECTIONS = ("across", "along", "falling", "rising")


class Lines(Detector):
    name = "line"

    def respond(self, view: View) -> Iterator[Channel]:
        for level, pixels in enumerate(view.plain.pyramid[: len(_HANDICAPS)]):
            ridges, cells = cell_ridges(pixels, view.workers), view.cells(level)
            weights = (1 / RIDGE_LENGTH_PX) / (cells.mean + BLACK_GREY)
            pooled = partial(_pooled, ridges, weights, cells, level)
            yield from view.workers.map(pooled, np.ndindex(ridges.shape[:2]))

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        return Prior(0.012, _HANDICAPS[channel.scale], stretch=1.4, least_spread=0.07)

    @staticmethod
    def own_threshold(channel: Channel) -> float:
        lively = 1.3 * channel.usual + 1.2 * channel.usual**0.5
        return held_below_crowds(channel, min(lively, QUIET_CONTRAST + 6 * channel.usual))


def _pooled(
    ridges: Ints, weights: Floats, cells: Cells, level: int, which: tuple[int, ...]
) -> Channel:
    sign, direction = (DARK, BRIGHT)[which[0]], which[1]
    response = pool_paths(ridges[which], weights, STEPS[direction], 1 if level else 2)
    response *= cells.visible
    growth = Growth(cells.around, cells.noise_grey, extends=sign == DARK, on_line=True)
    return Channel(ChannelId(Lines, sign, level, _DIRECTIONS[direction]), response, level, growth)
