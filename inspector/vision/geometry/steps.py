"""The step from belt to board, whichever is lighter: tell it from a shadow, and follow it."""

from typing import NamedTuple

import cv2
import numpy as np

from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.vision.geometry.belt import LEAST_STEP_GREY
from inspector.vision.geometry.silhouette import LEFT, RIGHT, Side, outer_line
from inspector.vision.geometry.surround import Candidate
from inspector.vision.kernels.quantiles import median, quantile

_PLACES, _LINES = 40, 6  # along a side; the lines of a place are averaged against noise
_SHADOW_PX = 64  # the widest that is told from the board
_SHARP_SHARE = 0.65  # of a step is left once the slope beside it is taken off
_STEEP_PX, _STEEP_SHARE = 12, 0.6  # an edge that is out of focus has still risen this far
_ON_SIDE_PX = 1, 3  # for a short side and a long one
_FAINT_STEP_GREY = 2
_HIDDEN_PX = 12  # by which a roller of the board's own grey may hide where the board ends
_EDGE_SHARE = 0.35  # of the step, at which the board begins
_PAST_SHADOW_PX, _BEYOND_PX = 20, 300
_ROLLER_EDGE_SHARE = 0.25  # of its step may be left over once the expected grey is taken off
_LIKE_SHARE = 0.15
_LEAST_NOTCH_LINES = 5
_MOST_RIM_PX = 5
_NOISY_STEPS = 5  # under this many times the least step, neighbouring lines are averaged


class Step(NamedTuple):
    """Along one side of a board."""

    side: Side
    support: float  # the share of its length that steps on this line
    sharp: bool
    hidden: bool  # for most of its length, what lies outside has the board's grey
    board_grey: float
    grain_grey: float  # how far the board strays from that
    least_grey: float  # the belt's own texture makes smaller steps than this
    rim_px: int  # in which the edge may be darker than both belt and board


def find_step(image: Image, rough: Candidate, side: Side, ends_px: Floats) -> Step | None:
    """Near `side`, between two corners. None if no belt shows there.

    A shadow is darker than the belt and begins softly, so the board begins at the first sharp
    step. Where there is no such line of steps, it begins with whatever is unlike the belt.
    """
    slack_px = 2 * rough.cell_px + _HIDDEN_PX + 6
    depths_px = np.arange(-slack_px, slack_px + _SHADOW_PX + rough.blind_px)
    places = np.linspace(ends_px[0], ends_px[1], _PLACES + 4)[2:-2]
    greys, belt = _profiles(image, rough, places, side.inward, depths_px + 0.5)
    off = greys - belt
    texture = 4 * float(median(np.abs(off[:, 3:10] - off[:, :7])))
    least = max(LEAST_STEP_GREY - 1.0, texture)
    clear = np.maximum(max(least, rough.tolerance_grey), rough.surround.scuff_share * belt)
    from_belt = np.abs(off[:, 0]) <= np.maximum(clear[:, 0], np.abs(rough.grey - belt[:, 0]) / 3)

    sharp_at = _first_sharp_step(greys, off, rough.grey, least, clear)
    unlike_at = _first_run(np.abs(off) > clear)
    risen = _at(np.abs(off), unlike_at + _STEEP_PX)
    steep = risen >= _STEEP_SHARE * np.abs(rough.grey - _at(belt, unlike_at + _STEEP_PX))
    found, on_side_px = [], np.clip(np.linalg.norm(places[-1] - places[0]) / 100, *_ON_SIDE_PX)
    for sharp, at, valid in (True, sharp_at, from_belt), (False, unlike_at, from_belt & steep):
        points = places + (at - slack_px)[:, None] * side.inward
        in_frame = ((points > 2) & (points < np.array(image.shape[::-1]) - 2)).all(axis=1)
        if np.count_nonzero(valid := valid & in_frame & (at > 0)) < _PLACES // 5:
            continue
        line, _ = outer_line(points[valid], side.inward)
        on_line = valid & (np.abs(line.depth_px(points)) <= on_side_px)
        inside = _at(greys, at + 5)
        outside = np.array([_at(greys, at - back) for back in range(3, _HIDDEN_PX + 3)])
        halves = outside.reshape(2, -1, _PLACES).mean(axis=1)
        hidden = median(np.abs(halves - inside).max(axis=0)[on_line]) < LEAST_STEP_GREY - 1
        grey = float(median(inside[on_line]))
        grain = float(quantile(np.abs(inside[on_line] - grey), 0.75))
        rim = np.abs([_at(greys, at + depth) - inside for depth in range(_MOST_RIM_PX - 1)])
        unsettled = quantile(rim[:, on_line], 0.75, axis=1) > max(least, 2 * grain)
        rim_px = 2 + int(np.flatnonzero(unsettled).max(initial=0))
        found.append(
            Step(line, float(on_line.mean()), sharp, bool(hidden), grey, grain, least, rim_px)
        )
    return max(found, key=lambda step: step.support * (1.6 if step.sharp else 1), default=None)


