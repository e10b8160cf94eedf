"""The tracking and the gate of deploy/InspectorGate.st, which gives the reason for each step.
The tests hold the two to the same outputs. `AllowBypass` and `AllowTests` are on.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from inspector.plc.codes import (
    BeltCode,
    FromPlc,
    ModeCode,
    ResultWords,
    ToPlc,
    VerdictCode,
    following,
)

_SLOTS = 32
_LEAST_GAP_MM = 100
_EDGE_MM = 50
_FORGET_MM = 100_000
_BRIDGED_MS = 50
_UNCOUNTED_MS = 1000


class Signals(NamedTuple):
    eye_covered: bool
    belt_count_mm: int
    belt_running: bool
    speed_mm_s: int


@dataclass
class _Tracked:
    board_id: int
    past_eye_mm: int = 0
    length_mm: int = 0
    measuring: bool = True
    verdict: int = VerdictCode.NONE
    reached_gate: bool = False


class GateProgram:
    def __init__(self, eye_to_gate_mm: int, longest_board_mm: int) -> None:
        self._eye_to_gate_mm, self._longest_board_mm = eye_to_gate_mm, longest_board_mm
        self._boards: deque[_Tracked] = deque(maxlen=_SLOTS)
        self._count_mm = self._step_mm = self._backed_up_mm = self._uncounted_ms = 0
        self._jumped, self._eye_was_covered = False, True
        self._mode: int = ModeCode.UNKNOWN
        self.last_board_id = 0
        self.outputs = FromPlc(announcement=1)

    def scan(self, inputs: ToPlc, signals: Signals, elapsed_ms: int) -> bool:
        """True while the gate is open."""
        self._mode = inputs.mode or self._mode
        self.outputs = self.outputs._replace(
            heartbeat=following(self.outputs.heartbeat),
            belt=BeltCode.RUNNING if signals.belt_running else BeltCode.STOPPED,
            speed_mm_s=signals.speed_mm_s,
        )
        self._follow_belt(signals, elapsed_ms)
        self._watch_eye(signals.eye_covered)
        board_passes = self._work_gate()
        self._take(inputs.result)
        return board_passes or self._mode == ModeCode.SHADOW

    def is_new(self, result: ResultWords) -> bool:
        return result.sequence not in (0, self.outputs.acknowledged)

    def explain(self, board_id: int) -> str:
        """Why the gate treats this board as it does."""
        if self._mode == ModeCode.SHADOW:
            return "gate bypassed"
        for board in self._boards:
            if board.board_id == board_id:
                return ("no result in time", "accepted", "rejected")[board.verdict]
        return "not tracked"

    def _follow_belt(self, signals: Signals, elapsed_ms: int) -> None:
        self._uncounted_ms += elapsed_ms
        step_mm = (signals.belt_count_mm - self._count_mm + 2**31) % 2**32 - 2**31
        jumped = abs(step_mm) > max(_LEAST_GAP_MM, signals.speed_mm_s * _BRIDGED_MS // 1000)
        unbridged = jumped and (self._jumped or self._uncounted_ms > _BRIDGED_MS)
        if unbridged or self._uncounted_ms >= _UNCOUNTED_MS:
            self._boards.clear()
        if step_mm or not signals.belt_running:
            self._uncounted_ms = 0
        if not jumped:
            self._step_mm = step_mm
        self._count_mm, self._jumped = signals.belt_count_mm, jumped
        self._backed_up_mm = max(self._backed_up_mm - self._step_mm, 0)
        while self._boards and self._boards[0].past_eye_mm - self._eye_to_gate_mm > _FORGET_MM:
            self._boards.popleft()
        for board in self._boards:
            board.past_eye_mm += self._step_mm

    def _watch_eye(self, covered: bool) -> None:
        if not self._backed_up_mm:
            if covered and not self._eye_was_covered:
                self.last_board_id = self.last_board_id % 0xFFFF_FFFF + 1
                self._boards.append(_Tracked(self.last_board_id))
                self.outputs = self.outputs._replace(
                    announcement=following(self.outputs.announcement), board_id=self.last_board_id
                )
            self._eye_was_covered = covered
        if self._boards and (newest := self._boards[-1]).measuring:
            if covered:
                newest.length_mm = max(newest.length_mm, newest.past_eye_mm)
            elif newest.past_eye_mm > _EDGE_MM:
                newest.measuring = False

    def _work_gate(self) -> bool:
        board_passes = False
        for board in self._boards:
            if (past_gate_mm := board.past_eye_mm - self._eye_to_gate_mm) >= 0:
                board.reached_gate = True
                in_gate = past_gate_mm <= min(board.length_mm, self._longest_board_mm)
                board_passes |= in_gate and board.verdict == VerdictCode.ACCEPT
        return board_passes

    def _take(self, result: ResultWords) -> None:
        if not self.is_new(result):
            return
        self.outputs = self.outputs._replace(acknowledged=result.sequence)
        if self._mode in (ModeCode.LIVE, ModeCode.SIMULATED):
            for board in self._boards:
                if board.board_id == result.board_id and not (board.verdict or board.reached_gate):
                    board.verdict = result.verdict
