"""Paper that no taught board showed. A shifted print brings a strip of it to the board's edge.

With no template to subtract, a mark there must stand out from its surroundings by more than
anything in the print does: along the grain, across it, or both ways.
"""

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
_SCRATCH_PX = 5, 9  # at most as wide, and at least as long
_RIM_PX = max(_LENGTHS_PX) - 1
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
        firsts = np.column_stack(np.unravel_index(order, ranges.shape)) * _TILE_PX
        windows = (_window(picture, first, first + _TILE_PX) for first in firsts)
        marks = [_standing_out(window, tone).max(axis=(2, 3)) for window in windows]
        extremes = np.array([darkest.min(), brightest.max()]) - tone
        return PrintContrast(np.max(marks, axis=0).astype(float), extremes)

    def add_marks(
        self, surface: Surface, cells: Image, gain: float, tone: float, plain: Image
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
            first = MAP_CELL_PX * np.maximum(np.array([top + y, left + x]) - 2, 0)
            last = np.minimum(
                MAP_CELL_PX * (np.array([top + y + height, left + x + width]) + 2), plain.shape
            )
            rows, columns = (
                np.arange(*ends) for ends in zip(first - _RIM_PX, last + _RIM_PX, strict=True)
            )
            on_board = surface.on_board(rows.clip(0), columns.clip(0))
            on_board[(rows < 0) | (rows >= len(plain))] = False
            on_board[:, (columns < 0) | (columns >= plain.shape[1])] = False
            excess = self._excess(_window(surface.pixels, first, last), on_board, gain, tone)
            within = plain[first[0] : last[0], first[1] : last[1]]
            stronger = np.abs(excess) > np.abs(within - tone)
            within[stronger] = np.clip(tone + excess[stronger], 0, 255)

    def _excess(self, smooth: Image, on_board: Flags, gain: float, tone: float) -> Ints:
        """By how much each pixel is brighter (+) or darker (-) than anything in the print."""
        allowed, (darkest, brightest) = (
            np.nan_to_num(greys).clip(0, 255).astype(np.uint8)
            for greys in (
                gain * _MARGIN * self.greys[..., None, None] + _NOISE_GREY,
                tone + gain * _MARGIN * self.extremes + (-_NOISE_GREY, _NOISE_GREY),
            )
        )
        dark, bright = (np.maximum(_standing_out(smooth, tone, on_board), allowed) - allowed).max(
            axis=1
        )
        smooth = smooth[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX]
        dark = np.maximum(dark, darkest - np.minimum(smooth, darkest))
        bright = np.maximum(bright, np.maximum(smooth, brightest) - brightest)
        return np.asarray(bright.astype(np.int16) - dark)


def _standing_out(smooth: Image, tone: float, on_board: Flags | None = None) -> Image:
    """[dark or bright][length and way], for all but a rim of `_RIM_PX`."""

    def thinner_than(length_px: int, axis: int, light: Image, rim_px: int = 0) -> Image:
        """Only along that axis is the whole rim needed."""
        kept = slice(_RIM_PX - rim_px, rim_px - _RIM_PX)
        before, after = (np.s_[kept, :], np.s_[:, kept])[:: 1 if axis else -1]
        return np.asarray(light[before][after] - _opened(light[before], length_px, axis)[after])

    found = []
    for light, usual in (255 - smooth, 255 - tone), (smooth, tone):
        # Sound paper between two knots is no bright mark, so each must differ from the tone too.
        inner = light[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX]
        most = cv2.addWeighted(inner, 2, inner, 0, -2 * usual)
        if on_board is not None:  # what the edge cuts may be the rim of something wide
            light = light | on_board.view(np.uint8) - np.uint8(1)
        ways = []
        for length_px in _LENGTHS_PX:
            along, across = (np.minimum(thinner_than(length_px, at, light), most) for at in (0, 1))
            ways += [across, along, np.minimum(across, along)]
        # The tip of a knot is as thin as a scratch, but not as long.
        width_px, length_px = _SCRATCH_PX
        for axis in 1, 0:
            thin = _opened(thinner_than(width_px, axis, light, length_px), length_px, 1 - axis)
            ways.append(thin[length_px:-length_px, length_px:-length_px])
        found.append(ways)
    return np.array(found)


def _opened(pixels: Image, length_px: int, axis: int) -> Image:
    """The opening by a line, but for a rim of its length. Each pass doubles the line: on a narrow
    strip, that is several times faster than OpenCV.
    """
    flat, stride = pixels.ravel(), 1 if axis else pixels.shape[1]
    for extreme in np.minimum, np.maximum:
        done_px = 1
        while step_px := min(done_px, length_px - done_px):
            flat = extreme(flat[: -step_px * stride], flat[step_px * stride :])
            done_px += step_px
    opened, rim = np.zeros(pixels.shape, np.uint8), (length_px - 1) * stride
    opened.ravel()[rim:-rim] = flat
    return opened


def _window(pixels: Image, first: Ints, last: Ints) -> Image:
    """From row and column `first` to `last`, and a rim. It is mirrored beyond the pixels."""
    start, end = first - _RIM_PX, last + _RIM_PX
    (top, left), (bottom, right) = np.maximum(-start, 0), np.maximum(end - pixels.shape, 0)
    piece = pixels[start[0] + top : end[0], start[1] + left : end[1]]
    return cv2.GaussianBlur(
        cv2.copyMakeBorder(piece, top, bottom, left, right, cv2.BORDER_REFLECT), (3, 3), 0
    )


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
