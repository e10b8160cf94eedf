"""Whether sheets lie in one place on their boards, or begin anywhere in the repeat."""

from math import comb

import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Floats
from inspector.teaching.prints.copies import Copies
from inspector.vision.geometry.paper import Pose
from inspector.vision.geometry.template import MOST_SHIFT_MM, SHIFT_MM, Layout

_IN_PLACE_SHARE = 0.7  # the others are displaced, and no good boards
_BY_CHANCE = 0.003
_EVEN_STEPS_MM = 1.2
_DOUBT_BOARDS = 3, 10  # from a whole shift of doubt to none


def layout_of(copies: Copies, pitch: Pitch) -> Layout:
    repeat_px = copies.shape[0] if copies.endless else None
    poses = [copy.pose for copy in copies.copies]
    apart_mm = (
        np.array([[pose.shift_from(each, repeat_px) for pose in poses] for each in poses]) * pitch
    )
    central = np.median(np.abs(apart_mm).max(axis=2), axis=1).argmin()
    offsets_mm = apart_mm[central][np.abs(apart_mm[central]).max(axis=1) <= 1.5 * MOST_SHIFT_MM]
    in_register = not (
        len(offsets_mm) < _IN_PLACE_SHARE * len(poses)
        or _creeps(offsets_mm[:, 1])
        or (repeat_px and _by_chance(offsets_mm[:, 1], len(poses), repeat_px * pitch.along))
    )
    size_px, turn = poses[central].size_px, float(np.median([each.turn for each in poses]))
    middle_px = poses[central].middle_px(np.array(size_px))
    middle_px += (offsets_mm.min(axis=0) + offsets_mm.max(axis=0)) / 2 / pitch
    x, y = middle_px - Pose((0, 0), turn).middle_px(np.array(size_px))
    pose = Pose((float(x), float(y)), turn, size_px)
    doubt_mm = float(np.interp(len(poses), _DOUBT_BOARDS, (SHIFT_MM, 0)))
    return Layout(pose, copies.endless, in_register, doubt_mm)


def _by_chance(places_mm: Floats, boards: int, repeat_mm: float) -> bool:
    """A few sheets of endless paper can begin close together."""
    near = len(places_mm)
    chance = comb(boards, near) * near * (np.ptp(places_mm) / repeat_mm) ** (near - 1)
    return bool(chance > _BY_CHANCE)


def _creeps(places_mm: Floats) -> bool:
    """Where a sheet is nearly a whole number of repeats long, each begins one even step on."""
    steps_mm = np.diff(places_mm)
    return bool(
        steps_mm.size > 1 and np.ptp(steps_mm) < _EVEN_STEPS_MM < np.abs(steps_mm).min() / 3
    )
