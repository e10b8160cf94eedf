"""Counts for each quarter of an hour, kept up with every verdict, so that no report reads boards.

Every time zone's offset is a whole number of quarters.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from datetime import datetime
from functools import reduce

import numpy as np

from inspector.protocol.messages import Fault, Verdict
from inspector.vision.cutting.yields import CutYield
from inspector.vision.grading.rules import SHAPES

SLOT_S = 900
GRID = (16, 12)  # cells along and across a board, whatever its size
CELL = np.dtype("<u4")

Statement = tuple[str, Sequence[object]]


def add_cells(first: bytes, second: bytes) -> bytes:
    """For SQLite. Each has a grid for the top, then one for the bottom. A missing one is zeros."""
    size = max(len(first), len(second))
    cells, more = (np.frombuffer(each.ljust(size, b"\0"), CELL) for each in (first, second))
    return (cells + more).astype(CELL).tobytes()


def face_grids(cells: Sequence[bytes]) -> list[list[list[int]]]:
    """Their sum for the top, and for the bottom if any has one."""
    total = reduce(add_cells, filter(None, cells), np.zeros(GRID, CELL).tobytes())
    grids: list[list[list[int]]] = np.frombuffer(total, CELL).reshape(-1, *GRID).tolist()
    return grids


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
    defects = [each for each in verdict.defects if each.shape in SHAPES]
    places = [(each.y_mm, each.x_mm) for each in defects]
    if not (places and verdict.length_mm and verdict.width_mm):
        return b""
    shares = np.divide(places, (verdict.length_mm, verdict.width_mm))
    rows, columns = (shares * GRID).astype(int).clip(0, np.subtract(GRID, 1)).T
    faces = [int(each.face == "bottom") for each in defects]
    cells = np.zeros((2 if verdict.bottom_recipe or any(faces) else 1, *GRID), CELL)
    cells[faces, rows, columns] = 1
    return cells.tobytes()
