"""Does the image show the whole board?"""

import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Image
from inspector.vision.geometry.belt import TOO_ALIKE
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.silhouette import LEADING, TRAILING, NotInspectable
from inspector.vision.grading.rules import AllowedSize, Size

_BESIDE_PX = 8
_BLACK_GREY = 4


def check_all_edges(outline: Outline) -> None:
    if outline.sides.keys() <= {TRAILING}:  # which is where the line's image goes blank
        raise NotInspectable(Fault.NO_BOARD, f"{TOO_ALIKE}; and check that belt shows beside it")
    if len(outline.sides) < 4:
        reason = "part of the board is outside the cameras' view: check the guides"
        raise NotInspectable(Fault.OUT_OF_VIEW, reason)


def check_whole(outline: Outline, pitch: Pitch, size: Size, taught_whole: bool) -> None:
    """A recipe knows whole boards if it was taught on them, or if its rules give their size.
    An image that was cropped to just that size shows all of the board without its edges.
    """
    seen_mm, whole = outline.size_mm(pitch), (outline.whole_width, outline.whole_length)
    measured_mm = (mm if edges else None for mm, edges in zip(seen_mm, whole, strict=True))

    def cut_sides(choice: AllowedSize) -> list[int]:
        return [
            side
            for side, wanted_mm in enumerate((choice.width_mm, choice.length_mm))
            if not whole[side]
            and (abs(seen_mm[side] - wanted_mm) > size.tolerance_mm if wanted_mm else taught_whole)
        ]

    choices = size.matching(*measured_mm) or size.choices or [AllowedSize()]
    for side in min(map(cut_sides, choices), key=len):
        raise NotInspectable(
            Fault.OUT_OF_VIEW,
            f"the image shows {seen_mm[side]:.0f} mm of the board's {('width', 'length')[side]}, "
            "without both edges, and the recipe is for whole boards: use an image with belt all "
            "round the board",
        )


def check_not_blank(image: Image, outline: Outline) -> None:
    """Rows or columns of one black that begin on the board are lost pixels, unless the belt
    beside it is just that black too.
    """
    low = np.maximum(outline.corners_px.min(axis=0).astype(int) - _BESIDE_PX, 0)
    high = outline.corners_px.max(axis=0).astype(int) + _BESIDE_PX
    around = image[low[1] : high[1], low[0] : high[0]]
    # A black conveyor beside an endless plank cannot be told from lost columns.
    has_an_end = LEADING in outline.sides or TRAILING in outline.sides
    for lines in (around, around.T) if has_an_end else (around,):
        black = lines[:, lines.shape[1] // 2] <= _BLACK_GREY
        for at in np.flatnonzero(black[1:] != black[:-1]).tolist():
            # A row further on each side, as the data may end in the middle of one.
            before, after = lines[max(at - 1, 0)], lines[min(at + 2, len(lines) - 1)]
            blank, shown = (before, after) if black[at] else (after, before)
            ends_differ = (shown[:4] != blank[0]).any() and (shown[-4:] != blank[0]).any()
            if blank.min() == blank.max() <= _BLACK_GREY and ends_differ:
                raise NotInspectable(
                    Fault.OUT_OF_VIEW,
                    "the image goes blank inside the board: take or copy it again",
                )
