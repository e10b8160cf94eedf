"""How much of the paper the boards show."""

from dataclasses import replace

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Image
from inspector.teaching.prints.copies import Copies, Copy
from inspector.teaching.prints.layout import layout_of
from inspector.teaching.samples import Sample
from inspector.vision.geometry.template import SHIFT_MM

_STEP_PX = 8


def lacks_paper(copies: Copies, pitch: Pitch) -> bool:
    """The boards begin at different places on the roll, and do not reach round its repeat."""
    if copies.endless:
        unseen = ~_shown(copies, copies.copies).any(axis=1)
        return bool(np.count_nonzero(unseen) * _STEP_PX * pitch.along > SHIFT_MM)
    return not layout_of(copies, pitch).in_register and (
        copies.shape[0] - max(len(copy.pixels) for copy in copies.copies) > 4 * _STEP_PX
    )


def lone_boards(copies: Copies, pitch: Pitch) -> list[Sample]:
    """Those with paper that no other board shows, beyond the strip that a shifted sheet brings.
    A defect there cannot be told from the design.
    """
    shown = [_shown(copies, [copy]) for copy in copies.copies]
    once = np.sum(shown, axis=0) == 1
    columns, rows = (round(2 * SHIFT_MM / (_STEP_PX * mm_per_px)) + 2 for mm_per_px in pitch)
    strip = np.ones((rows, columns), np.uint8)
    return [
        copy.sample
        for copy, own in zip(copies.copies, shown, strict=True)
        if cv2.erode(own * once, strip, borderValue=(0,)).any()
    ]


def _shown(copies: Copies, some: list[Copy]) -> Image:
    shown = np.zeros(copies.shape, np.uint8)
    for place, layer in replace(copies, copies=some).layers():
        shown[place] |= layer
    return np.minimum(shown[::_STEP_PX, ::_STEP_PX], 1)
