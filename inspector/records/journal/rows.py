"""A verdict as the journal's rows. They may be written twice: a failed commit may have held."""

from inspector.protocol.messages import Verdict
from inspector.records.journal.tallies import Statement, tally_rows

_BRIEF_DEFECTS = 6


def board_rows(verdict: Verdict, json: str) -> list[Statement]:
    kinds = "\n".join(["", *sorted({defect.kind for defect in verdict.defects}), ""])
    later = "recipe time grade plc_board_id software boot_id sequence"
    values = verdict.board_id, verdict.verdict, verdict.fault, kinds
    order, brief = verdict.order.number if verdict.order else None, None
    if verdict.defects[_BRIEF_DEFECTS:]:
        strongest = verdict.model_copy(update={"defects": verdict.defects[:_BRIEF_DEFECTS]})
        brief = strongest.model_dump_json()
    return [
        (
            "INSERT OR IGNORE INTO boards VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*values, *(getattr(verdict, column) for column in later.split()), order],
        ),
        *tally_rows(verdict),
        ("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", (verdict.board_id, brief, json)),
    ]


def map_rows(
    board_id: int, map_png: bytes, maps_kept: int, bottom_png: bytes = b""
) -> list[Statement]:
    # By count, since IDs leap after a crash.
    oldest = "SELECT board_id FROM boards ORDER BY board_id DESC LIMIT 1 OFFSET ?"
    rows: list[Statement] = [
        ("INSERT OR IGNORE INTO maps VALUES (?, ?)", (board_id, map_png)),
        (f"DELETE FROM maps WHERE board_id <= ({oldest})", (maps_kept,)),
        ("DELETE FROM bottom_maps WHERE board_id < (SELECT min(board_id) FROM maps)", ()),
    ]
    if bottom_png:
        rows.append(("INSERT OR IGNORE INTO bottom_maps VALUES (?, ?)", (board_id, bottom_png)))
    return rows
