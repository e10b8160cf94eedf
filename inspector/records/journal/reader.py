"""Look boards up in a journal, while its service writes or not."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from inspector.protocol.messages import Face, Judgement, Verdict, time_text
from inspector.records.journal.schema import FILE, open_to_read
from inspector.records.journal.tallies import SLOT_S
from inspector.runtime.errors import LineError

MOST_ID = 2**63 - 1


@dataclass(frozen=True)
class Search:
    board: int | None = None  # ours or the PLC's
    start: datetime | None = None
    end: datetime | None = None
    recipe: str = ""  # with or without its version
    verdict: Literal["", "accept", "reject", "fault", "learning"] = ""
    kind: str = ""
    before: int = MOST_ID
    order: str = ""  # its number


@dataclass(frozen=True)
class Reader:
    folder: Path

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        """No rows, if the service has never run."""
        if not (self.folder / FILE).exists():
            return []
        try:
            with closing(open_to_read(self.folder)) as connection:
                return connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise LineError(
                f"cannot read {self.folder / FILE}: {error}. Check its disk and permissions."
            ) from error

    def board(self, board_id: int) -> Verdict | None:
        rows = self.rows("SELECT json FROM messages WHERE board_id = ?", (board_id,))
        return Verdict.model_validate_json(rows[0][0]) if rows else None

    def map_png(self, board_id: int, face: Face = "top") -> bytes:
        table = "maps" if face == "top" else "bottom_maps"
        rows = self.rows(f"SELECT png FROM {table} WHERE board_id = ?", (board_id,))
        return bytes(rows[0][0]) if rows else b""

    def judgements(self, board_ids: Iterable[int]) -> dict[int, Judgement]:
        """Of those among these boards that were diverted for learning, and have been judged."""
        query = (
            "SELECT board_id, json FROM judgements "
            "WHERE board_id IN (SELECT value FROM json_each(?))"
        )
        rows = self.rows(query, (json.dumps(list(board_ids)),))
        return {board_id: Judgement.model_validate_json(text) for board_id, text in rows}

    def judgement_map_png(self, board_id: int, face: Face = "top") -> bytes:
        column = "png" if face == "top" else "bottom_png"
        rows = self.rows(f"SELECT {column} FROM judgements WHERE board_id = ?", (board_id,))
        return bytes(rows[0][0]) if rows else b""

    def order_span(self, number: str) -> tuple[datetime, datetime] | None:
        """The quarters of an hour from its first board to its last, if it has any."""
        query = (
            "SELECT min(slot), max(slot) + 1 FROM tallies "
            "WHERE order_number = ? AND order_number != '' GROUP BY order_number"
        )
        for first, end in self.rows(query, (number,)):
            return datetime.fromtimestamp(first * SLOT_S, UTC), datetime.fromtimestamp(
                end * SLOT_S, UTC
            )
        return None

    def deliveries(self, board_id: int) -> dict[str, str]:
        query = "SELECT client, outcome FROM deliveries WHERE board_id = ?"
        return dict(self.rows(query, (board_id,)))

    def recipes(self) -> list[str]:
        return [name for (name,) in self.rows("SELECT DISTINCT recipe FROM tallies ORDER BY 1")]

    def kinds(self) -> list[str]:
        # One step of the index for each kind.
        query = (
            "WITH RECURSIVE seen(kind) AS (SELECT min(kind) FROM kind_tallies UNION ALL SELECT "
            "(SELECT min(kind) FROM kind_tallies WHERE kind > seen.kind) FROM seen "
            "WHERE kind NOT NULL) SELECT kind FROM seen WHERE kind NOT NULL"
        )
        return [kind for (kind,) in self.rows(query)]

    def kinds_of(self, board_ids: Iterable[int]) -> dict[int, list[str]]:
        """Of all their defects, which a search does not give."""
        query = (
            "SELECT board_id, kinds FROM boards WHERE board_id IN (SELECT value FROM json_each(?))"
        )
        rows = self.rows(query, (json.dumps(list(board_ids)),))
        return {board_id: list(filter(None, kinds.split("\n"))) for board_id, kinds in rows}

    def search(self, search: Search, most: int) -> list[Verdict]:
        """The newest first, each with its strongest defects only."""
        where, values = self._conditions(search)
        query = (
            "SELECT ifnull(brief, json) FROM (SELECT board_id FROM boards WHERE "
            f"{' AND '.join(where)} ORDER BY board_id DESC LIMIT ?) JOIN messages USING (board_id) "
            "ORDER BY board_id DESC"
        )
        return [
            Verdict.model_validate_json(brief) for (brief,) in self.rows(query, [*values, most])
        ]

    def _conditions(self, search: Search) -> tuple[list[str], list[object]]:
        start = search.start or datetime.fromtimestamp(0, UTC)
        end = search.end or datetime(9999, 1, 1, tzinfo=UTC)
        first, last = 0, search.before - 1
        if search.start or search.end or search.recipe or search.order:  # tallies narrow the scan
            query = (
                "SELECT ifnull(min(first_id), 1), ifnull(max(last_id), 0) FROM tallies "
                "WHERE slot BETWEEN ?1 AND ?2 AND ?4 IN ('', order_number) "
                "AND (?3 IN ('', recipe) OR instr(?3, recipe || '@') = 1)"
            )
            slots = start.timestamp() // SLOT_S, end.timestamp() // SLOT_S
            first, found = (self.rows(query, (*slots, search.recipe, search.order)) or [(1, 0)])[0]
            last = min(last, found)
        conditions: dict[str, Sequence[object] | None] = {
            "board_id BETWEEN ? AND ?": (first, last),
            "board_id IN (SELECT ? UNION SELECT board_id FROM boards WHERE plc_board_id = ?)": (
                None if search.board is None else (search.board, search.board)
            ),
            "fault NOT NULL": () if search.verdict == "fault" else None,
            "fault = 'learning'": () if search.verdict == "learning" else None,
            "order_number = ?": (search.order,) if search.order else None,
            "verdict = ?": (search.verdict,) if search.verdict in ("accept", "reject") else None,
            "instr(kinds, ?)": (f"\n{search.kind}\n",) if search.kind else None,
            "(recipe = ? OR (recipe > ? AND recipe < ?))": (
                (search.recipe, f"{search.recipe}@", f"{search.recipe}@:")
                if search.recipe
                else None
            ),
            "time >= ?": (time_text(start),) if search.start else None,
            "time < ?": (time_text(end),) if search.end else None,
        }
        used = {text: values for text, values in conditions.items() if values is not None}
        return list(used), [value for values in used.values() for value in values]
