"""Sheets cut from an endless roll of printed paper."""

import numpy as np
from numpy.random import Generator

from inspector.config import Pitch, SimulationSettings
from inspector.runtime.arrays import Floats, Image
from inspector.simulation.boards.placing import placed

SPARE_MM = 30  # beyond the board on each side, so that the sheet can shift
_SHIFT_MM = 20
_STRETCH = 0.003, 0.001  # across and along
_TURN_DEGREES = 0.1


def cut_sheet(
    design: Image,
    repeat_mm: float,
    size_px: Floats,
    wanted: SimulationSettings,
    pitch: Pitch,
    random: Generator,
) -> Image:
    """What covers a board of this width and length. The design's rows are one repeat."""
    rows, columns = design.shape
    middle = np.array([columns, rows]) / 2 + random.uniform(-_SHIFT_MM, _SHIFT_MM, 2) / pitch
    scale = (1 + random.uniform(-1, 1, 2) * _STRETCH) * (1, rows * pitch.along / repeat_mm)
    turn = np.radians(random.uniform(-_TURN_DEGREES, _TURN_DEGREES))
    if wanted.paper == "endless":
        middle[1] = random.uniform(0, rows)
        turn += np.pi * random.integers(2)
    to_roll = scale[:, None] * [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    reach = int(np.abs(to_roll[1]) @ size_px / 2) + 2
    first = int(middle[1]) - reach
    roll = design.take(range(first, first + 2 * reach + 2), axis=0, mode="wrap")
    onto_roll = np.column_stack([to_roll, middle - (0, first) - to_roll @ size_px / 2])
    return placed(roll, onto_roll, int(size_px[0]), int(size_px[1]), beyond=None)
