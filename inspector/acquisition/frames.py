"""Frames that arrive whole and still show nothing of the belt."""

import numpy as np

from inspector.config import Settings
from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Image

_STEP_PX = 8
_SATURATED_GREY = 254


class FrameCheck:
    """For one camera's frames, in order."""

    def __init__(self, settings: Settings) -> None:
        self._dark_grey = min(settings.cameras.dark_grey, settings.belt.grey / 2)
        self._overlap = max(settings.cameras.strip_overlap_px, 1)
        self._previous: Image | None = None
        self.brightness = 0.0

    def fault(self, frame: Image) -> Fault | None:
        sample, previous = frame[::_STEP_PX, ::_STEP_PX].copy(), self._previous
        self._previous, self.brightness = sample, float(sample.mean())
        if max(sample.mean(axis=0).max(), sample.mean(axis=1).max()) < self._dark_grey:
            return Fault.DARK_FRAME
        if np.count_nonzero(sample >= _SATURATED_GREY) > sample.size / 2:
            return Fault.SATURATED
        # A sensor's noise never repeats. A drawn scene can, but then each frame's last rows are
        # also the next one's first.
        repeated = previous is not None and np.array_equal(sample, previous)
        if repeated and not np.array_equal(frame[: self._overlap], frame[-self._overlap :]):
            return Fault.FROZEN_FRAME
        return None
