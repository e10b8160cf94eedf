"""Counts for each quarter of an hour, kept up with every verdict, so that no report reads boards.

Every time zone's offset is a whole number of quarters.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from datetime import datetime

import numpy as np

from inspector.protocol.messages import Fault, Verdict
from inspector.vision.cutting.yields import CutYield
from inspector.vision.grading.rules import SHAPES

SLOT_S = 900
GRID = (16, 12)  # cells along and across a board, whatever its size
CELL = np.dtype("<u4")

Statement = tuple[str, Sequence[object]]


def add_cells(first: bytes, second: bytes) -> bytes:
    """For SQLite. An empty value stands for all zeros."""
    if not (first and second):
        return first or second
    return (np.frombuffer(first, CELL) + np.frombuffer(second, CELL)).astype(CELL).tobytes()


def recipe_name(recipe: str) -> str:
    return recipe.rpartition("@")[0] or recipe


def tally_rows(verdict: Verdict) -> list[Statement]:
    """To follow the board's own insertion: each does nothing if the one before it did nothing."""
    slot = int(datetime.fromisoformat(verdict.time).timestamp()) // SLOT_S
    key = slot, recipe_name(verdict.recipe), verdict.simulated
    counts = verdict.verdict == "accept", verdict.fault is not None
    order = verdict.order.number if verdict.order else ""
    since_format_2 = order, verdict.fault == Fault.LEARNING, *astuple(CutYield.of(verdict))
    rows: list[Statement] = [
        (
            "INSERT INTO tallies SELECT ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? "
            "WHERE changes() ON CONFLICT DO UPDATE SET boards = boards + 1, "
            "accepted = accepted + excluded.accepted, "
            "faults = faults + excluded.faults, first_id = min(first_id, excluded.first_id), "
            "last_id = max(last_id, excluded.last_id), learning = learning + excluded.learning, "
            "cut_boards = cut_boards + excluded.cut_boards, pieces = pieces + excluded.pieces, "
            "board_mm = board_mm + excluded.board_mm, piece_mm = piece_mm + excluded.piece_mm, "
            "value = value + excluded.value, "
            "cells = add_cells(cells, excluded.cells)",
            (*key, *counts, verdict.board_id, verdict.board_id, _cells(verdict), *since_format_2),
        )
    ]
    for kind, defects in Counter(defect.kind for defect in verdict.defects).items():
        rows.append(
            (
                "INSERT INTO kind_tallies SELECT ?, ?, ?, ?, 1, ?, ? WHERE changes() ON CONFLICT "
                "DO UPDATE SET boards = boards + 1, defects = defects + excluded.defects",
                (kind, *key, defects, order),
            )
        )
    return rows


def _cells(verdict: Verdict) -> bytes:
    """Counts the board once in each cell, so that one ruined board cannot colour a whole map."""
    places = [(each.y_mm, each.x_mm) for each in verdict.defects if each.shape in SHAPES]
    if not (places and verdict.length_mm and verdict.width_mm):
        return b""
    shares = np.divide(places, (verdict.length_mm, verdict.width_mm))
    cells = np.zeros(GRID, CELL)
    cells[tuple((shares * GRID).astype(int).clip(0, np.subtract(GRID, 1)).T)] = 1
    return cells.tobytes()
