"""What a visitor asks for in an address, for pages and the API alike."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Literal

from fastapi import Depends, Query, Request

from inspector.console.backend import TheBackend
from inspector.records.journal.reader import MOST_ID, Search
from inspector.records.journal.tallies import recipe_name
from inspector.records.reports.periods import Calendar, Shift
from inspector.records.reports.quality import Quality, period_for, quality
from inspector.runtime.errors import InputError

Start = Annotated[
    str, Query(alias="from", description="A date or time; the plant's zone unless given.")
]
End = Annotated[str, Query(alias="to", description="As `from`. A date counts whole.")]
OrderNumber = Annotated[str, Query(description="Only the boards of the order with this number.")]


def _after(calendar: Calendar, end: str) -> datetime:
    """The last day, minute or second that is named counts whole."""
    clock = re.search(r"[T ]\d\d:\d\d(:\d\d)?([.,]\d+)?", end)
    whole_s = 0 if not clock or clock[2] else 1 if clock[1] else 60
    return calendar.moment(end, is_end=True) + timedelta(seconds=whole_s)


def _search(
    request: Request,
    backend: TheBackend,
    board: Annotated[str, Query(description="Our ID or the PLC's.")] = "",
    start: Start = "",
    end: End = "",
    recipe: str = "",
    verdict: Literal["", "accept", "reject", "fault", "learning"] = "",
    kind: str = "",
    order: OrderNumber = "",
    before: Annotated[int, Query(ge=0, le=MOST_ID, description="For the next page.")] = MOST_ID,
) -> Search:
    board = board.strip().removeprefix("#")
    if board and not (board.isdecimal() and len(board) < 19):
        raise InputError(f"{board!r} is not a board ID. Type its digits only.")
    last = backend.calendar.moment(end, is_end=True) if end else None
    # A program that asks for one range after another must not get a minute twice.
    if end and (end == start or not request.scope["path"].startswith("/api/")):
        last = _after(backend.calendar, end)
    return Search(
        int(board) if board else None,
        backend.calendar.moment(start) if start else None,
        last,
        recipe,
        verdict,
        kind,
        before,
        " ".join(order.split()),
    )


def _quality(
    backend: TheBackend,
    shift: Shift | None = None,
    start: Start = "",
    end: End = "",
    recipe: str = "",
    order: OrderNumber = "",
) -> Quality:
    order = " ".join(order.split())
    period = period_for(backend.reader, backend.calendar, order, shift, start, end)
    return quality(backend.reader, backend.calendar, period, recipe_name(recipe), order)


AskedSearch = Annotated[Search, Depends(_search)]
AskedQuality = Annotated[Quality, Depends(_quality)]
