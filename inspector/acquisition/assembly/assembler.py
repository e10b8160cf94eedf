"""Find boards in the strips by their edges, and copy their rows into board images."""

import sys
from collections import deque
from dataclasses import dataclass

import numpy as np

from inspector.acquisition.assembly.slots import BoardSlots
from inspector.acquisition.assembly.strips import FRAME_FAULTS, Row, Seam, Strip
from inspector.acquisition.assembly.unclear import UnclearBoards
from inspector.config import Settings
from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Image

_LEAST_ROWS = 24  # anything shorter is debris or a belt joint
_OVERLONG = "longer than the board image: keep boards apart, or raise image.longest_board_mm"


@dataclass
class Capture:
    """One face of a board, as it was seen. Its leading row counts along the belt from the first
    trigger, as the triggers have it. Its trailing row is as far from there as in its image.
    """

    leading_row: int
    trailing_row: int
    image: Image | None  # its holder must release its slot; None if there was none free
    exposed_s: float = 0.0
    fault: Fault | None = None
    reason: str = ""
    least_rows: int = _LEAST_ROWS
    seams: tuple[Seam, ...] = ()  # between the strips that show it

    def spoil(self, fault: Fault, reason: str) -> None:
        if self.fault is None:
            self.fault, self.reason = fault, reason


