"""The shots that an engineer would take to calibrate the simulated rig."""

from dataclasses import dataclass, replace

import numpy as np

from inspector.acquisition.calibration.fitting import fit_calibration
from inspector.acquisition.calibration.shots import Shot, Shots, mean_frame
from inspector.acquisition.calibration.storage import Calibration
from inspector.acquisition.calibration.target import (
    LARGE_RADIUS,
    SMALL_RADIUS,
    large_dots,
    target_for,
)
from inspector.config import Settings
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.compiling import kernel
from inspector.simulation.boards import decors
from inspector.simulation.boards.belts import rollers, travelling_grey
from inspector.simulation.rig.optics import Optics

_FRAMES = 2
_ASKEW_DEGREES = 1.5
_PAPER_GREY, _INK_GREY = 225, 30
_BESIDE_BOARD = 0.016  # of the view, on each side


@dataclass
class Commissioning:
    settings: Settings
    optics: Optics

    def __post_init__(self) -> None:
        self._random = np.random.default_rng([self.settings.simulation.seed, 0, 0, 3])

    def shots(self) -> Shots:
        sides_px = self.settings.cameras.height_px, self.settings.cameras.strip_width_px
        # Less under a long and narrow view, which the sheet's ends would leave.
        most_degrees = min(_ASKEW_DEGREES, np.degrees(min(sides_px) / max(sides_px) / 10))
        askew_degrees = most_degrees * self._random.uniform(-1, 1)
        half_mm = self.settings.cameras.height_px * self.settings.image.mm_per_px_along / 8
        return {
            "belt": self.shoot(self.belt()),
            "target-1": self.shoot(self.target(askew_degrees, half_mm)),
            "target-2": self.shoot(self.target(askew_degrees, -half_mm)),
            "plain-1": self.shoot(self.plain()),
            "plain-2": self.shoot(self.plain()),
        }

    def shoot(self, view: Image) -> Shot:
        cameras = self.settings.cameras
        frames = np.empty((cameras.count, _FRAMES, cameras.height_px, cameras.width_px), np.uint8)
        for number in range(_FRAMES):
            self.optics.expose(view, list(frames[:, number]), 0.0, self._random)
        return [mean_frame(list(own)) for own in frames]

    def belt(self) -> Image:
        cameras = self.settings.cameras
        shape = np.add((cameras.height_px, cameras.strip_width_px), 2 * self.optics.border_px)
        grey = travelling_grey(self.settings)
        return np.full(shape, grey, np.uint8) if grey else rollers(self.settings, tuple(shape))

    def plain(self) -> Image:
        view, cameras = self.belt(), self.settings.cameras
        beside_px = min(_BESIDE_BOARD * cameras.strip_width_px, cameras.width_px / 16)
        board = view[:, (edge := self.optics.border_px + round(beside_px)) : -edge]
        shape = (board.shape[0], board.shape[1])
        board[:] = decors.sheet("white", shape, self.settings.image.pitch, self._random)
        return view

    def target(self, askew_degrees: float, along_mm: float) -> Image:
        """With its middle this far before the middle of the view."""
        view, target, pitch = self.belt(), target_for(self.settings), self.settings.image.pitch
        spacing_px = target.spacing_mm / max(pitch)
        # Very small frames see much more than their strip, and get a wider sheet.
        extra = max(0, int(self.optics.border_px / spacing_px) - 1)
        target = replace(target, half_columns=target.half_columns + extra)
        cos, sin = np.cos(np.radians(askew_degrees)), np.sin(np.radians(askew_degrees))
        turn = np.array([[cos, sin], [-sin, cos]]) * pitch / target.spacing_mm
        middle_px = np.array(view.shape[::-1]) / 2 + (0, along_mm / pitch.along)
        shift = (target.half_columns, target.half_rows) - turn @ middle_px
        _draw_dots(view, np.column_stack([turn, shift]), large_dots(target), spacing_px)
        return view


def calibrate_rig(settings: Settings, optics: Optics) -> Calibration:
    return fit_calibration(Commissioning(settings, optics).shots(), settings)[0]


@kernel
def _draw_dots(view: Image, to_dots: Floats, large: Flags, spacing_px: float) -> None:
    rows, columns = large.shape
    for y in range(view.shape[0]):
        for x in range(view.shape[1]):
            u = to_dots[0, 0] * x + to_dots[0, 1] * y + to_dots[0, 2]
            v = to_dots[1, 0] * x + to_dots[1, 1] * y + to_dots[1, 2]
            if -1 < u < columns and -1 < v < rows:
                column, row = min(int(u + 0.5), columns - 1), min(int(v + 0.5), rows - 1)
                radius = LARGE_RADIUS if large[row, column] else SMALL_RADIUS
                inside_px = (radius - np.sqrt((u - column) ** 2 + (v - row) ** 2)) * spacing_px
                ink = min(max(inside_px + 0.5, 0.0), 1.0)
                view[y, x] = int(_PAPER_GREY + (_INK_GREY - _PAPER_GREY) * ink + 0.5)
