"""The ring of strips in shared memory, into which each camera writes its own band."""

from dataclasses import dataclass

import numpy as np

from inspector.arrays import Image, Ints
from inspector.config import CameraSettings
from inspector.processes import SPAWN

RING_STRIPS = 12
_NOTHING = -1


@dataclass(frozen=True)
class Strip:
    pulse: int
    pixels: Image  # black in the bands of missing cameras
    missing: tuple[int, ...]  # cameras, from the left
    exposed_s: float


class StripRing:
    """Cameras never wait for the reader. Each band is stamped with its pulse instead, and the
    reader checks the stamp on both sides of its copy: a band overwritten meanwhile is missing.
    """

    def __init__(self, cameras: CameraSettings) -> None:
        self._cameras = cameras
        self._shape = (RING_STRIPS, cameras.strip_rows, cameras.strip_width_px)
        # RawArray's memory has no name, so the kernel frees it however the processes end.
        self._pixel_memory = SPAWN.RawArray("B", int(np.prod(self._shape)))
        self._stamp_memory = SPAWN.RawArray("q", [_NOTHING] * RING_STRIPS * cameras.count)

    def _slot(self, pulse: int) -> tuple[Image, Ints]:
        pixels = np.frombuffer(self._pixel_memory, np.uint8).reshape(self._shape)
        stamps = np.frombuffer(self._stamp_memory, np.int64).reshape(RING_STRIPS, -1)
        return pixels[pulse % RING_STRIPS], stamps[pulse % RING_STRIPS]

    def write(self, pulse: int, camera: int, frame: Image, rows_late: int = 0) -> None:
        """Store the frame's new rows. Its overlap with the last frame absorbs a late trigger."""
        pixels, stamps = self._slot(pulse)
        band, origin = self._cameras.band(camera), self._cameras.first_column(camera)
        top = self._cameras.strip_overlap_px - rows_late
        stamps[camera] = _NOTHING
        pixels[:, band] = frame[top : top + len(pixels), band.start - origin : band.stop - origin]
        stamps[camera] = pulse

    def read(self, pulse: int, exposed_s: float) -> Strip:
        pixels, stamps = self._slot(pulse)
        there = stamps == pulse
        copy = pixels.copy()
        missing = tuple(np.flatnonzero(~there | (stamps != pulse)).tolist())
        for camera in missing:
            copy[:, self._cameras.band(camera)] = 0
        return Strip(pulse, copy, missing, exposed_s)