def goes_on(image: Image, rough: Candidate, steps: dict[int, Step], corners_px: Floats) -> bool:
    """Whether both sides still step beyond an end, which was then a roller's edge or a defect's."""
    depths_px = np.array([-5.0, 5.0])
    for ends in ((0, 3), (1, 2)), ((3, 0), (2, 1)):
        rises = []
        for name, (corner, other) in zip((LEFT, RIGHT), ends, strict=True):
            onward = corners_px[corner] - corners_px[other]
            beyond_px = np.arange(_PAST_SHADOW_PX, _PAST_SHADOW_PX + _BEYOND_PX, _LINES)[:, None]
            places = corners_px[corner] + beyond_px * onward / np.linalg.norm(onward)
            greys, belt = _profiles(image, rough, places, steps[name].side.inward, depths_px)
            in_frame = (places[:, 1] > 0) & (places[:, 1] < len(image))
            rises.append(np.diff(greys - belt, axis=1)[:, 0] * in_frame)
        least = max(2 * steps[LEFT].least_grey, rough.tolerance_grey)
        both = (np.abs(rises).min(axis=0) > least) & (rises[0] * rises[1] > 0)
        if (both[:-1] & both[1:]).any():
            return True
    return False


def is_faint_board(image: Image, rough: Candidate, ends_px: Floats) -> bool:
    """Whether three straight sides step by too little to follow. Uneven light does not step."""
    reach_px, stepping, most_grey = 2 * rough.cell_px + 8, 0, 1.5 * LEAST_STEP_GREY
    for name, side in rough.sides.items():
        places = np.linspace(ends_px[name, 0], ends_px[name, 1], _PLACES + 4)[2:-2]
        greys, belt = _profiles(image, rough, places, side.inward, np.arange(-reach_px, reach_px))
        off = median(greys - belt, axis=0)
        steps = np.abs(off[6:] - off[:-6])
        stepping += bool(max(_FAINT_STEP_GREY, 4 * median(steps)) <= steps.max() <= most_grey)
    return stepping >= 3


