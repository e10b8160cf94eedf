"""Take a warped picture away from a board's pixels."""

import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import inner_kernel
from inspector.vision.kernels.bits import WORD, prefetch
from inspector.vision.kernels.cells import CELL_PX

BLOCK_PX = 384  # within which the warp is as good as affine
_AHEAD_ROWS = 4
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


@inner_kernel
def subtract_band(
    pixels: Image,
    picture: Image,
    matrices: Floats,
    lights: Floats,
    cells: Image,
    slack: Image,
    tone: float,
    out: Image,
) -> None:
    """One band of blocks, by whole rows, which is the order that memory likes."""
    for y in range(len(pixels)):
        if y % CELL_PX == 0:
            allowed = cells[y // CELL_PX]
            for cell in range(len(allowed)):
                x = CELL_PX * cell
                slack[x] = slack[x + 1] = slack[x + 2] = slack[x + 3] = allowed[cell]
        for block in range(len(matrices)):
            left = block * BLOCK_PX
            # Short runs defeat the processor's own prefetching.
            from_y = int(matrices[block, 1, 1] * y + matrices[block, 1, 2]) + _AHEAD_ROWS
            source = from_y * picture.shape[1] + int(matrices[block, 0, 2])
            for x in range(0, BLOCK_PX, WORD):
                prefetch(picture, source + x)
                prefetch(pixels, (y + _AHEAD_ROWS) * pixels.shape[1] + left + x)
                prefetch(out, (y + _AHEAD_ROWS) * out.shape[1] + left + x)
            seen, plain = pixels[y, left : left + BLOCK_PX], out[y, left:]
            _subtract_row(
                seen, picture, matrices[block], lights[block], y, slack[left:], tone, plain
            )


@inner_kernel
def _subtract_row(
    pixels: Image,
    picture: Image,
    matrix: Floats,
    lights: Floats,
    y: int,
    slack: Image,
    tone: float,
    out: Image,
) -> None:
    """The warp is nearly a shift, so a row falls into a few runs whose sources lie side by side.
    Those interpolate as plain vectors, several times faster than a general warp.
    """
    columns = len(pixels)
    level, white = np.float32(tone + 0.5), np.float32(255)
    drift_x, drift_y = np.float32(matrix[0, 0] - 1), np.float32(matrix[1, 0])
    brighten = np.float32((lights[1] - lights[0]) / BLOCK_PX)
    x = 0
    while x < columns:
        from_x = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]
        from_y = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]
        right, down = (
            np.float32(from_x - np.floor(from_x)),
            np.float32(from_y - np.floor(from_y)),
        )
        run = min(columns - x, _run(right, drift_x), _run(down, drift_y), picture.shape[1] - 1)
        # Whatever falls off the picture has a wide slack, and may be compared with anything.
        source_y = min(max(int(np.floor(from_y)), 0), picture.shape[0] - 2)
        source_x = int(np.floor(from_x))
        if 0 <= source_x < picture.shape[1] - 1:
            run = min(run, picture.shape[1] - 1 - source_x)
        elif source_x < 0:
            run, source_x = min(run, -source_x), 0
        else:
            source_x = picture.shape[1] - 1 - run
        upper, lower = picture[source_y, source_x:], picture[source_y + 1, source_x:]
        seen, plain = pixels[x:], out[x:]
        allowed = slack[x:]
        light = np.float32(lights[0] + y * (lights[2] - lights[0]) / BLOCK_PX + x * brighten)
        for i in range(run):
            step = np.float32(np.int32(i))
            a, b = np.float32(upper[i]), np.float32(upper[i + 1])
            c, d = np.float32(lower[i]), np.float32(lower[i + 1])
            across = right + step * drift_x
            above, below = a + (b - a) * across, c + (d - c) * across
            expected = (above + (below - above) * (down + step * drift_y)) * (
                light + step * brighten
            )
            off = np.float32(seen[i]) - min(expected, white)  # the sensor clips
            off -= min(max(off, -np.float32(allowed[i])), np.float32(allowed[i]))
            plain[i] = min(max(np.int32(level + off), np.int32(0)), np.int32(255))
        x += run


@inner_kernel
def _run(fraction: np.float32, drift: np.float32) -> int:
    """For how many steps the fraction stays between 0 and 1."""
    room = 1 - fraction if drift > 0 else fraction
    return int(min(float(room / (abs(drift) + 1e-9)), BLOCK_PX)) + 1
