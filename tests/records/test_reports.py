import csv
import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from inspector.config import PlantSettings
from inspector.records.journal.reader import Reader, Search
from inspector.records.reports.files import csv_table, html_report
from inspector.records.reports.periods import Calendar, Period
from inspector.records.reports.quality import quality
from tests.support.helpers import run
from tests.support.verdicts import defect
from tools.made_up_journal import made_up, write_journal

START = datetime(2026, 10, 24, tzinfo=UTC)  # Prague's clocks go back on the 25th
BOARDS = list(made_up(4320, START, 60))
PRAGUE = Calendar.of(PlantSettings(time_zone="Europe/Prague"))


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    write_journal(folder, BOARDS + BOARDS[-50:])  # as after a commit that seemed to fail
    return folder


def test_a_day_on_which_the_clocks_change_is_counted_whole(records, tmp_path):
    (tmp_path / "line.toml").write_text('[plant]\ntime_zone = "Europe/Prague"')
    options = (
        "--config",
        "line.toml",
        "--records",
        records,
        "--from",
        "2026-10-25",
        "--to",
        "2026-10-25",
    )
    assert run("report", *options, cwd=tmp_path).returncode == 0
    hours, kinds = (
        list(csv.DictReader((tmp_path / f"report-{name}.csv").open(encoding="utf-8-sig")))
        for name in ("yield", "kinds")
    )
    day = BOARDS[22 * 60 : 47 * 60]
    assert [int(hour["boards"]) for hour in hours] == [60] * 25
    assert [hour["start"][11:] for hour in hours[2:4]] == ["02:00:00+02:00", "02:00:00+01:00"]
    assert sum(int(hour["accepted"]) for hour in hours) == sum(b.verdict == "accept" for b in day)
    assert {row["kind"]: int(row["defects"]) for row in kinds} == Counter(
        d.kind for b in day for d in b.defects
    )
    page = (tmp_path / "report.html").read_text()
    assert "Simulated boards" in page
    assert not any(word in page for word in ("src=", "href="))


def test_the_chart_gives_each_date_and_its_worst_value(records):
    figures = quality(Reader(records), PRAGUE, Period(START, START + timedelta(2)))
    page = html_report(figures, PRAGUE)
    assert re.findall('class="date"[^>]*>([^<]*)', page)[:2] == ["24 Oct", "25 Oct"]
    values = re.findall('class="value"[^>]*>([^<]*)', page)
    assert values[0] == f"{min(hour.share for hour in figures.yields):.1%}"
    assert 4 <= len(values) <= 8


def test_nothing_is_counted_twice_and_the_heat_map_finds_the_place(records):
    figures = quality(Reader(records), PRAGUE, Period(START, START + timedelta(9)))
    assert (figures.total.boards, figures.step) == (len(BOARDS), "day")
    assert figures.places[12][2] == max(map(max, figures.places))


def test_each_face_has_its_own_heat_map(tmp_path):
    def board(board_id, face, **more):
        spot = BOARDS[0].model_copy(update={"board_id": board_id, **more})
        size = {"width_mm": 120, "length_mm": 160}
        return spot.model_copy(update=size | {"defects": (defect(face=face, x_mm=15, y_mm=25),)})

    both = {"bottom_recipe": "white@1"}
    boards = board(1, "top"), board(2, "bottom", **both), board(3, "bottom", **both)
    write_journal(tmp_path, boards)
    figures = quality(Reader(tmp_path), PRAGUE, Period(START, START + timedelta(1)))
    assert (figures.places[2][1], figures.bottom_places[2][1]) == (1, 2)
    assert "3,2,2,bottom" in csv_table(figures, "places").decode()
    assert html_report(figures, PRAGUE).count('class="chart heat"') == 2


def test_simulated_boards_do_not_count_beside_real_ones_and_kinds_are_no_formulas(tmp_path):
    spotted = next(board for board in BOARDS if board.defects)
    formula = spotted.defects[0].model_copy(update={"kind": "=1+1"})
    real = spotted.model_copy(update={"simulated": False, "board_id": 999, "defects": (formula,)})
    write_journal(tmp_path, [*BOARDS[:50], real])
    done = run(
        "report", "--records", ".", "--from", "2026-10-23", "--to", "2026-10-25", cwd=tmp_path
    )
    assert "of 1 boards" in done.stdout
    assert "'=1+1,1,1" in (tmp_path / "report-kinds.csv").read_text()


def test_the_night_shift_spans_midnight_and_the_change_of_clocks():
    night = PRAGUE.shift("current", datetime(2026, 10, 25, 1, 30, tzinfo=UTC))
    assert (PRAGUE.text(night.start), night.end - night.start) == (
        "2026-10-24 22:00",
        timedelta(hours=9),
    )
    assert PRAGUE.shift("last", night.end) == night


@pytest.mark.parametrize(
    ("search", "fits"),
    [
        (Search(board=77), lambda b: b.board_id == 77),
        (Search(board=5_000_077), lambda b: b.board_id == 77),
        (
            Search(recipe="oak", verdict="reject"),
            lambda b: b.recipe == "oak@1" and b.verdict == "reject",
        ),
        (
            Search(recipe="white@1", kind="folded"),
            lambda b: b.recipe == "white@1" and "folded" in str(b.defects),
        ),
        (Search(recipe="w"), lambda b: False),
        (Search(verdict="fault", before=3000), lambda b: b.fault and b.board_id < 3000),
        (
            Search(start=START + timedelta(minutes=7), end=START + timedelta(minutes=40)),
            lambda b: 7 < b.board_id <= 40,
        ),
    ],
)
def test_searches_find_what_a_plain_filter_does(records, search, fits):
    assert Reader(records).search(search, 9999) == [board for board in BOARDS[::-1] if fits(board)]
