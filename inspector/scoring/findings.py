"""Marked pixels as defects, with boxes and millimetres."""

import cv2
import numpy as np

from inspector.arrays import Floats, Image, Ints
from inspector.config import Pitch
from inspector.messages import MAP_CELL_PX, MAP_FINDING, Defect
from inspector.scoring.masks import Marks, where
from inspector.scoring.outline import Outline
from inspector.texture.compiler import kernel

_LARGEST_SPOT_MM2 = 300.0
_LINE_SLENDERNESS = 8.0  # length over mean width
_LEAST_LINE_PX = 12


def defect_map(marks: Marks) -> Image:
    found = marks.scores > 0
    grey = np.minimum(marks.closeness * (MAP_FINDING - 1), MAP_FINDING - 1).astype(np.uint8)
    grey[found] = np.clip(MAP_FINDING + 32 * np.log2(marks.scores[found]), MAP_FINDING, 255)
    return grey


def list_defects(marks: Marks, outline: Outline, pitch: Pitch) -> list[Defect]:
    """The strongest first. Marks with no more than an empty cell between them are one defect."""
    found = (marks.scores > 0).astype(np.uint8)
    if not found.any():
        return []
    count, labels = cv2.connectedComponents(cv2.dilate(found, np.ones((2, 2), np.uint8)))
    rows, columns = where(found > 0)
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
    order = order[areas_px[order] > 0]
    figures = np.column_stack([outline.board_mm(middles_px, pitch), lengths_mm]).round(1)
    return [
        Defect(kind=kind, score=score, box_px=box, x_mm=x, y_mm=y, area_mm2=area, length_mm=length)
        for kind, score, box, area, (x, y, length) in zip(
            kinds[order].tolist(),
            round_score(scores[order]).tolist(),
            boxes_px[order].tolist(),
            areas_mm2[order].round(4 if min(pitch) < 0.3 else 2).tolist(),
            figures[order].tolist(),
            strict=True,
        )
    ]


def round_score(scores: Floats) -> Floats:
    """Upward, so that a score over 1 never prints as 1."""
    return np.ceil(scores.astype(np.float64) * 10_000) / 10_000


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
