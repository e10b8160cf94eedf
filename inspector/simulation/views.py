"""The belt under the cameras, pulse by pulse."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from inspector.arrays import Image
from inspector.config import Settings
from inspector.simulation.boards import bare_belt


def camera_views(
    settings: Settings, stretches: Iterable[Image], border_px: int = 0
) -> Iterator[Image]:
    """What perfect cameras would see at each pulse, and `border_px` more on every side. A view is
    valid until the next is taken.
    """
    cameras = settings.cameras
    view = np.pad(bare_belt(settings, cameras.height_px), border_px, "edge")
    inner = view[:, border_px : border_px + cameras.strip_width_px]
    filled, kept = cameras.strip_overlap_px + border_px, len(view) - cameras.strip_rows
    for stretch in itertools.chain(stretches, [bare_belt(settings, border_px)]):
        while len(stretch):
            taken, stretch = np.split(stretch, [len(view) - filled])
            inner[filled : filled + len(taken)] = taken
            filled += len(taken)
            if filled == len(view):
                yield view
                filled = kept
                view[:filled] = view[len(view) - filled :]
    if filled > kept:
        inner[filled:] = bare_belt(settings, len(view) - filled)
        yield view
