"""Run each of the simulator's kernels once, on a tiny line."""

import numpy as np

from inspector.config import Settings
from inspector.simulation.boards.maker import make_board
from inspector.simulation.rig.offline import OfflineRig


def precompile_simulator() -> None:
    random = np.random.default_rng(0)
    tiny = Settings().changed(
        cameras={"width_px": 320, "height_px": 256, "overlap_px": 35, "strip_overlap_px": 16},
        simulation={"board_width_mm": 420, "board_length_mm": 600},
    )
    timber = make_board(tiny, "timber", [], random).stretch
    OfflineRig(tiny.changed(simulation={"rig": "imperfect"})).image_of(timber, random)
