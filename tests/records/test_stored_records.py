"""What a line stored under format 1 must open in every release."""

import shutil

import numpy as np

from inspector.acquisition.calibration.resampling import load_correction
from inspector.client import Client
from inspector.console.drafts import Drafts
from inspector.console.users import Users, Visitor
from inspector.records.corrections import Corrections
from inspector.records.journal.reader import Reader, Search
from inspector.records.learning_boards import release_of
from tests.support.helpers import small
from tests.support.paths import STORED
from tests.support.verdicts import ids, take
from tools.scripted_line import ScriptedLine


def test_records_of_format_1_open_whole_and_go_on(tmp_path):
    records = shutil.copytree(STORED / "records-1", tmp_path / "records")
    with ScriptedLine(tmp_path) as line, Client(line.endpoint, "labeller") as client:
        line.board()
        assert ids(take(client, 2)) == [2, 3]
    assert ids(Reader(records).search(Search(kind="stained", recipe="oak"), 9)) == [2]
    assert Corrections(records).of(2).is_good
    (mark,) = Corrections(records).of(2).marks
    assert (mark.user, mark.time) == ("grader", "2027-01-02T12:21:27.983Z")
    assert not Corrections(records).delete(2, mark.id).marks
    assert Drafts(records).get(1).state == "activated"
    assert Users(records).log_in("grader", "only for this sample", Visitor(""))


def test_marks_changes_and_releases_of_format_2_open_whole():
    records = STORED / "console-2"
    marks = Corrections(records).of(2).marks
    assert [(mark.mistake, mark.face, mark.user, mark.first_user) for mark in marks] == [
        ("missed_defect", "bottom", "grader", "operator"),
        ("false_defect", "top", "operator", ""),
    ]
    draft = Drafts(records).get(1)
    assert (draft.compared_with, draft.version) == ("oak@1", "oak@2")
    assert draft.replayed[0].unmet == ("misses the scuff",)
    assert release_of(records, 3).user == "operator"


def test_a_reservation_of_board_ids_of_format_1_is_honoured(tmp_path):
    shutil.copytree(STORED / "board-ids-1", tmp_path / "records")
    with ScriptedLine(tmp_path) as line:
        assert line.board().board_id == 20_001


def test_a_calibration_of_format_1_still_corrects():
    settings = small(cameras={"calibration": str(STORED / "calibration-1.json")})
    band = np.zeros((240, 285), np.uint8)
    load_correction(settings, 1).apply(np.full((256, 320), 100, np.uint8), band, 0)
    assert 100 <= band.min() < band[0, 0] < 160  # the corners are brightened