class Assembler:
    """Takes every stitched strip in order. A board's image starts one margin before its leading
    edge and is complete one margin of bare belt after its trailing edge.
    """

    def __init__(self, settings: Settings, slots: BoardSlots) -> None:
        self._settings = settings
        self._slots, self._unclear = slots, UnclearBoards(settings, _LEAST_ROWS)
        self._margin = settings.image.margin_px
        # Rows here are stitched rows, which are ahead of the triggers' by the sum of all shifts.
        self._recent: deque[tuple[int, Strip]] = deque()  # by first row: the last, and a margin
        self._seams: deque[tuple[int, Seam]] = deque()  # by row, for an image's length
        self._end_row = self._shift_rows = self._open_shift_rows = 0
        self._open: Capture | None = None
        self._broken_off = False  # the last board ended where two strips did not join
        self._cut: tuple[int, Capture] | None = None  # the last to outgrow its image, and where

    def add(self, strip: Strip) -> list[Capture]:
        """The boards that this strip completes."""
        first_row, end_row = self._note(strip)
        blind = len(strip.faults) == self._settings.cameras.count
        rows = strip.last_rows(len(strip.pixels))
        covered = first_row + np.flatnonzero(rows == Row.BOARD)
        if blind and {Fault.DARK_FRAME, Fault.SATURATED} & set(strip.faults.values()):
            covered = np.arange(first_row, end_row)  # a black or a glaring board looks the same
        done = [
            Capture(
                first - self._shift_rows,
                last - self._shift_rows,
                None,
                strip.exposed_s,
                fault,
                reason,
            )
            for first, last, fault, reason in self._unclear.add(
                first_row, np.full_like(rows, Row.BOARD) if strip.faults else rows
            )
        ]
        while len(strip.pixels) and (self._open or covered.size):
            board = self._open = self._open or self._begin(int(covered[0]))
            top = board.leading_row - self._margin
            limit = top + self._settings.image.rows
            mine = covered[covered < limit]
            gaps = np.flatnonzero(np.diff(mine, prepend=board.trailing_row) > self._margin)
            mine = mine[: gaps[0]] if gaps.size else mine
            covered = covered[len(mine) :]
            if blind:  # as far as anyone knows, the board goes on
                board.trailing_row = min(end_row, limit) - 1
            elif mine.size:
                board.trailing_row = int(mine[-1])
            bottom = board.trailing_row + 1 + self._margin
            start = top if board.leading_row >= first_row else first_row
            self._copy(board, start, min(bottom, limit, end_row))
            if min(bottom, limit) > end_row:
                break
            self._open = None
            if bottom > limit:
                board.spoil(Fault.OVERLONG, _OVERLONG)
                if not strip.faults and strip.cover and not strip.cover.learnt:
                    board.least_rows = sys.maxsize  # it may be the belt itself
                self._cut = board.trailing_row, board
            done += self._finish(board, strip.exposed_s)
        return sorted(done, key=lambda board: board.leading_row)

    @property
    def sees_board(self) -> bool:
        """Whether a board has begun, and is still to be handed over."""
        return self._open is not None

    @property
    def settled_row(self) -> int:
        """Every board that begins before this row has been handed over."""
        if self._open:
            return self._open.leading_row - self._open_shift_rows
        unclear_row = self._unclear.open_row
        return (self._end_row if unclear_row is None else unclear_row) - self._shift_rows

    def abandon(self) -> list[Capture]:
        """The board that is still under the cameras, as the line stops."""
        board, self._open = self._open, None
        if board is None:
            return []
        board.spoil(Fault.SHUTDOWN, "the service stopped with the board under the cameras")
        return self._finish(board, self._recent[-1][1].exposed_s)

    def _note(self, strip: Strip) -> tuple[int, int]:
        """Remember the strip and its seam. Return its first row, and the one after its last."""
        first_row = self._end_row if self._recent else strip.trigger * len(strip.pixels)
        self._end_row = first_row + len(strip.pixels)
        self._shift_rows += strip.shift_rows
        self._recent.append((first_row, strip))
        while len(self._recent) > 1 and self._recent[1][0] <= first_row - self._margin:
            self._recent.popleft()
        if strip.seam:
            self._seams.append((first_row, strip.seam))
        while self._seams and self._seams[0][0] < first_row - self._settings.image.rows:
            self._seams.popleft()
        return first_row, self._end_row

    def _begin(self, row: int) -> Capture:
        board, self._open_shift_rows = Capture(row, row, self._slots.take()), self._shift_rows
        if self._broken_off and (row, Seam.RESUMED) in self._seams:
            board.least_rows = sys.maxsize  # the rest of a board that has had its verdict
        if board.image is None:
            board.spoil(Fault.OVERLOAD, "boards arrive faster than they are scored: slow the belt")
        if self._cut and row - self._cut[0] <= self._margin:
            cut = self._cut[1]
            # The rest is a board of its own if it is long enough to be one, or if lost frames may
            # have hidden a gap.
            if cut.fault not in FRAME_FAULTS:
                board.least_rows = self._settings.image.rows // 2
            if cut.least_rows == sys.maxsize:  # more of what may be the belt itself
                board.least_rows = sys.maxsize
            board.spoil(cut.fault or Fault.OVERLONG, cut.reason)
        return board

    def _copy(self, board: Capture, start_row: int, end_row: int) -> None:
        if start_row < self._recent[0][0]:
            board.spoil(Fault.MISSING_FRAME, "already under the cameras when the service started")
        for first_row, strip in self._recent:
            start, end = max(start_row, first_row), min(end_row, first_row + len(strip.pixels))
            if start >= end:
                continue
            if strip.faults:
                camera, fault = min(strip.faults.items())
                board.spoil(fault, f"{FRAME_FAULTS[fault]} from camera {camera + 1} from the left")
            if board.image is not None:
                target = start - board.leading_row + self._margin
                rows = strip.pixels[start - first_row : end - first_row]
                board.image[target : target + len(rows)] = rows

    def _finish(self, board: Capture, exposed_s: float) -> list[Capture]:
        board.exposed_s = exposed_s
        is_board = board.trailing_row - board.leading_row >= board.least_rows
        if board.image is not None:
            rows = self._settings.image.rows_for(board.trailing_row + 1 - board.leading_row)
            board.image = board.image[:rows]
            if not is_board:
                self._slots.release()
        board.seams = tuple(seam for row, seam in self._seams if _lies_in(board, row, seam))
        self._broken_off = board.seams[-1:] == (Seam.BROKEN,)
        board.leading_row -= self._open_shift_rows
        board.trailing_row -= self._open_shift_rows
        return [board] if is_board else []


def _lies_in(board: Capture, row: int, seam: Seam) -> bool:
    """A board that starts or ends right on a seam may have been cut there, unless both strips show
    bare belt. Bare belt well inside a board may be what is left of the gap between two.
    """
    inset = _LEAST_ROWS if seam is Seam.BARE else 0
    return board.leading_row + inset <= row <= board.trailing_row + 1 - inset
