"""What detectors look at. Work that several of them need is done once, by the first to ask."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.workers import Workers
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors.u_net import Network
from inspector.vision.geometry.surface import Surface
from inspector.vision.geometry.template import Plain, Template
from inspector.vision.kernels.cells import CELL_PIXELS, cell_greys
from inspector.vision.kernels.halving import pyramid_of
from inspector.vision.kernels.quantiles import quantile

BLACK_GREY = 48  # added to both sides of a ratio, or noise in the dark would look like contrast
SAMPLE_CELLS = 2000  # enough for a quantile
_QUIET_SHARE, _RANGE_PER_NOISE, _ROUNDING_GREY = 0.35, 1.7, 0.3


@dataclass
class _Shared:
    workers: Workers
    _locks: dict[Hashable, Lock] = field(default_factory=dict, init=False)
    _results: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def once[Result](self, key: Hashable, work: Callable[[], Result]) -> Result:
        with self._locks.setdefault(key, Lock()):
            if key not in self._results:
                self._results[key] = work()
            return cast(Result, self._results[key])


class Cells(NamedTuple):
    """The greys of each 4 x 4 px of one level."""

    darkest: Image
    brightest: Image
    total: Ints  # of all sixteen pixels
    around: Floats  # the grey near each cell of a channel
    noise_grey: float
    visible: Image  # 1 for each cell of a channel that holds real surface


@dataclass
class View(_Shared):
    """One board."""

    surface: Surface
    template: Template | None
    taught: bool = False  # or else its thresholds follow from its own faintest responses

    @property
    def plain(self) -> Plain:
        """The surface less its print, if it has one."""

        def work() -> Plain:
            pyramid = pyramid_of(self.surface.pixels, self.workers)
            if self.template is None:
                return Plain(pyramid)
            return self.template.take_away(self.surface, pyramid, self.workers)

        return self.once("plain", work)

    def cells(self, level: int) -> Cells:
        def work() -> Cells:
            darkest, brightest, total = cell_greys(self.plain.pyramid[level])
            some = slice(None, None, total.size // SAMPLE_CELLS | 1)
            ranges = brightest.ravel()[some] - darkest.ravel()[some]
            noise = float(quantile(ranges, _QUIET_SHARE)) / _RANGE_PER_NOISE + _ROUNDING_GREY
            if level:
                around: Image = cv2.medianBlur(total, 5).astype(np.float32)
            else:
                around = cv2.boxFilter(total[::2, ::2], cv2.CV_32F, (3, 3))
            around *= 1 / CELL_PIXELS
            return Cells(darkest, brightest, total, around, noise, self._visible(level))

        return self.once(("cells", level), work)

    def _visible(self, level: int) -> Image:
        if level < 2:  # no channel is finer than the defect map
            return self.surface.cells_on_board.view(np.uint8)
        finer = self.cells(level - 1).visible
        return cv2.dilate(finer, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2].copy()


@dataclass
class GoodBoards(_Shared):
    """What a teaching has to learn from."""

    surfaces: Sequence[Callable[[], Surface]] = ()
    tile_px: int = 0  # the tiles, and the width of a GLDM level, that suit them
    grey_step: int = 0
    classifier: Classifier | None = None
    network: Network | None = None
