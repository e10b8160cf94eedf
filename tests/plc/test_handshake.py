"""Timing, with the clock in the test's hands."""

import re

import pytest

from inspector.config import PlcSettings
from inspector.plc.codes import FAULT_CODES, REASON_CODES, FromPlc, result_words
from inspector.plc.handshake import Handshake
from inspector.plc.plc_state import PlcState
from inspector.protocol.messages import Fault
from inspector.protocol.requests import Announcement, Answer
from inspector.service.tracking.announcements import Tracking
from inspector.service.tracking.odometer import Odometer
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


class Triggers:
    def __init__(self):
        self.times_s = []
        self.time_s = self.times_s.__getitem__

    def latest(self):
        return len(self.times_s) - 1


def tracking(*announced_s, stop_at_s=99):
    """At 1 m/s with the eye 1 m ahead, a board announced at t seconds is at t + 1 metres."""
    triggers = Triggers()
    odometer = Odometer(triggers, 500, 0.0)
    triggers.times_s += [s / 2 + 100 * (s / 2 > stop_at_s) for s in range(1, 60)]
    odometer.update()
    tracker = Tracking(PlcSettings(photo_eye_mm=1000), odometer)
    for number, at_s in enumerate(announced_s, 1):
        earliest_s, latest_s = at_s if isinstance(at_s, tuple) else (at_s - 0.1, at_s)
        heard = Announcement(
            boot_id="", plc_board_id=number, earliest_s=earliest_s, latest_s=latest_s
        )
        tracker.announce(heard), tracker.announce(heard)
    return tracker


def pairs(tracker, *leading_mm):
    pairings = [tracker.pair(at_mm, at_mm + 2500, True) for at_mm in leading_mm]
    return [pairing.plc_board_id or pairing.fault for pairing in pairings]


def test_one_missed_board_shifts_no_id():
    tracker = tracking(2, 4.6, 7.2, 12.4)
    assert pairs(tracker, 3000, 8200, 10_800, 13_400) == [1, 3, "unannounced", 4]
    assert tracker.unseen(5000) == []
    assert [unseen.plc_board_id for unseen in tracker.unseen(20_000)] == [2]
    assert tracker.unseen(20_000) == []


@pytest.mark.parametrize("announced", [(2, 2.1), ((1.9, 4.7),)])
def test_two_candidates_are_a_fault(announced):
    tracker = tracking(*announced, 7.2)
    first, second, third = pairs(tracker, 3000, 5600, 8200)
    assert (first, third) == ("ambiguous", len(announced) + 1)
    assert second in ("ambiguous", "unannounced")
    assert tracker.unseen(20_000) == []


def test_an_announcement_from_before_the_start_pairs_with_nothing():
    assert pairs(tracking(-3), 1300) == ["ambiguous"]


@pytest.mark.parametrize("announced_s", [2.05, 102.45])
def test_a_belt_that_stops_between_triggers_keeps_its_pairs(announced_s):
    tracker = tracking(announced_s, 104.9, stop_at_s=2.2)
    assert pairs(tracker, 1000 + announced_s % 100 * 1000, 5900) == [1, 2]


def test_every_code_is_documented():
    page = (ROOT / "docs/plc.md").read_text()
    assert set(Fault) <= set(REASON_CODES)
    for name, code in (*FAULT_CODES.items(), *REASON_CODES.items()):
        assert re.search(rf"\b{code}( \|)? `{name}`", page), name
