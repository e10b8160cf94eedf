"""Take a warped picture away from a board's pixels."""

import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import inlined_kernel, inner_kernel, kernel
from inspector.runtime.lanes import (
    Lanes,
    clipped_difference,
    clipped_sum,
    converted,
    counting,
    greater,
    high_product,
    lesser,
    load,
    store,
    viewed,
)
from inspector.vision.kernels.bits import WORD, aligned_bytes, prefetch
from inspector.vision.kernels.cells import CELL_PX

BLOCK_PX = 384  # within which the warp is as good as affine
SPARE_ROWS = 2
_AHEAD_ROWS, _LANES = 4, 32
# Bits after the point: of a place; and in 16-bit lanes, of its fraction, a light and a grey.
_PLACE_BITS, _FRACTION_BITS, _LIGHT_BITS, _GREY_BITS = 24, 15, 14, 6
_ONE, _MOST_LIGHT = 1 << _PLACE_BITS, 3
_RUN_CELLS = 32  # within which it is as good as a shift, to a third of a cell


@inner_kernel
def look_up_cells(table: Image, matrices: Floats, beyond: int, cells: Image) -> None:
    """Give each cell of one band of blocks the value of the picture's nearest cell."""
    middle, per_block = (CELL_PX - 1) / 2, BLOCK_PX // CELL_PX
    for row in range(len(cells)):
        for first in range(0, cells.shape[1], _RUN_CELLS):
            matrix, run = matrices[first // per_block], cells[row, first : first + _RUN_CELLS]
            x, y = (first % per_block + _RUN_CELLS // 2) * CELL_PX + middle, row * CELL_PX + middle
            way = 1 if matrix[0, 0] > 0 else -1
            column = int(
                np.floor((matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] + 0.5) / CELL_PX)
            )
            line = int(
                np.floor((matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] + 0.5) / CELL_PX)
            )
            start, reach = column - way * (_RUN_CELLS // 2), _RUN_CELLS // 2
            if not 0 <= line < len(table):
                run[:] = beyond
            elif reach <= column < table.shape[1] - reach and way > 0:
                source = table[line, start:]
                for at in range(len(run)):
                    run[at] = source[at]
            else:
                for at in range(len(run)):
                    inside = 0 <= start + way * at < table.shape[1]
                    run[at] = table[line, np.uint64(start + way * at)] if inside else beyond


@kernel
def subtract_band(
    pixels: Image,
    picture: Image,
    matrices: Floats,
    lights: Floats,
    cells: Image,
    tone: float,
    out: Image,
) -> None:
    """One band of blocks, by whole rows, which is the order that memory likes.

    `picture` ends in SPARE_ROWS that only keep the last vectors within it.
    """
    columns, level = pixels.shape[1], min(max(tone + 0.5, 0), 255)
    slack, expected = aligned_bytes(columns + 2 * WORD), aligned_bytes(columns + 2 * WORD)
    # The tone's fraction goes into the rounding of the print, so that the rest is whole greys.
    rounding = round((1 - level % 1) * (1 << _GREY_BITS)) + 1
    for y in range(len(pixels)):
        if y % CELL_PX == 0:
            allowed, fourfold = (
                cells[y // CELL_PX],
                slack[: cells.shape[1] * CELL_PX].view(np.uint32),
            )
            for cell in range(len(allowed)):
                fourfold[cell] = allowed[cell] * np.uint32(0x01010101)
        for block in range(len(matrices)):
            # The subtraction has too little arithmetic to hide its own wait for memory.
            for at in range(
                y * columns + block * BLOCK_PX, y * columns + (block + 1) * BLOCK_PX, WORD
            ):
                prefetch(pixels, at + columns)
                prefetch(out, at + columns)
            _warp_row(picture, matrices, lights, block, y, columns, rounding, expected)
        _subtract_row(pixels[y], expected, slack, np.uint8(level), out[y])


@inner_kernel
def _subtract_row(seen: Image, expected: Image, slack: Image, tone: np.uint8, out: Image) -> None:
    def subtract(x: int, grey: Lanes, wanted: Lanes, allowed: Lanes) -> None:
        brighter = clipped_difference(clipped_difference(grey, wanted), allowed)
        darker = clipped_difference(clipped_difference(wanted, grey), allowed)
        store(out, x, clipped_difference(clipped_sum(brighter, tone), darker))

    whole = len(seen) // WORD * WORD
    for x in range(0, whole, WORD):
        subtract(x, load(seen, x, WORD), load(expected, x, WORD), load(slack, x, WORD))
    for x in range(whole, len(seen)):
        subtract(x, load(seen, x, 1), load(expected, x, 1), load(slack, x, 1))


@inlined_kernel
def _warp_row(
    picture: Image,
    matrices: Floats,
    lights: Floats,
    block: int,
    y: int,
    columns: int,
    rounding: int,
    out: Image,
) -> None:
    """The warp is nearly a shift, so a row falls into a few runs whose sources lie side by side.
    Those interpolate as plain vectors of 16 bits, many times faster than a general warp.
    """
    matrix, corners, left = matrices[block], lights[block], block * BLOCK_PX
    rows, stride = len(picture) - SPARE_ROWS, picture.shape[1]
    width = min(columns - left, BLOCK_PX)
    # In fixed point, or finding a run's end would take longer than the run.
    # The addition outweighs the drifts' rounding, which could push a place off the picture.
    first_x = _fixed(matrix[0, 1] * y + matrix[0, 2]) + BLOCK_PX
    first_y = _fixed(matrix[1, 1] * y + matrix[1, 2]) + BLOCK_PX
    drift_x, drift_y = _fixed(matrix[0, 0] - 1), _fixed(matrix[1, 0])
    first_light = _fixed(corners[0] + y * (corners[2] - corners[0]) / BLOCK_PX)
    brighten = _fixed((corners[1] - corners[0]) / BLOCK_PX)
    ramp_x, step_x = _ramp(drift_x, _FRACTION_BITS)
    ramp_y, step_y = _ramp(drift_y, _FRACTION_BITS)
    ramp_light, step_light = _ramp(brighten, _LIGHT_BITS)
    x = end_x = end_y = 0
    while x < width:
        from_x, from_y = first_x + x * drift_x, first_y + x * drift_y
        right, down = from_x & (_ONE - 1), from_y & (_ONE - 1)
        end_x = end_x if x < end_x else x + _run(right, drift_x)
        end_y = end_y if x < end_y else x + _run(down, drift_y)
        run = min(min(width, end_x, end_y) - x, stride - 1)
        # Whatever falls off the picture has a wide slack, and may be compared with anything.
        source_y = min(max(from_y >> _PLACE_BITS, 0), rows - 2)
        source_x = x + (from_x >> _PLACE_BITS)
        if 0 <= source_x < stride - 1:
            run = min(run, stride - 1 - source_x)
        elif source_x < 0:
            run, source_x = min(run, -source_x), 0
        else:
            source_x = stride - 1 - run
        across = clipped_sum(ramp_x, right >> (_PLACE_BITS - _FRACTION_BITS))
        along = clipped_sum(ramp_y, down >> (_PLACE_BITS - _FRACTION_BITS))
        here = min(max(first_light + x * brighten, 0), _MOST_LIGHT * _ONE)
        light = viewed(ramp_light, np.uint16) + (here >> (_PLACE_BITS - _LIGHT_BITS))
        for i in range(0, run, _LANES):
            at = source_y * stride + source_x + i
            prefetch(picture, at + _AHEAD_ROWS * stride)  # short runs defeat the processor's own
            above, below = _between(picture, at, across), _between(picture, at + stride, across)
            grey = greater(above + high_product((below - above) << 1, along), 0)
            lit = high_product(viewed(grey, np.uint16) << 2, light)
            store(out, left + x + i, lesser(clipped_sum(lit, rounding) >> _GREY_BITS, 255))
            across, along = clipped_sum(across, step_x), clipped_sum(along, step_y)
            light = light + step_light
        x += run


@inner_kernel
def _fixed(value: float) -> int:
    return int(np.rint(value * _ONE))


@inner_kernel
def _ramp(drift: int, bits: int) -> tuple[Lanes, np.int16]:
    """What it adds up to in each lane, and from one vector to the next, with these many bits."""
    drift, shift = min(max(drift, -_ONE), _ONE), _PLACE_BITS - bits
    ramp = lesser(greater(counting(_LANES) * drift >> shift, -32768), 32767)
    step = (_LANES * drift + (1 << shift - 1)) >> shift
    return converted(ramp, np.int16), np.int16(min(max(step, -32768), 32767))


@inner_kernel
def _between(picture: Image, at: int, fractions: Lanes) -> Lanes:
    """These pixels and their right neighbours, mixed, with _GREY_BITS after the point."""
    a = converted(load(picture, at, _LANES), np.int16)
    b = converted(load(picture, at + 1, _LANES), np.int16)
    return (a << _GREY_BITS) + high_product((b - a) << (_GREY_BITS + 1), fractions)


@inner_kernel
def _run(fraction: int, drift: int) -> int:
    """For how many steps the fraction stays from 0 to under 1."""
    room = _ONE - 1 - fraction if drift > 0 else fraction
    return int(min(room / max(abs(drift), 1e-9), BLOCK_PX)) + 1
