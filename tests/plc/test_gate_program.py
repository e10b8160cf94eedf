"""deploy/InspectorGate.st itself, run scan by scan, and the simulated PLC's copy of it."""

import random
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from inspector.plc.codes import FromPlc, ModeCode, ResultWords, ToPlc, VerdictCode, following
from inspector.simulation.plc.controller import FIRST_ID, AtGate, SimulatedPlc
from inspector.simulation.plc.gate_program import GateProgram, Signals
from tests.support.helpers import small
from tests.support.paths import ROOT
from tests.support.structured_text import FunctionBlock

SOURCE = ROOT / "deploy/InspectorGate.st"
GATE_MM, LONGEST_MM, STEP_MM, SCAN_MS = 2000, 1000, 20, 20
ACCEPT, REJECT = VerdictCode.ACCEPT, VerdictCode.REJECT


class StructuredText:
    """With the interface of GateProgram."""

    def __init__(self, eye_to_gate_mm, longest_board_mm):
        self.block = FunctionBlock(SOURCE)
        self.block.variables.update(
            EyeToGateMm=eye_to_gate_mm,
            BoardLengthMm=longest_board_mm,
            AllowBypass=True,
            AllowTests=True,
        )

    def scan(self, inputs, signals, elapsed_ms):
        self.block.variables["ToPlc"].update(enumerate(inputs.words()))
        names = "PhotoEye", "BeltMm", "BeltRunning", "BeltSpeedMmS"
        self.block.scan(elapsed_ms, **dict(zip(names, signals, strict=True)))
        return bool(self.block.variables["PassGate"])

    @property
    def outputs(self):
        return FromPlc.from_words(tuple(self.block.variables["FromPlc"].values()))


@pytest.fixture(params=[StructuredText, GateProgram])
def program(request):
    return request.param(GATE_MM, LONGEST_MM)


@dataclass(frozen=True)
class Board:
    edge_mm: int
    length_mm: int
    verdict: int | None  # None if the photo-eye misses it

    def lies_at(self, belt_mm, inset_mm=0):
        return inset_mm <= belt_mm - self.edge_mm < self.length_mm - inset_mm


def forward(start_mm, end_mm):
    return list(range(start_mm, end_mm, STEP_MM if end_mm > start_mm else -STEP_MM))


def sort(program, boards, path_mm=None, count=lambda at_mm: at_mm, mode=ModeCode.LIVE):
    """What becomes of each board: passed, diverted, or caught by a gate that moves under it."""
    inputs, gate, answered = ToPlc(mode=mode), {board: set() for board in boards}, 0
    for at_mm in path_mm or forward(0, boards[-1].edge_mm + GATE_MM + 2 * LONGEST_MM):
        seen = [each for each in boards if each.verdict is not None and each.lies_at(at_mm)]
        signals = Signals(bool(seen), count(at_mm) % 2**32, True, 1000)
        is_open = program.scan(inputs, signals, SCAN_MS)
        if seen and program.outputs.board_id != answered:
            answered, sequence = program.outputs.board_id, following(inputs.result.sequence)
            inputs = inputs._replace(result=ResultWords(answered, seen[0].verdict, 0, 0, sequence))
        for board in boards:
            if board.lies_at(at_mm - GATE_MM, inset_mm=2 * STEP_MM):
                gate[board].add("passed" if is_open else "diverted")
    return [ends.pop() if len(ends) == 1 else "caught" for ends in gate.values()]


def in_a_row(*verdicts):
    return [Board(100 + 1100 * at, 1000, verdict) for at, verdict in enumerate(verdicts)]


def test_only_accepted_boards_pass(program):
    ends = sort(program, in_a_row(ACCEPT, REJECT, ACCEPT, ACCEPT, VerdictCode.NONE))
    assert ends == ["passed", "diverted", "passed", "passed", "diverted"]


# The first board is in the gate from 2100 to 3100 mm.
@pytest.mark.parametrize(
    "count",
    [
        pytest.param(lambda at_mm: at_mm + 90_000 if at_mm < 2600 else at_mm - 2600, id="reset"),
        pytest.param(lambda at_mm: at_mm - 90_000 if at_mm < 2600 else at_mm - 2600, id="high"),
        pytest.param(lambda at_mm: (at_mm - 2600) % 2**16, id="16 bits"),
        pytest.param(lambda at_mm: (at_mm - 2600) % 2**31, id="31 bits"),
        pytest.param(lambda at_mm: at_mm - 2600, id="32 bits"),
        pytest.param(lambda at_mm: at_mm % 650, id="each turn of the wheel"),
    ],
)
def test_a_count_that_wraps_or_is_reset_sorts_no_board_wrongly(program, count):
    ends = sort(program, in_a_row(ACCEPT, REJECT, ACCEPT), count=count)
    assert ends == ["passed", "diverted", "passed"]


