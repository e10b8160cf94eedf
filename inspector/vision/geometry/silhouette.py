"""A coarse look at the image: where is a dark belt, and which straight sides bound the board?"""

from dataclasses import dataclass

import cv2
import numpy as np

from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.compiling import exact_kernel
from inspector.vision.geometry.belt import LEAST_STEP_GREY, Belt, find_belt, may_be_belt

LEFT, RIGHT, LEADING, TRAILING = range(4)
OPPOSITE = RIGHT, LEFT, TRAILING, LEADING
_MIN_PIECE_SHARE = 0.03  # of the largest piece; anything smaller is dirt on the belt
_MOST_LONE_BELT_SHARE = 0.25
_MIN_EDGE_SHARE = 0.15  # of a side is in view where it counts as an edge
_LEAST_VENEER_GREY, _LEAST_GRAIN_SHARE = 28, 0.02
_FAR_DARKER_SHARE = 0.4
_ON_LINE = 1.5  # in cells or pixels, as the points are
_STEP_CELLS, _GRAIN_STEPS = 3, 2.0


class NotInspectable(Exception):
    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault


@dataclass(frozen=True)
class Side:
    """A straight line, in pixel-corner coordinates (x, y)."""

    inward: Floats
    offset_px: float

    def depth_px(self, points: Floats) -> Floats:
        """How far inside the board each point lies."""
        x, y = points[..., 0], points[..., 1]
        return np.asarray(x * self.inward[0] + y * self.inward[1] - self.offset_px)

    def near(self, points: Floats, limit_px: float) -> Floats:
        return points.T.compress(np.abs(self.depth_px(points)) <= limit_px, axis=1).T


@dataclass(frozen=True)
class Silhouette:
    cell_px: int
    bright: Image  # cells that are plainly board
    bright_above_grey: int
    board_above_grey: int
    belt_grey: float
    sides: dict[int, Side]  # without those where the frame cuts the board


