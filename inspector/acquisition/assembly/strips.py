"""A strip: what all the cameras saw at one trigger, and what is known of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

import numpy as np

from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Image, Ints

FRAME_FAULTS = {
    Fault.MISSING_FRAME: "no frame",
    Fault.DARK_FRAME: "a dark frame",
    Fault.SATURATED: "a saturated frame",
    Fault.FROZEN_FRAME: "a frozen frame",
}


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
    frame: Image | None = None  # the overlap and the pixels as they came, in one array

    @property
    def faults(self) -> dict[int, Fault]:
        return {camera: band.fault for camera, band in self.bands.items() if band.fault}

    def last_rows(self, count: int) -> Ints:
        """What lies in them. They may reach back into the overlap."""
        assert self.cover, "the empty view has not looked at this strip"
        return self.cover.rows[len(self.cover.rows) - count :]
