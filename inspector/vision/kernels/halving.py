"""Halve an image under the 1-4-6-4-1 filter: OpenCV's pyrDown to the bit, in half its time."""

import numpy as np

from inspector.runtime.arrays import Image
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.runtime.lanes import Lanes, load, store, viewed
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.kernels.bits import prefetch
from inspector.vision.kernels.cells import mirror

LEVELS = 7
_LEAST_SIDE_PX = 10
_PIXELS_PER_JOB = 500_000
_LANES, _HALF = 64, 32


def pyramid_of(pixels: Image, workers: Workers = ALONE) -> list[Image]:
    """The image, and then each level half the size of the last."""
    levels = [pixels]
    while len(levels) < LEVELS and min(levels[-1].shape) >= 2 * _LEAST_SIDE_PX - 1:
        levels.append(halve(levels[-1], workers))
    return levels


def halve(image: Image, workers: Workers = ALONE) -> Image:
    image = np.ascontiguousarray(image)
    out = np.empty([(size + 1) // 2 for size in image.shape], np.uint8)
    each = -(-_PIXELS_PER_JOB // out.shape[1])
    workers.spans(lambda rows: _halve(image, rows.start, out[rows]), len(out), each)
    return out


@kernel
def _halve(image: Image, first: int, out: Image) -> None:
    """Even and odd columns are kept apart, so that no number moves between lanes."""
    (rows, columns), width = image.shape, out.shape[1]
    sums = np.zeros((2, width + 2 + _LANES), np.uint16)
    evens, odds, flat = sums[0], sums[1], image.reshape(-1)
    whole = columns // _LANES * _LANES
    for row in range(len(out)):
        y = 2 * (first + row)
        a, b, c = mirror(y - 2, rows) * columns, mirror(y - 1, rows) * columns, y * columns
        d, e = mirror(y + 1, rows) * columns, mirror(y + 2, rows) * columns
        for x in range(0, whole, _LANES):
            prefetch(image, d + 2 * columns + x)
            prefetch(image, e + 2 * columns + x)
            one, two, three = _pairs(image, a + x), _pairs(image, b + x), _pairs(image, c + x)
            four, five = _pairs(image, d + x), _pairs(image, e + x)
            odd = _filtered(one >> 8, two >> 8, three >> 8, four >> 8, five >> 8)
            store(odds, x // 2 + 1, odd)
            store(evens, x // 2 + 1, _filtered(one, two, three, four, five) - (odd << 8))
        for at in range(whole - 2, columns + 2):
            x = at - whole if at < whole else at  # first the two before the row
            source = mirror(x, columns)
            sums[x & 1, (x >> 1) + 1] = _filtered(
                flat[a + source],
                flat[b + source],
                flat[c + source],
                flat[d + source],
                flat[e + source],
            )
        for x in range(0, width - _HALF + 1, _HALF):
            total = _filtered(
                load(evens, x, _HALF),
                load(odds, x, _HALF),
                load(evens, x + 1, _HALF),
                load(odds, x + 1, _HALF),
                load(evens, x + 2, _HALF),
            )
            store(out, row * width + x, (total + 128) >> 8)
        for x in range(width // _HALF * _HALF, width):
            out[row, x] = (
                _filtered(evens[x], odds[x], evens[x + 1], odds[x + 1], evens[x + 2]) + 128
            ) >> 8


@inner_kernel
def _pairs(image: Image, at: int) -> Lanes:
    return viewed(load(image, at, _LANES), np.uint16)


@inner_kernel
def _filtered(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes) -> Lanes:
    return a + e + (b + d) * 4 + c * 6
