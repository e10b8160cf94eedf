"""What every adapter promises, through the real command and the real protocol."""

import subprocess
from contextlib import closing

import pytest

from inspector.plc.codes import FAULT_CODES, REASON_CODES, ModeCode
from inspector.plc.transports.protocols import PROTOCOLS
from inspector.records.journal.schema import open_to_read
from inspector.simulation.plc.ports import loopback_target
from tests.support.helpers import until
from tests.support.plc_peers import independent_plc
from tests.support.scripted_plc import ScriptedPlc, adapter
from tools.scripted_line import ScriptedLine

ACCEPT, REJECT = 1, 2
ROLES = [(name, False) for name in PROTOCOLS] + [("modbus", True), ("opcua", True)]


@pytest.fixture(params=ROLES, ids=lambda role: f"{role[0]}-{'server' if role[1] else 'client'}")
def target(request):
    return loopback_target(*request.param)


@pytest.fixture
def line(tmp_path):
    with ScriptedLine(tmp_path) as line:
        yield line


def outcomes(line):
    with closing(open_to_read(line.journal.folder)) as journal:
        return dict(journal.execute("SELECT board_id, outcome FROM deliveries"))


def holds_results_until_acknowledged(line, plc):
    until(lambda: plc.inputs.ready)
    assert (plc.inputs.fault, plc.inputs.recipe, plc.inputs.mode) == (0, 3, ModeCode.SIMULATED)
    line.board(), line.board("reject", grade="C", cause="spot")
    line.board("reject", grade=None, fault="missing_frame")
    first = plc.result()
    plc.wait_beats()
    assert plc.take() == first == (1, ACCEPT, 1, 0, 65_535)
    assert plc.take() == (2, REJECT, 3, REASON_CODES["spot"], 1)
    assert plc.take() == (3, REJECT, 0, REASON_CODES["missing_frame"], 2)
    assert (plc.inputs.ready, plc.inputs.fault) == (1, FAULT_CODES["board"])
    until(lambda: outcomes(line) == {1: "taken", 2: "taken", 3: "taken"})


def passes_on_what_the_plc_says(line, plc):
    plc.set(announcement=1, board_id=0x8001_F002, recipe=9, belt=1, speed_mm_s=800)
    until(lambda: plc.inputs.echo == 1)
    report = until(lambda: next((r for r in list(line.requests.reports) if r.announcements), None))
    assert (report.recipe_number, report.speed_mm_s, report.announcing) == (9, 800, True)
    assert report.announcements[0].plc_board_id == 0x8001_F002
    line.board(plc_board_id=0x8001_F002), line.board()
    assert plc.take()[:2] == (0x8001_F002, ACCEPT)
    assert plc.take()[:4] == (0, REJECT, 0, REASON_CODES["unannounced"])


def test_the_handshake(line, target):
    with (
        adapter(target, "--service", line.endpoint),
        ScriptedPlc(target, acknowledged=65_534) as plc,
    ):
        holds_results_until_acknowledged(line, plc)

        late = line.board()
        withdrawn = plc.result()
        line.run_past_the_gate()
        until(lambda: plc.inputs.result[:2] == (0, 0))
        until(lambda: outcomes(line)[late.board_id] == "expired")
        line.board()
        assert plc.take() == (late.board_id + 1, ACCEPT, 1, 0, withdrawn.sequence + 1)

        passes_on_what_the_plc_says(line, plc)

        line.status = None
        until(lambda: (plc.inputs.ready, plc.inputs.fault) == (0, FAULT_CODES["service"]))
        stopped = plc.inputs.heartbeat
        plc.set(announcement=2, board_id=0)
        until(lambda: plc.inputs.echo == 2)
        assert plc.inputs.heartbeat == stopped
        line.status = {"mode": "shadow"}
        until(lambda: plc.inputs.ready and plc.inputs.mode == ModeCode.SHADOW)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_handshake_with_an_independent_peer(line, protocol):
    with (
        independent_plc(protocol) as (target, peer),
        adapter(target, "--service", line.endpoint),
        ScriptedPlc(target, peer, acknowledged=65_534) as plc,
    ):
        holds_results_until_acknowledged(line, plc)
        passes_on_what_the_plc_says(line, plc)


def test_a_restarted_adapter_repeats_nothing_and_loses_nothing(line, target):
    def restarted():
        return adapter(target, "--service", line.endpoint)

    with ScriptedPlc(target, acknowledged=40) as plc:
        with restarted():
            line.board(), line.board("reject"), line.board()
            assert plc.result()[::4] == (1, 41)
            until(lambda: outcomes(line))
        plc.set(acknowledged=41)  # taken while there was no adapter to hear of it
        with restarted():
            assert plc.result()[::4] == (2, 42)
            until(lambda: 2 in outcomes(line))
        line.status = {"recipe_number": 4}  # by which the PLC can tell the next adapter's words
        with restarted():
            until(lambda: plc.inputs.recipe == 4)
            assert [plc.take()[::4], plc.take()[::4]] == [(2, 42), (3, 43)]
    assert [result.board_id for result in plc.seen] == [1, 2, 3]


def test_a_restarted_plc_is_found_again_and_gets_no_stale_result(line, target):
    with adapter(target, "--service", line.endpoint):
        with ScriptedPlc(target) as plc:
            line.board()
            plc.take()
            until(lambda: outcomes(line) == {1: "taken"})
        with ScriptedPlc(target) as plc:
            plc.wait_beats()
            line.board("reject")
            plc.take()
    assert [result[:2] for result in plc.seen] == [(2, REJECT)]


def test_simulated_verdicts_are_rejects_unless_the_line_is_declared_simulated(tmp_path, target):
    with (
        ScriptedLine(tmp_path, simulated=False) as line,
        adapter(target, "--service", line.endpoint),
        ScriptedPlc(target) as plc,
    ):
        assert line.board().verdict == "accept"
        assert plc.take()[:4] == (1, REJECT, 0, REASON_CODES["simulated"])
        assert (plc.inputs.ready, plc.inputs.fault) == (0, FAULT_CODES["simulated"])


def test_what_expired_before_the_adapter_came_is_recorded_and_never_offered(line):
    target = loopback_target("modbus")
    for _ in range(100):
        line.board()
    line.run_past_the_gate()
    line.board()
    with (
        adapter(target, "--service", line.endpoint, "--low-word-first"),
        ScriptedPlc(target) as plc,
    ):
        assert plc.take().board_id == 101 << 16
        until(lambda: outcomes(line) == dict.fromkeys(range(1, 101), "expired") | {101: "taken"})


def test_the_pattern_fires_once_and_is_never_an_accept():
    target = loopback_target("modbus")
    with (
        adapter(target, "--test-pattern", stdout=subprocess.PIPE, text=True) as process,
        ScriptedPlc(target) as plc,
    ):
        assert plc.result()[:2] == (0x1234_5678, REJECT)
        assert (plc.inputs.mode, plc.inputs.ready) == (ModeCode.TEST, 0)
        plc.take()
        assert "acknowledged it" in process.communicate(timeout=20)[0]
    assert (process.returncode, len(plc.seen)) == (0, 1)
