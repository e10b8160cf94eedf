"""From the cells that are over their limits to the pixels that are defective."""

from dataclasses import dataclass

import cv2
import numpy as np

from inspector.protocol.messages import MAP_CELL_PX, TOP_SCORE, map_shape
from inspector.runtime.arrays import Flags, Floats, Image, Ints, untouched_zeros, where
from inspector.runtime.compiling import inner_kernel
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.detectors.detector import Channel
from inspector.vision.detectors.edges import EdgeDamage
from inspector.vision.detectors.learned import Outlined
from inspector.vision.evidence import Evidence, Limit, Limits
from inspector.vision.findings import region_growing
from inspector.vision.findings.closeness import closeness_of
from inspector.vision.findings.outlining import mask_outlines
from inspector.vision.geometry.surface import Surface
from inspector.vision.kernels.halving import LEVELS
from inspector.vision.kernels.quantiles import median

_OUTLINED_CELLS = 2  # how far around its outline a labelled defect still disturbs other detectors
_LEAST_SCORE = np.float32(1.00005)
_SPREAD_CELLS = 6  # how far a defect may reach beyond the cells that found it


@dataclass(frozen=True)
class Masks:
    """In the image's own coordinates."""

    pixels: Image  # non-zero where defective
    scores: Floats  # for each cell of the defect map that holds such a pixel; else 0
    at_edge: Flags  # cells of edge damage
    closeness: Floats  # for each cell, the response nearest to its threshold, as a share of it


def mask_defects(evidence: Evidence, limits: Limits, workers: Workers = ALONE) -> Masks:
    """By the channels that have a limit."""
    surface, window = evidence.surface, evidence.surface.map_window
    grid = map_shape(surface.outline.shape)
    masks = Masks(
        untouched_zeros(surface.outline.shape),
        np.zeros(grid, np.float32),
        np.zeros(grid, np.bool_),
        np.zeros(grid, np.float32),
    )
    maps = {each: limits[each.id] for each in evidence.channels if each.id in limits}
    for edges in [each for each in maps if isinstance(each, EdgeDamage)]:
        _mask_edges(edges, maps.pop(edges), masks)
    thresholds = {each: limit.threshold for each, limit in maps.items()}
    masks.closeness[window] = closeness_of(thresholds, surface, workers)
    if masks.closeness.max() > 1:
        _mask_surface(evidence, maps, masks)
    return masks


