"""Trouble that shows only over several boards: a dirty press plate, a dirty lens, many rejects."""

from collections import deque
from typing import NamedTuple

import numpy as np

from inspector.config import Settings
from inspector.protocol.messages import AlarmName, Defect, Fault, Verdict
from inspector.vision.grading.rules import SHAPES

_BOARDS = 8
_STRONGEST = 20  # of a board's defects; on one that is covered in them, places coincide by chance
_SAME_PLACE_MM = 8.0
_SAME_PIXELS_PX = 10.0
_LENS_SIGHTINGS = 4


class _Sighting(NamedTuple):
    sequence: int
    x_mm: float
    y_mm: float
    column_px: float
    frame_row_px: float


class RejectsInARow:
    def __init__(self, settings: Settings) -> None:
        self._most, self._rejects = settings.alarms.rejects_in_a_row, 0

    def add(self, verdict: Verdict) -> dict[AlarmName, str]:
        if verdict.fault == Fault.LEARNING:  # it says nothing of the board
            return {}
        self._rejects = self._rejects + 1 if verdict.verdict == "reject" else 0
        run = f"{self._rejects} boards in a row were rejected, the last for: {verdict.reason}"
        return {"rejects": run if self._rejects >= self._most else ""}


class Repeats:
    """On one face."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._boards: deque[list[_Sighting]] = deque(maxlen=_BOARDS)

    def add(self, sequence: int, leading_row: int, defects: list[Defect]) -> dict[AlarmName, str]:
        """Take a face that was scored. Gives each alarm's message; empty where all is well."""
        top_row = leading_row - self._settings.image.margin_px
        sightings = [
            _Sighting(
                sequence,
                defect.x_mm,
                defect.y_mm,
                (x0 + x1) / 2,
                (top_row + (y0 + y1) / 2) % self._settings.cameras.strip_rows,
            )
            for defect in defects[:_STRONGEST]
            if defect.shape in SHAPES
            for x0, y0, x1, y1 in [defect.box_px]
        ]
        self._boards.append(sightings)
        lens, press = self._repeats()
        return {"lens": lens, "press": press}

    def _repeats(self) -> tuple[str, str]:
        seen = [sighting for board in self._boards for sighting in board]
        if not seen:
            return "", ""
        cameras, table = self._settings.cameras, np.array(seen)
        boards, x_mm, y_mm, columns, rows = np.abs(table[:, None] - table).transpose(2, 0, 1)
        same_place = np.hypot(x_mm, y_mm) <= _SAME_PLACE_MM
        rows = np.minimum(rows, cameras.strip_rows - rows)
        same_pixels = np.hypot(columns, rows) <= _SAME_PIXELS_PX
        # Dirt on a lens comes again with every frame, so also at other places on the board.
        on_lens = same_pixels.sum(axis=1) >= _LENS_SIGHTINGS
        on_lens &= (same_pixels & ~same_place).any(axis=1)
        on_lens &= (same_pixels & (boards > 0)).any(axis=1)
        lens = press = ""
        if on_lens.any():
            spot = seen[int(on_lens.argmax())]
            camera = sum(spot.column_px >= cameras.band(at).stop for at in range(cameras.count))
            lens = (
                f"camera {camera + 1} from the left keeps showing a defect at the same pixels, "
                f"near column {spot.column_px - cameras.first_column(camera):.0f}, "
                f"row {spot.frame_row_px + cameras.strip_overlap_px:.0f}"
            )
        counts = [len(set(table[near & ~on_lens, 0])) for near in same_place]
        if max(counts) >= self._settings.alarms.repeats:
            spot = seen[int(np.argmax(counts))]
            press = (
                f"{max(counts)} of the last {len(self._boards)} boards have a defect "
                f"{spot.x_mm:.0f} mm from the left edge and {spot.y_mm:.0f} mm from the leading one"
            )
        return lens, press
