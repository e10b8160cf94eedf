"""The journal's writing thread. Whatever the disk does, nobody waits for it for long."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from inspector.records.journal.file import JournalFile
from inspector.records.journal.tallies import Statement

WAIT_S = 0.02
_BATCH = 100
_RETRY_S = 0.5
_CHECKPOINT_S = 2.0


@dataclass
class _Change:
    statements: list[Statement]
    size_bytes: int
    written: threading.Event = field(default_factory=threading.Event)


class Writer:
    """Writes changes in order, each one whole. What fails is kept and tried again."""

    def __init__(self, file: JournalFile, before_writing: Callable[[], None]) -> None:
        self._file, self._before_writing = file, before_writing
        self._backlog: deque[_Change] = deque()
        self._news = threading.Condition()
        self._closing = False
        self.backlog_bytes = 0
        self.problem = ""  # why changes are not being written at once; empty while they are
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> int:
        return len(self._backlog)

    def write(self, statements: list[Statement], size_bytes: int = 200) -> bool:
        """True if it was written within the wait. There is no wait while the writer is behind."""
        change = _Change(statements, size_bytes)
        with self._news:
            self._backlog.append(change)
            self.backlog_bytes += size_bytes
            self._news.notify()
        if self.problem or not change.written.wait(WAIT_S):
            with self._news:
                if self._backlog:
                    self.problem = self.problem or "the disk is slow"
        return change.written.is_set()

    def close(self, timeout_s: float) -> bool:
        """False if the thread still hangs on the disk."""
        with self._news:
            self._closing = True
            self._news.notify()
        self._thread.join(timeout_s)
        while self._file.harm and self._thread.is_alive():  # it may hold the only copy
            self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _run(self) -> None:
        checkpoint_s = time.monotonic() + _CHECKPOINT_S
        while True:
            with self._news:
                self._news.wait_for(lambda: self._backlog or self._closing, _CHECKPOINT_S)
                batch, closing = list(islice(self._backlog, _BATCH)), self._closing
            self._before_writing()
            written = self._commit(batch)  # an empty one still looks after the file
            if closing and not (written and batch):
                return
            if not written or time.monotonic() > checkpoint_s:
                checkpoint_s = time.monotonic() + _CHECKPOINT_S
                with suppress(sqlite3.Error, OSError):  # the log keeps it all meanwhile
                    self._file.checkpoint()
            if not written:
                time.sleep(_RETRY_S)

    def _commit(self, batch: list[_Change]) -> bool:
        statements = [statement for change in batch for statement in change.statements]
        try:
            self._file.commit(statements, sum(change.size_bytes for change in batch))
        except Exception as error:  # whatever a damaged file causes, this thread must go on
            self.problem = getattr(error, "strerror", None) or str(error)
            return False
        with self._news:
            for change in batch:
                self._backlog.popleft()
                self.backlog_bytes -= change.size_bytes
                change.written.set()
            if not self._backlog:
                self.problem = ""
        return True
