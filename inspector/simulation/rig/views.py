"""The belt under the cameras, trigger by trigger."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from inspector.config import Settings
from inspector.runtime.arrays import Image
from inspector.simulation.boards.belts import over_rollers, rollers, travelling_grey
from inspector.simulation.boards.maker import bare_belt
from inspector.simulation.rig.course import Course


def camera_views(
    settings: Settings, stretches: Iterable[Image], border_px: int = 0, course: Course | None = None
) -> Iterator[Image]:
    """What perfect cameras would see at each trigger, and `border_px` more on every side. A view is
    valid until the next is taken.
    """
    cameras, course, coming = settings.cameras, course or Course(settings), iter(stretches)
    view = np.pad(bare_belt(settings, cameras.height_px), border_px, "edge")
    inner = view[:, border_px : border_px + cameras.strip_width_px]
    bare, rows_back = bare_belt(settings, len(view)), course.most_rows_back
    laid: deque[tuple[int, Image]] = deque()  # by first row
    still = None if travelling_grey(settings) else rollers(settings, view.shape)
    random = np.random.default_rng([settings.simulation.seed, 0, 0, 5])
    end_row, strip_row = 0, 0.0
    for trigger in itertools.count(1):
        top = round(strip_row) - cameras.strip_overlap_px - border_px
        while end_row < top + len(view) and (stretch := next(coming, None)) is not None:
            laid.append((end_row, stretch))
            end_row += len(stretch)
        if top < 0 or end_row < top + len(view):
            inner[:] = bare
        for first_row, stretch in laid:
            start, stop = max(top, first_row), min(top + len(view), first_row + len(stretch))
            if start < stop:
                inner[start - top : stop - top] = stretch[start - first_row : stop - first_row]
        last = end_row <= round(strip_row) + cameras.strip_rows
        if last and (stretch := next(coming, None)) is not None:
            laid.append((end_row, stretch))
            end_row, last = end_row + len(stretch), False
        yield view if still is None else over_rollers(view, still, settings, random)
        if last:
            return
        strip_row += course.rows_before(trigger)
        while laid and laid[0][0] + len(laid[0][1]) < top - rows_back:
            laid.popleft()
