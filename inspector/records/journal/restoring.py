"""Put a journal back under its name, from a connection that still has the old one open."""

import errno
import itertools
import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from inspector.records.journal.file_stamps import FILES, FileStamps
from inspector.records.journal.salvage import salvage
from inspector.records.journal.schema import FILE, error_code, open_to_write
from inspector.runtime.files import move, sync

_DRAFTS = ".restoring"


class Summary(NamedTuple):
    """Enough of a journal to recognise it, and to go on without it."""

    boots: list[Any]
    notes: list[Any]
    last_board_id: int

    @classmethod
    def read(cls, connection: sqlite3.Connection) -> Self:
        return cls(
            connection.execute("SELECT * FROM boots ORDER BY rowid").fetchall(),
            connection.execute("SELECT key, value FROM notes").fetchall(),
            connection.execute("SELECT ifnull(max(board_id), 0) FROM boards").fetchone()[0],
        )

    @property
    def boot_ids(self) -> set[str]:
        return {boot_id for boot_id, *_ in self.boots}

    def follows(self, earlier: Self) -> bool:
        return self.boot_ids >= earlier.boot_ids and self.last_board_id >= earlier.last_board_id


class Restored(NamedTuple):
    whole: bool
    set_aside: str = ""  # the new name of what lay in the journal's place

    def __str__(self) -> str:
        state = "is whole again" if self.whole else "was rebuilt, but may lack older verdicts"
        aside = f"; what lay there is now {self.set_aside}" if self.set_aside else ""
        return f"the journal {state}{aside}"


def is_whole(connection: sqlite3.Connection, summary: Summary) -> bool:
    """Reads the entire file."""
    garbled = "SELECT 1 FROM messages WHERE NOT json_valid(json)"  # SQLite checks only structure
    return (
        connection.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
        and not connection.execute(garbled).fetchone()
        and Summary.read(connection).follows(summary)
    )


def restore(
    folder: Path, old: sqlite3.Connection, stamps: FileStamps, summary: Summary, damaged: bool
) -> Restored:
    """Files of others, and any that may hold more, are set aside."""
    drafts = folder / _DRAFTS
    _empty(drafts)
    try:
        if shutil.disk_usage(folder).free < stamps.size_bytes:
            needed = f"restoring it needs {stamps.size_bytes // 10**6 + 1} MB free on the disk"
            raise OSError(errno.ENOSPC, needed)
        whole = not damaged and _copy(old, drafts, summary)
        if not whole:
            _empty(drafts)
            _rebuild(old, folder, drafts, summary)
        sync(drafts / FILE)
        copied = [name for name in FILES if whole and stamps.is_in_place(name)]
        aside = set_aside(folder, (name for name in FILES if name not in copied))
        for name in set(copied) - {FILE}:
            (folder / name).unlink()
        move(drafts / FILE, folder / FILE)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    return Restored(whole, aside)


def set_aside(folder: Path, names: Iterable[str]) -> str:
    """Rename those of the journal's files that exist. Gives their new name, if there were any."""
    found = [name for name in names if (folder / name).exists()]
    choices = (f"set-aside-{number}.sqlite" for number in itertools.count(1))
    aside = next(name for name in choices if not any(folder.glob(f"{name}*")))
    for name in found:
        move(folder / name, folder / name.replace(FILE, aside))
    return found[0].replace(FILE, aside) if found else ""


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def _copy(old: sqlite3.Connection, drafts: Path, summary: Summary) -> bool:
    with closing(sqlite3.connect(drafts / FILE)) as draft:
        try:
            old.backup(draft)
            return is_whole(draft, summary)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if error_code(error) == sqlite3.SQLITE_FULL:  # no reason to give up any row
                raise
            return False


def _rebuild(old: sqlite3.Connection, folder: Path, drafts: Path, summary: Summary) -> None:
    with ExitStack() as stack:
        draft, sources = stack.enter_context(closing(open_to_write(drafts))), [old]
        draft.execute("PRAGMA journal_mode = OFF")  # a log would need the same room again
        with suppress(sqlite3.Error):  # an older copy reads better without our log laid over it
            alone = f"{(folder / FILE).absolute().as_uri()}?mode=ro&immutable=1"
            sources.append(stack.enter_context(closing(sqlite3.connect(alone, uri=True))))
        with draft:
            draft.executemany("INSERT INTO boots VALUES (?, ?, ?, ?, ?)", summary.boots)
            draft.executemany("INSERT INTO notes VALUES (?, ?)", summary.notes)
            salvage(sources, draft, summary.boot_ids)
