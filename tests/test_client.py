"""The client, against the real sockets, request server and journal."""

import json
import subprocess
import sys
import time

import pytest
import zmq

from inspector.client import Client, Delivery
from inspector.runtime.errors import InputError
from tests.support.helpers import run, until
from tests.support.manual import examples
from tests.support.verdicts import ids, take
from tools.scripted_line import ScriptedLine


def nothing_more(client):
    return not any(isinstance(client.receive(0.1), Delivery) for _ in range(6))


def test_a_late_client_gets_everything_as_it_was_published(tmp_path):
    with ScriptedLine(tmp_path, "tcp://127.0.0.1:*") as line:
        published = [line.board() for _ in range(150)]
        with Client(line.endpoint) as client:
            received = take(client, 75)
            published += [line.board() for _ in range(5)]
            received += take(client, 80)
            assert nothing_more(client)
    assert ids(received) == ids(published)
    assert [each for each in published if each.journalled and each not in received] == []


def test_a_client_too_slow_for_the_socket_misses_nothing(tmp_path):
    with ScriptedLine(tmp_path) as line, Client(line.endpoint) as client:
        line.board()
        take(client, 1)
        for _ in range(2000):
            line.board(reason="x" * 2000)
        assert ids(take(client, 2000)) == list(range(2, 2002))


def test_a_named_client_goes_on_across_its_own_restart_and_the_services(tmp_path):
    with ScriptedLine(tmp_path) as line, Client(line.endpoint, "mes") as client:
        line.board(), line.board(), line.board()
        assert client.acknowledge(take(client, 3)[1])
    with ScriptedLine(tmp_path) as line:
        line.board()
    with Client(line.endpoint, "mes") as client:
        with ScriptedLine(tmp_path) as line:
            line.board()
            assert [(v.board_id, v.sequence) for v in take(client, 3)] == [(3, 3), (4, 1), (5, 1)]
        with ScriptedLine(tmp_path) as line:
            line.board()
            assert ids(take(client, 1)) == [6]
            assert nothing_more(client)


def test_a_client_follows_a_line_whose_journal_was_replaced(tmp_path):
    endpoint = f"ipc://{tmp_path}/line"
    with Client(endpoint) as client:
        for folder, count in ("old", 5), ("new", 2):
            with ScriptedLine(tmp_path / folder, endpoint) as line:
                assert ids([line.board() for _ in range(count)]) == ids(take(client, count))


def test_an_acknowledgement_from_another_journal_is_refused_and_blocks_nothing(tmp_path):
    with ScriptedLine(tmp_path / "old", f"ipc://{tmp_path}/line") as line:
        foreign = [line.board() for _ in range(2)][-1]
    with ScriptedLine(tmp_path) as line, Client(line.endpoint, "mes") as client:
        line.board(), line.board()
        first, _ = take(client, 2)
        assert not client.acknowledge(foreign)
        assert client.acknowledge(first)
        assert line.journal.notes["place:mes"] == "1"


def test_slow_answers_still_count(tmp_path):
    with ScriptedLine(tmp_path) as line:
        for _ in range(70):
            line.board()
        read = line.journal.read
        line.journal.read = lambda *range_: time.sleep(1.2) or read(*range_)
        with Client(line.endpoint) as client:
            assert ids(take(client, 70)) == list(range(1, 71))


def test_malformed_requests_get_errors_and_harm_nobody(tmp_path):
    bad = [
        b"",
        b"\xff\x00",
        b"[" * 5000,
        b'{"ask": "replay", "after": 1e99, "boot_id": ""}',
        b'{"ask": "acknowledge", "name": "a", "board_id": 99}',
        b'{"ask": "resume", "name": "\'; DROP TABLE boards; --"}',
    ]
    with ScriptedLine(tmp_path) as line, zmq.Context.instance().socket(zmq.DEALER) as dealer:
        dealer.linger, dealer.rcvtimeo = 0, 10_000
        dealer.connect(line.sockets.replay_endpoint)
        for request in bad:
            dealer.send_multipart([b"7", request])
            number, answer = dealer.recv_multipart()
            assert (number, bool(json.loads(answer)["error"])) == (b"7", True)
        dealer.send_multipart([b"a"] * 9)
        dealer.send(b"x" * 100_000)
        line.board()
        with Client(line.endpoint) as client:
            assert ids(take(client, 1)) == [1]


def test_only_allowed_keys_hear_or_ask(tmp_path):
    keys = tmp_path / "keys"
    assert run("keys", keys, "--client", "gate", "--client", "former").returncode == 0
    before = (keys / "service.key_secret").read_bytes()
    assert run("keys", keys, "--client", "gate").returncode == 0
    assert (keys / "service.key_secret").read_bytes() == before
    assert {path.stat().st_mode & 0o77 for path in keys.rglob("*.key_secret")} == {0}
    with ScriptedLine(tmp_path, "tcp://127.0.0.1:*", str(keys)) as line:
        line.board()
        (keys / "allowed/former.key").unlink()
        with Client(line.endpoint, keys=keys / "clients/gate") as client:
            assert ids(take(client, 1)) == [1]
        for refused in None, keys / "clients/former":
            with Client(line.endpoint, keys=refused) as client:
                assert client.receive(0.5) is None
        with zmq.Context.instance().socket(zmq.DEALER) as dealer:
            dealer.linger = 0
            dealer.connect(line.sockets.replay_endpoint)
            dealer.send(b'{"ask": "resume"}')
            assert not dealer.poll(300)


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]"])
def test_the_service_leaves_loopback_only_with_keys(tmp_path, host):
    with pytest.raises(InputError, match="inspector keys"):
        ScriptedLine(tmp_path, f"tcp://{host}:5555")


def test_the_documented_client_works(tmp_path):
    with ScriptedLine(tmp_path) as line:
        line.board()
        code = examples("Following the verdicts")[0]
        code = code.replace("tcp://127.0.0.1:5555", line.endpoint)
        with subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE) as program:
            try:
                assert program.stdout.readline().startswith(b"1 accept")
                until(lambda: line.journal.notes.get("place:labeller") == "1")
            finally:
                program.kill()
