"""Pool ridge strength along winding paths, so that a faint crack adds up and mottle does not."""

import numpy as np

from inspector.runtime.arrays import Floats, Ints
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.vision.kernels.bits import aligned_zeros

REACH_CELLS = 7  # each way from the middle of a path
# For each of cells.DIRECTIONS, the three steps (row, column) that a path may take.
STEPS = np.array(
    [
        [(0, 1), (1, 1), (-1, 1)],
        [(1, 0), (1, 1), (1, -1)],
        [(1, 1), (0, 1), (1, 0)],
        [(1, -1), (0, -1), (1, 0)],
    ]
)
_UNIT = 1024  # of a root, as a 16-bit integer
_MOST = 32767 // (2 * REACH_CELLS + 1)
_BAND_ROWS = 96


@kernel
def pool_paths(ridges: Ints, weights: Floats, steps: Ints, shrink: int) -> Floats:
    """The best path through each cell: the square of its mean root of `ridges * weights`.

    Roots keep one dark blob from passing for a line. A cell gets at most twice its own strength,
    or cells beside a crack would share in it. Each block of `shrink` (1 or 2) cells square is
    reduced to its maximum.
    """
    rows, columns = ridges.shape
    stride = (columns + REACH_CELLS + 34) // 32 * 32  # blank columns stop paths from wrapping
    height = _BAND_ROWS + 2 * REACH_CELLS + 2
    out = np.empty((-(-rows // shrink), -(-columns // shrink)), np.float32)
    own = aligned_zeros(height * stride)
    ends = aligned_zeros(4 * height * stride).reshape(2, 2, -1)
    best = np.zeros(stride, np.int16)
    for top in range(0, rows, _BAND_ROWS):  # a band at a time, to stay in the cache
        count = min(_BAND_ROWS, rows - top)
        used = count + 2 * REACH_CELLS + 2
        own.fill(0)
        for y in range(max(0, top - REACH_CELLS), min(rows, top + count + REACH_CELLS)):
            roots = own[(y - top + REACH_CELLS + 1) * stride + 1 :]
            ridge, weight = ridges[y], weights[y]
            for x in range(columns):
                root = np.sqrt(np.float32(ridge[x]) * weight[x]) * np.float32(_UNIT)
                roots[x] = min(np.int32(root), np.int32(_MOST))
        for way in range(2):
            offsets = (steps[:, 0] * stride + steps[:, 1]) * (2 * way - 1)
            before = own
            for step in range(REACH_CELLS):
                after = ends[way, step % 2]
                _extend(own, before, offsets, 2 * stride, (used - 2) * stride, after)
                before = after
        forward, backward = ends[0, (REACH_CELLS - 1) % 2], ends[1, (REACH_CELLS - 1) % 2]
        for y in range(count):
            start = (y + REACH_CELLS + 1) * stride + 1
            middle, one, other = own[start:], forward[start:], backward[start:]
            if y % shrink == 0:
                best.fill(0)
            for x in range(columns):
                total = np.int32(one[x] + other[x] - middle[x])
                best[x] = max(best[x], np.int16(min(total, np.int32(middle[x] * 21))))
            if y % shrink == shrink - 1 or y == count - 1:
                _store(best, shrink, out[(top + y) // shrink])
    return out


@inner_kernel
def _extend(own: Ints, before: Ints, offsets: Ints, first: int, last: int, after: Ints) -> None:
    here, target = own[first:last], after[first:last]
    a, b = before[first + offsets[0] :], before[first + offsets[1] :]
    c = before[first + offsets[2] :]
    for i in range(len(target)):
        target[i] = here[i] + max(a[i], max(b[i], c[i]))


@inner_kernel
def _store(sums: Ints, shrink: int, out: Floats) -> None:
    scale = np.float32(1 / (_UNIT * (2 * REACH_CELLS + 1)))
    if shrink == 1:
        for x in range(len(out)):
            out[x] = (np.float32(sums[x]) * scale) ** 2
    else:
        for x in range(len(out)):
            out[x] = (np.float32(max(sums[2 * x], sums[2 * x + 1])) * scale) ** 2
