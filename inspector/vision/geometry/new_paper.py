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
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.runtime.workers import Workers
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import Surface
from inspector.vision.grading.ignored import ignored_boxes_mm, paint_boxes
from inspector.vision.grading.rules import Rules
from inspector.vision.kernels.cells import CELL_PX, cell_greys
from inspector.vision.kernels.openings import RIM_PX, excess, strongest_marks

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
    def of(picture: Image, tone: float) -> PrintContrast:
        each = _TILE_PX // CELL_PX
        darkest, brightest, _ = cell_greys(picture)
        tile, tiles = np.ones((each, each), np.uint8), np.s_[each // 2 :: each, each // 2 :: each]
        ranges = cv2.dilate(brightest, tile)[tiles] - cv2.erode(darkest, tile)[tiles]
        order = np.argsort(-ranges, axis=None, kind="stable")[:_TILES]
        firsts = np.column_stack(np.unravel_index(order, ranges.shape)) * _TILE_PX
        windows = (_window(picture, first, first + _TILE_PX) for first in firsts)
        marks = [strongest_marks(window, tone) for window in windows]
        extremes = np.array([darkest.min(), brightest.max()], np.float32) - tone
        return PrintContrast(np.max(marks, axis=0).astype(float), extremes)

    def add_marks(
        self,
        surface: Surface,
        cells: Image,
        gain: float,
        tone: float,
        plain: Image,
        workers: Workers,
    ) -> None:
        """Put into `plain` what stands out in these cells of new paper, and in those beside them,
        whose tolerance is as wide.
        """
        allowed, limits = (
            np.nan_to_num(greys).clip(0, 255).astype(np.uint8)
            for greys in (
                gain * _MARGIN * self.greys + _NOISE_GREY,
                tone + gain * _MARGIN * self.extremes + (-_NOISE_GREY, _NOISE_GREY),
            )
        )
        spans = surface.row_spans, surface.column_spans

        def marks(box: tuple[Ints, Ints]) -> Ints:
            first, last = box
            smooth = _window(surface.pixels, first, last)
            return excess(
                smooth, _off_board(first - RIM_PX, smooth.shape, *spans), tone, allowed, limits
            )

        boxes = list(_boxes(cells, plain.shape))
        for (first, _), found in zip(boxes, workers.map(marks, boxes), strict=True):
            _put_stronger(found, tone, first, plain)


def _boxes(cells: Image, shape: tuple[int, ...]) -> Iterator[tuple[Ints, Ints]]:
    """The first row and column of each, and those past its last."""
    for row, column in np.ndindex(*(-(-size // _BLOCK_CELLS) for size in cells.shape)):
        top, left = row * _BLOCK_CELLS, column * _BLOCK_CELLS
        block = cells[top : top + _BLOCK_CELLS, left : left + _BLOCK_CELLS]
        x, y, width, height = cv2.boundingRect(block)
        if width:
            first = np.array([top + y, left + x])
            last = np.minimum(MAP_CELL_PX * np.add(first, (height + 2, width + 2)), shape)
            yield MAP_CELL_PX * np.maximum(first - 2, 0), last


@inner_kernel
def _put_stronger(marks: Ints, tone: float, first: Ints, plain: Image) -> None:
    usual = np.float32(tone)
    for y in range(len(marks)):
        found, row = marks[y], plain[first[0] + y, first[1] :]
        for x in range(len(found)):
            mark, grey = np.float32(found[x]), np.float32(row[x])
            grey = usual + mark if abs(mark) > abs(grey - usual) else grey
            row[x] = min(max(np.int32(grey), np.int32(0)), np.int32(255))


@kernel
def _off_board(first: Ints, shape: tuple[int, int], row_spans: Ints, column_spans: Ints) -> Image:
    """255 where a window from this row and column on is not surface."""
    off = np.full(shape, 255, np.uint8)
    tops, bottoms = column_spans[:, 0].astype(np.int32), column_spans[:, 1].astype(np.int32)
    for y in range(max(first[0], 0), min(first[0] + shape[0], len(row_spans))):
        left, right = max(row_spans[y, 0], first[1]), min(row_spans[y, 1], first[1] + shape[1])
        if left < right:
            row, top, bottom = off[y - first[0], left - first[1] :], tops[left:], bottoms[left:]
            for x in range(right - left):
                row[x] = 0 if (top[x] <= np.int32(y)) & (np.int32(y) < bottom[x]) else 255
    return off


def _window(pixels: Image, first: Ints, last: Ints) -> Image:
    """From row and column `first` to `last`, and a rim. It is mirrored beyond the pixels."""
    start, end = first - RIM_PX, last + RIM_PX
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
