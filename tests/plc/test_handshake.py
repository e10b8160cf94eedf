"""Timing, with the clock in the test's hands."""

import re

import pytest

from inspector.plc.codes import FAULT_CODES, REASON_CODES, FromPlc, result_words
from inspector.plc.handshake import Handshake
from inspector.plc.plc_state import PlcState
from inspector.protocol.messages import Fault
from inspector.protocol.requests import Answer
from tests.support.paths import ROOT
from tools.scripted_line import ScriptedLine


@pytest.fixture(scope="module")
def verdict(tmp_path_factory):
    with ScriptedLine(tmp_path_factory.mktemp("line")) as line:
        return line.board().model_copy(update={"gate_mm": 5000, "simulated": False})


def offered_until_s(verdict, **belt):
    """The service falls silent with the board 5 m from the gate."""
    handshake = Handshake("plc", lambda _: None)
    answer = Answer(boot_id=verdict.boot_id, sequence=1, clock_s=0, belt_mm=0, speed_m_s=1)
    handshake.travel.hear(answer, 0, 0)
    handshake.add(verdict)
    shown = []
    for tick in range(600):
        handshake.plc.hear(FromPlc(tick, **belt), tick / 10, tick / 10)
        shown += [tick / 10] * bool(handshake.step(tick / 10).result.verdict)
    return shown[-1]


@pytest.mark.parametrize(
    ("belt", "seconds"),
    [({}, 5), ({"belt": 1, "speed_mm_s": 2000}, 2.5), ({"belt": 1}, 5), ({"belt": 2}, 60)],
)
def test_a_result_expires_by_the_belts_travel(verdict, belt, seconds):
    assert offered_until_s(verdict, **belt) == pytest.approx(seconds, abs=0.2)


def test_ids_wrap_without_becoming_zero(verdict):
    ids = [2**32 - 1, 2**32, 2**32 + 1]
    boards = [verdict.model_copy(update={"board_id": board_id}) for board_id in ids]
    assert [result_words(each, False, 1).board_id for each in boards] == [2**32 - 1, 1, 2]


def test_an_announcement_that_was_held_up_is_dated_from_before_the_hold_up():
    watch = PlcState()
    watch.hear(FromPlc(1, announcement=4, board_id=40), 0.0, 0.0)  # there before we were
    for beat, at_s in (2, 0.1), (3, 0.2), (4, 5.0):
        watch.hear(FromPlc(beat, announcement=4, board_id=40), at_s, at_s)
    watch.hear(FromPlc(90, announcement=5, board_id=41), 5.01, 5.01)
    assert list(watch.sightings) == [(41, 0.2, 5.01)]


def test_a_sequence_that_is_written_before_its_id_waits_for_it():
    watch, words = (
        PlcState(),
        [(1, 0)] * 4 + [(2, 0), (2, 50), (3, 50), (3, 50), (3, 51), (3, 52), (4, 52)],
    )
    for beat, (announcement, board_id) in enumerate(words):
        watch.hear(FromPlc(beat, announcement=announcement, board_id=board_id), beat, beat)
    assert [(each.plc_board_id, each.latest_s) for each in watch.sightings] == [
        (50, 5),
        (51, 8),
        (52, 10),
    ]


def test_a_paired_board_never_goes_out_under_our_own_id(verdict):
    assert result_words(verdict.model_copy(update={"plc_board_id": 7}), False, 1).board_id == 7


def test_every_code_is_documented():
    page = (ROOT / "docs/plc.md").read_text()
    assert set(Fault) <= set(REASON_CODES)
    for name, code in (*FAULT_CODES.items(), *REASON_CODES.items()):
        assert re.search(rf"\b{code}( \|)? `{name}`", page), name
