"""Kernels that grow a defect's pixel mask from its seeds. Cells are 8 px: hence the shifts by 3."""

import numpy as np

from inspector.arrays import Flags, Floats, Image, Ints
from inspector.texture.cells import CELL_PX
from inspector.texture.compiler import inner_kernel, kernel
from inspector.texture.paths import REACH_CELLS

SEED = np.dtype(
    [(name, np.int32) for name in ("row", "column", "side", "level", "sign", "on_line")]
    + [(name, np.float32) for name in ("background", "score")]
)
_PATH_PX = (REACH_CELLS + 2) * CELL_PX


@kernel
def fill_cells(cells: Flags, row_spans: Ints, column_spans: Ints, pixels: Image) -> None:
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            if cells[row, column]:
                _fill(row, column, 3, row_spans, column_spans, pixels)


@inner_kernel
def _fill(
    row: int, column: int, level: int, row_spans: Ints, column_spans: Ints, pixels: Image
) -> None:
    """Mark the surface's pixels that one pixel of this level stands for."""
    for y in range(row << level, min((row + 1) << level, len(row_spans))):
        for x in range(
            max(column << level, row_spans[y, 0]), min((column + 1) << level, row_spans[y, 1])
        ):
            if column_spans[x, 0] <= y < column_spans[x, 1]:
                pixels[y, x] = 1


@inner_kernel
def _extreme(image: Image, top: int, left: int, side: int, sign: int) -> tuple[int, int]:
    best_y, best_x = min(max(top, 0), image.shape[0] - 1), min(max(left, 0), image.shape[1] - 1)
    for y in range(max(top, 0), min(top + side, image.shape[0])):
        for x in range(max(left, 0), min(left + side, image.shape[1])):
            if sign * np.int32(image[y, x]) > sign * np.int32(image[best_y, best_x]):
                best_y, best_x = y, x
    return best_y, best_x


@inner_kernel
def _credit(marked: Floats, scores: Floats, y: int, x: int, reach_px: int, score: float) -> bool:
    """Give the score to a marked cell within reach, if there is one."""
    for row in range(max(0, y - reach_px) >> 3, min(((y + reach_px) >> 3) + 1, scores.shape[0])):
        for column in range(
            max(0, x - reach_px) >> 3, min(((x + reach_px) >> 3) + 1, scores.shape[1])
        ):
            if marked[row, column] > 0:
                scores[row, column] = max(scores[row, column], score)
                return True
    return False


@inner_kernel
def grow(
    seeds: Image,
    pyramid: tuple[Image, ...],
    noises: Floats,
    tone: float,
    allowed: Image,
    queue: Ints,
    sure: Floats,
    row_spans: Ints,
    column_spans: Ints,
    pixels: Image,
    scores: Floats,
) -> None:
    """Flood from each seed to half its contrast, on the finest level that is quiet enough."""
    # Sound board beside a defect may look bright, or lie on a path through it. Such echoes go
    # second, and find the defect marked.
    for echoes in (False, True):
        for row in range(len(scores) if echoes else 0):
            for column in range(scores.shape[1]):
                sure[row, column] = scores[row, column]
        for seed in seeds:
            level, sign = seed.level, seed.sign
            image = pyramid[level]
            y, x = _extreme(image, seed.row, seed.column, seed.side, sign)
            for _ in range(0 if seed.on_line else 3):
                y, x = _extreme(image, y - 1, x - 1, 3, sign)
            contrast = sign * (image[y, x] - seed.background)
            doubtful = (
                contrast < (2 + seed.on_line) * noises[level]
                or sign * (image[y, x] - tone) < contrast / 2
            )
            if echoes != doubtful or (doubtful and seed.score <= 1):
                continue
            if echoes:
                reach_px = (_PATH_PX if seed.on_line else 12) << level
                if _credit(sure, scores, y << level, x << level, reach_px, seed.score):
                    continue
            # A line is followed pixel by pixel, so that no gap in it stops the mask.
            reach_px = 0 if seed.on_line and level == 0 else (2 + 2 * seed.on_line) << level
            marked = reach_px > 0 or pixels[y, x] > 0
            if marked and _credit(scores, scores, y << level, x << level, reach_px, seed.score):
                continue
            while level > 0:
                finer = pyramid[level - 1]
                to_y, to_x = _extreme(finer, 2 * y - 1, 2 * x - 1, 3, sign)
                sharper = sign * (finer[to_y, to_x] - seed.background)
                if sharper < 3 * noises[level - 1]:
                    break
                level, image, y, x = level - 1, finer, to_y, to_x
                # On the finest level the extreme is the contrast plus the worst of the noise.
                contrast = max(contrast, sharper - noises[level] / 2)
            # Never so low that the flood could run on through the noise.
            half = sign * seed.background + max(contrast / 2, 1.2 * noises[level])
            if not doubtful:  # beside glare, sound wood would be dark enough
                half = max(half, (sign * (tone + seed.background) + contrast) / 2)

            pixels[y << level, x << level] = 2
            queue[0, 0], queue[0, 1] = y, x
            head, tail = 0, 1
            while head < tail:
                y, x = queue[head & 0xFFFF, 0], queue[head & 0xFFFF, 1]
                head += 1
                _fill(y, x, level, row_spans, column_spans, pixels)
                for row in range(
                    (y << level) >> 3, min((((y + 1) << level) + 7) >> 3, len(scores))
                ):
                    last = min((((x + 1) << level) + 7) >> 3, scores.shape[1])
                    for column in range((x << level) >> 3, last):
                        scores[row, column] = max(scores[row, column], seed.score)
                for to_y in range(max(y - 1, 0), min(y + 2, image.shape[0])):
                    for to_x in range(max(x - 1, 0), min(x + 2, image.shape[1])):
                        at_y, at_x = to_y << level, to_x << level
                        if (
                            not pixels[at_y, at_x]
                            and sign * np.float32(image[to_y, to_x]) > half
                            and allowed[at_y >> 3, at_x >> 3]
                            and tail - head < 0xFFFF
                        ):
                            pixels[at_y, at_x] = 2  # visited; _fill makes it 1 on the surface
                            queue[tail & 0xFFFF, 0], queue[tail & 0xFFFF, 1] = to_y, to_x
                            tail += 1
