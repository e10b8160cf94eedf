"""Yield, orders, kinds and places of defects, from the journal's tallies."""

import json
import math
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np

from inspector.protocol.messages import Message, Order
from inspector.records.journal.reader import Reader
from inspector.records.journal.tallies import SLOT_S, face_grids
from inspector.records.reports.periods import Calendar, Period, Shift
from inspector.runtime.errors import InputError
from inspector.vision.cutting.yields import CutYield

Step = Literal["hour", "day", "month"]
_COUNTS = (
    "boards",
    "accepted",
    "faults",
    "learning",
    "cut_boards",
    "pieces",
    "board_mm",
    "piece_mm",
    "value",
)


class Yield(Message):
    start: datetime
    boards: int = 0
    accepted: int = 0
    faults: int = 0  # rejected, but not for what they look like
    learning: int = 0  # those of the faults that were diverted while their decor was learnt
    cut: CutYield = CutYield()

    @property
    def share(self) -> float | None:
        return self.accepted / self.boards if self.boards else None


class OrderYield(Yield):
    """`start` is the quarter of an hour of its first board in the period."""

    order: Order  # as that board carries it


class Kind(Message):
    kind: str
    boards: int
    defects: int


class Quality(Message):
    start: datetime
    end: datetime
    time_zone: str
    recipe: str
    order: str = ""
    simulated: bool
    total: Yield
    step: Step
    yields: list[Yield]
    orders: list[OrderYield] = []  # noqa: RUF012 (pydantic copies it); as they ran
    kinds: list[Kind]  # the commonest first
    places: list[list[int]]  # boards with a defect there; rows from the leading edge
    bottom_places: list[list[int]] | None = None  # with two faces; as seen through the top


def quality(
    reader: Reader, calendar: Calendar, period: Period, recipe: str = "", order: str = ""
) -> Quality:
    """The period is widened to whole quarters of an hour. Where it has real boards, simulated ones
    do not count.
    """
    first, end = period.start.timestamp() // SLOT_S, math.ceil(period.end.timestamp() / SLOT_S)
    within = "slot >= ? AND slot < ? AND ? IN ('', recipe) AND ? IN ('', order_number)"
    asked = first, end, recipe, order
    rows = reader.rows(
        f"SELECT slot, {', '.join(_COUNTS)}, cells, simulated FROM tallies WHERE {within}", asked
    )
    simulated = bool(rows) and all(row[-1] for row in rows)
    rows = [row for row in rows if row[-1] == simulated]
    kinds = reader.rows(
        "SELECT kind, sum(boards), sum(defects) FROM kind_tallies WHERE kind IN (SELECT value FROM "
        f"json_each(?)) AND {within} AND simulated = ? GROUP BY kind ORDER BY 2 DESC, 1",
        (json.dumps(reader.kinds()), *asked, simulated),
    )
    start, stop = (datetime.fromtimestamp(at * SLOT_S, calendar.zone) for at in (first, end))
    days = (end - first) * SLOT_S / 86_400
    step: Step = "hour" if days <= 2.1 else "day" if days <= 93 else "month"
    starts = _step_starts(start, stop, step)
    table = np.array([row[:-2] for row in rows], np.float64).reshape(-1, 1 + len(_COUNTS))
    sums = np.zeros((len(starts), len(_COUNTS)))
    steps = np.searchsorted([each.timestamp() for each in starts], table[:, 0] * SLOT_S, "right")
    np.add.at(sums, steps - 1, table[:, 1:])
    places, *below = face_grids([row[-2] for row in rows])
    return Quality(
        start=start,
        end=stop,
        time_zone=str(calendar.zone),
        recipe=recipe,
        order=order,
        simulated=simulated,
        total=_yield(start, sums.sum(axis=0).tolist()),
        step=step,
        yields=list(map(_yield, starts, sums.tolist(), strict=True)),
        orders=_orders(reader, calendar, f"{within} AND simulated = ?", (*asked, simulated)),
        kinds=[Kind(kind=kind, boards=boards, defects=defects) for kind, boards, defects in kinds],
        places=places,
        bottom_places=below[0] if below else None,
    )


def _yield(start: datetime, counts: list[float]) -> Yield:
    boards, accepted, faults, learning, cut_boards, pieces = map(round, counts[:6])
    cut = CutYield(cut_boards, pieces, *counts[6:])
    return Yield(
        start=start, boards=boards, accepted=accepted, faults=faults, learning=learning, cut=cut
    )


def _orders(
    reader: Reader, calendar: Calendar, within: str, values: tuple[object, ...]
) -> list[OrderYield]:
    sums = ", ".join(f"sum({count}) AS {count}" for count in _COUNTS)
    rows = reader.rows(
        f"SELECT json_extract(ifnull(brief, json), '$.order'), first_slot, {', '.join(_COUNTS)} "
        f"FROM (SELECT min(first_id) AS board_id, min(slot) AS first_slot, {sums} FROM tallies "
        f"WHERE {within} AND order_number != '' GROUP BY order_number) "
        "JOIN messages USING (board_id) ORDER BY board_id",
        values,
    )
    return [
        OrderYield(
            order=Order.model_validate_json(order),
            **dict(_yield(datetime.fromtimestamp(slot * SLOT_S, calendar.zone), counts)),
        )
        for order, slot, *counts in rows
    ]


def period_for(
    reader: Reader, calendar: Calendar, order: str, shift: Shift | None, start: str, end: str
) -> Period:
    """An order counts whole, unless a period is given too."""
    if not order:
        return calendar.period(shift, start, end)
    if (span := reader.order_span(order)) is None:
        raise InputError(f"No board belongs to order {order!r}. Check its number.")
    return calendar.period(shift, start, end) if shift or start or end else Period(*span)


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
