"""From the network's cells to those of the defect map, in one pass."""

import numpy as np

from inspector.runtime.arrays import Flags, Floats
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.vision.kernels.cells import mirror


@kernel
def pool_means(response: Floats, on_board: Flags, side: int) -> Floats:
    """Of each 2 x 2 cells, the greatest mean of the square around one that is on the board.

    The side is even, and no response is negative. NaN is passed on.
    """
    rows, columns = response.shape
    pooled = np.empty(((rows + 1) // 2, (columns + 1) // 2), np.float32)
    _pool(response, on_board, side, np.empty((3, columns + side), np.float32), pooled)
    return pooled


@inner_kernel
def _pool(response: Floats, on_board: Flags, side: int, lines: Floats, pooled: Floats) -> None:
    rows, columns = response.shape
    half, share = side // 2, np.float32(1 / side**2)
    wide, down, sums, greatest = lines[0], lines[0, half:], lines[1], lines[2]
    for y in range(rows):
        for at in range(0, side, 2):
            first, second = mirror(y - half + at, rows), mirror(y - half + at + 1, rows)
            _add_pair(response[first], response[second], down[:columns], at > 0)
        for x in range(half):
            wide[x] = down[mirror(x - half, columns)]
            down[columns + x] = down[mirror(columns + x, columns)]
        for at in range(0, side, 2):
            _add_pair(wide[at:], wide[at + 1 :], sums[:columns], at > 0)
        inside, target = on_board[y], pooled[y // 2]
        for x in range(columns):
            mean = sums[x] * (share if inside[x] else np.float32(0))
            greatest[x] = np.maximum(greatest[x], mean) if y % 2 else mean
        if y % 2 or y == rows - 1:
            greatest[columns] = 0
            for x in range(len(target)):
                target[x] = np.maximum(greatest[2 * x], greatest[2 * x + 1])


@inner_kernel
def _add_pair(first: Floats, second: Floats, sums: Floats, to_earlier: bool) -> None:
    for x in range(len(sums)):
        sums[x] = first[x] + second[x] + (sums[x] if to_earlier else np.float32(0))
