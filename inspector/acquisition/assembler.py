"""Find boards in the strips by their edges, and copy their rows into board images."""

from dataclasses import dataclass

import numpy as np

from inspector.acquisition.slots import BoardSlots
from inspector.acquisition.strips import FRAME_FAULTS, Strip
from inspector.arrays import Flags, Image
from inspector.config import Settings
from inspector.messages import Fault
from inspector.texture.compiler import kernel

_BLOCK_PX = 32
_LEAST_ROWS = 24  # anything shorter is debris or a belt joint


@dataclass
class Capture:
    """One board on its way to a verdict. Rows count along the belt from the first pulse."""

    leading_row: int
    trailing_row: int
    image: Image | None  # its slot, which the holder must release; None if there was none free
    exposed_s: float = 0.0
    fault: Fault | None = None
    reason: str = ""
    least_rows: int = _LEAST_ROWS

    def spoil(self, fault: Fault, reason: str) -> None:
        if self.fault is None:
            self.fault, self.reason = fault, reason


class Assembler:
    """Takes every strip in order. A board's image starts one margin before its leading edge and is
    complete one margin of bare belt after its trailing edge.
    """

    def __init__(self, settings: Settings, slots: BoardSlots) -> None:
        self._settings = settings
        self._slots = slots
        self._margin = settings.image.margin_px
        self._previous: Strip | None = None
        self._open: Capture | None = None
        self._cut: Capture | None = None  # the last board that outgrew its image

    def warm_up(self) -> None:
        self._covered(Strip(0, np.zeros((1, self._settings.image_shape[1]), np.uint8), 0.0))

    def add(self, strip: Strip) -> list[Capture]:
        """The boards that this strip completes."""
        first_row = strip.pulse * len(strip.pixels)
        end_row = first_row + len(strip.pixels)
        blind = len(strip.faults) == self._settings.cameras.count
        covered = first_row + np.flatnonzero(self._covered(strip))
        if blind and {Fault.DARK_FRAME, Fault.SATURATED} & set(strip.faults.values()):
            covered = np.arange(first_row, end_row)  # a black or a glaring board looks the same
        done = []
        while self._open or covered.size:
            board = self._open = self._open or self._begin(int(covered[0]))
            top = board.leading_row - self._margin
            limit = top + self._settings.image.length_px
            mine = covered[covered < limit]
            gaps = np.flatnonzero(np.diff(mine, prepend=board.trailing_row) > self._margin)
            mine = mine[: gaps[0]] if gaps.size else mine
            covered = covered[len(mine) :]
            if blind:  # as far as anyone knows, the board goes on
                board.trailing_row = min(end_row, limit) - 1
            elif mine.size:
                board.trailing_row = int(mine[-1])
            bottom = board.trailing_row + 1 + self._margin
            if top < first_row and board.leading_row >= first_row:
                self._copy(board, self._previous, top, first_row)
            self._copy(board, strip, max(top, first_row), min(bottom, limit, end_row))
            if min(bottom, limit) > end_row:
                break
            self._open = None
            if bottom > limit:
                board.spoil(
                    Fault.OVERLONG,
                    "longer than the board image: boards touch, or belt.grey is not the belt's",
                )
                self._cut = board
            done += self._finish(board, bottom - top, strip.exposed_s)
        self._previous = strip
        return done

    @property
    def settled_row(self) -> int:
        """Every board that begins before this row has been handed over."""
        if self._open:
            return self._open.leading_row
        return (self._previous.pulse + 1) * len(self._previous.pixels) if self._previous else 0

    def abandon(self) -> list[Capture]:
        """The board that is still under the cameras, as the line stops."""
        board, self._open = self._open, None
        if board is None or self._previous is None:
            return []
        board.spoil(Fault.SHUTDOWN, "the service stopped with the board under the cameras")
        rows = board.trailing_row + 1 - board.leading_row + self._margin
        return self._finish(board, rows, self._previous.exposed_s)

    def _covered(self, strip: Strip) -> Flags:
        seen = np.ones(strip.pixels.shape[1], np.bool_)
        for camera in strip.faults:
            seen[self._settings.cameras.band(camera)] = False
        blocks = seen[: len(seen) - len(seen) % _BLOCK_PX].reshape(-1, _BLOCK_PX).all(axis=1)
        belt = self._settings.belt
        return _rows_unlike_belt(strip.pixels, np.asarray(blocks), belt.grey, belt.tolerance_grey)

    def _begin(self, row: int) -> Capture:
        board = Capture(row, row, self._slots.take())
        if board.image is None:
            board.spoil(Fault.OVERLOAD, "boards arrive faster than they are scored: slow the belt")
        if (cut := self._cut) and row - cut.trailing_row <= self._margin:
            # The rest is a board of its own if it is long enough to be one, or if lost frames may
            # have hidden a gap.
            if cut.fault not in FRAME_FAULTS:
                board.least_rows = self._settings.image.length_px // 2
            board.spoil(cut.fault or Fault.OVERLONG, cut.reason)
        return board

    def _copy(self, board: Capture, strip: Strip | None, start_row: int, end_row: int) -> None:
        if strip is None:
            board.spoil(Fault.MISSING_FRAME, "already under the cameras when the service started")
            return
        if strip.faults and end_row > start_row:
            camera, fault = min(strip.faults.items())
            board.spoil(fault, f"{FRAME_FAULTS[fault]} from camera {camera + 1} from the left")
        if board.image is not None:
            source = start_row - strip.pulse * len(strip.pixels)
            target = start_row - board.leading_row + self._margin
            count = end_row - start_row
            board.image[target : target + count] = strip.pixels[source : source + count]

    def _finish(self, board: Capture, rows: int, exposed_s: float) -> list[Capture]:
        board.exposed_s = exposed_s
        is_board = board.trailing_row - board.leading_row >= board.least_rows
        if board.image is not None:
            board.image[rows:] = 0
            if not is_board:
                self._slots.release(board.image)
        return [board] if is_board else []


@kernel
def _rows_unlike_belt(pixels: Image, blocks: Flags, belt_grey: int, tolerance: int) -> Flags:
    """Darker counts as well as brighter, so that a black board is seen and gets its reject."""
    covered = np.zeros(len(pixels), np.bool_)
    for y in range(len(pixels)):
        unlike = 0
        for block in range(len(blocks)):
            some = pixels[y, block * _BLOCK_PX :]
            total = np.uint16(0)
            for x in range(_BLOCK_PX):
                total = np.uint16(total + some[x])
            if blocks[block] and abs(total / _BLOCK_PX - belt_grey) > tolerance:
                unlike += 1
            if unlike == 2:
                covered[y] = True
                break
    return covered
