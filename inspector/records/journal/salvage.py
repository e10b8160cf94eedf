"""Copy what can still be read from a damaged journal into a new one."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from inspector.protocol.messages import Verdict
from inspector.records.journal.reader import MOST_ID
from inspector.records.journal.rows import board_rows

_COLUMNS = {
    "maps": "board_id, png",
    "judgements": "board_id, json, png, bottom_png",
    "bottom_maps": "board_id, png",
    "deliveries": "board_id, client, outcome, time",
}


def salvage(
    sources: Sequence[sqlite3.Connection], target: sqlite3.Connection, boot_ids: Collection[str]
) -> None:
    """Takes only verdicts of these boots. Their tallies are counted afresh."""
    mixed_with_another_line = False
    for source in sources:
        for _, json in _readable(source, "messages", "board_id, json"):
            with suppress(ValueError):  # a garbled verdict
                verdict = Verdict.model_validate_json(json)
                if verdict.boot_id not in boot_ids:
                    mixed_with_another_line = True
                    continue
                for statement in board_rows(verdict, json):
                    target.execute(*statement)
    if mixed_with_another_line:  # a map or a delivery does not say whose it is
        return
    for table, columns in _COLUMNS.items():
        for source in sources:
            for row in _readable(source, table, columns):
                target.execute(
                    f"INSERT OR IGNORE INTO {table} SELECT {', '.join('?' * len(row))} "
                    "FROM boards WHERE board_id = ?1",
                    row,
                )


def _readable(source: sqlite3.Connection, table: str, columns: str) -> Iterator[Any]:
    """The rows by board ID. Damage is crossed in growing steps, since IDs can be far apart."""
    query = f"SELECT {columns} FROM {table} WHERE board_id >= ? ORDER BY board_id"
    start, step = 0, 1
    while start <= MOST_ID:
        try:
            for row in source.execute(query, (start,)):
                if isinstance(row[0], int) and row[0] >= start:
                    start, step = row[0], 1
                    yield row
        except sqlite3.DatabaseError, UnicodeDecodeError:
            start += step
            step += step // 8 + 1
        else:
            return
