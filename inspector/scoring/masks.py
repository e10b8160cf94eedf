"""From the cells that are over their limits to the pixels that are defective."""

from dataclasses import dataclass

import cv2
import numpy as np

from inspector.arrays import Flags, Floats, Image, Ints
from inspector.messages import MAP_CELL_PX, TOP_SCORE, map_shape
from inspector.scoring.channels import Channel
from inspector.scoring.evidence import EDGE, Evidence, Limit
from inspector.texture.cells import CELL_PX
from inspector.texture.compiler import inner_kernel, kernel
from inspector.texture.paths import REACH_CELLS

_SEED = np.dtype(
    [(name, np.int32) for name in ("row", "column", "side", "level", "sign", "on_line")]
    + [(name, np.float32) for name in ("background", "score")]
)
_PATH_PX = (REACH_CELLS + 2) * CELL_PX
_SPREAD_CELLS = 6  # how far a defect may reach beyond the cells that found it


@dataclass(frozen=True)
class Marks:
    """In the image's own coordinates."""

    pixels: Image  # non-zero where defective
    scores: Floats  # for each cell of the defect map that holds such a pixel; else 0
    at_edge: Flags  # cells of edge damage
    closeness: Floats  # for each cell, the response nearest to its threshold, as a share of it


def mark_defects(evidence: Evidence, limits: dict[str, Limit]) -> Marks:
    face, shape = evidence.face, evidence.edges.outline.shape
    grid = map_shape(shape)
    marks = Marks(
        np.zeros(shape, np.uint8),
        np.zeros(grid, np.float32),
        np.zeros(grid, np.bool_),
        np.zeros(grid, np.float32),
    )
    window = face.map_window
    channels = [channel for channel in evidence.channels if channel.name in limits]
    marks.closeness[window] = _closeness(channels, limits) * face.cells_on_board

    _mark_edges(evidence, limits[EDGE], marks)
    over = [channel for channel in channels if channel.peak > limits[channel.name].threshold]
    pixels = marks.pixels[face.top_px :, face.left_px :]
    if contrasts := [channel for channel in over if channel.background is not None]:
        seeds = np.concatenate([_seeds(channel, limits[channel.name]) for channel in contrasts])
        _grow_seeds(seeds, evidence, marks.closeness[window] > 1, pixels, marks.scores[window])
    for channel in over:
        if channel.background is None:
            _mark_tiles(channel, limits[channel.name], evidence, pixels, marks.scores[window])
    return marks


def where(flags: Flags) -> tuple[Ints, Ints]:
    """np.nonzero, several times faster."""
    return np.divmod(np.flatnonzero(flags), flags.shape[1])


def _scores(responses: Floats, limit: Limit) -> Floats:
    return np.minimum((responses / limit.threshold) ** limit.power, TOP_SCORE)


def _closeness(channels: list[Channel], limits: dict[str, Limit]) -> Floats:
    total: Image = np.zeros((1, 1), np.float32)
    cell_px = 0
    for channel in sorted(channels, key=lambda channel: -channel.cell_px):
        if channel.cell_px != cell_px:
            rows, columns = channel.response.shape
            total = cv2.resize(total, (columns, rows)) if not cell_px else total
            factor, cell_px = max(1, cell_px // channel.cell_px), channel.cell_px
            total = total.repeat(factor, axis=1)[:, :columns].repeat(factor, axis=0)[:rows]
        np.maximum(total, channel.response / np.float32(limits[channel.name].threshold), out=total)
    return total


def _mark_edges(evidence: Evidence, limit: Limit, marks: Marks) -> None:
    if evidence.edges.deepest_px <= limit.threshold:
        return
    for box, depth_px in evidence.edges.paint(limit.threshold, marks.pixels):
        x0, y0, x1, y1 = box
        cells = np.s_[
            y0 // MAP_CELL_PX : (y1 - 1) // MAP_CELL_PX + 1,
            x0 // MAP_CELL_PX : (x1 - 1) // MAP_CELL_PX + 1,
        ]
        marks.scores[cells] = np.maximum(marks.scores[cells], _scores(np.array(depth_px), limit))
        marks.at_edge[cells] = True


def _seeds(channel: Channel, limit: Limit) -> Image:
    assert channel.background is not None
    rows, columns = where(channel.response > limit.threshold)
    seeds = np.empty(len(rows), _SEED)
    side = channel.cell_px >> channel.level
    seeds["row"], seeds["column"], seeds["side"] = rows * side, columns * side, side
    seeds["level"], seeds["sign"] = channel.level, channel.sign
    seeds["on_line"] = channel.family == "line"
    seeds["background"] = channel.background[rows, columns]
    seeds["score"] = _scores(channel.response[rows, columns], limit)
    return seeds


def _grow_seeds(
    seeds: Image, evidence: Evidence, over: Flags, pixels: Image, scores: Floats
) -> None:
    spread = np.ones((2 * _SPREAD_CELLS + 1,) * 2, np.uint8)
    near = cv2.dilate(over.astype(np.uint8), spread)
    rims, _ = cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    allowed = cv2.drawContours(near, rims, -1, (1,), cv2.FILLED)  # a large flaw shows at its rim
    tone = float(np.median(evidence.pyramid[-1]))
    noises = {each.level: each.noise_grey for each in evidence.channels if each.noise_grey}
    _grow(
        seeds[np.argsort(-seeds["score"], kind="stable")],
        # The same type for every image, or each depth of pyramid would be compiled anew.
        tuple(evidence.pyramid[min(level, len(evidence.pyramid) - 1)] for level in range(7)),
        np.array([noises.get(level, 0.0) for level in range(7)]),
        tone,
        allowed,
        np.empty((1 << 16, 2), np.int32),
        np.zeros_like(scores),
        evidence.face.row_spans,
        evidence.face.column_spans,
        pixels,
        scores,
    )


def _mark_tiles(
    channel: Channel, limit: Limit, evidence: Evidence, pixels: Image, scores: Floats
) -> None:
    """An odd tile is marked whole, unless marked pixels nearby account for it."""
    over = (channel.response > limit.threshold).astype(np.uint8)
    tile_cells = -(-evidence.tile_px // MAP_CELL_PX)
    tile = np.ones((2 * tile_cells + 1,) * 2, np.uint8)
    explained = cv2.dilate((scores > 0).astype(np.uint8), tile)
    whole = (over > explained) | (cv2.erode(over, tile, borderValue=(0,)) > 0)
    scored = whole | ((over > 0) & (scores > 0))
    scores[scored] = np.maximum(scores[scored], _scores(channel.response[scored], limit))
    _fill_cells(whole, evidence.face.row_spans, evidence.face.column_spans, pixels)


@kernel
def _fill_cells(cells: Flags, row_spans: Ints, column_spans: Ints, pixels: Image) -> None:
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
def _grow(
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
            if echoes != doubtful:
                continue
            if echoes:
                reach_px = (_PATH_PX if seed.on_line else 12) << level
                if _credit(sure, scores, y << level, x << level, reach_px, seed.score):
                    continue
            # A line is followed pixel by pixel, so that no gap in it stops the mask.
            reach_px = 0 if seed.on_line and level == 0 else 2 << level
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
