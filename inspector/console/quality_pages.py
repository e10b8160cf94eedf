"""The quality page, and its figures as files."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request
from fastapi.responses import Response

from inspector.console.backend import TheBackend
from inspector.console.queries import AskedQuality
from inspector.records.reports.files import TABLES, csv_table, html_report
from inspector.records.reports.quality import Quality

router = APIRouter(include_in_schema=False)


def _download(content: bytes, figures: Quality, ending: str, media_type: str) -> Response:
    """Its name says what it covers."""
    period = f"{figures.start:%Y-%m-%d_%H%M}-to-{figures.end:%Y-%m-%d_%H%M}"
    order = f"-order-{figures.order}" if figures.order else ""
    name = f"quality-{period}-{(figures.recipe or 'all-recipes')[:60]}{order[:60]}{ending}"
    name = re.sub(r"[^\w.-]+", "-", name)
    plain = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"
    return Response(content, 200, {"Content-Disposition": disposition}, media_type)


@router.get("/quality")
def quality(request: Request, backend: TheBackend, figures: AskedQuality) -> Response:
    today = datetime.now(UTC).astimezone(backend.calendar.zone).date()
    periods = {"This shift": "shift=current", "Last shift": "shift=last"} | {
        name: f"from={today - timedelta(days - 1)}&to={today}"
        for name, days in (("Today", 1), ("7 days", 7), ("30 days", 30))
    }
    # Downloads name the period itself: by the time of the click, another shift may be "this" one.
    period = {"from": figures.start.isoformat(), "to": figures.end.isoformat()}
    narrowed = {"recipe": figures.recipe, "order": figures.order}
    return backend.page(
        request,
        "quality.html",
        quality=figures,
        periods=periods,
        narrowed=urlencode(narrowed),
        shown=urlencode(period | narrowed),
        tables=TABLES,
        recipes=backend.reader.recipes(),
    )


@router.get("/quality/report.html")
def report(backend: TheBackend, figures: AskedQuality) -> Response:
    return _download(html_report(figures, backend.calendar).encode(), figures, ".html", "text/html")


@router.get("/quality/{table}.csv")
def table(table: Literal["yield", "kinds", "places", "orders"], figures: AskedQuality) -> Response:
    return _download(csv_table(figures, table), figures, f"-{table}.csv", "text/csv")
