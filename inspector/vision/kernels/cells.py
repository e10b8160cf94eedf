"""Small filters run over every pixel, of which each 4 x 4 cell keeps the extremes."""

import numpy as np

from inspector.runtime.arrays import Image, Ints
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.kernels.bits import WORD, aligned_zeros, prefetch

CELL_PX = 4
RIDGE_LENGTH_PX = 5
# As (row, column): across the belt, along it, and the two diagonals.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_FLANKS = ((2, 0), (0, 2), (2, -2), (2, 2))  # from a ridge of each direction to its sides
_REACH_PX = 4
_CELL_ROWS_PER_JOB = 64
_TILE_ROWS, _TILE_CELLS = 32, 256
_STRIDE = _TILE_CELLS * CELL_PX + 32  # room for the reach, in whole vectors


def cell_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return -(-shape[0] // CELL_PX), -(-shape[1] // CELL_PX)


def cell_greys(image: Image) -> Image:
    """Three planes: each cell's darkest pixel, its brightest, and the mean of all sixteen."""
    out = np.empty((3, *cell_shape(image.shape)), np.float32)
    _greys(image, out)
    return out


def cell_ridges(image: Image, workers: Workers = ALONE) -> Ints:
    """How far the strongest thin line in each cell stands out from *both* of its flanks.

    Indexed [dark or bright, direction, row, column], in grey levels summed over RIDGE_LENGTH_PX.
    A step between two tones gives nothing. The image is mirrored at its border.
    """
    out = np.empty((2, len(DIRECTIONS), *cell_shape(image.shape)), np.int16)
    workers.spans(
        lambda rows: _ridges(image, rows.start, rows.stop, out), out.shape[2], _CELL_ROWS_PER_JOB
    )
    return out


@inner_kernel
def mirror(at: int, size: int) -> int:
    return max(0, min(abs(at), 2 * size - 2 - at, size - 1))


@kernel
def _greys(image: Image, out: Image) -> None:
    rows, columns = image.shape
    width = out.shape[2] * CELL_PX
    low, high = np.empty(width, np.uint8), np.empty(width, np.uint8)
    total = np.empty(width, np.int16)
    for cell_row in range(out.shape[1]):
        y = cell_row * CELL_PX
        a, b = image[y], image[mirror(y + 1, rows)]
        c, d = image[mirror(y + 2, rows)], image[mirror(y + 3, rows)]
        for x in range(columns):
            low[x] = min(min(a[x], b[x]), min(c[x], d[x]))
            high[x] = max(max(a[x], b[x]), max(c[x], d[x]))
            total[x] = a[x] + b[x] + c[x] + d[x]
        for x in range(columns, width):
            twin = mirror(x, columns)
            low[x], high[x], total[x] = low[twin], high[twin], total[twin]
        darkest, brightest, mean = out[0, cell_row], out[1, cell_row], out[2, cell_row]
        for cell in range(len(mean)):
            x = 4 * cell
            darkest[cell] = min(min(low[x], low[x + 1]), min(low[x + 2], low[x + 3]))
            brightest[cell] = max(max(high[x], high[x + 1]), max(high[x + 2], high[x + 3]))
            sixteen = np.int32(total[x] + total[x + 1] + total[x + 2] + total[x + 3])
            mean[cell] = np.float32(sixteen) * np.float32(1 / 16)


@kernel
def _ridges(image: Image, first: int, last: int, out: Ints) -> None:
    """A tile at a time, laid out as one long row that stays in the first-level cache."""
    pixels = np.zeros((_TILE_ROWS + 2 * _REACH_PX + 1) * _STRIDE, np.uint8)
    sums = aligned_zeros(len(pixels))
    extremes = aligned_zeros(2 * _STRIDE).reshape(2, -1)
    for top in range(first, last, _TILE_ROWS // CELL_PX):
        bottom = min(top + _TILE_ROWS // CELL_PX, last)
        for left in range(0, out.shape[3], _TILE_CELLS):
            _ridges_of_tile(image, top, bottom, left, pixels, sums, extremes, out)


@inner_kernel
def _ridges_of_tile(
    image: Image,
    top: int,
    bottom: int,
    left: int,
    pixels: Image,
    sums: Ints,
    extremes: Ints,
    out: Ints,
) -> None:
    rows, origin = (bottom - top) * CELL_PX, left * CELL_PX - _REACH_PX
    cells = min(_TILE_CELLS, out.shape[3] - left)
    start, stop = max(-origin, 0), min(_STRIDE, image.shape[1] - origin)
    for y in range(rows + 2 * _REACH_PX):
        source = image[mirror(top * CELL_PX - _REACH_PX + y, len(image))]
        row = pixels[y * _STRIDE :]
        for x in range(0, _STRIDE, WORD):  # for the next tile
            prefetch(source, origin + _STRIDE + x)
        within, target = source[origin + start :], row[start:stop]
        for x in range(len(target)):
            target[x] = within[x]
        for x in range(start):
            row[x] = source[mirror(origin + x, len(source))]
        for x in range(stop, cells * CELL_PX + 2 * _REACH_PX):
            row[x] = source[mirror(origin + x, len(source))]

    for direction in range(len(DIRECTIONS)):
        step = DIRECTIONS[direction][0] * _STRIDE + DIRECTIONS[direction][1]
        flank = _FLANKS[direction][0] * _STRIDE + _FLANKS[direction][1]
        at = 2 * _STRIDE + 2  # sums[0] is centred on this pixel
        a, b, c = pixels[at - 2 * step :], pixels[at - step :], pixels[at:]
        d, e = pixels[at + step :], pixels[at + 2 * step :]
        for i in range((rows + 4) * _STRIDE):
            sums[i] = a[i] + b[i] + c[i] + d[i] + e[i]
        for cell_row in range(bottom - top):
            here = at + cell_row * CELL_PX * _STRIDE
            for shade in range(2):
                for x in range(0, cells, WORD // 2):
                    prefetch(out[shade, direction, top + cell_row], left + x)
            _contrasts(sums[here:], sums[here - flank :], sums[here + flank :], extremes)
            for shade in range(2):
                _fold(extremes[shade], out[shade, direction, top + cell_row, left : left + cells])


@inner_kernel
def _contrasts(line: Ints, one: Ints, other: Ints, out: Ints) -> None:
    """Down each column of one row of cells."""
    dark, bright = out[0], out[1]
    for x in range(_STRIDE):
        # Written out, because a loop here would keep the outer one from vectorising.
        a, b = _contrast(line, one, other, x), _contrast(line, one, other, x + _STRIDE)
        c = _contrast(line, one, other, x + 2 * _STRIDE)
        d = _contrast(line, one, other, x + 3 * _STRIDE)
        dark[x] = max(a[0], b[0], c[0], d[0], np.int16(0))
        bright[x] = max(a[1], b[1], c[1], d[1], np.int16(0))


@inner_kernel
def _contrast(line: Ints, one: Ints, other: Ints, at: int) -> tuple[np.int16, np.int16]:
    i = np.uint64(at)
    return np.int16(min(one[i], other[i]) - line[i]), np.int16(line[i] - max(one[i], other[i]))


@inner_kernel
def _fold(columns: Ints, out: Ints) -> None:
    for cell in range(len(out)):
        x = 4 * cell
        out[cell] = max(max(columns[x], columns[x + 1]), max(columns[x + 2], columns[x + 3]))
