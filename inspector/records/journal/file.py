"""The journal as its service holds it open. A commit counts only in the file that others find."""

import errno
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from inspector.records.journal.file_stamps import FILES, INDEX, LOG, FileStamps
from inspector.records.journal.restoring import Restored, Summary, is_whole, restore, set_aside
from inspector.records.journal.schema import FILE, error_code, open_to_read, open_to_write
from inspector.records.journal.tallies import Statement
from inspector.runtime.errors import InputError, closed_on_error
from inspector.runtime.files import locked, make_folder

log = logging.getLogger(__name__)

_LATEST_BYTES = 4 << 20  # about a thousand boards, to write again if the file is overwritten
_INCIDENT_SHOWN_S = 600.0  # restoring can take no time at all, and someone must still hear of it
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_UNREADABLE = (sqlite3.Error, InputError, UnicodeDecodeError)


class JournalFile:
    """Belongs to one thread at a time, but for `incident` and `open_to_read`."""

    def __init__(self, folder: Path) -> None:
        """Raises BlockingIOError if another service has the folder."""
        self._folder = folder
        self._folder_lock, self._folder_inode = ExitStack(), (0, 0)
        self._lock_folder()
        self._connection: sqlite3.Connection | None = None
        self._stamps = FileStamps(folder)
        self._summary = Summary([], [], 0)
        self._latest: deque[tuple[list[Statement], int]] = deque()
        self._latest_bytes = 0
        self.harm = ""  # what has befallen the file, until it is mended
        self._damaged = self._needs_restoring = False
        self._incident, self._incident_s, self._incident_lost_rows = "", 0.0, False

    @property
    def incident(self) -> str:
        """The latest harm and what came of it, for a while after it was mended."""
        return self._incident if time.monotonic() - self._incident_s < _INCIDENT_SHOWN_S else ""

    def open(self) -> Summary:
        self._lock_folder()
        if not (self._folder / FILE).exists():  # SQLite would delete the log of one moved away
            set_aside(self._folder, (LOG, INDEX))
        connection = open_to_write(self._folder)
        with closed_on_error(connection):
            summary = Summary.read(connection)
            if self._connection and not summary.boot_ids >= self._summary.boot_ids:
                raise FileNotFoundError(errno.ENOENT, "it went again while it was restored")
        self._disconnect()
        self._connection, self._summary = connection, summary
        self._stamps = FileStamps(self._folder)
        return summary

    def open_to_read(self) -> sqlite3.Connection:
        """Refuses a file that may lack verdicts, since a client would skip them for good."""
        if self.harm or (self._connection and not self._stamps.is_untouched(FILE)):
            raise sqlite3.OperationalError("it is being restored")
        try:
            return open_to_read(self._folder)
        except InputError as error:
            raise sqlite3.DatabaseError(str(error)) from error

    def commit(self, statements: list[Statement], size_bytes: int) -> None:
        """All or none, after mending the file if it needs that."""
        self._mend()
        self._execute(statements)
        if statements:
            self._latest.append((statements, size_bytes))
            self._latest_bytes += size_bytes
        while self._latest_bytes > _LATEST_BYTES:
            self._latest_bytes -= self._latest.popleft()[1]

    def checkpoint(self) -> None:
        """Make what is committed safe from a power cut."""
        if self._connection is None or self.harm or self._stamps.change():
            return
        with self._stamps.own_write(FILE):
            self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
        # Another program's write in that moment would have passed for ours.
        try:
            with closing(open_to_read(self._folder)) as reader:
                summary = Summary.read(reader)
        except _UNREADABLE:
            summary = Summary([], [], -1)
        if summary.follows(self._summary):
            self._summary = summary
        else:
            self.harm = f"{FILE} did not read back as it was written"

    def close(self) -> None:
        self._disconnect()
        self._folder_lock.close()

    def _execute(self, statements: Iterable[Statement]) -> None:
        assert self._connection
        try:
            with self._stamps.own_write(LOG), self._connection as connection:
                for statement in statements:
                    connection.execute(*statement)
        except sqlite3.Error as error:
            if error_code(error) in _DAMAGE:
                self.harm = self.harm or f"{FILE} was damaged"
                self._damaged = self._needs_restoring = True
            raise

    def _mend(self) -> None:
        if self._connection:
            self.harm = self.harm or self._stamps.change()
            if self.harm:
                self._restore(self._connection)
        if self.harm or self._connection is None:
            self.open()  # afresh, since the old connection's cache may differ from the file
            self._damaged = self._needs_restoring = False
        if self.harm:
            self._execute(each for statements, _ in self._latest for each in statements)
            self.harm = ""

    def _restore(self, old: sqlite3.Connection) -> None:
        self._stamps.pad_index()
        self._lock_folder()
        restored = Restored(whole=True)
        if self._needs_restoring or not self._is_whole_in_place():
            self._needs_restoring = True
            restored = restore(self._folder, old, self._stamps, self._summary, self._damaged)
        if not restored.whole:
            self._disconnect()  # now, since closing an emptied file deletes the log of its name
        log.error("in %s, %s; %s", self._folder, self.harm, restored)
        if not (restored.whole and self.incident and self._incident_lost_rows):
            self._incident = f"{self.harm}; {restored}"
            self._incident_lost_rows = not restored.whole
        self._incident_s = time.monotonic()

    def _is_whole_in_place(self) -> bool:
        if not all(map(self._stamps.is_in_place, FILES)):
            return False
        try:
            with closing(open_to_read(self._folder)) as reader:
                return is_whole(reader, self._summary)
        except _UNREADABLE:
            return False

    def _lock_folder(self) -> None:
        """Again, if the folder that was locked has gone."""
        make_folder(self._folder)
        facts = self._folder.stat()
        if (inode := (facts.st_dev, facts.st_ino)) != self._folder_inode:
            try:
                self._folder_lock.enter_context(locked(self._folder.resolve()))
            except BlockingIOError as error:
                raise BlockingIOError(errno.EAGAIN, "another service has its folder") from error
            self._folder_inode = inode

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
