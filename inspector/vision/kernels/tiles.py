"""GLDM, LBP and tone of square tiles anywhere in an image."""

import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.compiling import kernel
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.kernels import gldm, lbp
from inspector.vision.kernels.bits import WORD, copy_word, prefetch

GLDM = slice(0, gldm.FEATURE_COUNT)
LBP = slice(GLDM.stop, GLDM.stop + lbp.BINS)
TONE = LBP.stop  # mean grey
SPREAD = TONE + 1  # standard deviation of the grey
COLUMNS = SPREAD + 1
_LBP_START = LBP.start
_TILES_PER_JOB = 400


def tile_features(
    image: Image,
    corners_px: Ints,
    side_px: int,
    grey_step: int,
    centred: bool = True,
    workers: Workers = ALONE,
) -> Floats:
    """One row of COLUMNS for each (row, column) top left corner.

    The GLDM's levels are `grey_step` wide. They lie around each tile's own tone if `centred`, so
    that uneven light does not look like texture; otherwise they start at black.
    """
    corners_px = np.ascontiguousarray(corners_px, np.int64)
    if corners_px.min() < 0 or (corners_px.max(axis=0) + side_px > image.shape).any():
        raise ValueError("a tile leaves the image")
    if side_px > WORD:
        raise ValueError(f"a tile has at most {WORD} px a side")
    image = np.ascontiguousarray(image)
    out = np.empty((len(corners_px), COLUMNS))
    table = gldm.entropy_table(side_px)
    radius_px = max(1, side_px // 20)
    workers.spans(
        lambda some: _describe(
            image, corners_px[some], side_px, grey_step, centred, radius_px, table, out[some]
        ),
        len(out),
        _TILES_PER_JOB,
    )
    return out


@kernel
def _describe(
    image: Image,
    corners: Ints,
    side: int,
    step: int,
    centred: bool,
    radius: int,
    entropy_of: Floats,
    out: Floats,
) -> None:
    # Laid out as one long row, a tile gives the kernels loops that are worth vectorising.
    padded = np.empty(side * side + WORD, np.uint8)
    pixels = padded[: side * side]
    levels = np.zeros(side * side + WORD, np.uint8)
    masks = np.zeros((gldm.LEVELS, WORD + 1), np.uint64)
    counts = np.empty((gldm.LEVELS, gldm.LEVELS), np.uint32)
    flat = image.reshape(-1)
    for tile in range(len(corners)):
        for row in range(side):
            source = np.uint64((corners[tile, 0] + row) * image.shape[1] + corners[tile, 1])
            target = np.uint64(row * side)
            prefetch(flat, np.int64(source) + 3 * side)
            if source + WORD <= flat.size:  # the excess is overwritten by the next row
                copy_word(flat, source, padded, target)
            else:
                for column in range(np.uint64(side)):
                    pixels[target + column] = flat[source + column]
        total = squares = np.uint32(0)
        for i in range(pixels.size):
            total = np.uint32(total + pixels[i])
            squares = np.uint32(squares + pixels[i] * pixels[i])
        tone = total / pixels.size
        low = round(tone) - step * gldm.LEVELS // 2 if centred else 0
        gldm.quantise(pixels, low, step, levels)
        gldm.count_pairs(levels, side, masks, counts)
        gldm.describe(counts, entropy_of, out[tile])
        lbp.histogram(pixels, side, radius, out[tile, _LBP_START:])
        out[tile, TONE] = tone
        out[tile, SPREAD] = max(squares / pixels.size - tone * tone, 0.0) ** 0.5
