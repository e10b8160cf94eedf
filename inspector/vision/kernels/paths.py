"""Pool ridge strength along winding paths, so that a faint crack adds up and mottle does not."""

import math

import numpy as np

from inspector.runtime.arrays import Floats, Ints
from inspector.runtime.compiling import inlined_kernel, inner_kernel, kernel
from inspector.runtime.lanes import (
    Lanes,
    converted,
    greater,
    greater_of_pairs,
    greatest,
    lesser,
    load,
    store,
)
from inspector.vision.kernels.bits import aligned_bytes

REACH_CELLS = 7  # each way from the middle of a path
# For each of ridges.DIRECTIONS, the three steps (row, column) that a path may take.
STEPS = np.array(
    [
        [(0, 1), (1, 1), (-1, 1)],
        [(1, 0), (1, 1), (1, -1)],
        [(1, 1), (0, 1), (1, 0)],
        [(1, -1), (0, -1), (1, 0)],
    ]
)
UNIT = 1024  # of a root, as a 16-bit integer
MOST_ROOT = 32767 // (2 * REACH_CELLS + 1)
_BLOCK_ROWS = 3  # are summed at once, as they share what they load
RIM_CELLS = REACH_CELLS + 2 + _BLOCK_ROWS  # blank rows before and after the roots
_LANES = 32
_SHIFT_ROWS = _BLOCK_ROWS + 1
_BAND_CELLS = 80_000  # so that the sums stay in the second-level cache
_LEAST_BAND_ROWS = 32


def blank_rimmed(planes: tuple[int, ...], rows: int, columns: int) -> Ints:
    """Room for roots, which start at row RIM_CELLS. Whoever fills a row must end it with zeros,
    which stop paths from wrapping.
    """
    stride = -(-(columns + 2 * REACH_CELLS + 2) // _LANES) * _LANES
    shape = *planes, rows + 2 * RIM_CELLS, stride
    roots = aligned_bytes(2 * math.prod(shape)).view(np.int16).reshape(shape)
    roots[..., :RIM_CELLS, :] = roots[..., -RIM_CELLS:, :] = 0
    return roots


@kernel
def pool_paths(roots: Ints, columns: int, steps: Ints, shrink: int, faint: float) -> Floats:
    """The best path through each cell: the square of its mean root.

    Roots keep one dark blob from passing for a line. A cell gets at most twice its own strength,
    or cells beside a crack would share in it. Each block of `shrink` (1 or 2) cells square is
    reduced to its maximum. A band of rows in which no cell reaches `faint` gets zeros.
    """
    rows, stride = len(roots) - 2 * RIM_CELLS, roots.shape[1]
    shape = -(-rows // shrink), -(-columns // shrink)
    out = np.empty(shape[0] * shape[1] + _LANES, np.float32)
    band_rows = max(_BAND_CELLS // stride // 2 * 2, _LEAST_BAND_ROWS)
    size = (min(band_rows, rows) + _SHIFT_ROWS * REACH_CELLS + 2 * RIM_CELLS) * stride
    ends = aligned_bytes(2 * 2 * size).view(np.int16).reshape(-1, stride)
    for top in range(0, rows, band_rows):
        first, count = (RIM_CELLS + top) * stride, min(band_rows, rows - top)
        last = first + count * stride
        reach = REACH_CELLS * stride
        if _greatest(roots, first - reach, last + reach) ** 2 < faint * UNIT**2:
            out[top // shrink * shape[1] : -(-(top + count) // shrink) * shape[1]] = 0
            continue
        one = _best_ends(roots, first, last, steps, 1, ends, 0)
        other = _best_ends(roots, first, last, steps, -1, ends, size)
        for y in range(0, count, shrink):
            at, target = first + y * stride, (top + y) // shrink * shape[1]
            below = stride if y + 1 < count else 0
            for x in range(0, columns, _LANES):
                best = _through(roots, ends, at + x, one, other)
                if shrink == 1:
                    store(out, target + x, _squared_mean(best))
                else:
                    best = greater(best, _through(roots, ends, at + x + below, one, other))
                    pairs = converted(greater_of_pairs(best), np.int32)
                    store(out, target + x // 2, _squared_mean(pairs))
    return out[:-_LANES].reshape(shape)


@inner_kernel
def _greatest(roots: Ints, first: int, last: int) -> int:
    most = load(roots, first, _LANES)
    for at in range(first, last, _LANES):
        most = greater(most, load(roots, at, _LANES))
    return int(greatest(most))


@inner_kernel
def _best_ends(
    roots: Ints, first: int, last: int, steps: Ints, way: int, ends: Ints, start: int
) -> int:
    """Sum the best REACH_CELLS steps from each of these cells, itself included, in `ends` from
    `start` on. Return what to add to a cell's offset to find its sum there.

    Each step's sums are written a few rows before the last one's, so that one buffer serves.
    """
    stride = roots.shape[1]
    a = way * (steps[0, 0] * stride + steps[0, 1])
    b = way * (steps[1, 0] * stride + steps[1, 1])
    c = way * (steps[2, 0] * stride + steps[2, 1])
    # Later steps need the sums of this many more rows, before and after.
    up = stride if min(a, b, c) < -1 else 0
    down = stride if max(a, b, c) > 1 else 0
    before, shift = roots, 0
    to = start - first + (_SHIFT_ROWS * REACH_CELLS + 2) * stride
    for later in range(REACH_CELLS - 1, -1, -1):
        # A margin at each end keeps what was never written away from the cells.
        span = first - later * up - _LANES, last + later * down + _LANES
        if abs(b - c) == 2 * stride:
            _step(roots, before, shift + a - stride, 0, 0, 3, span, ends, to)
        elif abs(a - b) == stride:
            _step(roots, before, shift + min(a, b), 0, shift + c, 2, span, ends, to)
        else:
            _step(roots, before, shift + a, shift + b, shift + c, 1, span, ends, to)
        before, shift, to = ends, to, to - _SHIFT_ROWS * stride
    return shift


@inlined_kernel
def _step(
    roots: Ints,
    before: Ints,
    a: int,
    b: int,
    c: int,
    stacked: int,
    span: tuple[int, int],
    ends: Ints,
    to: int,
) -> None:
    """Add to each root the best of three sums. `stacked` of them lie in one column from offset
    `a` on, and the others at `b` and `c`.
    """
    stride, rows = roots.shape[1], _BLOCK_ROWS if stacked > 1 else 1
    for top in range(span[0], span[1], rows * stride):
        for at in range(top, top + stride, _LANES):
            one = load(before, at + a, _LANES)
            two = load(before, at + a + stride, _LANES)
            for row in range(rows):
                here = at + row * stride
                three = load(before, here + a + 2 * stride, _LANES)
                second = two if stacked > 1 else load(before, here + b, _LANES)
                third = three if stacked > 2 else load(before, here + c, _LANES)
                best = greater(greater(one, second), third)
                store(ends, here + to, best + load(roots, here, _LANES))
                one, two = two, three


@inner_kernel
def _through(roots: Ints, ends: Ints, at: int, one: int, other: int) -> Lanes:
    own = load(roots, at, _LANES)
    whole = load(ends, at + one, _LANES) - own + load(ends, at + other, _LANES)
    return lesser(whole, lesser(own, 32767 // 21) * 21)


@inner_kernel
def _squared_mean(sums: Lanes) -> Lanes:
    mean = converted(sums, np.float32) * np.float32(1 / (UNIT * (2 * REACH_CELLS + 1)))
    return mean * mean