def find_silhouette(image: Image) -> Silhouette:
    cell_px = int(np.clip(min(image.shape) // 200, 1, 16))
    middle = cell_px // 2
    coarse = cv2.medianBlur(np.ascontiguousarray(image[middle::cell_px, middle::cell_px]), 5)
    belt, board_grey = find_belt(coarse)
    all_board = Silhouette(cell_px, np.ones_like(coarse), -1, -1, 0.0, {})
    no_board = NotInspectable(
        Fault.NO_BOARD, "no board can be told from the belt: check the light and the exposure"
    )
    if belt is None and not may_be_belt(board_grey):
        return all_board
    seen = coarse[coarse.any(axis=1)]
    blank_rows = len(seen) < len(coarse)
    if belt and board_grey:
        above_grey = round(belt.grey + belt.tolerance_grey)
        board = large_pieces(coarse > above_grey)
        bright_grey = round((belt.grey + board_grey) / 2)
        lit = large_pieces(board & (coarse > bright_grey))
    if not belt or not board_grey or np.count_nonzero(lit) * cell_px**2 < 1024:
        if blank_rows or not _may_be_all_board(seen):
            raise no_board
        return all_board
    sides = fit_sides(without_dirt(board, lit), cell_px)
    if (
        not blank_rows
        and _may_be_all_board(seen)
        and not _shows_belt(coarse, cell_px, sides, belt, board_grey)
    ):
        return all_board
    # Without an edge against a darker belt, this may be nothing but belt.
    if may_be_belt(board_grey) and len(sides) < 2:
        raise no_board
    # So much dark on one side alone is as likely to be a defect, and must not pass unseen.
    if len(sides) == 1 and np.mean((board == 0) & (coarse > 0)) > _MOST_LONE_BELT_SHARE:
        return all_board
    return Silhouette(cell_px, lit, bright_grey, above_grey, belt.grey, sides)


def _may_be_all_board(coarse: Image) -> bool:
    """Whether this is more than an underexposed picture, or one of a plain, dark belt."""
    some = coarse[:: len(coarse) // 64 + 1, :: coarse.shape[1] // 64 + 1].astype(np.float32)
    if not some.size or (grey := float(np.median(some))) < _LEAST_VENEER_GREY:
        return False
    if not may_be_belt(grey):
        return True
    grain = np.abs(some - cv2.blur(some, (15, 15)))  # without the light
    return bool(np.quantile(grain, 0.75) >= _LEAST_GRAIN_SHARE * grey)


def _shows_belt(
    coarse: Image, cell_px: int, sides: dict[int, Side], belt: Belt, board_grey: int
) -> bool:
    """Dark grain at the border is like the grain further in. A belt is far darker than that, or
    ends in a step that is straight and larger than any in the grain.
    """
    if belt.grey <= _FAR_DARKER_SHARE * board_grey:
        return True
    for name, side in sides.items():
        view = coarse if name in (LEFT, RIGHT) else coarse.T
        across, along = side.inward if name in (LEFT, RIGHT) else side.inward[::-1]
        lines = np.arange(0, len(view), len(view) // 64 + 1)
        edge = (side.offset_px / cell_px - along * (lines + 0.5)) / across
        at = edge[:, None] + np.sign(across) * np.arange(-_STEP_CELLS, view.shape[1] // 2)
        greys = view[lines[:, None], at.astype(int).clip(0, view.shape[1] - 1)].astype(int)
        steps = greys[:, 2 * _STEP_CELLS :] - greys[:, : -2 * _STEP_CELLS]
        grain = np.quantile(np.abs(steps[:, 2 * _STEP_CELLS :]), 0.9)
        if np.median(steps[:, 0]) >= max(_GRAIN_STEPS * grain, 2 * LEAST_STEP_GREY):
            return True
    return False


def large_pieces(cells: Image) -> Image:
    """Filled, and without specks and thin lines."""
    opened = cv2.morphologyEx(cells.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(contour) for contour in contours]
    least = _MIN_PIECE_SHARE * max(areas, default=0)
    large = [contour for contour, area in zip(contours, areas, strict=True) if area >= least]
    return cv2.drawContours(np.zeros_like(opened), large, -1, (1,), cv2.FILLED)


def without_dirt(board: Image, lit: Image) -> Image:
    """Drop dim patches that only touch the board. A dim part as wide as the board is its own."""
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(contours))
    inside = cv2.fillConvexPoly(np.zeros_like(lit), hull, (1,))
    beyond = cv2.morphologyEx(board & (inside == 0), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    kept = board & inside
    for patch in cv2.findContours(beyond, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        large = cv2.contourArea(patch) >= _MIN_PIECE_SHARE * cv2.contourArea(hull)
        if large or max(cv2.boundingRect(patch)[2:]) >= 0.8 * min(cv2.boundingRect(hull)[2:]):
            cv2.drawContours(kept, [patch], -1, (1,), cv2.FILLED)
    return np.asarray(kept)


def fit_sides(board: Image, cell_px: int) -> dict[int, Side]:
    """Without those where the frame cuts the board."""
    contours, _ = cv2.findContours(board, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    cells = np.concatenate(contours)[:, 0]
    turn = np.radians((cv2.minAreaRect(cells)[2] + 45) % 90 - 45)
    across, along = np.array([np.cos(turn), np.sin(turn)]), np.array([-np.sin(turn), np.cos(turn)])
    inwards = np.array([across, -across, along, -along])
    points = cells + 0.5
    depths = points @ inwards.T
    depths -= depths.min(axis=0)
    nearest = depths.argmin(axis=1)
    in_view = ((cells > 0) & (cells < np.array(board.shape[::-1]) - 1)).all(axis=1)
    sides = {}
    for name, inward in enumerate(inwards):
        mine = points[(nearest == name) & in_view]
        extent = depths[:, LEADING if name in (LEFT, RIGHT) else LEFT].max()
        if len(mine) < max(4, _MIN_EDGE_SHARE * extent):
            continue
        side, support = outer_line(mine, inward)
        # A straight edge holds most of its points; a dark defect at the frame's border does not.
        cut = np.count_nonzero((nearest == name) & ~in_view)
        straight = support >= 0.7 * len(mine) and side.inward @ inward > 0.98
        if straight or cut < len(mine) / 2:
            sides[name] = Side(side.inward, (side.offset_px - 0.5) * cell_px)
    return sides


def outer_line(points: Floats, inward: Floats) -> tuple[Side, int]:
    """The line through most points that leaves few outside it, and how many lie on it."""
    order = np.argsort(points @ np.array([inward[1], -inward[0]]), kind="stable")
    points = np.ascontiguousarray(points, np.float64)
    anchors = points[order[np.linspace(0, len(points) - 1, 16).astype(int)]]
    on_line = _on_best_line(points.T.copy(), anchors, np.ascontiguousarray(inward, np.float64))
    return line_through(points[on_line], inward), int(np.count_nonzero(on_line))


@exact_kernel
def _on_best_line(points: Floats, anchors: Floats, inward: Floats) -> Flags:
    """Of the lines through two anchors that are no neighbours. `points` are a row of x and of y."""
    xs, ys, most, best = points[0], points[1], -np.inf, (0.0, 0.0, 0.0)
    for first in range(len(anchors)):
        x, y = anchors[first, 0], anchors[first, 1]
        for second in range(first + 2, len(anchors)):
            across = y - anchors[second, 1] + 1e-6 * inward[0]
            along = anchors[second, 0] - x + 1e-6 * inward[1]
            length = np.sqrt(across * across + along * along)
            across, along = across / length, along / length
            offset, votes = across * x + along * y, 0
            for at in range(len(xs)):
                depth = across * xs[at] + along * ys[at] - offset
                votes += (abs(depth) <= _ON_LINE) - 3 * (depth < -2 * _ON_LINE)
            if votes > most:
                most, best = votes, (across, along, offset)
    on_line = np.empty(len(xs), np.bool_)
    for at in range(len(xs)):
        on_line[at] = abs(best[0] * xs[at] + best[1] * ys[at] - best[2]) <= _ON_LINE
    return on_line


def line_through(points: Floats, inward: Floats) -> Side:
    """The least-squares line, facing roughly `inward`."""
    dx, dy, x, y = cv2.fitLine(
        points.astype(np.float32, order="C"), cv2.DIST_L2, 0, 0.01, 0.01
    ).ravel()
    normal = np.array([-dy, dx], np.float64)
    normal *= 1 if normal @ inward >= 0 else -1
    return Side(normal, float(normal @ (x, y)))
