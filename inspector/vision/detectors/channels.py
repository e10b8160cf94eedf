"""Channels: maps of how much each place looks like one sort of defect at one scale.

Contrasts are logarithms of grey ratios, so that they do not change with the light. A level is
the face halved that many times.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.workers import Workers
from inspector.vision.kernels import cells, paths
from inspector.vision.kernels.halving import halve

Family = Literal["spot", "line", "tone", "texture", "widespread", "svm"]
DARK, BRIGHT = -1, 1
BLACK_GREY = 48  # added to both sides of a ratio, or noise in the dark would look like contrast

_LEVELS = 7
_LINE_LEVELS = 3
_TONE_LEVEL = 3
_LEAST_SIDE_PX = 10
_SAMPLE = 2000
_LEAST_USUAL = 0.002
_SHADES = ((DARK, "dark"), (BRIGHT, "bright"))
_DIRECTIONS = ("across", "along", "falling", "rising")


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    family: Family
    response: Floats  # zero off the board
    level: int = 0
    sign: int = 0
    background: Floats | None = None  # the grey that each cell was compared with
    noise_grey: float = 0.0  # how far a sound cell's extreme usually lies from that

    @property
    def cell_px(self) -> int:
        return max(MAP_CELL_PX, cells.CELL_PX << self.level)

    @cached_property
    def peak(self) -> float:
        return float(self.response.max())

    @cached_property
    def usual(self) -> float:
        """The response of this board's sound parts, even where those are the lesser part."""
        return max(_LEAST_USUAL, min(self.quantile(0.75), 3 * self.quantile(0.25)))

    def quantile(self, share: float) -> float:
        return float(self._sample[int(share * len(self._sample))]) if self._sample.size else 0.0

    @cached_property
    def _sample(self) -> Floats:
        some = self.response.ravel()[:: self.response.size // _SAMPLE | 1]
        responding = some[some > 0]
        # On a perfectly flat surface only the defects respond at all.
        return np.sort(responding if responding.size > 0.1 * some.size else some)


def pyramid_of(pixels: Image) -> list[Image]:
    levels = [pixels]
    while len(levels) < _LEVELS and min(levels[-1].shape) >= 2 * _LEAST_SIDE_PX - 1:
        levels.append(halve(levels[-1]))
    return levels


def contrast_channels(pyramid: list[Image], on_board: Flags, workers: Workers) -> list[Channel]:
    """Spots, lines and tone. `on_board` has one flag for each cell of the defect map."""
    visible: list[Image] = [on_board.astype(np.float32)] * 2
    while len(visible) < len(pyramid):
        visible.append(cv2.dilate(visible[-1], np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2])

    def of_levels(levels: range) -> list[Channel]:
        return [
            channel for at in levels for channel in _of_level(pyramid, at, visible[at], workers)
        ]

    coarser = workers.start(lambda: of_levels(range(1, len(pyramid))))
    return of_levels(range(1)) + coarser()


def _of_level(pyramid: list[Image], level: int, visible: Floats, workers: Workers) -> list[Channel]:
    pixels, channels = pyramid[level], []
    darkest, brightest, mean = cells.cell_greys(pixels)
    some = slice(None, None, mean.size // _SAMPLE | 1)
    noise_grey = (
        float(np.quantile(brightest.ravel()[some] - darkest.ravel()[some], 0.35)) / 1.7 + 0.3
    )
    if level == 0:  # single pixels are the sensor's business
        around = cv2.blur(mean[::2, ::2], (3, 3))
    else:
        around = cv2.medianBlur(mean, 5)
        backgrounds: dict[Family, Floats] = {"spot": around}
        if level == min(_TONE_LEVEL, len(pyramid) - 1):
            backgrounds["tone"] = np.full_like(mean, np.median(mean))
        for family, background in backgrounds.items():
            for (sign, shade), extreme in zip(_SHADES, (darkest, brightest), strict=True):
                contrast = sign * np.log((extreme + BLACK_GREY) / (background + BLACK_GREY))
                response = np.maximum(contrast, 0) * visible
                name = f"{shade} {family}" + (f" {level}" if family == "spot" else "")
                channels.append(
                    Channel(name, family, response, level, sign, background, noise_grey)
                )
    if level < _LINE_LEVELS:
        lines = _lines(pixels, level, mean, visible, workers)
        channels += [replace(each, background=around, noise_grey=noise_grey) for each in lines]
    return channels


def _lines(
    pixels: Image, level: int, mean: Floats, visible: Floats, workers: Workers
) -> list[Channel]:
    ridges = cells.cell_ridges(pixels, workers)
    weights = (1 / cells.RIDGE_LENGTH_PX) / (mean + BLACK_GREY)

    def pooled(which: tuple[int, ...]) -> Channel:
        (sign, shade), direction = _SHADES[which[0]], which[1]
        response = paths.pool_paths(
            ridges[which], weights, paths.STEPS[direction], 1 if level else 2
        )
        response *= visible
        name = f"{shade} line {level} {_DIRECTIONS[direction]}"
        return Channel(name, "line", response, level, sign)

    return workers.map(pooled, np.ndindex(ridges.shape[:2]))
