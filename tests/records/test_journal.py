import resource
import signal
import sqlite3
from contextlib import closing

import pytest

from inspector import __version__
from inspector.client import Client
from inspector.config import load_settings
from inspector.records.journal.schema import FILE
from inspector.records.journal.verdicts import Journal
from inspector.runtime.errors import InputError, LineError
from tests.support.helpers import until
from tests.support.services import receive, service
from tests.support.verdicts import ids, rows, take
from tools.scripted_line import ScriptedLine


def test_published_verdicts_survive_a_kill_and_ids_never_repeat(tmp_path):
    published = []
    for blow in signal.SIGKILL, signal.SIGTERM, signal.SIGKILL:
        with service(tmp_path, records={"folder": "kept"}) as (process, socket):
            published += [receive(socket, b"verdict")[0] for _ in range(2)]
            process.send_signal(blow)
            process.wait(30)
    kept = rows(tmp_path / "kept", "SELECT board_id, boot_id, recipe, software FROM boards")
    for verdict in published:
        assert (verdict["board_id"], verdict["boot_id"], "untaught", __version__) in kept
    first, second, third = (each["board_id"] for each in published[::2])
    assert (first, second) == (1, 20_001)
    assert 20_002 < third < 20_010


def test_a_disk_that_refuses_writes_raises_an_alarm_and_is_filled_in_later(tmp_path):
    def alarm():
        while (raised := receive(socket, b"alarm")[0])["name"] != "journal":
            pass
        return raised["active"]

    with service(tmp_path, records={"folder": "kept"}) as (process, socket):
        receive(socket, b"verdict")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4000, -1))
        assert alarm()
        late = [receive(socket, b"verdict")[0] for _ in range(3)]
        assert [(each["journalled"], each["fault"]) for each in late] == [(False, None)] * 3
        assert late[0]["board_id"] not in rows(tmp_path / "kept")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        assert not alarm()
    kept = rows(tmp_path / "kept")
    assert kept == list(range(1, len(kept) + 1))
    assert late[-1]["board_id"] in kept


def test_verdicts_flow_and_replay_while_the_journal_is_held_up(tmp_path):
    with ScriptedLine(tmp_path) as line:
        with closing(sqlite3.connect(tmp_path / "records" / FILE)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert not any(line.board().journalled for _ in range(100))
            with Client(line.endpoint) as client:
                assert ids(take(client, 100)) == list(range(1, 101))
        until(lambda: len(rows(tmp_path / "records")) == 100)


def test_a_line_starts_on_a_disk_that_it_cannot_write_without_repeating_an_id(tmp_path):
    with ScriptedLine(tmp_path) as line:
        line.board()
    with closing(sqlite3.connect(tmp_path / "records" / FILE)) as other:
        other.execute("BEGIN IMMEDIATE")
        with ScriptedLine(tmp_path) as line:
            verdict = line.board()
            other.rollback()
    assert not verdict.journalled
    assert rows(tmp_path / "records") == [1, verdict.board_id]
    assert verdict.board_id == 2


def test_old_maps_go_and_their_verdicts_stay(tmp_path):
    with ScriptedLine(tmp_path, maps_kept=3) as line:
        for _ in range(5):
            line.board()
    assert rows(tmp_path / "records", "SELECT board_id FROM maps") == [3, 4, 5]
    assert rows(tmp_path / "records", "SELECT count(*) FROM messages") == [5]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 99", "newer"),
        ("PRAGMA application_id = 5", "not a journal"),
        ("", "move it"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_left_alone(tmp_path, damage, message):
    Journal(tmp_path, 9).close()
    with closing(sqlite3.connect(tmp_path / FILE)) as connection:
        connection.execute(damage)
    if not damage:
        (tmp_path / FILE).write_text("no database" * 100)
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(InputError, match=message):
        Journal(tmp_path, 9)
    assert (tmp_path / FILE).read_bytes() == before


def test_two_lines_never_share_a_journal(tmp_path):
    with closing(Journal(tmp_path, 9)), pytest.raises(LineError, match="another service"):
        Journal(tmp_path, 9)
    for name in "a", "b":
        (tmp_path / name).mkdir()
        (tmp_path / name / "line.toml").touch()
    assert len({load_settings(tmp_path / name / "line.toml").records.folder for name in "ab"}) == 2
