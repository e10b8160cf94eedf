"""The ring of raw frames in shared memory, from which each strip is read through its corrections.

The reader corrects as it copies. That spares a pass, and no camera's process has to load Numba.
"""

import math
from collections.abc import Sequence

import numpy as np

from inspector.acquisition.assembly.strips import FRAME_FAULTS, Band, Strip
from inspector.acquisition.correction import Correction
from inspector.config import CameraSettings
from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.processes import SPAWN

RING_STRIPS = 12
_CODES = (None, *FRAME_FAULTS)
_NOTHING = -1
_BLANK_STAMP = [_NOTHING, 0, 0, 0, 0]  # trigger, fault, time, brightness, rows late


class FrameRing:
    """Cameras never wait for the reader. Each frame is stamped with its trigger instead, and the
    reader checks the stamp on both sides of its copy: a frame overwritten meanwhile is missing.
    """

    def __init__(self, cameras: CameraSettings) -> None:
        self._cameras = cameras
        self._shape = (RING_STRIPS, cameras.count, cameras.height_px, cameras.width_px)
        # RawArray's memory has no name, so the kernel frees it however the processes end.
        self._pixel_memory = SPAWN.RawArray("B", math.prod(self._shape))
        self._stamp_memory = SPAWN.RawArray("d", _BLANK_STAMP * RING_STRIPS * cameras.count)

    def _slot(self, trigger: int) -> tuple[Image, Floats]:
        frames = np.frombuffer(self._pixel_memory, np.uint8).reshape(self._shape)
        stamps = np.frombuffer(self._stamp_memory).reshape(*self._shape[:2], -1)
        return frames[trigger % RING_STRIPS], stamps[trigger % RING_STRIPS]

    def map_pages(self, camera: int) -> None:
        """Into this process, or its first frames would wait for each."""
        for trigger in range(RING_STRIPS):
            self._slot(trigger)[0][camera].max()

    def write(self, trigger: int, camera: int, frame: Image, band: Band, rows_late: int) -> None:
        frames, stamps = self._slot(trigger)
        stamps[camera, 0] = _NOTHING
        frames[camera] = frame
        stamps[camera, 1:] = _CODES.index(band.fault), band.exposed_s, band.brightness, rows_late
        stamps[camera, 0] = trigger

    def read(
        self,
        trigger: int,
        corrections: Sequence[Correction],
        exposed_s: float,
        most_skew_s: float = math.inf,
    ) -> Strip:
        cameras, (frames, stamps), bands = self._cameras, self._slot(trigger), {}
        pixels = np.empty((cameras.height_px, cameras.strip_width_px), np.uint8)
        for camera, correction in enumerate(corrections):
            there, own = stamps[camera, 0] == trigger, pixels[:, cameras.band(camera)]
            code, band_s, brightness, rows_late = stamps[camera, 1:].tolist()
            if there := there and abs(band_s - exposed_s) <= most_skew_s:
                correction.apply(frames[camera], own, int(rows_late))
            if there and stamps[camera, 0] == trigger:
                bands[camera] = Band(_CODES[int(code)], band_s, brightness)
            else:
                bands[camera], own[:] = Band(Fault.MISSING_FRAME), 0
        overlap, own = np.split(pixels, [cameras.strip_overlap_px])
        # A late trigger leaves the first rows of its camera's overlap black.
        lit = [overlap[:, cameras.band(camera)].max(axis=1) for camera in bands]
        first = int(np.argmax(np.append(np.all(lit, axis=0), True)))
        return Strip(trigger, own, exposed_s, bands, overlap[first:], frame=pixels[first:])
