"""Boards that give no image to score, as their sides hardly show or lie outside the view."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from inspector.acquisition.assembly.strips import Row
from inspector.config import Settings
from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Ints
from inspector.vision.geometry.belt import TOO_ALIKE

_LEAST_MM = 150  # a belt's splice is shorter
_FAINT_SHARE = 0.7  # of its rows show its sides, as no dirt does for long
_TOO_WIDE = "it is wider than the cameras' view, so no belt shows beside it: check the guides"


class UnclearBoard(NamedTuple):
    leading_row: int
    trailing_row: int
    fault: Fault
    reason: str


class UnclearBoards:
    """Takes all rows in order. Such a board has bare belt before it and after it, and is no longer
    than a board image: anything longer is a change in the belt or in the light.
    """

    def __init__(self, settings: Settings, least_board_rows: int) -> None:
        self._image, self._least_board_rows = settings.image, least_board_rows
        self._first = self._last = 0
        self._counts: Counter[int] = Counter()  # of the rows since `_first`, by what they show

    @property
    def open_row(self) -> int | None:
        """Where something began that may yet turn out to be one."""
        own_capture = self._counts[Row.BOARD] > self._least_board_rows
        too_long = self._last - self._first > self._image.rows
        return self._first if self._counts and not own_capture and not too_long else None

    def add(self, first_row: int, rows: Ints) -> list[UnclearBoard]:
        at, ended = np.flatnonzero(rows != Row.BARE), []
        for run in np.split(at, np.flatnonzero(np.diff(at) > self._image.margin_px) + 1):
            if run.size:
                ended += self._end_before(first_row + int(run[0]))
                self._first = self._first if self._counts else first_row + int(run[0])
                self._last = first_row + int(run[-1])
                self._counts.update(rows[run].tolist())
        return ended + self._end_before(first_row + len(rows))

    def _end_before(self, row: int) -> list[UnclearBoard]:
        if row - self._last <= self._image.margin_px:
            return []
        is_open, counts, self._counts = self.open_row is not None, self._counts, Counter()
        own_rows = self._last - self._first - counts[Row.FOREIGN]
        least_rows = _LEAST_MM / self._image.mm_per_px_along
        if is_open and counts[Row.FAINT] >= max(least_rows, _FAINT_SHARE * own_rows):
            return [UnclearBoard(self._first, self._last, Fault.NO_BOARD, TOO_ALIKE)]
        if is_open and counts[Row.FOREIGN] >= 2 * least_rows:
            return [UnclearBoard(self._first, self._last, Fault.OUT_OF_VIEW, _TOO_WIDE)]
        return []
