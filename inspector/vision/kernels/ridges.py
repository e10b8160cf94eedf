"""Thin lines that stand out from *both* of their flanks. A step between two tones gives nothing."""

import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.compiling import REGISTER_BYTES, inner_kernel, kernel
from inspector.runtime.lanes import (
    Lanes,
    clipped_difference,
    converted,
    greater,
    greater_of_pairs,
    greatest,
    least,
    lesser,
    load,
    repeated,
    root,
    store,
)
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.kernels import paths
from inspector.vision.kernels.bits import WORD, aligned_bytes, prefetch
from inspector.vision.kernels.cells import CELL_PX, cell_shape, mirror

LENGTH_PX = 5
# As (row, column): across the belt, along it, and the two diagonals.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_FLANKS = ((2, 0), (0, 2), (2, -2), (2, 2))  # from a ridge of each direction to its sides
_REACH_PX = 4
_CELL_ROWS_PER_JOB = 64
_TILE_ROWS, _STRIDE = 32, 256  # of pixels; a tile and its sums stay in the first-level cache
_TILE_CELLS = (_STRIDE - 2 * _REACH_PX) // CELL_PX
_TILE_BYTES = (_TILE_ROWS + 2 * _REACH_PX + 1) * _STRIDE
_LANES = REGISTER_BYTES
_LANE_CELLS = _LANES // CELL_PX
_QUIET_GREYS = 255 // LENGTH_PX


def ridge_roots(image: Image, weights: Floats, workers: Workers = ALONE) -> Ints:
    """The root of each cell's weight times its strongest ridge, as `paths.pool_paths` takes it.

    Indexed [dark or bright, direction]. A ridge is in grey levels, summed over LENGTH_PX. The
    image is mirrored at its border.
    """
    rows, columns = cell_shape(image.shape)
    roots = paths.blank_rimmed((2, len(DIRECTIONS)), rows, columns)
    workers.spans(
        lambda some: _ridges(image, weights, some.start, some.stop, roots), rows, _CELL_ROWS_PER_JOB
    )
    return roots


