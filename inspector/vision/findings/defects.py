"""Marked pixels as defects, with boxes and millimetres."""

import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import MAP_CELL_PX, MAP_DEFECT, TOP_SCORE, Defect, map_shape
from inspector.runtime.arrays import Floats, Image, Ints, where
from inspector.runtime.compiling import kernel
from inspector.vision.findings.masks import Masks, group_cells
from inspector.vision.findings.parts import Part, is_round, parts_of, solid_parts
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.surface import Surface


def defect_map(masks: Masks) -> Image:
    found = masks.scores > 0
    grey = np.minimum(masks.closeness * (MAP_DEFECT - 1), MAP_DEFECT - 1).astype(np.uint8)
    grey[found] = np.clip(MAP_DEFECT + 32 * np.log2(masks.scores[found]), MAP_DEFECT, 255)
    return grey


def whole_map(surface: Surface) -> Image:
    grey = np.zeros(map_shape(surface.outline.shape), np.uint8)
    grey[surface.map_window] = 255 * surface.cells_on_board
    return grey


def list_defects(
    masks: Masks, outline: Outline, pitch: Pitch, blur_px: float = 0.0
) -> tuple[list[Defect], list[list[Part]]]:
    """The strongest first, and the shapes that each of them holds."""
    found = masks.scores > 0
    if not found.any():
        return [], []
    count, labels = group_cells(found)
    rows, columns = where(found)
    owners = labels[rows, columns].astype(np.int64) - 1
    scores, edge_cells = np.zeros(count - 1), np.bincount(owners, masks.at_edge[rows, columns])
    np.maximum.at(scores, owners, masks.scores[rows, columns])
    areas_px, boxes_px, middles_px, callipers_mm = _measure(
        masks.pixels, rows, columns, owners, count - 1, pitch.across, pitch.along
    )
    areas_mm2 = areas_px * pitch.across * pitch.along
    extents_mm = callipers_mm.max(axis=1)
    diameters_mm = (extents_mm + callipers_mm.min(axis=1)) / 2
    at_edge = edge_cells >= 0.25 * np.bincount(owners)

    def parts(at: int) -> list[Part]:
        area_mm2, extent_mm = float(areas_mm2[at]), float(extents_mm[at])
        if is_round(area_mm2, extent_mm) and not edge_cells[at]:
            return solid_parts(area_mm2, extent_mm)
        x0, y0, x1, y1 = boxes_px[at] + np.array([0, 0, 1, 1]) * (MAP_CELL_PX - 1)
        cells = np.s_[y0 // MAP_CELL_PX : y1 // MAP_CELL_PX, x0 // MAP_CELL_PX : x1 // MAP_CELL_PX]
        own = ((labels[cells] == at + 1) & found[cells]).repeat(MAP_CELL_PX, 0)
        pixels = masks.pixels[y0 - y0 % MAP_CELL_PX :, x0 - x0 % MAP_CELL_PX :]
        pixels = pixels[: len(own), : own.shape[1] * MAP_CELL_PX]
        own = own.repeat(MAP_CELL_PX, 1)[: len(pixels), : pixels.shape[1]]
        return parts_of(pixels * own, extent_mm, at_edge[at], pitch, blur_px)

    order = np.argsort(-scores, kind="stable")
    order = order[areas_px[order] > 0]
    shapes = [parts(at) for at in order.tolist()]
    kinds = np.array([whole.shape for whole, *_ in shapes])
    lengths_mm = np.array([whole.length_mm for whole, *_ in shapes])
    figures = (each[order] for each in (scores, boxes_px, middles_px, areas_mm2))
    return _defects(outline, pitch, kinds, *figures, lengths_mm, diameters_mm[order]), shapes


def whole_board(kind: str, score: float, outline: Outline, pitch: Pitch) -> Defect:
    corners, (width_mm, length_mm) = outline.corners_px, outline.size_mm(pitch)
    box_px = np.clip([corners.min(axis=0), corners.max(axis=0)], 0, outline.shape[::-1])
    figures = kind, score, box_px.ravel().astype(int), corners.mean(axis=0)
    sizes = width_mm * length_mm, max(width_mm, length_mm), (width_mm + length_mm) / 2
    return _defects(outline, pitch, *(np.array([each]) for each in (*figures, *sizes)))[0]


def _defects(outline: Outline, pitch: Pitch, *figures: Image) -> list[Defect]:
    kinds, scores, boxes_px, middles_px, areas_mm2, lengths_mm, diameters_mm = figures
    corners_mm = outline.board_mm(boxes_px[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2), pitch)
    boxes_mm = np.hstack([corners_mm.min(axis=1), corners_mm.max(axis=1)])
    boxes_mm = np.clip(boxes_mm, 0, outline.size_mm(pitch) * 2)
    digits = 1 if min(pitch) >= 0.3 else 3
    x_mm, y_mm = np.maximum(outline.board_mm(middles_px, pitch), 0).round(digits).T
    fields = {
        "kind": kinds,
        "shape": kinds,
        "score": round_score(scores),
        "box_px": boxes_px,
        "box_mm": boxes_mm.round(digits),
        "x_mm": x_mm,
        "y_mm": y_mm,
        "area_mm2": areas_mm2.round(2 * digits),
        "length_mm": lengths_mm.round(digits),
        "diameter_mm": diameters_mm.round(digits),
        "width_share": (diameters_mm / outline.size_mm(pitch)[0]).round(3),
    }
    rows = zip(*(values.tolist() for values in fields.values()), strict=True)
    return [Defect(**dict(zip(fields, row, strict=True))) for row in rows]


def round_score(scores: Floats) -> Floats:
    """Upward, so that a score over 1 never prints as 1."""
    return np.asarray(np.ceil(np.minimum(scores, TOP_SCORE, dtype=np.float64) * 10_000) / 10_000)


@kernel
def _measure(
    pixels: Image, rows: Ints, columns: Ints, owners: Ints, count: int, across: float, along: float
) -> tuple[Ints, Ints, Floats, Floats]:
    """Area, box, centre of gravity, and the extent in each of eight directions."""
    areas = np.zeros(count, np.int64)
    middles = np.zeros((count, 2))
    low, high = np.full((count, 8), np.inf), np.full((count, 8), -np.inf)
    cos, sin = np.cos(np.arange(8) * np.pi / 8) * across, np.sin(np.arange(8) * np.pi / 8) * along
    for cell in range(len(owners)):
        owner, top, left = owners[cell], rows[cell] * MAP_CELL_PX, columns[cell] * MAP_CELL_PX
        for y in range(top, min(top + MAP_CELL_PX, pixels.shape[0])):
            first = last = -1
            for x in range(left, min(left + MAP_CELL_PX, pixels.shape[1])):
                if pixels[y, x]:
                    areas[owner] += 1
                    middles[owner, 0] += x + 0.5
                    middles[owner, 1] += y + 0.5
                    first, last = x if first < 0 else first, x
            for way in range(8 if first >= 0 else 0):
                one, other = first * cos[way] + y * sin[way], last * cos[way] + y * sin[way]
                low[owner, way] = min(low[owner, way], one, other)
                high[owner, way] = max(high[owner, way], one, other)
    boxes, extents = np.zeros((count, 4), np.int64), np.zeros((count, 8))
    for owner in range(count):
        if areas[owner]:
            middles[owner, 0] /= areas[owner]
            middles[owner, 1] /= areas[owner]
            boxes[owner, 0], boxes[owner, 2] = (
                round(low[owner, 0] / across),
                round(high[owner, 0] / across) + 1,
            )
            boxes[owner, 1], boxes[owner, 3] = (
                round(low[owner, 4] / along),
                round(high[owner, 4] / along) + 1,
            )
            for way in range(8):
                pixel = np.hypot(cos[way], sin[way])
                extents[owner, way] = high[owner, way] - low[owner, way] + pixel
    return areas, boxes, middles, extents
