"""The journal's file: its tables, its version, and how it is opened."""

import sqlite3
from pathlib import Path

from inspector.errors import InputError

FILE = "journal.sqlite"
VERSION = 1
_APPLICATION_ID = 0x504E4C49

_TABLES = """
CREATE TABLE boots (
    boot_id TEXT PRIMARY KEY,
    first_board_id INTEGER NOT NULL,
    software TEXT NOT NULL,
    started TEXT NOT NULL,
    stopped TEXT  -- null unless every verdict of the boot is known to be here
);
CREATE TABLE boards (
    board_id INTEGER PRIMARY KEY,
    boot_id TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    time TEXT NOT NULL,
    plc_board_id INTEGER,
    recipe TEXT NOT NULL,
    software TEXT NOT NULL,
    verdict TEXT NOT NULL,
    fault TEXT,
    grade TEXT
);
CREATE TABLE messages (board_id INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE maps (board_id INTEGER PRIMARY KEY, png BLOB NOT NULL);
CREATE TABLE deliveries (
    board_id INTEGER NOT NULL,
    client TEXT NOT NULL,
    outcome TEXT NOT NULL,
    time TEXT NOT NULL,
    PRIMARY KEY (board_id, client)
) WITHOUT ROWID;
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
"""


def open_to_write(folder: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(folder / FILE, timeout=1.0, check_same_thread=False)
    try:
        is_new = _check(connection, folder)
        connection.execute("PRAGMA journal_mode = WAL")
        # A commit is then safe from any crash of ours, and from a power cut after a checkpoint.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA wal_autocheckpoint = 0")  # the writer picks idle moments
        connection.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        if is_new:
            connection.executescript(
                f"BEGIN; {_TABLES} PRAGMA application_id = {_APPLICATION_ID};"
                f"PRAGMA user_version = {VERSION}; COMMIT;"
            )
    except BaseException:
        connection.close()
        raise
    return connection


def open_to_read(folder: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{(folder / FILE).absolute().as_uri()}?mode=ro", uri=True)


def _check(connection: sqlite3.Connection, folder: Path) -> bool:
    """Whether the file is still empty. Refuses one that is not ours to write."""
    if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return True
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{folder / FILE} is not a journal. Move it, or change records.folder.")
    if connection.execute("PRAGMA user_version").fetchone()[0] > VERSION:
        raise InputError(f"{folder / FILE} is from a newer release. Upgrade panel-inspector.")
    return False
