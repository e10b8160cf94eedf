"""The quality page, and its figures as files."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import Response

from inspector.console.backend import TheBackend
from inspector.console.queries import AskedQuality
from inspector.records.reports.files import csv_table, html_report

router = APIRouter(include_in_schema=False)


def _download(content: bytes, name: str, media_type: str) -> Response:
    return Response(
        content, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, media_type
    )


@router.get("/quality")
def quality(request: Request, backend: TheBackend, figures: AskedQuality) -> Response:
    today = datetime.now(UTC).astimezone(backend.calendar.zone).date()
    periods = {"This shift": "", "Last shift": "shift=last"} | {
        name: f"from={today - timedelta(days - 1)}&to={today}"
        for name, days in (("Today", 1), ("7 days", 7), ("30 days", 30))
    }
    return backend.page(
        request,
        "quality.html",
        quality=figures,
        periods=periods,
        asked=request.query_params,
        recipes=backend.reader.recipes(),
    )


@router.get("/quality/report.html")
def report(backend: TheBackend, figures: AskedQuality) -> Response:
    return _download(html_report(figures, backend.calendar).encode(), "report.html", "text/html")


@router.get("/quality/{table}.csv")
def table(table: Literal["yield", "kinds", "places", "orders"], figures: AskedQuality) -> Response:
    return _download(csv_table(figures, table), f"report-{table}.csv", "text/csv")
