"""Kernels that grow a defect's pixel mask from its seeds. Cells are 8 px: hence the shifts by 3."""

import numpy as np

from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.vision.geometry.surface import mirrored_from
from inspector.vision.kernels.cells import CELL_PX
from inspector.vision.kernels.paths import REACH_CELLS

SEED = np.dtype(
    [(name, np.int32) for name in ("row", "column", "side", "level", "sign", "on_line")]
    + [(name, np.float32) for name in ("background", "score")]
)
_RIM = 0.42  # of a defect's peak: under half, as the peak is an extreme and not its usual tone
_RIM_NOISES = 1.2  # a lower rim would let the region run on through the noise
_SURE_NOISES = 2  # a seed with less contrast is doubtful; on a line it needs one more
_FINER_NOISES = 3  # the contrast that makes a finer level quiet enough
_LOUDER = 3  # a line's seed is an echo of a defect with this many times its contrast
_ECHO_PX = 12  # how far an echo lies from its defect, in pixels of its level
_BROAD_LEVEL = 4  # what shows best from here on has the contrast that it has there
QUEUE = 1 << 16  # pixels on a region's front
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
def _cells(scores: Floats, y0: int, x0: int, y1: int, x1: int) -> tuple[int, int, int, int]:
    """The cells that hold these pixels, the last included, as ranges of rows and columns."""
    rows, columns = scores.shape
    return max(y0, 0) >> 3, min((y1 >> 3) + 1, rows), max(x0, 0) >> 3, min((x1 >> 3) + 1, columns)


@inner_kernel
def _credit(
    marked: Floats, over: float, y: int, x: int, reach_px: int, score: float, scores: Floats
) -> bool:
    """Give the score to a cell within reach that is marked with more than `over`, if any."""
    top, bottom, left, right = _cells(
        scores, y - reach_px, x - reach_px, y + reach_px, x + reach_px
    )
    for row in range(top, bottom):
        for column in range(left, right):
            if marked[row, column] > over:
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
    spans: tuple[Ints, Ints],
    scratch: tuple[Ints, Floats],
    pixels: Image,
    scores: Floats,
) -> None:
    """Grow a region from each seed to its rim, on the finest level that is quiet enough."""
    contrasts = scratch[1]  # of the sure region in each cell
    # Sound board beside a defect may look bright, or lie on a path through it. Such echoes go
    # second, and find the defect marked.
    for echoes in (False, True):
        for seed in seeds:
            level, sign, score = seed.level, seed.sign, seed.score
            y, x = _extreme(pyramid[level], seed.row, seed.column, seed.side, sign)
            for _ in range(0 if seed.on_line else 3):
                y, x = _extreme(pyramid[level], y - 1, x - 1, 3, sign)
            grey = pyramid[level][y, x]
            contrast = sign * (grey - seed.background)
            doubtful = contrast < (_SURE_NOISES + seed.on_line) * noises[level] or (
                sign * (grey - tone) < contrast / 2
            )
            if echoes != doubtful or (doubtful and score <= 1):
                continue
            at_y, at_x = y << level, x << level
            echo_px = (_PATH_PX if seed.on_line else _ECHO_PX) << level
            louder = 0.0 if echoes else _LOUDER * contrast
            if (echoes or seed.on_line) and _credit(
                contrasts, louder, at_y, at_x, echo_px, score, scores
            ):
                continue
            # A line is followed pixel by pixel, so that no gap in it stops the mask.
            own_px = 0 if seed.on_line and level == 0 else (2 + 2 * seed.on_line) << level
            if (own_px or pixels[y, x]) and _credit(scores, 0.0, at_y, at_x, own_px, score, scores):
                continue

            while level > 0:
                to_y, to_x = _extreme(pyramid[level - 1], 2 * y - 1, 2 * x - 1, 3, sign)
                sharper = sign * (pyramid[level - 1][to_y, to_x] - seed.background)
                if seed.level >= _BROAD_LEVEL:  # or a knot's black core would set its rim
                    sharper = min(sharper, contrast)
                if sharper < _FINER_NOISES * noises[level - 1]:
                    break
                level, y, x = level - 1, to_y, to_x
                # The extreme is the contrast plus some of the noise.
                contrast = max(contrast, sharper - noises[level] / 2)
            # A region keeps to the surface, so it must not start in the mirror image beside it.
            y, x = mirrored_from(y << level, x << level, spans[0], spans[1])
            y, x = y >> level, x >> level
            rim = sign * seed.background + max(_RIM * contrast, _RIM_NOISES * noises[level])
            if not doubtful:  # beside glare, sound wood would be dark enough
                over_tone = sign * (seed.background - tone) + contrast
                rim = max(rim, sign * tone + _RIM * over_tone)
            strength = float(score), 0.0 if doubtful else float(contrast)
            _spread(
                pyramid[level],
                level,
                y,
                x,
                sign,
                rim,
                strength,
                allowed,
                spans,
                scratch,
                pixels,
                scores,
            )


@inner_kernel
def _spread(
    image: Image,
    level: int,
    y: int,
    x: int,
    sign: int,
    rim: float,
    strength: tuple[float, float],
    allowed: Image,
    spans: tuple[Ints, Ints],
    scratch: tuple[Ints, Floats],
    pixels: Image,
    scores: Floats,
) -> None:
    """Mask all that is joined to (y, x), also by corners, and where sign * grey is over `rim`."""
    (queue, contrasts), (score, contrast) = scratch, strength
    pixels[y << level, x << level] = 1
    queue[0] = y << 32 | x
    head, tail, last = 0, 1, (1 << level) - 1
    while head < tail:
        y, x = queue[head % QUEUE] >> 32, queue[head % QUEUE] & 0xFFFFFFFF
        head += 1
        if level:
            _fill(y, x, level, spans[0], spans[1], pixels)
        at_y, at_x = y << level, x << level
        top, bottom, left, right = _cells(scores, at_y, at_x, at_y + last, at_x + last)
        for row in range(top, bottom):
            for column in range(left, right):
                scores[row, column] = max(scores[row, column], score)
                contrasts[row, column] = max(contrasts[row, column], contrast)
        for to_y in range(max(y - 1, 0), min(y + 2, image.shape[0])):
            for to_x in range(max(x - 1, 0), min(x + 2, image.shape[1])):
                at_y, at_x = to_y << level, to_x << level
                if (
                    not pixels[at_y, at_x]
                    and sign * np.float32(image[to_y, to_x]) > rim
                    and allowed[at_y >> 3, at_x >> 3]
                    and tail - head < QUEUE
                    and spans[0][at_y, 0] <= at_x + last
                    and spans[1][at_x, 0] <= at_y + last
                    and at_x < spans[0][at_y, 1]
                    and at_y < spans[1][at_x, 1]
                ):
                    pixels[at_y, at_x] = 1
                    queue[tail % QUEUE] = to_y << 32 | to_x
                    tail += 1
