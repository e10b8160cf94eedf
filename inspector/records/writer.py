"""The journal's writing thread. Whatever the disk does, nobody waits for it for long."""

import logging
import sqlite3
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from inspector.errors import InputError
from inspector.records.schema import open_to_write
from inspector.records.tallies import Statement

log = logging.getLogger(__name__)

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

    def __init__(self, folder: Path, connection: sqlite3.Connection | None) -> None:
        self._folder, self._connection = folder, connection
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

    def close(self, timeout_s: float) -> None:
        with self._news:
            self._closing = True
            self._news.notify()
        self._thread.join(timeout_s)

    def _run(self) -> None:
        checkpoint_s = time.monotonic() + _CHECKPOINT_S
        while True:
            with self._news:
                self._news.wait_for(lambda: self._backlog or self._closing, _CHECKPOINT_S)
                batch = list(islice(self._backlog, _BATCH))
                if self._closing and not batch:
                    break
            try:
                self._connection = self._connection or open_to_write(self._folder)
                with self._connection as connection:
                    for change in batch:
                        for statement in change.statements:
                            connection.execute(*statement)
                self._written(batch)
                if time.monotonic() > checkpoint_s:
                    checkpoint_s = time.monotonic() + _CHECKPOINT_S
                    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            except (sqlite3.Error, InputError) as error:
                self.problem = str(error)
                self._disconnect()
                if self._closing:
                    break
                time.sleep(_RETRY_S)
        self._disconnect()

    def _written(self, batch: list[_Change]) -> None:
        with self._news:
            for change in batch:
                self._backlog.popleft()
                self.backlog_bytes -= change.size_bytes
                change.written.set()
            if not self._backlog:
                self.problem = ""

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
