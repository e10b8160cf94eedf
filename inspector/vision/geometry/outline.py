"""The board's outline to the pixel: its surface, its straight sides and its size."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.runtime.compiling import kernel
from inspector.vision.geometry.belt import TOO_ALIKE, may_be_belt
from inspector.vision.geometry.silhouette import (
    LEADING,
    LEFT,
    OPPOSITE,
    RIGHT,
    TRAILING,
    NotInspectable,
    Side,
    Silhouette,
    find_silhouette,
    line_through,
    outer_line,
)
from inspector.vision.geometry.steps import Step, find_step, follow_edge, goes_on, is_faint_board
from inspector.vision.geometry.surround import (
    Candidate,
    candidates,
    filled_rows,
    on_plain_dark_belt,
)
from inspector.vision.kernels.bits import prefetch
from inspector.vision.kernels.quantiles import median, quantile

_STRAIGHT_PX = 0.6  # whole pixels stray this far from a line
_LEAST_STRAIGHT_SHARE = 0.35
_SAWN_SHARE = 0.85  # of the points near a sawn edge, at least this many lie on its line
_STRAY_QUANTILE = 0.6  # of a side's distances from its line, so that breaks do not count
_LEAST_REFIT_PX = 1.5  # the band from which a side's last fit takes its points
_RISEN, _SETTLED = 0.85, 0.98  # of the board's tone
_RISE_QUANTILE = 0.75  # of the lines that cross an edge, this many have risen
_STEEP = 0.5  # of the greatest slope: the rise has begun
_PAUSED = 0.04  # of the slope at which it began
_WELL_SEEN_SHARE, _SEEN_SHARE = 0.6, 0.25  # of a side steps on one line: of two sides, and of each
_AHEAD_LINES = 12
_CORNERS = np.array([[0, 3], [1, 2], [0, 1], [3, 2]])  # of `corners_px`, at the ends of each side


class Reach(NamedTuple):
    """A shape, as the belt pixels between it and the frame, seen from each side.

    `left` and `right` have one entry per row, the other two one per column.
    """

    left: Ints
    right: Ints
    leading: Ints
    trailing: Ints


@dataclass(frozen=True)
class Outline:
    shape: tuple[int, int]
    sides: dict[int, Side]  # without those where the frame cuts the board
    edge: Reach  # where the board really ends
    inner: Reach  # the same, less the pixels in which board and belt blur together
    belt_grey: float
    roughness_px: float  # how far a sound edge of this board strays from straight
    dark_belt: bool = True  # or else its grey varies, or is not far under the board's

    @property
    def whole_width(self) -> bool:
        return {LEFT, RIGHT} <= self.sides.keys()

    @property
    def whole_length(self) -> bool:
        return {LEADING, TRAILING} <= self.sides.keys()

    @cached_property
    def corners_px(self) -> Floats:
        """Leading left, leading right, trailing right and trailing left, as (x, y)."""
        rows, columns = self.shape
        frame = [((1, 0), 0), ((-1, 0), -columns), ((0, 1), 0), ((0, -1), -rows)]
        sides = {name: Side(np.array(to, float), at) for name, (to, at) in enumerate(frame)}
        sides |= self.sides
        pairs = (LEFT, LEADING), (RIGHT, LEADING), (RIGHT, TRAILING), (LEFT, TRAILING)
        normals = np.array([[sides[name].inward for name in pair] for pair in pairs])
        offsets = np.array([[sides[name].offset_px for name in pair] for pair in pairs])
        return np.asarray((np.linalg.pinv(normals) @ offsets[..., None])[..., 0])

    def meets_board(self, name: int) -> Flags:
        """Which rows or columns hold any board, as seen from this side."""
        size = self.shape[1] if name in (LEFT, RIGHT) else self.shape[0]
        return self.edge[name] + self.edge[OPPOSITE[name]] < size

    def size_mm(self, pitch: Pitch) -> tuple[float, float]:
        """Width and length of what is in view."""
        corners = self.corners_px * pitch
        spans = np.hypot(*(corners - corners[[1, 2, 3, 0]]).T)
        return float(spans[0] + spans[2]) / 2, float(spans[1] + spans[3]) / 2

    def out_of_square_degrees(self, pitch: Pitch) -> float:
        """Of the worst corner; 0 unless the whole board is in view."""
        if len(self.sides) < 4:
            return 0.0
        corners = self.corners_px * pitch
        runs = corners - np.roll(corners, 1, axis=0)
        runs /= np.linalg.norm(runs, axis=1, keepdims=True)
        cosines = np.abs((runs * np.roll(runs, 1, axis=0)).sum(axis=1))
        return float(np.degrees(np.arcsin(min(cosines.max(), 1))))

    def board_mm(self, points_px: Floats, pitch: Pitch) -> Floats:
        """Positions across and along the board, from its leading left corner."""
        return np.asarray((points_px - self.corners_px[0]) * pitch @ self._axes(pitch).T)

    def image_px(self, points_mm: Floats, pitch: Pitch) -> Floats:
        """The reverse of `board_mm`."""
        return np.asarray(points_mm @ self._axes(pitch) / pitch + self.corners_px[0])

    def _axes(self, pitch: Pitch) -> Floats:
        corners = self.corners_px * pitch
        along = corners[2] + corners[3] - corners[0] - corners[1]
        along /= np.linalg.norm(along)
        return np.array([[along[1], -along[0]], along])


def frame_outline(rows: int, columns: int) -> Outline:
    """Of an image that is all board."""
    whole = Reach(*(np.zeros(count, np.int64) for count in (rows, rows, columns, columns)))
    return Outline((rows, columns), {}, whole, whole, 0.0, 0.0)


def find_outline(image: Image) -> Outline:
    """Raises NotInspectable if no board can be told from the belt."""
    seen = image[: filled_rows(image)]
    if len(seen) >= 32 and not on_plain_dark_belt(seen):
        for rough in candidates(seen, from_the_line=len(seen) < len(image)):
            if steps := _steps_round(seen, rough):
                return _stepped_outline(image, rough, steps)
    return _outline_on_dark_belt(image)


def _steps_round(image: Image, rough: Candidate) -> dict[int, Step]:
    """By side; none unless they are a board's. A band along one border is a defect, not belt."""
    frame = frame_outline(*image.shape)
    corners = replace(frame, sides=rough.sides).corners_px
    if rough.faint:
        if is_faint_board(image, rough, corners[_CORNERS]):
            raise NotInspectable(Fault.NO_BOARD, TOO_ALIKE)
        return {}
    steps = {}
    for name, side in rough.sides.items():
        if step := find_step(image, rough, side, corners[_CORNERS[name]]):
            if step.support < _SEEN_SHARE:
                return {}
            steps[name] = step
        elif not _on_the_frame(corners[_CORNERS[name]], name, image.shape, rough.cell_px):
            return {}
    well_seen = {name for name, step in steps.items() if step.support >= _WELL_SEEN_SHARE}
    if rough.surround.banded and not (len(well_seen) == 4 and all(s.sharp for s in steps.values())):
        return {}
    if len(steps) < 4 and rough.surround.dark and not may_be_belt(rough.grey):
        return {}  # `find_silhouette` follows such a plank's rounded and waney edges better
    if rough.surround.all_round and not rough.from_the_line and not {LEFT, RIGHT} <= steps.keys():
        return {}  # the belt's grey was read beside it
    if len(steps) < 4:  # with less to go by, it must be plainer
        well_seen = {
            name for name in well_seen if steps[name].sharp and OPPOSITE[name] in well_seen
        }
    if len(well_seen) < 2:
        return {}
    found = replace(frame, sides={name: step.side for name, step in steps.items()})
    cut_short = found.whole_width and goes_on(image, rough, steps, found.corners_px)
    if cut_short or any(step.hidden for step in steps.values()):
        raise NotInspectable(Fault.NO_BOARD, TOO_ALIKE)
    return steps


