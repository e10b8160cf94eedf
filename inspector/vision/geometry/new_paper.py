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
from inspector.runtime.arrays import Flags, Image
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import Surface
from inspector.vision.grading.ignored import ignored_boxes_mm, paint_boxes
from inspector.vision.grading.rules import Rules

_LENGTHS_PX = (9, 25, 61)  # of the surroundings: for specks and scratches, spots, and stains
REACH_PX = max(_LENGTHS_PX)
_STRIP_MM = 20.0  # further from known paper, faint and broad defects could hide
_MOST_UNJUDGED_MM2 = 400.0  # a skewed board's corner, which is still searched for spots
_SAMPLE_PX = 1_000_000
_CELL_PX = 32
_MARGIN, _NOISE_GREY = 1.25, 3.0  # for rarer marks, and as the template has no noise
_RAREST_SHARE = 0.999  # of the print's cells


@dataclass(frozen=True)
class PrintContrast:
    """How far the print's own marks stand out: [dark or bright][length and way], in grey levels."""

    greys: Image

    @staticmethod
    def of(picture: Image) -> "PrintContrast":
        rows, columns = (size - size % _CELL_PX for size in picture.shape)
        bands = np.arange(0, rows, 4 * _CELL_PX)[:: 1 + picture.size // _SAMPLE_PX]
        found = [_standing_out(picture[top:rows][: 4 * _CELL_PX, :columns]) for top in bands]
        cells = np.concatenate(found, axis=2).reshape(
            2, len(found[0][0]), -1, _CELL_PX, columns // _CELL_PX, _CELL_PX
        )
        return PrintContrast(np.quantile(cells.max(axis=(3, 5)), _RAREST_SHARE, axis=(2, 3)))

    def excess(self, pixels: Image, gain: float) -> Image:
        """By how much each pixel is brighter (+) or darker (-) than any mark of the print."""
        allowed = (
            np.nan_to_num(gain * _MARGIN * self.greys + _NOISE_GREY)
            .clip(0, 255)
            .astype(np.uint8)[..., None, None]
        )
        over = np.maximum(_standing_out(pixels), allowed) - allowed
        dark, bright = over.max(axis=1).astype(np.int16)
        return np.asarray(bright - dark)


def _standing_out(pixels: Image) -> Image:
    smooth = cv2.GaussianBlur(pixels, (3, 3), 0)

    def each_way(operation: int) -> Iterator[Image]:
        for line in (np.ones((1, length_px), np.uint8) for length_px in _LENGTHS_PX):
            across, along = (cv2.morphologyEx(smooth, operation, way) for way in (line, line.T))
            yield from (across, along, np.minimum(across, along))

    return np.array(
        [[*each_way(operation)] for operation in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT)]
    )


def check_known_paper(unseen: Flags, surface: Surface, pitch: Pitch, rules: Rules) -> None:
    """`unseen` are the cells of the surface's map that show new paper."""
    columns, rows = (2 * round(_STRIP_MM / (MAP_CELL_PX * mm_per_px)) + 1 for mm_per_px in pitch)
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
