"""Yield, kinds and places of defects, from the journal's tallies."""

import json
import math
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np

from inspector.protocol.messages import Message
from inspector.records.journal.reader import Reader
from inspector.records.journal.tallies import CELL, GRID, SLOT_S
from inspector.records.reports.periods import Calendar, Period

Step = Literal["hour", "day", "month"]


class Yield(Message):
    start: datetime
    boards: int = 0
    accepted: int = 0
    faults: int = 0  # rejected, but not for what they look like

    @property
    def share(self) -> float | None:
        return self.accepted / self.boards if self.boards else None


class Kind(Message):
    kind: str
    boards: int
    defects: int


class Quality(Message):
    start: datetime
    end: datetime
    time_zone: str
    recipe: str
    simulated: bool
    total: Yield
    step: Step
    yields: list[Yield]
    kinds: list[Kind]  # the commonest first
    places: list[list[int]]  # boards with a defect there; rows from the leading edge


def quality(reader: Reader, calendar: Calendar, period: Period, recipe: str = "") -> Quality:
    """The period is widened to whole quarters of an hour. Where it has real boards, simulated ones
    do not count.
    """
    first, end = period.start.timestamp() // SLOT_S, math.ceil(period.end.timestamp() / SLOT_S)
    within = "slot >= ? AND slot < ? AND ? IN ('', recipe)"
    rows = reader.rows(
        f"SELECT slot, boards, accepted, faults, cells, simulated FROM tallies WHERE {within}",
        (first, end, recipe),
    )
    simulated = bool(rows) and all(row[5] for row in rows)
    rows = [row for row in rows if row[5] == simulated]
    kinds = reader.rows(
        "SELECT kind, sum(boards), sum(defects) FROM kind_tallies WHERE kind IN (SELECT value FROM "
        f"json_each(?)) AND {within} AND simulated = ? GROUP BY kind ORDER BY 2 DESC, 1",
        (json.dumps(reader.kinds()), first, end, recipe, simulated),
    )
    start, stop = (datetime.fromtimestamp(at * SLOT_S, calendar.zone) for at in (first, end))
    days = (end - first) * SLOT_S / 86_400
    step: Step = "hour" if days <= 2.1 else "day" if days <= 93 else "month"
    starts = _step_starts(start, stop, step)
    table = np.array([row[:4] for row in rows], np.int64).reshape(-1, 4)
    sums = np.zeros((len(starts), 3), np.int64)
    steps = np.searchsorted([each.timestamp() for each in starts], table[:, 0] * SLOT_S, "right")
    np.add.at(sums, steps - 1, table[:, 1:])
    cells = np.frombuffer(b"".join(row[4] for row in rows), CELL).reshape(-1, *GRID)
    return Quality(
        start=start,
        end=stop,
        time_zone=str(calendar.zone),
        recipe=recipe,
        simulated=simulated,
        total=_yield(start, sums.sum(axis=0).tolist()),
        step=step,
        yields=list(map(_yield, starts, sums.tolist())),
        kinds=[Kind(kind=kind, boards=boards, defects=defects) for kind, boards, defects in kinds],
        places=cells.sum(axis=0).tolist(),
    )


def _yield(start: datetime, counts: list[int]) -> Yield:
    return Yield(start=start, boards=counts[0], accepted=counts[1], faults=counts[2])


def _step_starts(start: datetime, end: datetime, step: Step) -> list[datetime]:
    starts = [start]
    while True:
        last = starts[-1].replace(minute=0)
        if step == "hour":  # in UTC, so that an hour that the clocks repeat comes twice
            following = (last.astimezone(UTC) + timedelta(hours=1)).astimezone(start.tzinfo)
        elif step == "day":
            following = last.replace(hour=0) + timedelta(1)
        else:
            following = (last.replace(day=1, hour=0) + timedelta(32)).replace(day=1)
        if following.timestamp() >= end.timestamp():
            return starts
        starts.append(following)
