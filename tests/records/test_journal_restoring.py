"""Another program removes, replaces or overwrites the journal while the line runs."""

import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from inspector.client import Client
from inspector.records.journal.schema import FILE
from inspector.records.journal.verdicts import Journal
from inspector.runtime.errors import LineError
from tests.support.helpers import until
from tests.support.services import receive, service
from tests.support.verdicts import ids, rows, take
from tools.scripted_line import ScriptedLine

EARLIER = 150  # boards of the run before, which only the file holds


def shell(command, folder):
    """In another process, since closing the file in this one would drop the service's locks."""
    subprocess.run(command, shell=True, cwd=folder, check=True)


def mended(line):
    until(lambda: line.journal.incident and not line.journal.problem and not line.journal.backlog)
    return line.journal.incident


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """A line's records, a copy of its journal from half way, and another line's journal."""
    folder = tmp_path_factory.mktemp("used")
    for _ in range(2):
        with ScriptedLine(folder, maps_kept=999) as line:
            for _ in range(EARLIER // 2):
                line.board()
        if not (folder / "older").exists():
            shutil.copy(folder / "records" / FILE, folder / "older")
    with ScriptedLine(folder / "other", f"ipc://{folder}/line") as line:
        for _ in range(EARLIER + 20):
            line.board(recipe="other@1")
    shutil.copy(folder / "other/records" / FILE, folder / "foreign")
    return folder


@pytest.fixture
def line(used, tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.records.journal.writer._CHECKPOINT_S", 600.0)  # not mid-command
    shutil.copytree(used / "records", tmp_path / "records")
    for name in "older", "foreign":
        shutil.copy(used / name, tmp_path)
    with ScriptedLine(tmp_path, maps_kept=999) as line:
        line.journal.note("place:mes", "7")
        line.board()
        until(lambda: not line.journal.backlog)
        yield line


@pytest.mark.parametrize(
    "harm",
    [
        "rm records/journal.sqlite",
        "rm records/journal.sqlite*",
        "rm records/journal.sqlite-wal",
        "mv records elsewhere",
        "mv records gone && rm -r gone",
        "mv records/journal.sqlite elsewhere",
        "mv older records/journal.sqlite",
        "mv foreign records/journal.sqlite",
        "touch -d yesterday records/journal.sqlite",
    ],
)
def test_a_journal_that_is_removed_or_replaced_comes_back_whole(line, tmp_path, harm):
    shell(harm, tmp_path)
    line.board()
    assert "whole" in mended(line)
    records = tmp_path / "records"
    assert rows(records) == rows(records, "SELECT board_id FROM maps") == [*range(1, EARLIER + 3)]
    assert rows(records, "SELECT DISTINCT recipe FROM boards") == ["oak@1"]
    assert rows(records, "SELECT sum(boards) FROM tallies") == [EARLIER + 2]
    assert (records / "set-aside-1.sqlite").exists() == harm.startswith(("mv older", "mv foreign"))
    with pytest.raises(LineError, match="another service"):
        Journal(records, 9)


@pytest.mark.parametrize(
    ("harm", "least_kept"),
    [
        (": > records/journal.sqlite", 0),
        ("yes | head -c 500000 > records/journal.sqlite", 0),
        ("cp foreign records/journal.sqlite", 0),
        ("cp older records/journal.sqlite", EARLIER // 2),
        ("yes | dd of=records/journal.sqlite bs=4k seek=20 count=2 conv=notrunc", EARLIER - 30),
        (": > records/journal.sqlite-wal", EARLIER),
        ("truncate -s 0 records/journal.sqlite*", 0),
    ],
)
def test_an_overwritten_journal_keeps_what_can_be_kept(line, tmp_path, harm, least_kept):
    shell(harm, tmp_path)
    line.board()
    assert "another program" in mended(line)
    records = tmp_path / "records"
    kept = rows(records)
    assert kept[-2:] == [EARLIER + 1, EARLIER + 2]
    assert len(kept) - 2 >= least_kept
    assert rows(records, "SELECT count(*) FROM maps")[0] - 2 >= least_kept
    assert rows(records, "PRAGMA integrity_check") == ["ok"]
    assert rows(records, "SELECT DISTINCT recipe FROM boards") == ["oak@1"]
    assert rows(records, "SELECT sum(boards) FROM tallies") == [len(kept)]
    assert rows(records, "SELECT value FROM notes") == ["7"]
    assert rows(records, "SELECT count(*) FROM boots") == [3]
    if "rebuilt" in line.journal.incident:
        assert (records / "set-aside-1.sqlite").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [("CREATE TABLE boots", r"CREATE TABLE \xff,,,,"), ('"sequence":9,', '"sequence"?9,')],
    ids=["schema", "verdict"],
)
def test_a_few_garbled_bytes_are_found(line, tmp_path, old, new):
    shell(f"LC_ALL=C sed 's/{old}/{new}/g' {FILE} > x; cat x 1<> {FILE}", tmp_path / "records")
    line.board()
    mended(line)
    kept = rows(tmp_path / "records", "SELECT json_valid(json) FROM messages")
    assert all(kept) and len(kept) >= EARLIER


def test_no_verdict_is_called_journalled_until_the_journal_is_back(line, tmp_path, monkeypatch):
    disk = SimpleNamespace(free=0)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    shell("mv older records/journal.sqlite", tmp_path)
    assert not any(line.board().journalled for _ in range(3))
    until(lambda: "MB free" in line.journal.problem)
    assert "was replaced" in line.journal.problem
    with pytest.raises(sqlite3.Error):  # a client would be told that the later boards never were
        line.journal.read(7, EARLIER, 20)
    disk.free = 10**9
    mended(line)
    with Client(line.endpoint, "mes") as client:
        assert ids(take(client, EARLIER - 3)) == [*range(8, EARLIER + 5)]


def test_a_stop_restores_the_only_copy(used, tmp_path):
    records = shutil.copytree(used / "records", tmp_path / "records")
    with closing(Journal(records, 9)):
        shell("rm journal.sqlite*", records)
    assert len(rows(records)) == EARLIER


def test_readers_and_checkpoints_raise_no_alarm(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.records.journal.writer._CHECKPOINT_S", 0.001)
    with ScriptedLine(tmp_path) as line:
        boards = threading.Thread(target=lambda: [line.board() for _ in range(100)])
        boards.start()
        while boards.is_alive():
            with closing(sqlite3.connect(tmp_path / "records" / FILE)) as reader:
                reader.backup(sqlite3.connect(":memory:"))
            line.journal.read(0, 100, 1)
    assert not line.journal.incident
    assert len(rows(tmp_path / "records")) == 100


def test_the_service_raises_the_alarm_and_goes_on(tmp_path):
    with service(tmp_path, records={"folder": "kept"}) as (_, socket):
        receive(socket, b"verdict")
        for path in sorted(tmp_path.glob("kept/journal.*"), reverse=True):
            path.unlink(missing_ok=True)
        for _ in range(200):
            alarms = {each["name"]: each for each in receive(socket, b"status")[0]["alarms"]}
            if "removed" in str(alarms.get("journal")):
                break
        assert "was removed" in alarms["journal"]["message"]
        last_id = receive(socket, b"verdict")[0]["board_id"]
    assert rows(tmp_path / "kept")[:last_id] == [*range(1, last_id + 1)]
