"""A user's image as a stretch of the simulated belt."""

import logging
from pathlib import Path

import cv2
import numpy as np

from inspector.config import Settings
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey
from inspector.simulation.boards.maker import Board, bare_belt
from inspector.simulation.boards.noise import expose
from inspector.vision.geometry.belt import TOO_ALIKE, agreed_greys, border_greys
from inspector.vision.geometry.outline import find_outline
from inspector.vision.geometry.silhouette import LEADING, TRAILING, NotInspectable

log = logging.getLogger(__name__)

_LEAST_PX = 96  # the assembler takes anything much smaller for debris
_BESIDE_PX, _SPARE_ROWS = 24, 8


def rows_to_lay(file_rows: int, margin_px: int) -> int:
    """Those of a board image in which such a file is not shrunk."""
    return file_rows + 4 * margin_px + _SPARE_ROWS


def file_board(settings: Settings, path: Path, bit_depth: int | None = None) -> Board:
    """Belt that the image shows is kept, and belt is added wherever it shows none."""
    pixels = read_grey(path, bit_depth)
    if min(pixels.shape) < _LEAST_PX:
        raise InputError(
            f"{path}: {pixels.shape[1]} x {pixels.shape[0]} px is too small for the belt. "
            f"Use an image of at least {_LEAST_PX} px each way."
        )
    margin_px, (rows, columns) = settings.image.margin_px, settings.image_shape
    above = below = margin_px
    beside_px, belt_grey, whole_width = _BESIDE_PX, 0, False
    try:
        outline = find_outline(pixels)
    except NotInspectable as refusal:
        # It goes on the belt as it is. Laid whole on another belt, it could pass for a board.
        whole_width = str(refusal).startswith(TOO_ALIKE)
    else:
        ys = np.flatnonzero(outline.edge.left + outline.edge.right < pixels.shape[1])
        # More of its own belt than a margin could hold dirt that passes for a board.
        first = max(0, ys[0] - margin_px) if LEADING in outline.sides else 0
        last = ys[-1] + 1 + margin_px if TRAILING in outline.sides else len(pixels)
        pixels = pixels[first:last]
        above, below = margin_px - (ys[0] - first), margin_px - (first + len(pixels) - ys[-1] - 1)
        above, below = max(above, 0), max(below, 0)
        if outline.whole_width:
            beside_px, whole_width = 0, not outline.dark_belt
        if outline.sides:
            belt_grey = max(1, round(outline.belt_grey))

    # Where its belt meets the line's, there must be no step within the board's image.
    extra_px = margin_px if whole_width or belt_grey not in (0, settings.simulated_belt_grey) else 0
    room = np.array([rows - above - below - 2 * extra_px - _SPARE_ROWS, columns - 2 * beside_px])
    if (scale := float((room / pixels.shape).min())) < 1:
        log.warning("%s is larger than the cameras' view: shrunk to %.0f%%", path, 100 * scale)
        size = (int(pixels.shape[1] * scale), int(pixels.shape[0] * scale))
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    stretch = bare_belt(settings, above + len(pixels) + below + 2 * extra_px)
    above, below = above + extra_px, below + extra_px
    if whole_width:  # its own belt or rollers, across the whole view
        greys = agreed_greys(*border_greys(pixels), belt_grey or float(np.median(pixels[0])))
        stretch[:] = np.pad(greys, (above, below), "edge").round().clip(1, 255)[:, None]
    elif belt_grey:
        stretch[:] = belt_grey
    if whole_width or belt_grey:
        expose(stretch, np.random.default_rng(len(stretch)))
    left = (columns - pixels.shape[1]) // 2
    stretch[above : above + len(pixels), left : left + pixels.shape[1]] = np.maximum(pixels, 1)
    return Board(stretch, "file")
