"""Small filters run over every pixel, of which each 4 x 4 cell keeps the extremes."""

import numpy as np

from inspector.arrays import Image, Ints
from inspector.texture.compiler import kernel
from inspector.texture.workers import ALONE, Workers

CELL_PX = 4
RIDGE_LENGTH_PX = 5
# As (row, column): across the belt, along it, and the two diagonals.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_FLANKS = ((2, 0), (0, 2), (2, -2), (2, 2))  # from a ridge of each direction to its sides
_REACH_PX = 4
_CELL_ROWS_PER_JOB = 64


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


@kernel
def _mirror(at: int, size: int) -> int:
    return max(0, min(abs(at), 2 * size - 2 - at))


@kernel
def _greys(image: Image, out: Image) -> None:
    rows, columns = image.shape
    width = out.shape[2] * CELL_PX
    low, high = np.empty(width, np.uint8), np.empty(width, np.uint8)
    total = np.empty(width, np.int16)
    for cell_row in range(out.shape[1]):
        y = cell_row * CELL_PX
        a, b = image[y], image[_mirror(y + 1, rows)]
        c, d = image[_mirror(y + 2, rows)], image[_mirror(y + 3, rows)]
        for x in range(columns):
            low[x] = min(min(a[x], b[x]), min(c[x], d[x]))
            high[x] = max(max(a[x], b[x]), max(c[x], d[x]))
            total[x] = a[x] + b[x] + c[x] + d[x]
        for x in range(columns, width):
            twin = _mirror(x, columns)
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
    rows, columns = image.shape
    width = out.shape[3] * CELL_PX
    stride = width + 2 * _REACH_PX
    ring = 8  # rows kept: those of a cell, and the flanks above and below
    pixels = np.zeros((ring, stride + 4), np.int16)
    sums = np.zeros((len(DIRECTIONS), ring, stride), np.int16)
    dark, bright = np.empty(width, np.int16), np.empty(width, np.int16)
    for y in range(first * CELL_PX - _REACH_PX, last * CELL_PX + _REACH_PX):
        source, row = image[_mirror(y, rows)], pixels[y % ring]
        inner = row[_REACH_PX:]
        for x in range(columns):
            inner[x] = source[x]
        for x in range(_REACH_PX):
            row[x] = source[_mirror(x - _REACH_PX, columns)]
        for x in range(columns, width + _REACH_PX):
            inner[x] = source[_mirror(x, columns)]

        for direction in range(len(DIRECTIONS)):  # sums centred on row y - 2, from column -2 on
            down, right = DIRECTIONS[direction]
            a = pixels[(y - 2 - 2 * down) % ring, 2 - 2 * right :]
            b = pixels[(y - 2 - down) % ring, 2 - right :]
            c = pixels[(y - 2) % ring, 2:]
            d = pixels[(y - 2 + down) % ring, 2 + right :]
            e = pixels[(y - 2 + 2 * down) % ring, 2 + 2 * right :]
            line = sums[direction, (y - 2) % ring]
            for x in range(width + 4):
                line[x] = a[x] + b[x] + c[x] + d[x] + e[x]

        top = y - _REACH_PX - CELL_PX + 1
        if top < first * CELL_PX or top % CELL_PX:
            continue
        for direction in range(len(DIRECTIONS)):
            down, right = _FLANKS[direction]
            dark.fill(0)
            bright.fill(0)
            for at in range(top, top + CELL_PX):
                line = sums[direction, at % ring, 2:]
                one = sums[direction, (at - down) % ring, 2 - right :]
                other = sums[direction, (at + down) % ring, 2 + right :]
                for x in range(width):
                    dark[x] = max(dark[x], np.int16(min(one[x], other[x]) - line[x]))
                    bright[x] = max(bright[x], np.int16(line[x] - max(one[x], other[x])))
            _fold(dark, out[0, direction, top // CELL_PX])
            _fold(bright, out[1, direction, top // CELL_PX])


@kernel
def _fold(columns: Ints, out: Ints) -> None:
    for cell in range(len(out)):
        x = 4 * cell
        out[cell] = max(max(columns[x], columns[x + 1]), max(columns[x + 2], columns[x + 3]))
