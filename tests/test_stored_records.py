"""What a line stored under format 1 must open in every release."""

import shutil
from pathlib import Path

from inspector.client import Client
from inspector.console.drafts import Drafts
from inspector.console.users import Users
from inspector.records.corrections import Corrections
from inspector.records.reader import Reader, Search
from tests.test_delivery import ids, take
from tools.scripted_line import ScriptedLine


def test_records_of_format_1_open_whole_and_go_on(tmp_path):
    records = shutil.copytree(Path(__file__).parent / "stored/records-1", tmp_path / "records")
    with ScriptedLine(tmp_path) as line, Client(line.endpoint, "labeller") as client:
        line.board()
        assert ids(take(client, 2)) == [2, 3]
    assert ids(Reader(records).search(Search(kind="stained", recipe="oak"), 9)) == [2]
    assert Corrections(records).of(2).is_good
    assert Drafts(records).get(1).state == "activated"
    assert Users(records).log_in("grader", "only for this sample", "")
