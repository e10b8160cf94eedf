"""Every verdict of a line, and what became of it. One service writes a journal at a time."""

import logging
import sqlite3
import threading
import uuid
from collections import deque
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from inspector import __version__
from inspector.protocol.messages import Judgement, Verdict, time_now
from inspector.records.journal.board_ids import BoardIds, leap_past
from inspector.records.journal.file import JournalFile
from inspector.records.journal.restoring import Summary
from inspector.records.journal.rows import board_rows, map_rows
from inspector.records.journal.schema import FILE, error_code
from inspector.records.journal.tallies import Statement
from inspector.records.journal.writer import Writer
from inspector.runtime.errors import InputError, LineError, closed_on_error

log = logging.getLogger(__name__)

_RECENT = 64
_MAPS_BACKLOG_BYTES = 64 << 20
_MOST_BACKLOG_BYTES = 256 << 20
_DISK_TROUBLE = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY}


class Entry(NamedTuple):
    board_id: int
    sequence: int
    gate_mm: float
    json: str
    map_png: bytes


class Journal:
    """`next_board_id` and `add` belong to one thread; the rest may be called from any."""

    def __init__(self, folder: Path, maps_kept: int) -> None:
        self.folder, self._maps_kept = folder, maps_kept
        self.boot_id = uuid.uuid4().hex
        self.boots = {self.boot_id}
        self.notes: dict[str, str] = {}
        self.lost = 0  # verdicts that found the backlog full
        self._recent: deque[Entry] = deque(maxlen=_RECENT)
        self._unwritten: deque[Entry] = deque()
        self._lock = threading.Lock()
        try:
            self._file = JournalFile(folder)
        except BlockingIOError as error:
            raise LineError(
                f"another service is writing the journal in {folder}. Stop it, or give this "
                "line a records.folder of its own."
            ) from error
        except OSError as error:
            raise InputError(
                f"cannot keep the journal in {folder}: {error.strerror}. Set records.folder."
            ) from error
        with closed_on_error(self._file):
            self._writer = self._start()

    def _start(self) -> Writer:
        next_id = None
        try:
            next_id = self._recall(self._file.open())
        except (sqlite3.Error, OSError) as error:
            self._refuse_unless_disk_trouble(error)
        self._ids = BoardIds(self.folder, next_id)
        self.first_board_id = self._ids.next_id
        values = (self.boot_id, self.first_board_id, __version__, time_now())
        boot: Statement = "INSERT OR IGNORE INTO boots VALUES (?, ?, ?, ?, NULL)", values
        unwritten = [boot]
        if next_id is not None:
            try:
                self._file.commit([boot], 0)
                unwritten = []
                self._file.checkpoint()
            except (sqlite3.Error, OSError) as error:
                self._refuse_unless_disk_trouble(error)
        writer = Writer(self._file, self._ids.reserve)
        if unwritten:
            writer.write(unwritten)
        return writer

    def _refuse_unless_disk_trouble(self, error: sqlite3.Error | OSError) -> None:
        """A full disk must not keep the line from starting."""
        if isinstance(error, sqlite3.Error) and error_code(error) not in _DISK_TROUBLE:
            # Once it is moved away, nothing else may show that it held any IDs.
            BoardIds(self.folder, None).release()
            raise InputError(
                f"cannot use {self.folder / FILE}: {error}. Check its permissions; if it is "
                "damaged, move it away to start a new journal."
            ) from error

    def _recall(self, summary: Summary) -> int:
        """Gives the first board ID that this journal knows to be free."""
        self.notes = dict(summary.notes)
        self.boots |= summary.boot_ids
        next_id = summary.last_board_id + 1
        if not summary.boots:
            return next_id
        _, first_id, _, _, stopped = summary.boots[-1]
        next_id = max(next_id, first_id)
        return next_id if stopped else leap_past(next_id)  # some may have gone out unjournalled

    @property
    def problem(self) -> str:
        """Why verdicts are not being written at once; empty while they are."""
        return "; ".join(filter(None, (self._file.harm, self._writer.problem)))

    @property
    def incident(self) -> str:
        """What has lately befallen the file and been mended, or nothing."""
        return self._file.incident

    @property
    def backlog(self) -> int:
        return self._writer.backlog

    @property
    def coming_board_id(self) -> int:
        """What `next_board_id` will give."""
        return self._ids.next_id

    def next_board_id(self) -> int:
        return self._ids.take()

    def add(self, verdict: Verdict, map_png: bytes, bottom_png: bytes = b"") -> bool:
        """True if it is safe on the disk; otherwise it follows when the disk allows."""
        board_id, json = verdict.board_id, verdict.model_dump_json()
        entry = Entry(board_id, verdict.sequence, verdict.gate_mm, json, map_png)
        if self._writer.backlog_bytes > _MAPS_BACKLOG_BYTES:
            map_png = bottom_png = b""
        written = False
        if full := self._writer.backlog_bytes > _MOST_BACKLOG_BYTES:
            self.lost += 1
        else:
            rows = board_rows(verdict, json)
            rows += map_rows(board_id, map_png, self._maps_kept, bottom_png)
            written = self._writer.write(rows, len(json) + len(map_png) + len(bottom_png))
        if not written:
            late = verdict.model_copy(update={"journalled": False})
            entry = entry._replace(json=late.model_dump_json())
        with self._lock:
            self._recent.append(entry)
            if not self._writer.backlog:
                self._unwritten.clear()
            elif not (written or full):
                self._unwritten.append(entry._replace(map_png=map_png))
        return written

    def add_judgement(self, judgement: Judgement, map_png: bytes, bottom_png: bytes = b"") -> None:
        """Beside the board's verdict, which stays as it is, as do all totals."""
        if self._writer.backlog_bytes <= _MOST_BACKLOG_BYTES:
            json = judgement.model_dump_json()
            values = judgement.board_id, json, map_png, bottom_png
            row = "INSERT OR IGNORE INTO judgements VALUES (?, ?, ?, ?)", values
            self._writer.write([row], len(json) + len(map_png) + len(bottom_png))

    def recent(self) -> list[Entry]:
        """The last few verdicts of this boot."""
        with self._lock:
            return list(self._recent)

    def read(self, after: int, last: int, most: int) -> list[Entry]:
        """The first verdicts of this range. Waits for the disk, and may raise sqlite3.Error."""
        with self._lock:
            held = [*self._unwritten, *self._recent]
        with closing(self._file.open_to_read()) as connection:
            rows = connection.execute(
                "SELECT board_id, sequence, 0, json, ifnull(png, x'') FROM boards "
                "JOIN messages USING (board_id) LEFT JOIN maps USING (board_id) "
                "WHERE board_id > ? AND board_id <= ? ORDER BY board_id LIMIT ?",
                (after, last, most),
            ).fetchall()
        entries = {each.board_id: each for each in (*map(Entry._make, rows), *held)}
        return [entries[at] for at in sorted(entries) if after < at <= last][:most]

    def note(self, key: str, value: str, *with_it: Statement) -> None:
        """Remember something for the next boot."""
        self.notes[key] = value
        if self._writer.backlog_bytes <= _MAPS_BACKLOG_BYTES:
            note = ("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, value))
            self._writer.write([note, *with_it])

    def close(self) -> None:
        if not self.lost:
            stop = "UPDATE boots SET stopped = ? WHERE boot_id = ?", (time_now(), self.boot_id)
            self._writer.write([stop])
        if self._writer.close(timeout_s=5.0):
            self._ids.release()
            self._file.close()
        if self._writer.backlog and self._unwritten:
            log.error(
                "the journal lacks boards %d to %d: %s",
                self._unwritten[0].board_id,
                self._unwritten[-1].board_id,
                self.problem,
            )
