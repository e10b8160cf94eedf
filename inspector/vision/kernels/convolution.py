"""The layers of a small convolutional network, on planes indexed (channel, row, column).

Every plane has a border of one zero all round, so that no layer needs a special case.
"""

import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.vision.kernels.filter_block import COLUMNS, OUTPUTS, sum_block


@kernel
def planes_of(pixels: Image, values: Floats) -> Floats:
    """Each grey's value, with every 2 x 2 px spread over four channels."""
    rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
    planes = _bordered(4, rows, columns)
    for y in range(2 * rows):
        source, even, odd = (
            pixels[y],
            planes[y % 2 * 2, y // 2 + 1],
            planes[y % 2 * 2 + 1, y // 2 + 1],
        )
        for x in range(columns):
            even[x + 1], odd[x + 1] = values[source[2 * x]], values[source[2 * x + 1]]
    return planes


@kernel
def convolve(planes: Floats, weights: Floats, biases: Floats, halve: bool) -> Floats:
    """3 x 3 weights, indexed (row, column, from, to), then ReLU, then perhaps 2 x 2 maxima."""
    rows, columns, shift = planes.shape[1] - 2, planes.shape[2] - 2, int(halve)
    out = _bordered(len(biases), rows >> shift, columns >> shift)
    sums = np.empty((OUTPUTS, columns + COLUMNS), np.float32)
    _convolve(planes, np.ascontiguousarray(weights), biases, halve, sums, out)
    return out


@inner_kernel
def _convolve(
    planes: Floats, weights: Floats, biases: Floats, halve: bool, sums: Floats, out: Floats
) -> None:
    columns = planes.shape[2] - 2
    for y in range(planes.shape[1] - 2):
        for first in range(0, len(biases), OUTPUTS):
            for x in range(0, columns, COLUMNS):
                sum_block(planes, y, x, weights, first, sums)
            for at in range(OUTPUTS):
                row = out[first + at, (y >> int(halve)) + 1, 1:]
                _store(sums[at, :columns], biases[first + at], row, halve, y % 2 == 1)


@kernel
def halved(planes: Floats) -> Floats:
    out = _bordered(len(planes), planes.shape[1] // 2 - 1, planes.shape[2] // 2 - 1)
    for at in range(len(planes)):
        for y in range(planes.shape[1] - 2):
            _store(
                planes[at, y + 1, 1:-1], np.float32(0), out[at, y // 2 + 1, 1:], True, y % 2 == 1
            )
    return out


@kernel
def add_doubled(fine: Floats, coarse: Floats) -> Floats:
    """Add to `fine` in place, each coarse value to 2 x 2 of its own."""
    for at in range(len(fine)):
        for y in range(fine.shape[1] - 2):
            target, source = fine[at, y + 1, 1:], coarse[at, y // 2 + 1, 1:]
            for x in range(coarse.shape[2] - 2):
                target[2 * x] += source[x]
                target[2 * x + 1] += source[x]
    return fine


@kernel
def mix(
    planes: Floats, weights: Floats, biases: Floats, first: int, out: Floats, top: int, bottom: int
) -> None:
    """1 x 1 weights, indexed (from, to). Fills rows `top` to `bottom`, from row `first` on."""
    for y in range(top, bottom):
        for to in range(len(out)):
            target = out[to, y]
            target[:] = biases[to]
            for at in range(len(planes)):
                source, weight = planes[at, first + y - top + 1, 1:], weights[at, to]
                for x in range(len(target)):
                    target[x] += weight * source[x]


@kernel
def _bordered(channels: int, rows: int, columns: int) -> Floats:
    size = channels * (rows + 2) * (columns + 2)
    flat = np.empty(size + COLUMNS, np.float32)  # the last block reads past the end
    flat[size:] = 0
    planes = flat[:size].reshape((channels, rows + 2, columns + 2))
    planes[:, 0], planes[:, -1], planes[:, :, 0], planes[:, :, -1] = 0, 0, 0, 0
    return planes


@inner_kernel
def _store(sums: Floats, bias: np.float32, out: Floats, halve: bool, second_row: bool) -> None:
    zero = np.float32(0)
    if not halve:
        for x in range(len(sums)):
            out[x] = max(sums[x] + bias, zero)
    else:
        for x in range(len(sums) // 2):
            out[x] = max(max(sums[2 * x], sums[2 * x + 1]) + bias, out[x] if second_row else zero)
