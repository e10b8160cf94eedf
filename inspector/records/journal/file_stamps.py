"""Notice that another program has removed, replaced or written to the journal's files."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from inspector.records.journal.schema import FILE

LOG = f"{FILE}-wal"
INDEX = f"{FILE}-shm"
FILES = (FILE, LOG, INDEX)


class _Stamp(NamedTuple):
    inode: tuple[int, int] | None
    size_bytes: int
    written_ns: int


class FileStamps:
    """Never opens the files, because closing one would drop SQLite's locks on it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stamps = {name: self._stamp(name) for name in FILES}
        self._writing = {name: threading.Lock() for name in FILES}

    @property
    def size_bytes(self) -> int:
        return sum(stamp.size_bytes for stamp in self._stamps.values())

    def is_in_place(self, name: str) -> bool:
        return self._stamp(name).inode == self._stamps[name].inode

    def is_untouched(self, name: str) -> bool:
        with self._writing[name]:
            return self._stamp(name) == self._stamps[name]

    def change(self) -> str:
        """What was done to the files, or nothing. Readers write to the index, so they may."""
        for name in FILES:
            if not self.is_in_place(name):
                return f"{name} was {'replaced' if self._stamp(name).inode else 'removed'}"
        for name in FILE, LOG:
            if not self.is_untouched(name):
                return f"{name} was written to by another program"
        return f"{INDEX} was emptied" if self._index_is_cut() else ""

    def pad_index(self) -> None:
        """SQLite maps the index, and would die of SIGBUS past its end. It rebuilds a blank one."""
        if self._index_is_cut():
            os.truncate(self._folder / INDEX, self._stamps[INDEX].size_bytes)

    @contextmanager
    def own_write(self, name: str) -> Iterator[None]:
        with self._writing[name]:
            try:
                yield
            finally:
                for each in name, INDEX:
                    if (stamp := self._stamp(each)).inode == self._stamps[each].inode:
                        self._stamps[each] = stamp

    def _index_is_cut(self) -> bool:
        now, before = self._stamp(INDEX), self._stamps[INDEX]
        return now.inode == before.inode and now.size_bytes < before.size_bytes

    def _stamp(self, name: str) -> _Stamp:
        try:
            facts = (self._folder / name).stat()
        except FileNotFoundError, NotADirectoryError:
            return _Stamp(None, 0, 0)
        return _Stamp((facts.st_dev, facts.st_ino), facts.st_size, facts.st_mtime_ns)
