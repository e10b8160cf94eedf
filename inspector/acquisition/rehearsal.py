"""Run the kernels that lie between a frame and its board, so that no board waits for them."""

import numpy as np

from inspector.acquisition.assembly.overlap import has_detail
from inspector.acquisition.assembly.stitcher import Stitcher
from inspector.acquisition.assembly.strips import Strip
from inspector.acquisition.calibration.warp import Warp
from inspector.config import Settings


def rehearse() -> None:
    settings = Settings()
    rows, columns = settings.cameras.strip_rows, settings.cameras.strip_width_px
    belt = np.full((rows, columns), settings.belt.grey, np.uint8)
    Warp(lambda points: points, range(columns), range(rows), columns).fill(belt.copy(), belt)
    Stitcher(settings).join(Strip(0, belt, 0.0))
    has_detail(belt[: settings.cameras.strip_overlap_px], np.arange(columns))
