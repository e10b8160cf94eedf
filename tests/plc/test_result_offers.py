"""Which results a PLC is offered, with the belt and the clock in the test's hands."""

from itertools import pairwise

import pytest

from inspector.plc.codes import REASON_CODES, FromPlc, ModeCode, VerdictCode, result_words
from inspector.plc.handshake import Handshake
from inspector.protocol.messages import Status
from inspector.protocol.requests import Answer
from inspector.service.tracking.next_board import NextBoard
from tests.support.services import receive, service
from tests.support.verdicts import verdict

ACCEPT, REJECT = VerdictCode.ACCEPT, VerdictCode.REJECT


def board(number=1, **fields):
    """Boards of 2.5 m, one after another, with the gate 20 m away."""
    at_mm = 2600 * (number - 1)
    place = {"belt_mm": at_mm, "gate_mm": at_mm + 20_000, "next_end_mm": at_mm + 5100}
    names = {"board_id": number, "sequence": number}
    return verdict(verdict="accept", grade="A").model_copy(update=place | names | fields)


class Bench:
    def __init__(self, announcing=False):
        self.told, self.plc = [], FromPlc(announcement=int(announcing))
        self.handshake, self._now_s = Handshake("plc", self.told.append), 0.0
        self.status()

    def status(self, **fields):
        usual = {"boot_id": "b", "sequence": 0, "mode": "live", "simulated": False, "ready": True}
        usual |= {"fault": None, "heartbeat_s": 1, "recipe_number": 0, "declared_simulated": True}
        self.handshake.hear_status(Status.model_construct(**usual | fields), self._now_s)

    def offer_at(self, belt_mm, plc_speaks=True):
        for _ in range(3):
            now_s = self._now_s = self._now_s + 0.01
            answer = Answer(boot_id="b", sequence=0, clock_s=0, belt_mm=belt_mm, speed_m_s=0)
            self.handshake.travel.hear(answer, now_s, now_s)
            if plc_speaks:
                self.plc = self.plc._replace(heartbeat=self.plc.heartbeat + 1)
                self.handshake.plc.hear(self.plc, now_s, now_s)
            result = self.handshake.step(now_s).result
        return result[:2]

    def outcomes(self):
        return [(each.board_id, each.outcome) for each in self.told]


@pytest.mark.parametrize("fields", [{}, {"next_end_mm": None, "length_mm": 2550}])
@pytest.mark.parametrize("linked", [True, False])
def test_a_result_is_withdrawn_where_the_next_board_can_end(fields, linked):
    bench = Bench()
    bench.handshake.add(board(**fields))
    assert bench.offer_at(5000) == (1, ACCEPT)
    if not linked:
        bench.handshake.plc.lose()
    assert bench.offer_at(5100, plc_speaks=linked) == (0, 0)
    assert bench.outcomes() == [(1, "offered"), (1, "expired")]


def test_a_late_result_is_never_offered_and_the_log_gives_the_remedy(caplog):
    bench = Bench()
    bench.handshake.add(board())
    assert bench.offer_at(5100) == (0, 0)
    assert bench.outcomes() == [(1, "expired")]
    assert "announce its boards" in caplog.text


def test_the_verdict_of_a_shorter_next_board_withdraws_the_result():
    bench = Bench()
    bench.handshake.add(board())
    assert bench.offer_at(3000) == (1, ACCEPT)
    bench.handshake.add(board(2, verdict="reject"))
    assert bench.offer_at(3500) == (2, REJECT)


def test_a_replayed_result_waits_for_the_later_ones():
    bench = Bench()
    bench.status(sequence=2)
    bench.handshake.add(board())
    assert bench.offer_at(3500) == (0, 0)
    bench.handshake.add(board(2))
    assert bench.offer_at(3500) == (2, ACCEPT)
    assert bench.outcomes() == [(1, "expired"), (2, "offered")]


def test_a_plc_that_announces_gets_its_results_up_to_the_gate():
    bench = Bench(announcing=True)
    for number in 1, 2:
        bench.handshake.add(board(number, plc_board_id=70 + number))
    assert bench.offer_at(19_000, plc_speaks=False) == (0, 0)
    assert bench.offer_at(19_000) == (71, ACCEPT)


def test_the_next_board_is_taken_to_be_as_short_as_any_accepted_lately():
    next_board = NextBoard()
    assert next_board.earliest_end_mm((0, 6000), 6100, None) == 12_100
    assert next_board.earliest_end_mm((0, 6000), 7000, seen_end_mm=6900) == 6900
    next_board.add_accepted((0, 3000))
    assert next_board.earliest_end_mm((4000, 10_000), 10_400, None) == 13_400
    for _ in range(100):
        next_board.add_accepted((0, 6000))
    assert next_board.earliest_end_mm((0, 6000), 0, None) == 12_000


def test_the_service_says_where_the_next_board_can_end(tmp_path):
    with service(tmp_path, simulation={"defective_share": 0}) as (_, socket):
        first, second = next(
            pair
            for pair in pairwise(receive(socket, b"verdict")[0] for _ in range(50))
            if not any(each["fault"] for each in pair)
        )
    assert first["belt_mm"] + 1100 < first["next_end_mm"] < second["belt_mm"] + 620


@pytest.mark.parametrize(
    ("given", "reason"), [({"mode": "shadow"}, "shadow"), ({"simulated": True}, "simulated")]
)
def test_an_accept_from_before_a_restart_does_not_go_out_as_live(given, reason):
    assert result_words(board(**given), False, 1) == (1, REJECT, 0, REASON_CODES[reason], 1)
    queued, offered = Bench(), Bench()
    queued.status(boot_id="restarted")
    queued.offer_at(3000)
    queued.handshake.add(board(**given))
    assert queued.offer_at(3000) == (1, REJECT)
    offered.status(**given)
    offered.handshake.add(board(**given))
    assert offered.offer_at(3000) == (1, ACCEPT)
    offered.status(boot_id="restarted")
    assert offered.offer_at(3000) == (0, 0)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, (ACCEPT, 1, 0)),
        ({"barred": "untaught"}, (REJECT, 0, REASON_CODES["untaught"])),
        ({"verdict": "reject", "grade": "C", "cause": "spot"}, (REJECT, 3, REASON_CODES["spot"])),
        ({"verdict": "reject", "grade": "C"}, (REJECT, 3, REASON_CODES["other"])),
        ({"verdict": "reject", "fault": "blurred"}, (REJECT, 0, REASON_CODES["blurred"])),
    ],
)
def test_the_words_translate_the_refusal(fields, words):
    assert result_words(board(**fields), False, 1, ModeCode.SHADOW)[1:4] == words
