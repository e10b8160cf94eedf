"""Places that are darker or brighter than their surroundings, or than the whole board.

Contrasts are logarithms of grey ratios, so that they do not change with the light.
"""

from collections.abc import Iterator

import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import kernel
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
from inspector.vision.kernels.cells import CELL_PIXELS
from inspector.vision.kernels.quantiles import median

_TONE_LEVEL = 3
_BROAD_LEVEL = 5  # its cells are larger than anything that the self-test draws
_GREY_STEPS = 2 * CELL_PIXELS  # a background is a cell's mean, or halfway between two
_LOGARITHMS = np.log1p(np.arange(256 * _GREY_STEPS) / (_GREY_STEPS * BLACK_GREY), dtype=np.float32)


class Spots(Detector):
    name = "spot"

    def respond(self, view: View) -> Iterator[Channel]:
        for level in range(1, len(view.plain.pyramid)):  # single pixels are the sensor's business
            cells = view.cells(level)
            for sign, response in _contrasts(cells, cells.around):
                # Only dark cells extend a defect: around a knot, sound wood shines.
                growth = Growth(cells.around, cells.noise_grey, extends=sign == DARK)
                yield Channel(ChannelId(Spots, sign, level), response, level, growth)

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        broad = channel.scale >= _BROAD_LEVEL
        return Prior(least_peak=0.02, handicap=2.5 if broad else None, stretch=0.8)

    @staticmethod
    def own_threshold(channel: Channel) -> float:
        """In step with the usual response on quiet surfaces, and with its root on lively ones."""
        lively = (2.2 if channel.level == 1 else 1.5) * channel.usual**0.5
        quiet = 0.03 + min(9 * channel.usual, 2.8 * channel.quantile(0.99))
        return channel.glare_allowance * min(lively, quiet)


class Tone(Detector):
    name = "tone"

    def respond(self, view: View) -> Iterator[Channel]:
        level = min(_TONE_LEVEL, len(view.plain.pyramid) - 1)
        cells = view.cells(level)
        usual = np.full(cells.total.shape, median(cells.total) / CELL_PIXELS, np.float32)
        for sign, response in _contrasts(cells, usual):
            growth = Growth(usual, cells.noise_grey, extends=False)
            yield Channel(ChannelId(Tone, sign), response, level, growth)

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        return Prior(least_peak=0.08)

    @staticmethod
    def own_threshold(channel: Channel) -> float:
        return 0.25 + 4 * channel.usual


def _contrasts(cells: Cells, background: Floats) -> Iterator[tuple[int, Floats]]:
    both = _log_ratios(cells.darkest, cells.brightest, background, cells.visible, _LOGARITHMS)
    return zip((DARK, BRIGHT), both, strict=True)


@kernel
def _log_ratios(
    darkest: Image, brightest: Image, background: Floats, visible: Image, logarithms: Floats
) -> Floats:
    """By how much each cell is darker than its background, and by how much brighter."""
    both, zero = np.empty((2, *background.shape), np.float32), np.float32(0)
    for y in range(len(background)):
        low, high, around, shown = darkest[y], brightest[y], background[y], visible[y]
        dark, bright = both[0, y], both[1, y]
        for x in range(len(around)):
            usual = logarithms[np.uint64(np.int32(around[x] * np.float32(_GREY_STEPS)))]
            dark[x] = usual - logarithms[np.uint64(low[x] * _GREY_STEPS)]
            bright[x] = logarithms[np.uint64(high[x] * _GREY_STEPS)] - usual
        for row in dark, bright:
            for x in range(len(row)):
                row[x] = max(row[x], zero) * np.float32(shown[x])
    return both
