"""The journal's file: its tables, its version, and how it is opened."""

import sqlite3
from pathlib import Path

from inspector.records.journal.tallies import add_cells
from inspector.runtime.errors import InputError, closed_on_error

FILE = "journal.sqlite"
VERSION = 2
_APPLICATION_ID = 0x504E4C49

_SINCE_FORMAT_2 = """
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
    order_number TEXT NOT NULL,  -- empty for none
    learning INTEGER NOT NULL,  -- of the faults
    cut_boards INTEGER NOT NULL,  -- that have a cut list and no fault; the next four are theirs
    pieces INTEGER NOT NULL,
    board_mm REAL NOT NULL,
    piece_mm REAL NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (slot, recipe, simulated, order_number)
);
CREATE TABLE kind_tallies (
    kind TEXT NOT NULL,
    slot INTEGER NOT NULL,
    recipe TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    boards INTEGER NOT NULL,
    defects INTEGER NOT NULL,
    order_number TEXT NOT NULL,
    PRIMARY KEY (kind, slot, recipe, simulated, order_number)
) WITHOUT ROWID;
CREATE INDEX tallies_by_order ON tallies (order_number, slot) WHERE order_number != '';
CREATE TABLE judgements (  -- of boards that were diverted for learning
    board_id INTEGER PRIMARY KEY,
    json TEXT NOT NULL,
    png BLOB NOT NULL,
    bottom_png BLOB NOT NULL DEFAULT x''
);
CREATE TABLE bottom_maps (board_id INTEGER PRIMARY KEY, png BLOB NOT NULL);
"""
_TABLES = f"""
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
    sequence INTEGER NOT NULL,
    order_number TEXT
);
CREATE INDEX boards_by_plc_id ON boards (plc_board_id) WHERE plc_board_id NOT NULL;
CREATE TABLE messages (
    board_id INTEGER PRIMARY KEY,
    brief TEXT,  -- for lists, if the verdict has many defects: the same with the strongest few
    json TEXT NOT NULL
);
CREATE TABLE maps (board_id INTEGER PRIMARY KEY, png BLOB NOT NULL);
CREATE TABLE deliveries (
    board_id INTEGER NOT NULL,
    client TEXT NOT NULL,
    outcome TEXT NOT NULL,
    time TEXT NOT NULL,
    PRIMARY KEY (board_id, client)
) WITHOUT ROWID;
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
{_SINCE_FORMAT_2}
"""
# No board's row is rewritten, so this is quick however many there are.
_FROM_FORMAT_1 = f"""
ALTER TABLE boards ADD COLUMN order_number TEXT;
ALTER TABLE tallies RENAME TO old_tallies;
ALTER TABLE kind_tallies RENAME TO old_kind_tallies;
{_SINCE_FORMAT_2}
INSERT INTO tallies SELECT *, '', 0, 0, 0, 0, 0, 0 FROM old_tallies;
INSERT INTO kind_tallies SELECT *, '' FROM old_kind_tallies;
DROP TABLE old_tallies;
DROP TABLE old_kind_tallies;
"""
# For readers, who must not change the file. These hide the tables of their names.
_FORMAT_1_VIEWS = """
PRAGMA temp_store = MEMORY;
CREATE TEMP VIEW boards AS SELECT *, NULL AS order_number FROM main.boards;
CREATE TEMP VIEW tallies AS SELECT *, '' AS order_number, 0 AS learning, 0 AS cut_boards,
    0 AS pieces, 0 AS board_mm, 0 AS piece_mm, 0 AS value FROM main.tallies;
CREATE TEMP VIEW kind_tallies AS SELECT *, '' AS order_number FROM main.kind_tallies;
CREATE TEMP TABLE judgements (board_id, json, png, bottom_png);
CREATE TEMP TABLE bottom_maps (board_id, png);
"""


def error_code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for an error that came from elsewhere."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def open_to_write(folder: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(folder / FILE, timeout=1.0, check_same_thread=False)
    with closed_on_error(connection):
        version = _version(connection, folder)
        connection.create_function("add_cells", 2, add_cells, deterministic=True)
        connection.execute("PRAGMA journal_mode = WAL")
        # A commit is then safe from any crash of ours, and from a power cut after a checkpoint.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA wal_autocheckpoint = 0")  # the writer picks idle moments
        connection.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        if version < VERSION:
            tables = _FROM_FORMAT_1 if version else _TABLES
            connection.executescript(
                f"BEGIN; {tables} PRAGMA application_id = {_APPLICATION_ID};"
                f"PRAGMA user_version = {VERSION}; COMMIT;"
            )
    return connection


def open_to_read(folder: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{(folder / FILE).absolute().as_uri()}?mode=ro", uri=True)
    with closed_on_error(connection):
        if _version(connection, folder) == 1:
            connection.executescript(_FORMAT_1_VIEWS)
    return connection


def _version(connection: sqlite3.Connection, folder: Path) -> int:
    """The file's format, or 0 while it is empty. Refuses one that is not ours."""
    try:
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return 0
    except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes
        raise sqlite3.DatabaseError("malformed database schema") from error
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{folder / FILE} is not a journal. Move it, or change records.folder.")
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise InputError(f"{folder / FILE} is from a newer release. Upgrade panel-inspector.")
    return version
