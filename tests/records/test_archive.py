"""Pictures are there when they are needed, within one budget."""

import os
import threading
import time
from types import SimpleNamespace

import numpy as np

from inspector.config import Pitch, RecordSettings
from inspector.records.archive import (
    Archive,
    archived_boards,
    find_image,
    find_lossy_image,
    image_path,
)
from inspector.records.archive_budget import ArchiveBudget
from inspector.records.corrections import Corrections
from inspector.records.marks import Claim
from inspector.records.previews import crop_path, preview_path
from inspector.runtime.images import read_grey, write_image
from tests.support.helpers import surface, until
from tests.support.verdicts import defect, verdict

IMAGE = surface(shape=(500, 500), noise=50)  # 250 kB as PNG
CLEAN = {"verdict": "accept"}
GRADE_B = {"verdict": "accept", "defects": (defect(),)}


def store(records, boards, images=None, **settings):
    """Each call is a run of the line."""
    archive = Archive(records, RecordSettings(**{"good_every": 0} | settings))
    for board_id, fields in boards.items():
        board = verdict(board_id=board_id, image_px=(500, 500), **fields)
        archive.offer(board, images or {"top": IMAGE})
    archive.close()
    return archive


def bytes_in(records):
    return sum(path.stat().st_size for path in records.rglob("*.*g"))


def test_a_board_with_a_finding_outlasts_the_recent_clean_ones(tmp_path):
    boards = {1: GRADE_B, 2: {"fault": "recipe"}, 3: {}} | dict.fromkeys(range(4, 10), CLEAN)
    store(tmp_path, boards, recent_boards=2)
    assert archived_boards(tmp_path) == [9, 8, 3, 2, 1]
    np.testing.assert_array_equal(read_grey(find_image(tmp_path, 9)), IMAGE)
    assert all(preview_path(tmp_path, board_id).exists() for board_id in boards)


def test_a_flood_of_clean_boards_is_kept_cheaply_until_someone_marks_one(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.records.archive._LOSSLESS_AT_ONCE_BYTES", 1.5 * IMAGE.nbytes)
    monkeypatch.setattr("inspector.records.archive._LOSSLESS_BYTES_PER_S", 0)
    store(tmp_path, dict.fromkeys(range(1, 6), CLEAN) | {6: GRADE_B})
    assert archived_boards(tmp_path) == [6, 2, 1]
    assert read_grey(find_lossy_image(tmp_path, 5)).shape == IMAGE.shape

    corrections, missed = Corrections(tmp_path), {"box_px": (9, 9, 30, 30), "kind": "dent"}
    board = verdict(board_id=5, image_px=(500, 500), **CLEAN)
    corrections.add(board, Claim(mistake="missed_defect", **missed), "ann")
    store(tmp_path, dict.fromkeys(range(7, 12), CLEAN), recent_boards=5)
    assert archived_boards(tmp_path) == [11, 10, 9, 8, 7, 6]
    assert find_lossy_image(tmp_path, 5) is None
    assert corrections.best_image(5).exists()
    assert corrections.images(5) == {}  # nothing is learnt from it


def test_a_crop_shows_a_round_knot_round_whatever_the_pixels(tmp_path):
    image = np.full((500, 500), 200, np.uint8)
    image[200:220, 200:260] = 0
    archive = Archive(tmp_path, RecordSettings(), Pitch(0.2, 0.6))
    knot = defect((200, 200, 260, 220))
    archive.offer(verdict(image_px=(500, 500), defects=(knot,)), {"top": image})
    archive.close()
    dark = read_grey(crop_path(tmp_path, 1, 0)) < 100
    assert dark.any(axis=0).sum() == dark.any(axis=1).sum() == 60


def test_small_pictures_outlast_the_images_and_no_flood_takes_another_sort(tmp_path):
    store(tmp_path, {1: GRADE_B, 2: CLEAN}, images_gb=0.003)
    store(tmp_path, dict.fromkeys(range(3, 40), CLEAN), images_gb=0.003)
    assert archived_boards(tmp_path)[-1] == 1
    archive = store(tmp_path, dict.fromkeys(range(40, 70), GRADE_B), images_gb=0.003)
    assert {69, 39} <= set(archived_boards(tmp_path))
    assert find_image(tmp_path, 1) is None
    assert preview_path(tmp_path, 1).exists()
    assert crop_path(tmp_path, 1, 0).exists()
    assert 2_700_000 < bytes_in(tmp_path) == archive.budget.size_bytes <= 3_000_000


def test_each_face_has_its_pictures_and_each_kind_a_crop(tmp_path):
    defects = (*[defect()] * 30, defect(kind="crack", face="bottom"))
    faces = {"top": np.full((500, 500), 200, np.uint8), "bottom": np.full((500, 480), 90, np.uint8)}
    store(tmp_path, {1: {"defects": defects}}, faces)
    for face, image in faces.items():
        np.testing.assert_array_equal(read_grey(find_image(tmp_path, 1, face)), image)
        assert read_grey(preview_path(tmp_path, 1, face)).mean() == image.mean()
    assert [read_grey(crop_path(tmp_path, 1, at)).mean() for at in (19, 30)] == [200, 90]
    assert archived_boards(tmp_path) == [1]


def test_clean_boards_give_way_when_saving_lags(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.records.archive._WAITING_BYTES", 3 * IMAGE.nbytes)
    disk_answers = threading.Event()
    monkeypatch.setattr(ArchiveBudget, "take_stock", lambda _: disk_answers.wait())
    archive = Archive(tmp_path, RecordSettings(good_every=0))
    for board_id, fields in enumerate([CLEAN, GRADE_B, CLEAN, {}, {}, CLEAN], 1):
        archive.offer(verdict(board_id=board_id, **fields), {"top": IMAGE})
    assert not archive.problem
    archive.offer(verdict(board_id=7), {"top": IMAGE})
    assert "faster" in archive.problem
    disk_answers.set()
    archive.close()
    assert archived_boards(tmp_path) == [5, 4, 2]


def test_the_archive_keeps_to_its_size_and_age_across_restarts(tmp_path):
    for board_id in range(997, 1004):
        store(tmp_path, {board_id: {}}, images_gb=0.0009)
    assert archived_boards(tmp_path) == [1003, 1002, 1001]
    assert [path.name for path in (tmp_path / "images").iterdir()] == ["1"]
    os.utime(image_path(tmp_path, 1001), (0, time.time() - 31 * 86_400))
    store(tmp_path, {})
    assert archived_boards(tmp_path) == [1003, 1002]
    assert preview_path(tmp_path, 1001).exists()


def test_the_previews_of_release_0_2_are_taken_over(tmp_path):
    for name in "1200", "1200-0":
        write_image(tmp_path / f"previews/{name}.jpg", IMAGE)
    assert store(tmp_path, {}).budget.size_bytes == bytes_in(tmp_path)
    assert preview_path(tmp_path, 1200).exists()
    assert crop_path(tmp_path, 1200, 0).exists()


def test_a_disk_that_something_else_filled_does_not_cost_the_archive(tmp_path, monkeypatch):
    write_image(image_path(tmp_path, 1), surface())
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=10**11, free=10**8))
    assert "nearly full" in store(tmp_path, {}).problem
    assert image_path(tmp_path, 1).exists()


def test_an_archive_that_cannot_write_says_so(tmp_path):
    (tmp_path / "images").touch()
    archive = Archive(tmp_path, RecordSettings())
    archive.offer(verdict(), {"top": surface()})
    assert "could not be saved" in until(lambda: archive.problem)
    archive.close()