@kernel
def _ridges(image: Image, weights: Floats, first: int, last: int, roots: Ints) -> None:
    pixels, sums = aligned_bytes(_TILE_BYTES), aligned_bytes(2 * _TILE_BYTES)
    pixels.fill(0)
    wide_sums, columns = sums.view(np.uint16), weights.shape[1]
    rimmed = np.zeros((_TILE_ROWS // CELL_PX, columns + WORD), np.float32)
    for top in range(first, last, _TILE_ROWS // CELL_PX):
        count = min(_TILE_ROWS // CELL_PX, last - top)
        for row in range(count):
            for column in range(columns):
                rimmed[row, column] = weights[top + row, column] * np.float32(paths.UNIT**2)
        for left in range(0, columns, _TILE_CELLS):
            darkest, brightest = _fetch_tile(image, top, count, left, pixels)
            # On all but timber nearly every tile is so quiet that its sums fit in a byte.
            if brightest - darkest <= _QUIET_GREYS:
                _tile(pixels, darkest, sums, rimmed, top, count, left, roots)
            else:
                _tile(pixels, darkest, wide_sums, rimmed, top, count, left, roots)
        roots[:, :, paths.RIM_CELLS + top : paths.RIM_CELLS + top + count, columns:] = 0


@inner_kernel
def _fetch_tile(image: Image, top: int, count: int, left: int, pixels: Image) -> tuple[int, int]:
    """As one long row, with the reach all round. Return its darkest and brightest grey."""
    (rows, columns), origin = image.shape, left * CELL_PX - _REACH_PX
    start, stop = max(-origin, 0), min(_STRIDE, columns - origin)
    for y in range(count * CELL_PX + 2 * _REACH_PX):
        source, at = mirror(top * CELL_PX - _REACH_PX + y, rows) * columns, y * _STRIDE
        for x in range(0, _STRIDE, WORD):
            prefetch(image, source + origin + _STRIDE + x)  # for the next tile
        if 0 <= source + origin <= image.size - _STRIDE:
            store(pixels, at, load(image, source + origin, _STRIDE))
        else:
            for x in range(start, stop):
                store(pixels, at + x, load(image, source + origin + x, 1))
        for x in range(stop, _STRIDE, WORD):  # what follows the row must not count as lively
            store(pixels, at + x, repeated(pixels[at + stop - 1], WORD))
        for x in range(start):
            store(pixels, at + x, load(image, source + mirror(origin + x, columns), 1))
        for x in range(stop, min(stop + CELL_PX + _REACH_PX, _STRIDE)):
            store(pixels, at + x, load(image, source + mirror(origin + x, columns), 1))
    low = high = load(pixels, 0, WORD)
    for at in range(0, (count * CELL_PX + 2 * _REACH_PX) * _STRIDE, WORD):
        low, high = lesser(low, load(pixels, at, WORD)), greater(high, load(pixels, at, WORD))
    return int(least(low)), int(greatest(high))


@inner_kernel
def _tile(
    pixels: Image,
    darkest: int,
    sums: Ints,
    weights: Floats,
    top: int,
    count: int,
    left: int,
    roots: Ints,
) -> None:
    """The type of `sums` must hold LENGTH_PX times the tile's range of greys."""
    plane, stride = roots.shape[2] * roots.shape[3], roots.shape[3]
    to_bright = len(DIRECTIONS) * plane
    width_px = min(_STRIDE, (weights.shape[1] - WORD - left) * CELL_PX)
    for direction in range(len(DIRECTIONS)):
        step = DIRECTIONS[direction][0] * _STRIDE + DIRECTIONS[direction][1]
        flank = _FLANKS[direction][0] * _STRIDE + _FLANKS[direction][1]
        inset = 2 * _STRIDE + 2  # sums[0] is centred on this pixel
        for at in range(inset, inset + (count * CELL_PX + 4) * _STRIDE, _STRIDE):
            line = converted(load(pixels, at, _STRIDE), sums.dtype) - LENGTH_PX * darkest
            for k in (-2, -1, 1, 2):
                line = line + load(pixels, at + k * step, _STRIDE)
            store(sums, at - inset, line)
        for row in range(count):
            first = direction * plane + (paths.RIM_CELLS + top + row) * stride + left
            for ahead in range(_TILE_CELLS, 2 * _TILE_CELLS, WORD // 2):  # for the next tile
                prefetch(roots, first + ahead)
                prefetch(roots, first + ahead + to_bright)
            for x in range(0, width_px, _LANES):
                at = inset + row * CELL_PX * _STRIDE + x
                dark = bright = load(sums, at, _LANES) & 0
                for _ in range(CELL_PX):
                    line = load(sums, at, _LANES)
                    one, other = load(sums, at - flank, _LANES), load(sums, at + flank, _LANES)
                    dark = greater(dark, clipped_difference(lesser(one, other), line))
                    bright = greater(bright, clipped_difference(line, greater(one, other)))
                    at += _STRIDE
                cell = x // CELL_PX
                weight = load(weights, row * weights.shape[1] + left + cell, _LANE_CELLS)
                store(roots, first + cell, _roots(dark, weight))
                store(roots, first + cell + to_bright, _roots(bright, weight))


@inner_kernel
def _roots(columns: Lanes, weights: Lanes) -> Lanes:
    """Of each cell's strongest column."""
    ridges = converted(greater_of_pairs(greater_of_pairs(columns)), np.int32)
    roots = converted(root(converted(ridges, np.float32) * weights), np.int32)
    # Processors narrow lanes in one step if they are clipped just so.
    return lesser(converted(lesser(greater(roots, -32768), 32767), np.int16), paths.MOST_ROOT)
