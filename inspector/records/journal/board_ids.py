"""Board IDs that never repeat, whatever becomes of the journal.

IDs are reserved ahead, in the name of an empty file. Renaming it is one step, and needs no room on
a full disk.
"""

import re
import time
from contextlib import suppress
from pathlib import Path

from inspector.runtime.files import move, sync

_BLOCK = 10_000
_RESERVATION = "next-board-id.format-1."
_RESERVATIONS = "next-board-id.format-*"  # a later format must still end in the number
_NAMED_BY_BOARD = ("images/*/*", "previews/*", "corrected/*", "released/*")
_FIRST_CLOCK_ID = 10**12  # the Unix time in milliseconds passed it in 2001; no count gets there


def leap_past(board_id: int) -> int:
    """A round ID, at least one block beyond this one."""
    return (board_id // _BLOCK + 2) * _BLOCK + 1


class BoardIds:
    """`take` belongs to one thread and never waits for the disk. `reserve` belongs to another."""

    def __init__(self, folder: Path, journals_next_id: int | None) -> None:
        """`journals_next_id` is None if there is a journal that cannot be read."""
        self._folder = folder
        reserved = {
            int(number): path
            for path in folder.glob(_RESERVATIONS)
            if (number := path.suffix[1:]).isdecimal()
        }
        self._file = reserved[max(reserved)] if reserved else None
        self._reserved_below = 0
        self.next_id = max([journals_next_id or 1, *reserved])
        if (pictured := _last_pictured(folder)) >= self.next_id:
            self.next_id = leap_past(pictured)  # later boards may have left no picture
        if not (reserved or journals_next_id):  # release 0.2 reserved none, and leapt to this
            self.next_id = max(self.next_id, leap_past(int(time.time())))
        # Once IDs have come from the clock, a run that left no trace may have used the next ones.
        if self.next_id >= _FIRST_CLOCK_ID:
            self._follow_clock()
        self.reserve()
        self._leap_if_unreserved()

    def take(self) -> int:
        self._leap_if_unreserved()
        self.next_id += 1
        return self.next_id - 1

    def reserve(self) -> None:
        """Call often: it renews a reservation that runs low, or whose file has gone."""
        below = leap_past(self.next_id)
        with suppress(OSError):
            if below > self._reserved_below or not (self._file and self._file.exists()):
                self._store(below)

    def release(self) -> None:
        """After the last ID was taken, so that the next run counts on without a gap."""
        with suppress(OSError):
            self._store(self.next_id)

    def _leap_if_unreserved(self) -> None:
        if self._reserved_below <= self.next_id < _FIRST_CLOCK_ID:
            self._follow_clock()

    def _follow_clock(self) -> None:
        """For when the disk cannot say how far we got: milliseconds pass faster than boards."""
        self.next_id = max(self.next_id, _FIRST_CLOCK_ID, int(time.time() * 1000))

    def _store(self, next_id: int) -> None:
        old, self._file = self._file, self._folder / f"{_RESERVATION}{next_id}"
        try:
            if old and old.exists():
                move(old, self._file)
            else:
                self._file.touch()
                sync(self._folder)
        except OSError:
            self._file = old
            raise
        self._reserved_below = next_id


def _last_pictured(folder: Path) -> int:
    # Small pictures are too many to list at each start, but their folders count in thousands.
    thousands = (path.name for path in folder.glob("previews/*") if path.name.isdecimal())
    patterns = *_NAMED_BY_BOARD, f"previews/{max(thousands, key=int, default=0)}/*"
    names = (path.name for pattern in patterns for path in folder.glob(pattern))
    numbers = (re.fullmatch(r"([0-9]{1,15})(-[0-9]+)?\.(png|jpg|json)", name) for name in names)
    return max((int(number[1]) for number in numbers if number), default=0)