def _on_the_frame(ends_px: Floats, name: int, shape: tuple[int, ...], cell_px: int) -> bool:
    axis = 0 if name in (LEFT, RIGHT) else 1
    frame_px = 0 if name in (LEFT, LEADING) else shape[1 - axis]
    return bool(np.abs(ends_px[:, axis] - frame_px).min() <= 2 * cell_px)


def _stepped_outline(image: Image, rough: Candidate, steps: dict[int, Step]) -> Outline:
    shape = image.shape[0], image.shape[1]
    surround = rough.surround
    blank_rows = len(image) - len(surround.rows)
    factors = replace(surround, rows=np.pad(surround.rows, (0, blank_rows))).turned()
    sides = {name: step.side for name, step in steps.items()}
    straight, edges, blurs_px, strays = reach_of(sides, shape), [], [], []
    for name, view in enumerate(turned_views(image)):
        if name not in steps:
            edges.append(straight[name])
            blurs_px.append(0)
            continue
        step, ends = steps[name], view.shape[1] - straight[OPPOSITE[name]]
        reach, outside = follow_edge(view, factors[name], straight[name], ends, step)
        edges.append(reach)
        blur_px = _blur_px(view, np.where(np.isnan(outside), 0, reach), outside)
        blurs_px.append(max(blur_px, step.rim_px))
        points = edge_points(reach, name, shape)[reach < view.shape[1]]
        near = step.side.near(points, _LEAST_REFIT_PX)
        sides[name] = line_through(near, step.side.inward) if len(near) > 8 else step.side
        strays.append(quantile(np.abs(sides[name].depth_px(points)), _STRAY_QUANTILE))
    edge, grey = Reach(*edges), float(surround.rows.mean() * surround.columns.mean())
    return Outline(shape, sides, edge, _inner(edge, blurs_px), grey, float(max(strays)), False)


