"""Marked pixels as defects, with boxes and millimetres."""

import cv2
import numpy as np

from inspector.arrays import Flags, Floats, Image, Ints
from inspector.config import Pitch
from inspector.messages import MAP_CELL_PX, MAP_FINDING, TOP_SCORE, Defect, map_shape
from inspector.scoring.face import Face
from inspector.scoring.masks import Marks, where
from inspector.scoring.outline import Outline
from inspector.texture.compiler import kernel

_LARGEST_SPOT_MM2 = 300.0
_LINE_SLENDERNESS = 8.0  # length over mean width
_LEAST_LINE_PX = 12


def drop_weak(marks: Marks) -> None:
    """Unmark what lies in a finding's extent, but came out apart from the finding itself."""
    if marks.scores.any():
        labels = _group(marks.scores > 0)[1]
        strong = np.bincount(labels[marks.scores > 1], minlength=labels.max() + 1) > 0
        marks.scores[~np.take(strong, labels)] = 0


def _group(found: Flags) -> tuple[int, Image]:
    """Marks with no more than an empty cell between them are one defect."""
    return cv2.connectedComponents(cv2.dilate(found.view(np.uint8), np.ones((2, 2), np.uint8)))


def defect_map(marks: Marks) -> Image:
    found = marks.scores > 0
    grey = np.minimum(marks.closeness * (MAP_FINDING - 1), MAP_FINDING - 1).astype(np.uint8)
    grey[found] = np.clip(MAP_FINDING + 32 * np.log2(marks.scores[found]), MAP_FINDING, 255)
    return grey


def whole_map(face: Face, shape: tuple[int, ...]) -> Image:
    grey = np.zeros(map_shape(shape), np.uint8)
    grey[face.map_window] = 255 * face.cells_on_board
    return grey


def list_defects(marks: Marks, outline: Outline, pitch: Pitch) -> list[Defect]:
    """The strongest first."""
    found = marks.scores > 0
    if not found.any():
        return []
    count, labels = _group(found)
    rows, columns = where(found)
    owners = labels[rows, columns].astype(np.int64) - 1
    scores, edge_cells = np.zeros(count - 1), np.bincount(owners, marks.at_edge[rows, columns])
    np.maximum.at(scores, owners, marks.scores[rows, columns])
    areas_px, boxes_px, middles_px, lengths_mm = _measure(
        marks.pixels, rows, columns, owners, count - 1, pitch.across, pitch.along
    )
    areas_mm2 = areas_px * pitch.across * pitch.along
    slender = (lengths_mm**2 > _LINE_SLENDERNESS * areas_mm2) & (
        lengths_mm > _LEAST_LINE_PX * min(pitch)
    )
    kinds = np.select(
        [edge_cells >= 0.25 * np.bincount(owners), slender, areas_mm2 <= _LARGEST_SPOT_MM2],
        ["edge", "line", "spot"],
        "patch",
    )
    order = np.argsort(-scores, kind="stable")
    columns_of_figures = kinds, scores, boxes_px, middles_px, areas_mm2, lengths_mm
    return _defects(
        outline, pitch, *(each[order[areas_px[order] > 0]] for each in columns_of_figures)
    )


def whole_board(kind: str, score: float, outline: Outline, pitch: Pitch) -> Defect:
    corners, (width_mm, length_mm) = outline.corners_px, outline.size_mm(pitch)
    box_px = np.clip([corners.min(axis=0), corners.max(axis=0)], 0, outline.shape[::-1])
    figures = kind, score, box_px.ravel().astype(int), corners.mean(axis=0)
    sizes = width_mm * length_mm, max(width_mm, length_mm)
    return _defects(outline, pitch, *(np.array([each]) for each in (*figures, *sizes)))[0]


def _defects(outline: Outline, pitch: Pitch, *figures: Image) -> list[Defect]:
    kinds, scores, boxes_px, middles_px, areas_mm2, lengths_mm = figures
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
    """Area, box, centre of gravity, and length as the greatest extent in eight directions."""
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
    boxes, lengths = np.zeros((count, 4), np.int64), np.zeros(count)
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
                lengths[owner] = max(lengths[owner], high[owner, way] - low[owner, way] + across)
    return areas, boxes, middles, lengths
