"""Every verdict of a line, and what became of it. One service writes a journal at a time."""

import logging
import sqlite3
import threading
import time
import uuid
from collections import deque
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from inspector import __version__
from inspector.errors import InputError, LineError
from inspector.folders import locked
from inspector.messages import Verdict, time_now
from inspector.records.rows import board_rows, map_rows
from inspector.records.schema import FILE, open_to_read, open_to_write
from inspector.records.tallies import Statement
from inspector.records.writer import Writer

log = logging.getLogger(__name__)

SKIPPED_IDS = 10_000  # after a crash, since that many verdicts may have gone out unjournalled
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
        self._next_id = 1
        with ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(folder.resolve()))
            except BlockingIOError as error:
                raise LineError(
                    f"another service is writing the journal in {folder}. Stop it, or give this "
                    "line a records.folder of its own."
                ) from error
            except OSError as error:
                raise InputError(
                    f"cannot keep the journal in {folder}: {error.strerror}. Set records.folder."
                ) from error
            self._writer = self._start()
            self._folder_lock = stack.pop_all()
        self.first_board_id = self._vouched_id = self._next_id

    def _start(self) -> Writer:
        connection = None
        try:
            connection = open_to_write(self.folder)
            self._recall(connection)
            with connection:
                connection.execute(*self._boot())
            return Writer(self.folder, connection)
        except sqlite3.Error as error:
            if connection:
                connection.close()
            if error.sqlite_errorcode & 0xFF not in _DISK_TROUBLE:
                raise InputError(
                    f"cannot use {self.folder / FILE}: {error}. Check its permissions; if it is "
                    "damaged, move it away to start a new journal."
                ) from error
        self._outrun_every_id()  # a full disk must not keep the line from starting
        writer = Writer(self.folder, None)
        writer.write([self._boot()])
        return writer

    def _recall(self, connection: sqlite3.Connection) -> None:
        self.notes = dict(connection.execute("SELECT key, value FROM notes"))
        (last_id,) = connection.execute("SELECT ifnull(max(board_id), 0) FROM boards").fetchone()
        self._next_id = last_id + 1
        boots = connection.execute(
            "SELECT boot_id, first_board_id, stopped FROM boots ORDER BY rowid"
        ).fetchall()
        self.boots |= {boot_id for boot_id, *_ in boots}
        if boots:
            _, first_id, stopped = boots[-1]
            self._next_id = max(self._next_id, first_id)
            if stopped is None:
                self._next_id = (self._next_id // SKIPPED_IDS + 2) * SKIPPED_IDS + 1

    def _boot(self) -> Statement:
        values = (self.boot_id, self._next_id, __version__, time_now())
        return "INSERT OR IGNORE INTO boots VALUES (?, ?, ?, ?, NULL)", values

    def _outrun_every_id(self) -> None:
        """For when the disk cannot remember how far we got: the clock is ahead of any count."""
        self._vouched_id = self._next_id = max(self._next_id, int(time.time()))

    @property
    def problem(self) -> str:
        return self._writer.problem

    @property
    def backlog(self) -> int:
        return self._writer.backlog

    def next_board_id(self) -> int:
        if not self._writer.backlog:
            self._vouched_id = self._next_id
        elif self._next_id - self._vouched_id >= SKIPPED_IDS - 1:
            self._outrun_every_id()
        self._next_id += 1
        return self._next_id - 1

    def add(self, verdict: Verdict, map_png: bytes) -> bool:
        """True if it is safe on the disk; otherwise it follows when the disk allows."""
        board_id, json = verdict.board_id, verdict.model_dump_json()
        entry = Entry(board_id, verdict.sequence, verdict.gate_mm, json, map_png)
        if self._writer.backlog_bytes > _MAPS_BACKLOG_BYTES:
            map_png = b""
        written = False
        if full := self._writer.backlog_bytes > _MOST_BACKLOG_BYTES:
            self.lost += 1
        else:
            rows = board_rows(verdict, json) + map_rows(board_id, map_png, self._maps_kept)
            written = self._writer.write(rows, len(json) + len(map_png))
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

    def recent(self) -> list[Entry]:
        """The last few verdicts of this boot."""
        with self._lock:
            return list(self._recent)

    def read(self, after: int, last: int, most: int) -> list[Entry]:
        """The first verdicts of this range. Waits for the disk, and may raise sqlite3.Error."""
        with self._lock:
            held = [*self._unwritten, *self._recent]
        with closing(open_to_read(self.folder)) as connection:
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
        self._writer.close(timeout_s=5.0)
        if self._writer.backlog and self._unwritten:
            log.error(
                "the journal lacks boards %d to %d: %s",
                self._unwritten[0].board_id,
                self._unwritten[-1].board_id,
                self._writer.problem,
            )
        self._folder_lock.close()
