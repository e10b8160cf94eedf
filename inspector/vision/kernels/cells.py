"""The greys of an image's cells of 4 x 4 px."""

from typing import NamedTuple

import numpy as np

from inspector.runtime.arrays import Image, Ints
from inspector.runtime.compiling import inner_kernel
from inspector.runtime.lanes import (
    greater,
    greater_of_pairs,
    lesser,
    lesser_of_pairs,
    load,
    store,
    sum_of_pairs,
)

CELL_PX = 4
CELL_PIXELS = CELL_PX**2
_LANES = 64


def cell_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return -(-shape[0] // CELL_PX), -(-shape[1] // CELL_PX)


class CellGreys(NamedTuple):
    darkest: Image
    brightest: Image
    total: Ints  # of all sixteen pixels


def cell_greys(image: Image) -> CellGreys:
    """The image is mirrored at its border."""
    shape = cell_shape(image.shape)
    darkest, brightest = np.empty((2, *shape), np.uint8)
    out = CellGreys(darkest, brightest, np.empty(shape, np.uint16))
    _greys(np.ascontiguousarray(image), *out)
    return out


@inner_kernel
def mirror(at: int, size: int) -> int:
    return max(0, min(abs(at), 2 * size - 2 - at, size - 1))


@inner_kernel
def _greys(image: Image, darkest: Image, brightest: Image, totals: Ints) -> None:
    rows, columns = image.shape
    for row in range(len(totals)):
        y, first = row * CELL_PX, row * totals.shape[1]
        starts = y, mirror(y + 1, rows), mirror(y + 2, rows), mirror(y + 3, rows)
        for x in range(0, columns - _LANES + 1, _LANES):
            low = high = load(image, y * columns + x, _LANES)
            total = sum_of_pairs(low)
            for start in starts[1:]:
                line = load(image, start * columns + x, _LANES)
                low, high = lesser(low, line), greater(high, line)
                total = total + sum_of_pairs(line)
            at = first + x // CELL_PX
            store(darkest, at, lesser_of_pairs(lesser_of_pairs(low)))
            store(brightest, at, greater_of_pairs(greater_of_pairs(high)))
            store(totals, at, sum_of_pairs(total))
        for cell in range(columns // _LANES * _LANES // CELL_PX, totals.shape[1]):
            least, most, whole = np.int64(255), np.int64(0), np.int64(0)
            for start in starts:
                for x in range(cell * CELL_PX, (cell + 1) * CELL_PX):
                    grey = np.int64(image[start, mirror(x, columns)])
                    least, most, whole = min(least, grey), max(most, grey), whole + grey
            darkest[row, cell], brightest[row, cell], totals[row, cell] = least, most, whole
