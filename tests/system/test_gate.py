"""The whole way: emulated cameras, the service, an adapter and a PLC."""

import re

import pytest

from inspector.plc.codes import FAULT_CODES, REASON_CODES
from inspector.runtime.images import write_image
from inspector.simulation.plc.ports import loopback_target
from tests.support.helpers import board, run, until
from tests.support.scripted_plc import ScriptedPlc, adapter
from tests.support.services import receive, service
from tools.chaos_run import audit, run_chaos, tags_of


def test_the_demo_reports_where_each_board_ended_up(tmp_path):
    demo = run("demo", "--boards", 3, "--speed", 3, "--plc", "s7", cwd=tmp_path)
    assert demo.returncode == 0, demo.stderr
    ends = re.findall(r"^7000\d .* (passed|diverted) +(\w+)", demo.stdout, re.M)
    assert ends == [("passed", "accepted")] * 2 + [("diverted", "rejected")]


def test_a_short_chaos_run():
    wrongs, figures = audit(run_chaos("modbus", None, boards=100, seed=0, calm_s=12))
    assert not any(wrongs.values()), wrongs
    assert len(figures["blows"]) >= 4
    assert len(figures["mishaps"]) == 5
    assert figures["passed"] >= 10


def test_a_short_chaos_run_with_two_stations_never_joins_faces_of_different_boards():
    run = run_chaos("modbus", None, boards=50, seed=1, calm_s=25, bottom_mm=1500)
    wrongs, figures = audit(run)
    assert not any(wrongs.values()), wrongs
    assert figures["verdicts with both faces"] >= 5
    joined = next(each for each in run.journal.values() if tags_of(each)[1:])
    run.journal[joined.board_id] = joined.model_copy(update={"bottom_rules": "board 999"})
    assert audit(run)[0]["faces of different boards joined"] == 1


def test_the_plc_changes_the_recipe_and_an_unknown_one_is_a_fault(tmp_path):
    for seed in range(12):
        write_image(tmp_path / f"good/{seed}.bmp", board("white", seed).stretch)
    assert run("teach", tmp_path / "good", "--out", tmp_path / "white").returncode == 0
    line = {
        "line": {"simulated": True},
        "recipes": {"4": "white", "5": "nowhere"},
        "simulation": {"decors": ["white"], "defective_share": 0},
    }

    def next_with(key, value):
        return until(lambda: (v := receive(socket, b"verdict")[0])[key] == value and v)

    target = loopback_target("modbus")
    with adapter(target, "--service", f"ipc://{tmp_path}/v"), ScriptedPlc(target) as plc:
        with service(tmp_path, **line) as (_, socket):
            until(lambda: plc.inputs.ready)
            for number in 9, 5:
                plc.set(recipe=number)
                until(lambda: (plc.inputs.ready, plc.inputs.fault) == (0, FAULT_CODES["recipe"]))
                assert next_with("fault", "recipe")["verdict"] == "reject"
                plc.set(recipe=0)
                until(lambda: plc.inputs.ready)
                next_with("fault", None)
            plc.set(recipe=4)
            assert next_with("recipe", "white@1")["fault"] is None
            until(lambda: plc.inputs.recipe == 4)
            plc.set(recipe=0)
            next_with("verdict", "accept")
        with service(tmp_path, **line) as (_, socket):
            assert receive(socket, b"verdict")[0]["recipe"] == "white@1"


def test_an_announced_board_that_is_not_seen_is_a_fault(tmp_path):
    target = loopback_target("modbus")
    with (
        service(tmp_path, line={"simulated": True}, simulation={"gap_mm": 30_000}) as (_, socket),
        adapter(target, "--service", f"ipc://{tmp_path}/v"),
        ScriptedPlc(target, announcement=1) as plc,
    ):
        plc.take()
        plc.wait_beats()
        plc.set(announcement=2, board_id=777)
        assert plc.take()[:4] == (777, 2, 0, REASON_CODES["not_seen"])
        unseen = [receive(socket, b"verdict")[0] for _ in range(2)][1]
    assert (unseen["fault"], unseen["plc_board_id"]) == ("not_seen", 777)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("modbus", "--listen"),
        ("s7 --listen 127.0.0.1:1102", "--connect"),
        ("modbus --listen 127.0.0.1:1502 --service 5555", "tcp://"),
        ("modbus --listen 127.0.0.1:1502 --keys nowhere", "inspector keys"),
    ],
)
def test_bad_options_name_their_remedy(options, remedy):
    done = run("plc", *options.split())
    assert (done.returncode, remedy in done.stderr) == (2, True)
