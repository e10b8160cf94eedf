"""A picture of printed paper, and where boards lie on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.vision.geometry.surface import Surface
from inspector.vision.geometry.warp import Warp, rotation_by
from inspector.vision.kernels.cells import CELL_PX
from inspector.vision.kernels.quantiles import median

RUN_ON_PX = 512


@dataclass(frozen=True)
class Paper:
    picture: Image
    seen: Image  # 1 for each cell of 4 x 4 px that a taught board showed
    endless: bool = False  # the rows are one repeat, and a whole number of cells

    @property
    def repeat_px(self) -> int | None:
        return len(self.picture) if self.endless else None

    @cached_property
    def long_picture(self) -> Image:
        return self.run_on(self.picture, 1)

    def run_on(self, rows: Image, px_per_row: int = CELL_PX) -> Image:
        """Endless paper goes on into its next repeat, so that no piece of work meets an end."""
        return (
            np.pad(rows, ((0, RUN_ON_PX // px_per_row), (0, 0)), "wrap") if self.endless else rows
        )


@dataclass(frozen=True)
class Pose:
    """Where a board lies on the paper: its first corner there, and the angle of its sides."""

    corner_px: tuple[float, float]
    turn: float
    size_px: tuple[float, float] | None = None  # recipes before format 3 do not know it

    @staticmethod
    def of(surface: Surface, to_surface: Warp) -> Pose:
        """Taken at the board's middle, so that paper which is only turned has not moved."""
        corners = surface.outline.corners_px - (surface.left_px, surface.top_px)
        middle = to_surface.inverse()(corners.mean(axis=0, keepdims=True))[0]
        along = to_surface.weights[2]
        turn = turn_of(surface) + float(np.arctan(along[0] / along[1]))
        width, length = size_px = size_px_of(surface)
        x, y = middle - rotation_by(turn) @ size_px / 2
        return Pose((float(x), float(y)), turn, (float(width), float(length)))

    def middle_px(self, size_px: Floats) -> Floats:
        return np.asarray(self.corner_px + rotation_by(self.turn) @ size_px / 2)

    def shift_from(self, usual: Pose, repeat_px: int | None) -> Floats:
        """In pixels (x, y). A sheet of another size may be lined up at either end or centred."""
        own_px = np.array(self.size_px)
        usual_px = np.array(usual.size_px or self.size_px)
        shift_px = self.middle_px(own_px) - usual.middle_px(usual_px)
        shifts_px = shift_px + np.array([[-0.5], [0], [0.5]]) * (own_px - usual_px)
        shifts_px = nearest_repeat(shifts_px, repeat_px)
        return np.asarray(shifts_px[np.abs(shifts_px).argmin(axis=0), [0, 1]])


def nearest_repeat(offsets_px: Floats, repeat_px: int | None) -> Floats:
    """These offsets (x, y), less as many whole repeats as makes them smallest."""
    if repeat_px is None:
        return offsets_px
    return np.asarray(offsets_px - np.round(offsets_px / repeat_px) * (0, repeat_px))


def turn_of(surface: Surface) -> float:
    """The angle of a board's sides in its image."""
    inwards = [side.inward for side in surface.outline.sides.values()]
    turns = [(np.arctan2(dy, dx) + np.pi / 4) % (np.pi / 2) - np.pi / 4 for dx, dy in inwards]
    return float(median(turns or [0]))


def size_px_of(surface: Surface) -> Floats:
    corners = surface.outline.corners_px
    return np.asarray(np.linalg.norm(corners[[1, 3]] - corners[0], axis=1))
