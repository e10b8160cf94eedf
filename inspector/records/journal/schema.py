"""The journal's file: its tables, its version, and how it is opened."""

import sqlite3
from pathlib import Path

from inspector.records.journal.tallies import add_cells
from inspector.runtime.errors import InputError, closed_on_error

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
    verdict TEXT NOT NULL,
    fault TEXT,
    kinds TEXT NOT NULL,  -- each between line feeds
    recipe TEXT NOT NULL,
    time TEXT NOT NULL,
    grade TEXT,
    plc_board_id INTEGER,
    software TEXT NOT NULL,
    boot_id TEXT NOT NULL,
    sequence INTEGER NOT NULL
);
CREATE INDEX boards_by_plc_id ON boards (plc_board_id) WHERE plc_board_id NOT NULL;
CREATE TABLE messages (
    board_id INTEGER PRIMARY KEY,
    brief TEXT,  -- for lists, if the verdict has many defects: the same with the strongest few
    json TEXT NOT NULL
);
CREATE TABLE tallies (
    slot INTEGER NOT NULL,  -- quarters of an hour since 1970
    recipe TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    boards INTEGER NOT NULL,
    accepted INTEGER NOT NULL,
    faults INTEGER NOT NULL,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    cells BLOB NOT NULL,
    PRIMARY KEY (slot, recipe, simulated)
);
CREATE TABLE kind_tallies (
    kind TEXT NOT NULL,
    slot INTEGER NOT NULL,
    recipe TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    boards INTEGER NOT NULL,
    defects INTEGER NOT NULL,
    PRIMARY KEY (kind, slot, recipe, simulated)
) WITHOUT ROWID;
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


def error_code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for an error that came from elsewhere."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def open_to_write(folder: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(folder / FILE, timeout=1.0, check_same_thread=False)
    with closed_on_error(connection):
        is_new = _check(connection, folder)
        connection.create_function("add_cells", 2, add_cells, deterministic=True)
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
    return connection


def open_to_read(folder: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{(folder / FILE).absolute().as_uri()}?mode=ro", uri=True)
    with closed_on_error(connection):
        _check(connection, folder)
    return connection


def _check(connection: sqlite3.Connection, folder: Path) -> bool:
    """Whether the file is still empty. Refuses one that is not ours."""
    try:
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return True
    except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes
        raise sqlite3.DatabaseError("malformed database schema") from error
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{folder / FILE} is not a journal. Move it, or change records.folder.")
    if connection.execute("PRAGMA user_version").fetchone()[0] > VERSION:
        raise InputError(f"{folder / FILE} is from a newer release. Upgrade panel-inspector.")
    return False