def _outline_on_dark_belt(image: Image) -> Outline:
    rows, columns = image.shape
    rough = find_silhouette(image)
    if not rough.sides:
        return frame_outline(rows, columns)

    views, slack_px = turned_views(image), 2 * rough.cell_px + 2
    starts = reach_of(rough.sides, (rows, columns), -slack_px)
    sides, strays = {}, []
    for name, side in rough.sides.items():
        ends = np.minimum(starts[name] + 4 * slack_px, views[name].shape[1])
        reach = _first_board_pixel(views[name], starts[name], ends, rough.board_above_grey)
        points = edge_points(reach, name, (rows, columns))
        for limit_px in (slack_px, max(_LEAST_REFIT_PX, slack_px / 4)):
            near = side.near(points, limit_px)
            side = line_through(near, side.inward) if len(near) > 8 else side
        side = sides[name] = _past_breaks(side, points, slack_px)
        strays_px = np.minimum(np.abs(side.depth_px(points)), 2 * slack_px)
        strays.append(quantile(strays_px, _STRAY_QUANTILE))

    # Inside the sides anything unlike the belt is board. Outside them it must be plainly so.
    starts = reach_of(sides, (rows, columns), -1)
    edges, blurs_px = [], []
    for name, view in enumerate(views):
        ends = view.shape[1] - starts[OPPOSITE[name]]
        reach = _first_board_pixel(view, starts[name], ends, rough.board_above_grey)
        first, ends = _bright_reach(rough, name, view.shape), np.minimum(reach + 2, view.shape[1])
        beyond = _first_board_pixel(view, first, ends, rough.bright_above_grey)
        edges.append(np.minimum(reach, beyond))
        blurs_px.append(_blur_px(view, edges[-1], rough.belt_grey) if name in sides else 0)
    edge = Reach(*edges)
    inner = _inner(edge, blurs_px)
    return Outline((rows, columns), sides, edge, inner, rough.belt_grey, float(max(strays)))


def _inner(edge: Reach, blurs_px: list[int]) -> Reach:
    window = np.ones((2 * max(blurs_px) + 1, 1), np.uint8)
    return Reach(
        *(
            cv2.dilate(np.where(reach > 0, reach + max(blur, 1), 0).astype(np.float32), window)
            .ravel()
            .astype(np.int64)
            for reach, blur in zip(edge, blurs_px, strict=True)
        )
    )