def _mask_surface(evidence: Evidence, maps: dict[Channel, Limit], masks: Masks) -> None:
    surface, window = evidence.surface, evidence.surface.map_window
    least = {
        each: limit.extent if each.growth and each.growth.extends else limit.threshold
        for each, limit in maps.items()
    }
    reached = {each: each.cells_over(least[each]) for each in maps if each.peak > least[each]}
    pixels, scores = masks.pixels[surface.top_px :, surface.left_px :], masks.scores[window]
    outlined = [each for each in reached if isinstance(each, Outlined)]
    growing = [each for each in reached if each.growth]

    def outline() -> None:
        strongest = np.maximum.reduce([_scores(each.response, maps[each]) for each in outlined])
        mask_outlines(outlined[0], strongest, pixels, scores)

    def grow(seeds: list[Image], within: Flags) -> None:
        if seeds:
            _grow_seeds(np.concatenate(seeds), evidence, within, pixels, scores)

    # Labels know better than greys where a defect ends, so near its outline faint cells and lines
    # add nothing. Sure spots do, since the network sees only the rim of a large hole.
    free = np.ones(scores.shape, np.bool_)
    if labelled := bool(outlined and outlined[0].kinds):
        spots = [each for each in growing if each.growth and not each.growth.on_line]
        sure = [_seeds(c, c.cells_over(maps[c].threshold), free, free, maps[c]) for c in spots]
        grow(sure, masks.closeness[window] > 1)
        outline()
        near = np.ones((2 * _OUTLINED_CELLS + 1,) * 2, np.uint8)
        free = cv2.dilate(((scores > 1) & ~masks.at_edge[window]).view(np.uint8), near) == 0
    wide = np.zeros(scores.shape, np.bool_)
    for each, cells in reached.items():
        _set_squares(*cells, each.cell_px // MAP_CELL_PX, wide)
    extents = wide & surface.cells_on_board & free
    extents[_groups_without(extents, extents.view(np.uint8), masks.closeness[window] > 1)] = False

    grow([_seeds(each, reached[each], extents, free, maps[each]) for each in growing], extents)
    if outlined and not labelled:
        outline()
    for each in reached:
        if each.tile_px:
            odd = (each.response > least[each]) & extents
            _mask_tiles(each, odd, maps[each], surface, pixels, scores)


def add_doubtful(channel: Outlined, limit: Limit, surface: Surface, masks: Masks) -> None:
    """Also mask what reaches only the limit's extent, with the least score that a defect has."""
    least_scores = (channel.response > limit.extent) * _LEAST_SCORE
    pixels = masks.pixels[surface.top_px :, surface.left_px :]
    mask_outlines(channel, least_scores, pixels, masks.scores[surface.map_window])


def group_cells(found: Flags) -> tuple[int, Image]:
    return cv2.connectedComponents(_joined(found))


def keep_groups(masks: Masks, holding: Flags) -> None:
    """Unmark every defect that has none of these cells."""
    if (found := masks.scores > 0).any():
        masks.scores[_groups_without(found, _joined(found), holding)] = 0


def _joined(found: Flags) -> Image:
    """Cells with no more than an empty one between them are one defect."""
    return cv2.dilate(found.view(np.uint8), np.ones((2, 2), np.uint8))


def _groups_without(cells: Flags, joined: Image, holding: Flags) -> tuple[Ints, Ints]:
    """Those of the cells whose piece of `joined` has none that is `holding`."""
    (count, pieces), (rows, columns) = cv2.connectedComponents(joined), where(cells)
    labels = np.asarray(pieces, np.int32)
    alone = np.bincount(labels[where(holding)], minlength=count)[labels[rows, columns]] == 0
    return rows[alone], columns[alone]


@inner_kernel
def _set_squares(rows: Ints, columns: Ints, side: int, flags: Flags) -> None:
    for at in range(len(rows)):
        for y in range(rows[at] * side, min((rows[at] + 1) * side, len(flags))):
            for x in range(columns[at] * side, min((columns[at] + 1) * side, flags.shape[1])):
                flags[y, x] = True


def _scores(responses: Floats, limit: Limit) -> Floats:
    return np.minimum((responses / limit.threshold) ** limit.power, TOP_SCORE)


def _mask_edges(edges: EdgeDamage, limit: Limit, masks: Masks) -> None:
    if edges.peak <= limit.threshold:
        return
    for box, depth_px in edges.paint(limit.threshold, masks.pixels):
        x0, y0, x1, y1 = box
        cells = np.s_[
            y0 // MAP_CELL_PX : (y1 - 1) // MAP_CELL_PX + 1,
            x0 // MAP_CELL_PX : (x1 - 1) // MAP_CELL_PX + 1,
        ]
        masks.scores[cells] = np.maximum(masks.scores[cells], _scores(np.array(depth_px), limit))
        masks.at_edge[cells] = True


def _seeds(
    channel: Channel, reached: tuple[Ints, Ints], extents: Flags, free: Flags, limit: Limit
) -> Image:
    assert channel.growth
    factor = channel.cell_px // MAP_CELL_PX
    rows, columns = reached
    kept = extents[rows * factor, columns * factor] | (
        channel.response[rows, columns] > limit.threshold
    )
    if not free.all():
        kept &= (
            cv2.erode(free.view(np.uint8), np.ones((factor, factor), np.uint8), anchor=(0, 0))[
                rows * factor, columns * factor
            ]
            > 0
        )
    rows, columns = rows[kept], columns[kept]
    seeds = np.empty(len(rows), region_growing.SEED)
    side = channel.cell_px >> channel.level
    seeds["row"], seeds["column"], seeds["side"] = rows * side, columns * side, side
    seeds["level"], seeds["sign"] = channel.level, channel.id.sign
    seeds["on_line"] = channel.growth.on_line
    seeds["background"] = channel.growth.background[rows, columns]
    seeds["score"] = _scores(channel.response[rows, columns], limit)
    return seeds


def _grow_seeds(
    seeds: Image, evidence: Evidence, over: Flags, pixels: Image, scores: Floats
) -> None:
    spread = np.ones((2 * _SPREAD_CELLS + 1,) * 2, np.uint8)
    near = cv2.dilate(over.astype(np.uint8), spread)
    rims, _ = cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    allowed = cv2.drawContours(near, rims, -1, (1,), cv2.FILLED)  # a large flaw shows at its rim
    pyramid = evidence.plain.pyramid
    tone = float(median(pyramid[-1]))
    noises = {each.level: each.growth.noise_grey for each in evidence.channels if each.growth}
    region_growing.grow(
        seeds[np.lexsort((-seeds["score"], seeds["on_line"]))],
        # The same type for every image, or each depth of pyramid would be compiled anew.
        tuple(pyramid[min(level, len(pyramid) - 1)] for level in range(LEVELS)),
        np.array([noises.get(level, 0.0) for level in range(LEVELS)]),
        tone,
        allowed,
        (evidence.surface.row_spans, evidence.surface.column_spans),
        (np.empty(region_growing.QUEUE, np.int64), np.zeros(scores.shape, np.float32)),
        pixels,
        scores,
    )


def _mask_tiles(
    channel: Channel, odd: Flags, limit: Limit, surface: Surface, pixels: Image, scores: Floats
) -> None:
    """An odd tile is marked whole, unless marked pixels nearby account for it."""
    over = odd.view(np.uint8)
    tile_cells = -(-channel.tile_px // MAP_CELL_PX)
    tile = np.ones((2 * tile_cells + 1,) * 2, np.uint8)
    explained = cv2.dilate((scores > 0).astype(np.uint8), tile)
    whole = (over > explained) | (cv2.erode(over, tile, borderValue=(0,)) > 0)
    scored = whole | ((over > 0) & (scores > 0))
    scores[scored] = np.maximum(scores[scored], _scores(channel.response[scored], limit))
    region_growing.fill_cells(whole, surface.row_spans, surface.column_spans, pixels)
