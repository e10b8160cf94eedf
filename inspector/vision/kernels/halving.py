"""Halve an image under the 1-4-6-4-1 filter: OpenCV's pyrDown to the bit, in half its time."""

import numpy as np

from inspector.runtime.arrays import Image
from inspector.runtime.compiling import kernel
from inspector.vision.kernels.cells import mirror

LEVELS = 7
_LEAST_SIDE_PX = 10


def pyramid_of(pixels: Image) -> list[Image]:
    """The image, and then each level half the size of the last."""
    levels = [pixels]
    while len(levels) < LEVELS and min(levels[-1].shape) >= 2 * _LEAST_SIDE_PX - 1:
        levels.append(halve(levels[-1]))
    return levels


@kernel
def halve(image: Image) -> Image:
    rows, columns = image.shape
    out = np.empty(((rows + 1) // 2, (columns + 1) // 2), np.uint8)
    padded = np.zeros(columns + columns % 2 + 4, np.uint16)
    down, pairs = padded[2:], padded.view(np.uint32)
    for y in range(len(out)):
        a, b, c = image[mirror(2 * y - 2, rows)], image[mirror(2 * y - 1, rows)], image[2 * y]
        d, e = image[mirror(2 * y + 1, rows)], image[mirror(2 * y + 2, rows)]
        for x in range(columns):
            down[x] = a[x] + e[x] + 4 * (b[x] + d[x]) + 6 * c[x]
        for x in (-2, -1, columns, columns + 1):
            padded[x + 2] = down[mirror(x, columns)]
        row, middle, after = out[y], pairs[1:], pairs[2:]
        for x in range(len(row)):
            # Even columns are the low halves. No sum passes 16 bits, so none spills over.
            even = np.uint32(pairs[x] + 6 * middle[x] + after[x])
            odd = np.uint32(pairs[x] + middle[x]) >> np.uint32(16)
            row[x] = np.uint32(even + 4 * odd + 128) >> np.uint32(8)
    return out