def _past_breaks(side: Side, points: Floats, slack_px: float) -> Side:
    """A fit through a long, shallow break leans into it. If it does, take the outer line."""
    near = side.near(points, 2 * slack_px)
    if len(near) < 100 or quantile(np.abs(side.depth_px(near)), _STRAY_QUANTILE) <= _STRAIGHT_PX:
        return side
    some = near[:: len(near) // 400 + 1]
    outer, _ = outer_line(some, side.inward)
    strays_px = np.abs(outer.depth_px(some))
    on_line, close = np.mean(strays_px <= _STRAIGHT_PX), np.mean(strays_px <= 4 * _STRAIGHT_PX)
    # A sawn edge lies on that line or breaks well away from it. A rough one wanders about it.
    return outer if on_line >= max(_LEAST_STRAIGHT_SHARE, _SAWN_SHARE * close) else side


def edge_points(reach: Ints, name: int, shape: tuple[int, int]) -> Floats:
    """The (x, y) at which each row or column meets the shape, coming from side `name`."""
    across = name in (LEFT, RIGHT)
    depth = reach if name in (LEFT, LEADING) else shape[across] - reach
    places = depth, np.arange(0.5, len(depth))
    return np.array(places if across else places[::-1]).T  # each coordinate lies in one piece


def reach_of(sides: dict[int, Side], shape: tuple[int, int], inset_px: float = 0) -> Reach:
    """The shape that straight sides enclose."""
    lines = np.array([(*side.inward, side.offset_px + inset_px) for side in sides.values()])
    lines = lines.reshape(-1, 3)
    return Reach(*_reaches(lines, 0, *shape), *_reaches(lines, 1, *shape[::-1]))


@kernel
def _reaches(sides: Floats, axis: int, count: int, size: int) -> tuple[Ints, Ints]:
    """From both ends of each line. A side is its inward x and y, and its offset."""
    low, high = np.zeros(count), np.full(count, float(size))
    for side in sides:
        slope, across, offset_px = side[axis] or 1e-12, side[1 - axis], side[2]
        for line in range(count):
            crossing = (offset_px - across * (line + 0.5)) / slope
            low[line] = max(low[line], crossing) if slope > 0 else low[line]
            high[line] = high[line] if slope > 0 else min(high[line], crossing)
    first, last = np.full(count, size), np.full(count, size)
    for line in range(count):
        if low[line] < high[line]:
            first[line], last[line] = np.rint(low[line]), np.rint(size - high[line])
    return first, last


def turned_views(image: Image) -> tuple[Image, ...]:
    """The image turned so that each side in turn is on the left."""
    return image, image[:, ::-1], image.T, image.T[:, ::-1]


def _bright_reach(rough: Silhouette, name: int, shape: tuple[int, ...]) -> Ints:
    """Where plain board begins. What sticks out past a straight side is inspected too."""
    cells = turned_views(rough.bright)[name]
    at = cells.argmax(axis=1)
    first = np.where(cells[np.arange(len(at)), at], (at - 1) * rough.cell_px, shape[1])
    line = np.minimum(np.arange(shape[0]) // rough.cell_px, len(first) - 1)
    return np.asarray(np.maximum(first[line], 0))


def _blur_px(view: Image, reach: Ints, belt_grey: Floats | float) -> int:
    """How many pixels the edge takes to reach the board's tone, from the belt's at each line."""
    most_px = int(np.clip(min(view.shape) // 40, 6, 32))
    lines = np.flatnonzero((reach > 0) & (reach < view.shape[1] - most_px))
    if not lines.size:
        return 1
    lines = lines[:: max(1, len(lines) // 100)]
    profiles = view[lines[:, None], reach[lines, None] + np.arange(most_px)]
    profiles = profiles - np.broadcast_to(belt_grey, len(view))[lines, None]
    tones = median(profiles[:, most_px // 2 :], axis=1)[:, None]
    profiles, tones = profiles * np.sign(tones), np.abs(tones)
    risen = profiles >= _RISEN * tones
    rise_px = int(quantile(risen.argmax(axis=1), _RISE_QUANTILE))
    # A rise that pauses is over: what follows is a dark strip of board, and must be inspected.
    slopes = np.diff(median(profiles, axis=0), prepend=0)
    steepest = int(np.argmax(slopes >= _STEEP * slopes.max()))
    paused = np.flatnonzero(np.r_[slopes[steepest:], -np.inf] < _PAUSED * slopes[steepest])
    rise_px = int(min(rise_px, steepest + paused[0]))
    if rise_px == 1:  # unless it is over by then, it was resampled, and rings for two more
        return 2 if median(profiles[:, 1] - _SETTLED * tones[:, 0]) >= 0 else 4
    return 2 * rise_px + 1  # a soft edge goes on rising slowly for as long again


@kernel
def _first_board_pixel(view: Image, start: Ints, end: Ints, above_grey: int) -> Ints:
    """Where each line's first run of bright pixels begins; the line's length if it has none."""
    reach = np.full(len(view), view.shape[1], np.int64)
    for line in range(len(view)):
        ahead = min(line + _AHEAD_LINES, len(view) - 1)  # each row begins far from the last
        prefetch(view, ahead * view.strides[0] + start[ahead] * view.strides[1])
        run = 0
        for at in range(start[line], end[line]):
            run = run + 1 if view[line, at] > above_grey else 0
            if run == 3:  # fewer may be noise
                reach[line] = at - 2
                break
    return reach