@pytest.mark.parametrize(
    "count",
    [
        pytest.param(lambda at_mm: min(at_mm, 2200), id="for good"),
        pytest.param(lambda at_mm: 2200 if 2200 < at_mm < 2900 else at_mm, id="then catches up"),
        pytest.param(lambda at_mm: at_mm * 997 if 2200 < at_mm < 2900 else at_mm, id="nonsense"),
    ],
)
def test_a_count_that_fails_shuts_the_gate(program, count):
    assert sort(program, in_a_row(ACCEPT, REJECT, None), count=count)[1:] == ["diverted"] * 2


def test_an_untracked_board_behind_a_short_accepted_one_is_diverted(program):
    boards = [Board(100, 300, ACCEPT), Board(500, 400, None), Board(1000, 1000, ACCEPT)]
    assert sort(program, boards) == ["passed", "diverted", "passed"]


def test_a_board_that_touches_an_accepted_one_of_full_length_is_diverted(program):
    assert sort(program, [Board(100, 1000, ACCEPT), Board(1100, 1000, REJECT)]) == [
        "passed",
        "diverted",
    ]


@pytest.mark.parametrize("turn_mm", [400, 1300, 3300])
def test_a_belt_that_backs_up_announces_each_board_once(program, turn_mm):
    path_mm = forward(0, turn_mm) + forward(turn_mm, turn_mm - 400) + forward(turn_mm - 400, 5500)
    ends = sort(program, in_a_row(ACCEPT, REJECT, ACCEPT), path_mm)
    assert (ends, program.outputs.board_id) == (["passed", "diverted", "passed"], 3)


def test_a_shadow_accept_does_not_open_a_gate_that_has_gone_live(program):
    boards = in_a_row(ACCEPT)
    sort(program, boards, forward(0, 1500), mode=ModeCode.SHADOW)
    assert sort(program, boards, forward(1500, 3500)) == ["diverted"]


def test_the_key_switches_rule_shadow_mode_and_simulated_verdicts():
    for mode, switch in (ModeCode.SHADOW, "AllowBypass"), (ModeCode.SIMULATED, "AllowTests"):
        for allowed, end in (True, "passed"), (False, "diverted"):
            program = StructuredText(GATE_MM, LONGEST_MM)
            program.block.variables[switch] = allowed
            assert sort(program, in_a_row(ACCEPT), mode=mode) == [end]


def test_the_simulated_plc_does_what_the_structured_text_does():
    chance = random.Random(0)
    theirs, ours = StructuredText(600, 300), GateProgram(600, 300)
    count_mm, step_mm, covered, inputs, openings = 0, 20, False, ToPlc(mode=ModeCode.LIVE), 0
    for _ in range(6000):
        if chance.random() < 0.03:
            step_mm = chance.choice([20, 20, 20, 45, 0, -15])
        count_mm = chance.randrange(2**32) if chance.random() < 0.01 else count_mm + step_mm
        covered ^= chance.random() < 0.1
        if chance.random() < 0.2:
            board_id = max(ours.outputs.board_id - chance.randrange(3), 0)
            result = ResultWords(board_id, chance.choice([0, 1, 1, 2]), 0, 0, chance.randrange(9))
            inputs = ToPlc(result=result, mode=chance.choices(range(4), [1, 20, 1, 2])[0])
        signals = Signals(covered, count_mm % 2**32, chance.random() < 0.98, abs(step_mm) * 50)
        elapsed_ms = chance.choices([20, 80, 1000], [500, 20, 1])[0]
        is_open = ours.scan(inputs, signals, elapsed_ms)
        assert theirs.scan(inputs, signals, elapsed_ms) == is_open
        assert theirs.outputs[1:] == ours.outputs[1:]  # all but the heartbeat
        openings += is_open and inputs.mode == ModeCode.LIVE
    assert openings > 200


def at_the_simulated_gate(edges_mm, path_mm, laid_ahead_mm=500):
    """Every board that the PLC announces is accepted."""
    belt, news = SimpleNamespace(at_mm=0, edges=0, speed_m_s=lambda: 1.0), []
    belt.position_mm = lambda: belt.at_mm
    plc = SimulatedPlc(small(belt={"gate_distance_mm": GATE_MM}), belt, news.append)
    for belt.at_mm in path_mm:
        belt.edge_mm = dict(enumerate(e for e in edges_mm if e <= belt.at_mm + laid_ahead_mm)).get
        plc.scan()
        result = ResultWords(plc.outputs.board_id, ACCEPT, 1, 0, plc.outputs.announcement)
        plc.inputs = ToPlc(result=result, mode=ModeCode.LIVE)
    return [each for each in news if isinstance(each, AtGate)]


def test_the_simulated_plc_tells_what_its_gate_does_to_a_board_that_it_missed():
    path_mm = forward(0, 360) + forward(700, 3400)  # it stands still as the second comes
    assert at_the_simulated_gate([100, 400, 1200], path_mm) == [
        AtGate(FIRST_ID, 100, True, "accepted"),
        AtGate(FIRST_ID + 1, 400, False, "not tracked"),
        AtGate(FIRST_ID + 2, 1200, True, "accepted"),
    ]


def test_the_simulated_plc_sees_a_short_board_that_the_simulator_lays_late():
    ends = at_the_simulated_gate([100, 400], forward(0, 2600), laid_ahead_mm=-40)
    assert [each.passed for each in ends] == [True, True]
