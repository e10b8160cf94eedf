"""No board ID is given twice, so no board shows another's pictures."""

import errno
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from inspector.records.journal.board_ids import BoardIds
from inspector.records.journal.schema import FILE
from inspector.records.journal.verdicts import Journal
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole
from tests.support.paths import STORED

NOW_S = 1_800_000_000


def run(records, boards):
    with closing(Journal(records, 9)) as journal:
        return [journal.next_board_id() for _ in range(boards)]


@pytest.fixture
def old_records(tmp_path):
    """As release 0.2 left them, with no IDs reserved."""
    return shutil.copytree(STORED / "records-1", tmp_path / "records")


def test_ids_go_on_after_the_journal_is_moved_away(tmp_path):
    assert run(tmp_path, 3) == [1, 2, 3]
    (tmp_path / FILE).rename(tmp_path / "moved")
    (tmp_path / f"{FILE}-wal").write_text("the last verdicts")
    assert run(tmp_path, 1) == [4]
    assert (tmp_path / "set-aside-1.sqlite-wal").read_text() == "the last verdicts"


def test_ids_go_on_after_a_backup_is_put_back(tmp_path):
    run(tmp_path, 0)
    backup = (tmp_path / FILE).read_bytes()
    run(tmp_path, 3)
    (tmp_path / FILE).write_bytes(backup)
    assert run(tmp_path, 1) == [4]


def test_ids_leap_past_a_damaged_journal_that_reserved_none(old_records):
    shutil.rmtree(old_records / "corrected")
    (old_records / FILE).write_text("no database" * 100)
    with pytest.raises(InputError, match="move it away"):
        Journal(old_records, 9)
    (old_records / FILE).unlink()
    assert run(old_records, 1)[0] > 10**9


@pytest.mark.parametrize(
    "picture",
    [
        "images/0/900.png",
        "previews/900-2.jpg",
        "previews/0/900.jpg",
        "released/900.json",
        "corrected/900.json",
    ],
)
def test_ids_leap_past_every_picture(old_records, picture):
    write_whole(old_records / picture, b"")
    assert run(old_records, 1) == [20_001]


@pytest.mark.parametrize("names_change", [True, False], ids=["full", "read-only"])
def test_restarts_on_a_disk_that_takes_nothing_repeat_no_id(tmp_path, monkeypatch, names_change):
    def full(*_, **__):
        error = sqlite3.OperationalError("database or disk is full")
        error.sqlite_errorcode = sqlite3.SQLITE_FULL
        raise error

    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    given = run(tmp_path, 3)
    monkeypatch.setattr("time.time", lambda: NOW_S + len(given) / 2)  # two boards a second
    for _ in range(2):
        with monkeypatch.context() as disk:
            disk.setattr("sqlite3.connect", full)
            disk.setattr("inspector.records.journal.writer._RETRY_S", 0.001)
            if not names_change:
                disk.setattr(Path, "replace", refuse)
            for _ in range(2):
                given += run(tmp_path, 20)
        given += run(tmp_path, 20)
    assert len(set(given)) == len(given)


def test_a_long_run_renews_its_reservation(tmp_path):
    board_ids = BoardIds(tmp_path, 1)
    for expected in range(1, 45_000):
        assert board_ids.take() == expected
        if expected % 5000 == 0:
            board_ids.reserve()
    assert 45_000 <= BoardIds(tmp_path, 1).take() <= 60_001
    assert len(list(tmp_path.iterdir())) == 1
