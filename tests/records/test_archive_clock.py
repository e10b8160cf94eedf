"""A clock that steps costs the archive no image, and old images still go."""

import time

import pytest

from inspector.config import RecordSettings
from inspector.records.archive import Archive, image_path
from tests.support.helpers import surface, until
from tests.support.verdicts import verdict

DAY_S = 86_400


class Clocks:
    def __init__(self, monkeypatch):
        self.step_s = self.passed_s = 0.0
        real_time, real_monotonic = time.time, time.monotonic
        monkeypatch.setattr(time, "time", lambda: real_time() + self.passed_s + self.step_s)
        monkeypatch.setattr(time, "monotonic", lambda: real_monotonic() + self.passed_s)


@pytest.fixture
def clocks(monkeypatch):
    return Clocks(monkeypatch)


def save(archive, records, board_id):
    archive.offer(verdict(board_id=board_id), {"top": surface(shape=(9, 9))})
    until(image_path(records, board_id).exists)


def kept(records):
    return sorted(int(path.stem) for path in records.glob("images/*/*.png"))


@pytest.mark.parametrize("days", [40, -40, 4000])
@pytest.mark.parametrize("restart", [False, True])
def test_a_step_of_a_few_seconds_deletes_nothing(tmp_path, clocks, days, restart):
    archive = Archive(tmp_path, RecordSettings())
    clocks.passed_s += DAY_S
    save(archive, tmp_path, 1)
    clocks.step_s = days * DAY_S
    save(archive, tmp_path, 2)
    if restart:
        archive.close()
        archive = Archive(tmp_path, RecordSettings())
    clocks.passed_s += 4
    save(archive, tmp_path, 3)
    clocks.step_s = 0
    for board_id in 4, 5:
        save(archive, tmp_path, board_id)
        clocks.passed_s += DAY_S
    save(archive, tmp_path, 6)
    assert kept(tmp_path) == [1, 2, 3, 4, 5, 6]
    clocks.passed_s += 29.5 * DAY_S
    save(archive, tmp_path, 7)
    archive.close()
    assert kept(tmp_path) == [6, 7]


def test_a_clock_that_was_put_right_is_believed_after_an_hour(tmp_path, clocks):
    archive = Archive(tmp_path, RecordSettings())
    save(archive, tmp_path, 1)
    clocks.step_s = 40 * DAY_S
    save(archive, tmp_path, 2)
    assert kept(tmp_path) == [1, 2]
    clocks.passed_s += 3601
    save(archive, tmp_path, 3)
    archive.close()
    assert kept(tmp_path) == [2, 3]
