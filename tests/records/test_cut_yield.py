from datetime import UTC, datetime, timedelta

from inspector.config import PlantSettings
from inspector.protocol.messages import Fault, Piece
from inspector.records.journal.reader import Reader
from inspector.records.reports.files import csv_table, html_report
from inspector.records.reports.periods import Calendar, Period
from inspector.records.reports.quality import quality
from inspector.vision.cutting.yields import CutYield
from tools.made_up_journal import made_up, write_journal

START = datetime(2026, 10, 1, tzinfo=UTC)


def test_reports_total_the_cut_lists_of_boards_without_a_fault(tmp_path):
    piece = Piece(from_mm=100, to_mm=2500, grade="A", value=1.5)
    lists = [(piece,), (piece,), (), None, (piece,)]
    boards = [
        board.model_copy(update={"pieces": pieces, "length_mm": 3000.0, "fault": None})
        for board, pieces in zip(made_up(5, START, 60), lists, strict=True)
    ]
    boards[-1] = boards[-1].with_fault(Fault.BELT_TRAVEL, "it slipped")
    write_journal(tmp_path, boards)
    calendar = Calendar.of(PlantSettings(time_zone="UTC"))
    figures = quality(Reader(tmp_path), calendar, Period(START, START + timedelta(hours=2)))
    assert figures.total.cut == CutYield(3, 2, 9000, 4800, 3)
    assert "53.3%" in (page := html_report(figures, calendar))
    assert "Yield in pieces" in page
    rows = csv_table(figures, "yield").decode().splitlines()
    assert "board_metres,pieces,piece_metres,cut_yield_percent,value" in rows[0]
    assert ",9.0,2,4.8,53.33,3.0," in rows[1]
