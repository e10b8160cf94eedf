"""A report as one HTML file that needs nothing else, and as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import jinja2

from inspector.protocol.messages import Order
from inspector.records.reports.periods import Calendar
from inspector.records.reports.quality import Quality, Yield
from inspector.runtime.errors import writing
from inspector.runtime.files import write_whole
from inspector.vision.cutting.yields import CutYield

TABLES = ("yield", "kinds", "places", "orders")
_YIELD = ["start", "boards", "accepted", "rejected", "of_which_faults", "yield_percent"]


def templates(calendar: Calendar, *packages: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package) for package in (*packages, __package__)]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["when"] = calendar.text
    environment.filters["number"] = "{:,}".format
    environment.filters["percent"] = _percent
    return environment


def _percent(share: float | None) -> str:
    """Never rounds a yield with rejects up to 100%."""
    return "none" if share is None else f"{min(share, 0.999) if share < 1 else 1:.1%}"


def write_report(quality: Quality, calendar: Calendar, out: Path) -> list[Path]:
    """The page, and beside it a CSV file for each table."""
    files = {out: html_report(quality, calendar).encode()}
    files |= {out.with_name(f"{out.stem}-{name}.csv"): csv_table(quality, name) for name in TABLES}
    with writing(out):
        for path, content in files.items():
            write_whole(path, content)
    return list(files)


def html_report(quality: Quality, calendar: Calendar) -> str:
    return templates(calendar).get_template("report.html").render(quality=quality)


def csv_table(quality: Quality, table: str) -> bytes:
    rows: Iterable[Sequence[object]]
    if table == "yield":
        heading = _YIELD
        rows = map(_yield_cells, quality.yields)
    elif table == "orders":
        heading = ["order", "decor", "width_mm", "length_mm", "set_by", *_YIELD, "learning"]
        rows = (
            (*_order_cells(each.order), *_yield_cells(each), each.learning)
            for each in quality.orders
        )
    elif table == "kinds":
        heading = ["kind", "boards", "defects"]
        rows = ((_inert(each.kind), each.boards, each.defects) for each in quality.kinds)
    else:
        heading = ["row_from_leading_edge", "column_from_left", "boards"]
        faces: dict[tuple[str, ...], list[list[int]]] = {(): quality.places}
        if quality.bottom_places:
            heading.append("face")
            faces = {("top",): quality.places, ("bottom",): quality.bottom_places}
        rows = (
            (row, column, boards, *face)
            for face, places in faces.items()
            for row, cells in enumerate(places, 1)
            for column, boards in enumerate(cells, 1)
        )
    counted: Sequence[Yield] = quality.yields if table == "yield" else quality.orders
    if table in ("yield", "orders") and quality.total.cut.boards:
        heading = [*heading, "board_metres", "pieces", "piece_metres", "cut_yield_percent", "value"]
        rows = ((*row, *_cut_cells(each.cut)) for row, each in zip(rows, counted, strict=True))
    text = io.StringIO()
    # In every row, so that tables can be pasted together and still say what they cover.
    covers = {
        "simulated": quality.simulated,
        "period_from": quality.start.isoformat(),
        "period_to": quality.end.isoformat(),
        "of_recipe": _inert(quality.recipe),
        "of_order": _inert(quality.order),
    }
    csv.writer(text).writerows([[*heading, *covers], *([*row, *covers.values()] for row in rows)])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads it


def _yield_cells(counts: Yield) -> tuple[object, ...]:
    return (
        counts.start.isoformat(),
        *(counts.boards, counts.accepted, counts.boards - counts.accepted, counts.faults),
        "" if counts.share is None else round(100 * counts.share, 2),
    )


def _order_cells(order: Order) -> tuple[object, ...]:
    sides_mm = (order.size.width_mm, order.size.length_mm) if order.size else (None, None)
    return _inert(order.number), _inert(order.decor or ""), *sides_mm, _inert(order.set_by)


def _cut_cells(cut: CutYield) -> tuple[object, ...]:
    percent = round(100 * cut.share, 2) if cut.boards else ""
    board_m, piece_m = round(cut.board_mm / 1000, 3), round(cut.piece_mm / 1000, 3)
    return board_m, cut.pieces, piece_m, percent, round(cut.value, 4)


def _inert(text: str) -> str:
    """A spreadsheet would run these as formulas."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
