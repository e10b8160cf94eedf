"""A PLC and its gate. It does what deploy/InspectorGate.st does, over the real protocol."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection

from inspector.config import Settings
from inspector.plc.codes import BeltCode, FromPlc, ModeCode, ToPlc, VerdictCode, following
from inspector.plc.protocols import Target
from inspector.plc.wire import Wire
from inspector.simulation.plc_ports import open_plc_end
from inspector.simulation.sensors import Sensors

FIRST_ID = 70_001  # above 16 bits, so that a wrong word order shows
_SCAN_S = 0.01


@dataclass(frozen=True)
class Linked:
    """The inspector says that it is ready."""


@dataclass(frozen=True)
class Taken:
    plc_board_id: int
    accepted: bool


@dataclass(frozen=True)
class AtGate:
    """A board that the PLC has no such record for was diverted: the gate rests that way."""

    plc_board_id: int
    edge_mm: float
    passed: bool
    why: str


PlcNews = Linked | Taken | AtGate


@dataclass
class _Tracked:
    edge_mm: float
    verdict: int = VerdictCode.NONE


class _Program:
    def __init__(self, settings: Settings, sensors: Sensors, news: Connection) -> None:
        self._settings, self._sensors, self._news = settings, sensors, news
        # A PLC that stood still for longer has lost track, and lets its gate divert.
        self._late_mm = settings.simulation.board_length_mm / 4
        self._tracked: dict[int, _Tracked] = {}
        self._next_edge = max(sensors.edges - 2, 0)
        self._bypass = self._ready = False
        self.inputs = ToPlc()
        self.outputs = FromPlc(announcement=1)  # with no ID: "boards will be announced"

    def scan(self) -> None:
        inputs, position_mm = self.inputs, self._sensors.position_mm()
        moving = self._sensors.moving()
        outputs = self.outputs._replace(
            heartbeat=following(self.outputs.heartbeat),
            belt=BeltCode.RUNNING if moving else BeltCode.STOPPED,
            speed_mm_s=min(round(self._sensors.speed_m_s() * 1000), 0xFFFF),
        )
        if inputs.mode:
            self._bypass = inputs.mode == ModeCode.SHADOW
        if inputs.ready and not self._ready:
            self._news.send(Linked())
        self._ready = bool(inputs.ready)
        while (edge_mm := self._sensors.edge_mm(self._next_edge)) and edge_mm <= position_mm:
            board_id, self._next_edge = FIRST_ID + self._next_edge, self._next_edge + 1
            if position_mm - edge_mm < self._late_mm:
                self._tracked[board_id] = _Tracked(edge_mm)
                announcement = following(outputs.announcement)
                outputs = outputs._replace(announcement=announcement, board_id=board_id)
        self._work_gate(position_mm)
        if (result := inputs.result).sequence not in (0, outputs.acknowledged):
            outputs = outputs._replace(acknowledged=result.sequence)
            if result.verdict and result.board_id:
                self._news.send(Taken(result.board_id, result.verdict == VerdictCode.ACCEPT))
                if (board := self._tracked.get(result.board_id)) and not board.verdict:
                    board.verdict = result.verdict
        self.outputs = outputs

    def _work_gate(self, position_mm: float) -> None:
        for board_id, board in list(self._tracked.items()):
            if (past_mm := position_mm - board.edge_mm - self._settings.belt.gate_distance_mm) >= 0:
                del self._tracked[board_id]
                passed = self._bypass or board.verdict == VerdictCode.ACCEPT
                why = ("no result in time", "accepted", "rejected")[board.verdict]
                if past_mm < self._late_mm:
                    why = "gate bypassed" if self._bypass else why
                    self._news.send(AtGate(board_id, board.edge_mm, passed, why))


def run_plc(settings: Settings, target: Target, sensors: Sensors, news: Connection) -> None:
    """A process's main function. As in a real PLC, the scan never waits for the network."""
    logging.disable(logging.WARNING)
    program = _Program(settings, sensors, news)

    def communicate() -> None:
        wire = Wire(lambda: open_plc_end(target))
        while True:
            words = wire.read()
            program.inputs = ToPlc.from_words(words) if words else ToPlc()
            wire.write(program.outputs.words())
            time.sleep(2 * _SCAN_S)

    communication = ThreadPoolExecutor(1).submit(communicate)
    while not communication.done():
        program.scan()
        time.sleep(_SCAN_S)
    communication.result()
