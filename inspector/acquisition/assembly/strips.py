"""The ring of strips in shared memory, into which each camera writes its own band."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

import numpy as np

from inspector.config import CameraSettings
from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.processes import SPAWN

RING_STRIPS = 12
FRAME_FAULTS = {
    Fault.MISSING_FRAME: "no frame",
    Fault.DARK_FRAME: "a dark frame",
    Fault.SATURATED: "a saturated frame",
    Fault.FROZEN_FRAME: "a frozen frame",
}
_CODES = (None, *FRAME_FAULTS)
_NOTHING = -1


class Seam(Enum):
    """What a seam between two strips shows of the belt's travel."""

    MATCHED = auto()  # the overlap shows how far the belt went
    FAINT = auto()  # so does this, on a surface that could as well have failed to match
    BARE = auto()  # it lies on bare belt, where nothing can be missed
    ALIKE = auto()  # it shows that no trigger was lost, but not the very row
    PLAIN = auto()  # it cannot tell, but the triggers came too steadily for one to be lost
    DOUBTFUL = auto()  # there was time to lose a trigger, or detail that should have matched
    BROKEN = auto()  # the two strips show different things
    RESUMED = auto()  # the belt backed up or stood, and this strip is the first with new rows


class Row(IntEnum):
    """What lies in one row of a frame."""

    BARE = 0
    BOARD = 1
    FAINT = 2  # something with sides, and nearly the belt's grey
    FOREIGN = 3  # another grey right across the view: a splice, or too wide a board


class Cover(NamedTuple):
    rows: Ints  # a Row for each, up to the strip's last
    learnt: bool  # or else the belt's own sides may have been taken for a board's


class Band(NamedTuple):
    """What is known of one camera's frame."""

    fault: Fault | None = None
    exposed_s: float = 0.0
    brightness: float = 0.0


@dataclass(frozen=True)
class Strip:
    trigger: int
    pixels: Image  # black where no frame came
    exposed_s: float
    bands: Mapping[int, Band] = field(default_factory=dict)  # by camera, from the left
    # The rows before `pixels` that every camera saw too.
    overlap: Image = field(default_factory=lambda: np.empty((0, 0), np.uint8))
    shift_rows: int = 0  # once stitched: how many more rows it has than a trigger stands for
    seam: Seam | None = None  # once stitched: how it joins the last one
    cover: Cover | None = None  # once stitched: what lies on the belt

    @property
    def faults(self) -> dict[int, Fault]:
        return {camera: band.fault for camera, band in self.bands.items() if band.fault}

    def last_rows(self, count: int) -> Ints:
        """What lies in them. They may reach back into the overlap."""
        assert self.cover, "the empty view has not looked at this strip"
        return self.cover.rows[len(self.cover.rows) - count :]


class StripRing:
    """Cameras never wait for the reader. Each band is stamped with its trigger instead, and the
    reader checks the stamp on both sides of its copy: a band overwritten meanwhile is missing.
    """

    def __init__(self, cameras: CameraSettings) -> None:
        self._cameras = cameras
        self._shape = (RING_STRIPS, cameras.height_px, cameras.strip_width_px)
        # RawArray's memory has no name, so the kernel frees it however the processes end.
        self._pixel_memory = SPAWN.RawArray("B", int(np.prod(self._shape)))
        self._stamp_memory = SPAWN.RawArray("d", [_NOTHING, 0, 0, 0] * RING_STRIPS * cameras.count)

    def _slot(self, trigger: int) -> tuple[Image, Floats]:
        pixels = np.frombuffer(self._pixel_memory, np.uint8).reshape(self._shape)
        stamps = np.frombuffer(self._stamp_memory).reshape(RING_STRIPS, -1, 4)
        return pixels[trigger % RING_STRIPS], stamps[trigger % RING_STRIPS]

    @contextmanager
    def writing(self, trigger: int, camera: int, band: Band) -> Iterator[Image]:
        """The camera's columns of the overlap and, below that, of the strip."""
        pixels, stamps = self._slot(trigger)
        stamps[camera, 0] = _NOTHING
        yield pixels[:, self._cameras.band(camera)]
        stamps[camera, 1:] = _CODES.index(band.fault), band.exposed_s, band.brightness
        stamps[camera, 0] = trigger

    def read(self, trigger: int, exposed_s: float, most_skew_s: float = math.inf) -> Strip:
        pixels, stamps = self._slot(trigger)
        there = stamps[:, 0] == trigger
        copy, notes, bands = pixels.copy(), stamps[:, 1:].tolist(), {}
        there &= stamps[:, 0] == trigger
        for camera, (code, band_s, brightness) in enumerate(notes):
            if there[camera] and abs(band_s - exposed_s) <= most_skew_s:
                bands[camera] = Band(_CODES[int(code)], band_s, brightness)
            else:
                bands[camera] = Band(Fault.MISSING_FRAME)
                copy[:, self._cameras.band(camera)] = 0
        overlap, own = np.split(copy, [self._cameras.strip_overlap_px])
        # A late trigger leaves the first rows of its camera's overlap black.
        lit = [overlap[:, self._cameras.band(camera)].any(axis=1) for camera in bands]
        first = int(np.argmax(np.append(np.all(lit, axis=0), True)))
        return Strip(trigger, own, exposed_s, bands, overlap[first:])
