"""GLDM, LBP and tone of square tiles anywhere in an image."""

import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.runtime.lanes import (
    converted,
    counting,
    greater,
    greatest,
    least,
    lesser,
    load,
    store,
    sum_of_pairs,
    total,
    viewed,
)
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.kernels import gldm, lbp
from inspector.vision.kernels.bits import WORD, aligned_bytes, prefetch

GLDM = slice(0, gldm.FEATURE_COUNT)
LBP = slice(GLDM.stop, GLDM.stop + lbp.BINS)
TONE = LBP.stop  # mean grey
SPREAD = TONE + 1  # standard deviation of the grey
COLUMNS = SPREAD + 1
_LBP_START = LBP.start
_TILES_PER_JOB = 200
_MIDDLE_GREY = 128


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
    tile, scratch = aligned_bytes((WORD + 1) * WORD).view(np.int8), gldm.new_scratch()
    counts = np.empty((gldm.LEVELS, gldm.LEVELS), np.uint32)
    patterns = np.zeros(lbp.SCRATCH_WORDS, np.uint64)
    for at in range(len(corners)):
        _fetch(image, corners[at, 0] * image.shape[1] + corners[at, 1], side, tile)
        greys, tone, spread = _greys(tile, side)
        low = round(tone) - step * gldm.LEVELS // 2 if centred else 0
        gldm.count_pairs(tile, side, greys, low - _MIDDLE_GREY, step, scratch, counts)
        gldm.describe(counts, entropy_of, scratch, out[at])
        lbp.histogram(tile, side, radius, patterns, out[at, _LBP_START:])
        out[at, TONE], out[at, SPREAD] = tone, spread


@inner_kernel
def _fetch(image: Image, corner: int, side: int, tile: Ints) -> None:
    """With its rows WORD bytes apart, and less _MIDDLE_GREY: signed bytes compare in one step."""
    for row in range(side):
        source = corner + row * image.shape[1]
        prefetch(image, source + 3 * side)
        if source + WORD <= image.size:
            store(tile, row * WORD, load(image, source, WORD) - _MIDDLE_GREY)
        else:
            for column in range(side):
                store(tile, row * WORD + column, load(image, source + column, 1) - _MIDDLE_GREY)


@inner_kernel
def _greys(tile: Ints, side: int) -> tuple[tuple[int, int], float, float]:
    """Its least and greatest byte; and the mean and the standard deviation of its greys."""
    inside = converted((counting(WORD) - side) >> 31, np.int8)
    low = high = load(tile, 0, WORD)
    sums = viewed(inside & 0, np.int16)
    squares = viewed(sums, np.int32)
    for at in range(0, side * WORD, WORD):
        row = load(tile, at, WORD)
        low, high = lesser(low, row), greater(high, row)
        pairs = viewed(row & inside, np.int16)
        even, odd = pairs << 8 >> 8, pairs >> 8
        sums = sums + even + odd
        squares = squares + sum_of_pairs(even * even + odd * odd)
    beside = (inside ^ -1) & tile[0]
    greys = int(least(low & inside | beside)), int(greatest(high & inside | beside))
    mean = total(converted(sums, np.int32)) / side**2
    return greys, mean + _MIDDLE_GREY, max(total(squares) / side**2 - mean * mean, 0.0) ** 0.5
