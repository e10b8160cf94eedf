"""Paper that no taught board showed. A shifted print brings a strip of it to the board's edge.

With no template to subtract, a mark there must stand out from its surroundings by more than
anything in the print does: along the grain, across it, or both ways.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import MAP_CELL_PX, Fault
from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import Surface
from inspector.vision.grading.ignored import ignored_boxes_mm, paint_boxes
from inspector.vision.grading.rules import Rules
from inspector.vision.kernels.cells import CELL_PX, cell_greys

_LENGTHS_PX = (9, 25, 61)  # of the surroundings: for specks and scratches, spots, and stains
_REACH_PX = max(_LENGTHS_PX)
_STRIP_MM = 20.0  # further from known paper, faint and broad defects could hide
_MOST_UNJUDGED_MM2 = 400.0  # a skewed board's corner, which is still searched for spots
_TILE_PX, _TILES = 128, 48  # the print's strongest marks are sought in its liveliest tiles
_BLOCK_CELLS = 96
_MARGIN, _NOISE_GREY = 1.25, 3.0  # for rarer marks, and as the template has no noise


@dataclass(frozen=True)
class PrintContrast:
    """How far the print's own marks stand out, in grey levels."""

    greys: Floats  # [dark or bright][length and way]
    extremes: Floats  # its darkest and brightest grey, less its usual one

    @staticmethod
    def of(picture: Image, tone: float) -> "PrintContrast":
        each = _TILE_PX // CELL_PX
        darkest, brightest, _ = cell_greys(picture)
        tile, tiles = np.ones((each, each), np.uint8), np.s_[each // 2 :: each, each // 2 :: each]
        ranges = cv2.dilate(brightest, tile)[tiles] - cv2.erode(darkest, tile)[tiles]
        order = np.argsort(-ranges, axis=None, kind="stable")[:_TILES]
        rim, marks = _REACH_PX // 2, []
        for y, x in np.column_stack(np.unravel_index(order, ranges.shape)) * _TILE_PX - rim:
            piece = picture[max(y, 0) : y + _TILE_PX + 2 * rim, max(x, 0) : x + _TILE_PX + 2 * rim]
            marks.append(_standing_out(_smoothed(piece), tone).max(axis=(2, 3)))
        extremes = np.array([darkest.min(), brightest.max()]) - tone
        return PrintContrast(np.max(marks, axis=0).astype(float), extremes)

    def add_marks(
        self, pixels: Image, cells: Image, gain: float, tone: float, plain: Image
    ) -> None:
        """Put into `plain` what stands out in these cells of new paper, and in those beside them,
        whose tolerance is as wide.
        """
        for row, column in np.ndindex(*(-(-size // _BLOCK_CELLS) for size in cells.shape)):
            top, left = row * _BLOCK_CELLS, column * _BLOCK_CELLS
            block = cells[top : top + _BLOCK_CELLS, left : left + _BLOCK_CELLS]
            x, y, width, height = cv2.boundingRect(block)
            if not width:
                continue
            first = MAP_CELL_PX * (np.array([top + y, left + x]) - 2)
            (y0, x0), (y1, x1) = (
                np.maximum(first, 0),
                first + MAP_CELL_PX * np.array([height + 4, width + 4]),
            )
            above, before = min(y0, _REACH_PX), min(x0, _REACH_PX)
            around = pixels[y0 - above : y1 + _REACH_PX, x0 - before : x1 + _REACH_PX]
            within = plain[y0:y1, x0:x1]
            excess = self._excess(around, gain, tone)[above:, before:][
                : len(within), : within.shape[1]
            ]
            stronger = np.abs(excess) > np.abs(within - tone)
            within[stronger] = np.clip(tone + excess[stronger], 0, 255)

    def _excess(self, pixels: Image, gain: float, tone: float) -> Ints:
        """By how much each pixel is brighter (+) or darker (-) than anything in the print."""
        smooth = _smoothed(pixels)
        allowed, (darkest, brightest) = (
            np.nan_to_num(greys).clip(0, 255).astype(np.uint8)
            for greys in (
                gain * _MARGIN * self.greys[..., None, None] + _NOISE_GREY,
                tone + gain * _MARGIN * self.extremes + (-_NOISE_GREY, _NOISE_GREY),
            )
        )
        dark, bright = (np.maximum(_standing_out(smooth, tone), allowed) - allowed).max(axis=1)
        dark = np.maximum(dark, darkest - np.minimum(smooth, darkest))
        bright = np.maximum(bright, np.maximum(smooth, brightest) - brightest)
        return np.asarray(bright.astype(np.int16) - dark)


def _standing_out(smooth: Image, tone: float) -> Image:
    """Sound paper between two knots is no bright mark, so each must differ from the `tone` too."""

    def each_way(operation: int, sign: int) -> Iterator[Image]:
        most = cv2.addWeighted(smooth, 2 * sign, smooth, 0, -2 * sign * tone)
        for line in (np.ones((1, length_px), np.uint8) for length_px in _LENGTHS_PX):
            across, along = (
                np.minimum(cv2.morphologyEx(smooth, operation, way), most) for way in (line, line.T)
            )
            yield from (across, along, np.minimum(across, along))

    return np.array([[*each_way(cv2.MORPH_BLACKHAT, -1)], [*each_way(cv2.MORPH_TOPHAT, 1)]])


def _smoothed(pixels: Image) -> Image:
    return cv2.GaussianBlur(pixels, (3, 3), 0)


def check_known_paper(
    unseen: Flags, surface: Surface, pitch: Pitch, rules: Rules, doubt_mm: float
) -> None:
    """`unseen` are the cells of the surface's map that show new paper."""
    columns, rows = (
        2 * round((_STRIP_MM + doubt_mm) / (MAP_CELL_PX * mm_per_px)) + 1 for mm_per_px in pitch
    )
    far = cv2.erode(unseen.view(np.uint8), np.ones((rows, columns), np.uint8)) > 0
    if not (far := far & surface.cells_on_board).any():
        return
    boxes_mm = ignored_boxes_mm(rules, surface.outline, pitch)
    cells = np.count_nonzero(far > paint_boxes(boxes_mm, surface, pitch, MAP_CELL_PX)[0])
    if (area_mm2 := cells * MAP_CELL_PX**2 * pitch.across * pitch.along) > _MOST_UNJUDGED_MM2:
        raise NotInspectable(
            Fault.UNTAUGHT_SURFACE,
            f"{area_mm2 / 100:.0f} cm² of the board show paper that no taught board did: "
            "check its size and the paper's place, or teach with such boards too",
        )