def _profiles(
    image: Image, rough: Candidate, places: Floats, inward: Floats, depths_px: Floats | Ints
) -> tuple[Floats, Floats]:
    """What the image shows, and what bare belt would, by place and depth."""
    along_px = (np.arange(_LINES) - _LINES // 2 + 0.5)[:, None, None]
    x, y = (
        (places[:, axis, None] + depths_px * inward[axis] + along_px * along)
        .astype(np.intp)
        .clip(0, image.shape[1 - axis] - 1)
        for axis, along in enumerate((-inward[1], inward[0]))
    )
    belt = rough.surround.rows[y] * rough.surround.columns[x]
    return image[y, x].mean(axis=0, dtype=np.float32), belt.mean(axis=0)


def _first_sharp_step(
    greys: Floats, off: Floats, board_grey: float, least: float, clear: Floats
) -> Ints:
    """The index of each profile's first pixel past it; 0 if there is none."""

    step, sharp = _sharp_steps(greys, off)
    belt = greys - off
    sharp &= step >= np.maximum(
        least, _ROLLER_EDGE_SHARE * np.abs(_moved(belt, 2) - _moved(belt, -3))
    )
    sharp &= np.abs(_moved(off, 3) + _moved(off, 4) + _moved(off, 5)) >= 3 * least  # it lasts
    # A shadow on a roller's flank steps in grey, but not as a share of the roller's.
    logs = np.log(greys + least)
    sharp &= _sharp_steps(logs, logs - np.log(belt + least))[1]
    # Where only the roller changes, what lies over it may be board or shadow.
    shown, shows_sharply = _sharp_steps(greys, greys)
    like_board = np.abs(_moved(greys, 3) - board_grey) <= max(2 * least, _LIKE_SHARE * board_grey)
    like_board &= np.abs(_moved(greys, 5) - _moved(greys, 1)) <= 2 * least  # and no flank
    sharp &= (shows_sharply & (shown >= least)) | like_board
    first = sharp.argmax(axis=1) + 5
    rises = np.abs(np.diff(off, axis=1, prepend=0))
    first += np.argmax([_at(rises, first + further) for further in range(3)], axis=0)
    lighter_at = _first_run(off > clear)  # no shadow is
    return np.where(sharp.any(axis=1) & ((lighter_at == 0) | (first <= lighter_at + 3)), first, 0)


def _sharp_steps(greys: Floats, off: Floats) -> tuple[Floats, Flags]:
    """Over three pixels; and whether that is more than the board's slope and the belt's give."""
    step = _moved(off, 1) - _moved(off, -2)
    slopes = _moved(greys, 4) - _moved(greys, 1), _moved(off, -2) - _moved(off, -5)
    beside = np.maximum(np.sign(step) * slopes, 0).mean(axis=0)
    return np.abs(step), np.abs(step) - beside >= _SHARP_SHARE * np.abs(step)


def _moved(profiles: Floats, by: int) -> Floats:
    return profiles[:, 5 + by : profiles.shape[1] - 6 + by]


def _first_run(flags: Flags) -> Ints:
    return np.asarray((flags[:, :-3] & flags[:, 1:-2] & flags[:, 2:-1] & flags[:, 3:]).argmax(1))


def _at(profiles: Floats, at: Ints) -> Floats:
    return np.asarray(profiles[np.arange(len(at)), at.clip(0, profiles.shape[1] - 1)])


def follow_edge(
    view: Image, factors: tuple[Floats, Floats], straight: Ints, ends: Ints, step: Step
) -> tuple[Ints, Floats]:
    """Where each line meets the board, and the grey just outside; NaN where no step shows.

    In any doubt the edge is the straight side. What lies inside that is inspected as surface, so
    a chip that is not followed is still found.
    """
    by_line, by_depth = map(np.ascontiguousarray, factors)
    greys = step.board_grey, step.grain_grey, step.least_grey
    reach, outside = _follow(view, by_line, by_depth, straight, ends, *greys)
    # A notch of a line or two is where a roller passes through the board's grey.
    depths_px = (reach - straight).astype(np.float32)[None]
    wide_px = cv2.morphologyEx(
        depths_px, cv2.MORPH_OPEN, np.ones((1, _LEAST_NOTCH_LINES), np.uint8)
    )
    return np.minimum(reach, straight + np.maximum(wide_px[0], 1).astype(np.int64)), outside


@kernel
def _follow(
    view: Image,
    by_line: Floats,
    by_depth: Floats,
    straight: Ints,
    ends: Ints,
    board_grey: float,
    grain_grey: float,
    least_grey: float,
) -> tuple[Ints, Floats]:
    reach, outside = straight.copy(), np.full(len(view), np.nan)
    for line in range(len(view)):
        side, end = straight[line], min(ends[line], view.shape[1] - 4)
        if side < 2 or side >= end:
            continue
        contrast = board_grey - by_line[line] * by_depth[side]
        spread = 0 if abs(contrast) >= _NOISY_STEPS * least_grey else 2
        shade = 0.0
        for at in range(side - 4, side - 1):
            shade += _off_belt(view, by_line, by_depth, line, max(at, 0), spread) / 3
        if abs(contrast) > 3 * least_grey and abs(shade - contrast) < _EDGE_SHARE * abs(contrast):
            reach[line] = _overhang(view[line], by_line[line], by_depth, side, board_grey)
            continue
        step = abs(contrast - shade)
        if step < least_grey:
            continue
        limit, run, strayed = max(0.8 * least_grey, _EDGE_SHARE * step), 0, 0.0
        for at in range(side - 1, end):
            off = abs(_off_belt(view, by_line, by_depth, line, at, spread) - shade)
            run = run + 1 if off > limit else 0
            strayed += 0.0 if run else off
            if run < 3:
                continue
            first = at - 2
            # Grain can fade into the belt's grey too. A chip shows the belt itself, and ends.
            rise = abs(np.int32(view[line, at]) - np.int32(view[line, max(first - 3, 0)]))
            is_belt = strayed <= least_grey * (first - side) + limit and step > 3 * grain_grey
            if first <= side + 1 or (is_belt and rise >= max(least_grey, step / 2)):
                reach[line], outside[line] = first, board_grey - contrast + shade
            break
    return reach, outside


@inner_kernel
def _off_belt(
    view: Image, by_line: Floats, by_depth: Floats, line: int, at: int, spread: int
) -> float:
    first, last, total = max(line - spread, 0), min(line + spread + 1, len(view)), 0.0
    for each in range(first, last):
        total += view[each, at] - by_line[each] * by_depth[at]
    return total / (last - first)


@inner_kernel
def _overhang(line: Image, factor: float, by_depth: Floats, side: int, board_grey: float) -> int:
    """Where something of the board's grey that sticks out ends, if it ends as no shadow does."""
    for at in range(side - 2, 1, -1):
        belt = factor * by_depth[at]
        if abs(line[at] - belt) < abs(line[at] - board_grey):
            rise = abs(np.int32(line[at + 2]) - np.int32(line[at - 1]))
            if rise >= _SHARP_SHARE * abs(board_grey - belt):
                side = at + 1
            break
    return side
