"""Orders and later judgements in the journal, in reports and in the console's API."""

import csv
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from inspector.config import PlantSettings
from inspector.protocol.messages import Order
from inspector.records.journal import schema
from inspector.records.journal.reader import Reader, Search
from inspector.records.journal.salvage import salvage
from inspector.records.journal.schema import FILE, open_to_read, open_to_write
from inspector.records.reports.periods import Calendar, Period
from inspector.records.reports.quality import quality
from tests.support.helpers import run
from tests.support.paths import STORED
from tests.support.verdicts import ids
from tools.made_up_journal import made_up, write_journal

CALENDAR = Calendar.of(PlantSettings(time_zone="UTC"))
EVER = Period(datetime(2026, 1, 1, tzinfo=UTC), datetime(2030, 1, 1, tzinfo=UTC))
NUMBERS = "PO-1", "=2+2", None, "PO-1", "<b>'"


def ordered(number):
    return number and Order(number=number, decor="H1180", set_by="mes", set_at="")


BOARDS = [
    board.model_copy(update={"order": ordered(NUMBERS[at // 40])})
    for at, board in enumerate(made_up(200, EVER.start, 100))
]


def of_order(number):
    return [board for board in BOARDS if board.order and board.order.number == number]


@pytest.mark.parametrize("number", ["PO-1", "<b>'", "PO"])
def test_an_orders_boards_and_figures_are_those_of_a_plain_filter(tmp_path, number):
    write_journal(tmp_path, BOARDS + BOARDS[-9:])
    boards, figures = of_order(number), quality(Reader(tmp_path), CALENDAR, EVER, order=number)
    assert Reader(tmp_path).search(Search(order=number), 999) == boards[::-1]
    accepted = sum(board.verdict == "accept" for board in boards)
    assert (figures.total.boards, figures.total.accepted) == (len(boards), accepted)
    assert sum(kind.defects for kind in figures.kinds) == sum(len(b.defects) for b in boards)


def test_the_report_totals_by_order_and_finds_an_order_whenever_it_ran(tmp_path):
    write_journal(tmp_path, BOARDS)
    assert not run("report", "--records", ".", "--from", "2025-12-31", cwd=tmp_path).returncode
    rows = csv.DictReader((tmp_path / "report-orders.csv").open(encoding="utf-8-sig"))
    totals = [(row["order"], row["set_by"], row["boards"]) for row in rows]
    assert totals == [("PO-1", "mes", "80"), ("'=2+2", "mes", "40"), ("<b>'", "mes", "40")]
    assert "&lt;b&gt;" in (tmp_path / "report.html").read_text()
    assert "of 80 sim" in run("report", "--records", ".", "--order", " PO-1", cwd=tmp_path).stdout
    unknown = run("report", "--records", ".", "--order", "PO-2", cwd=tmp_path)
    assert (unknown.returncode, "No board belongs" in unknown.stderr) == (2, True)


def tables(folder):
    with closing(sqlite3.connect(folder / FILE)) as connection:
        names = connection.execute("SELECT name FROM sqlite_master ORDER BY 1").fetchall()
        return {n: connection.execute(f"PRAGMA table_info({n})").fetchall() for (n,) in names}


def everything(folder):
    reader = Reader(folder)
    boards = reader.search(Search(), 99)
    return boards, quality(reader, CALENDAR, EVER), [reader.map_png(at) for at in ids(boards)]


def test_a_journal_of_format_1_reads_the_same_before_and_after_its_migration(tmp_path):
    old = shutil.copytree(STORED / "records-1", tmp_path / "old")
    before = everything(old)
    assert (before[1].total.boards, len(before[1].kinds)) == (2, 1)
    assert not Reader(old).judgements([1, 2])
    assert (old / FILE).read_bytes() == (STORED / "records-1" / FILE).read_bytes()
    open_to_write(old).close()
    assert everything(old) == before
    write_journal(tmp_path / "new", [])
    assert tables(old) == tables(tmp_path / "new")


def test_a_migration_that_fails_half_way_leaves_format_1_whole(tmp_path, monkeypatch):
    old = shutil.copytree(STORED / "records-1", tmp_path / "old")
    before = everything(old), tables(old)
    monkeypatch.setattr(schema, "_FROM_FORMAT_1", f"{schema._FROM_FORMAT_1} DROP TABLE absent;")
    with pytest.raises(sqlite3.OperationalError):
        open_to_write(old)
    assert (everything(old), tables(old)) == before


def test_a_journal_of_format_2_opens_whole_and_can_be_salvaged(tmp_path):
    stored = shutil.copytree(STORED / "records-2", tmp_path / "stored")
    first = Reader(stored).board(1)
    with closing(open_to_read(stored)) as source, closing(open_to_write(tmp_path)) as new, new:
        salvage([source], new, {first.boot_id})
    for reader in Reader(stored), Reader(tmp_path):
        (total,) = quality(reader, CALENDAR, EVER).orders
        assert (total.order.size.length_mm, total.boards, total.learning) == (600, 2, 1)
        assert (reader.board(1).verdict, reader.judgements([1, 2])[1].verdict) == (
            "reject",
            "accept",
        )
