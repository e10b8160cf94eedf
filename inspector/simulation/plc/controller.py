"""A PLC beside the simulated belt: it runs the gate's program, and speaks the real protocol."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection

from inspector.config import Settings
from inspector.plc.codes import FromPlc, ToPlc, VerdictCode
from inspector.plc.transports.protocols import Target
from inspector.plc.transports.reconnecting import ReconnectingLink
from inspector.simulation.plc.gate_program import GateProgram, Signals
from inspector.simulation.plc.ports import open_plc_end
from inspector.simulation.plc.sensors import Sensors

FIRST_ID = 70_001  # above 16 bits, so that a wrong word order shows
_SCAN_S = 0.01
_STEP_MM = 10  # the most that the belt travels between two scans of the program


@dataclass(frozen=True)
class Linked:
    """The inspector says that it is ready."""


@dataclass(frozen=True)
class Taken:
    plc_board_id: int
    accepted: bool


@dataclass(frozen=True)
class AtGate:
    """What the gate did to a board. One without such a record was diverted: it rests that way."""

    plc_board_id: int
    edge_mm: float
    passed: bool
    why: str


PlcNews = Linked | Taken | AtGate


@dataclass(frozen=True)
class _Board:
    plc_board_id: int
    edge_mm: float
    sensed_mm: int  # a little after its edge
    seen: bool  # by the photo-eye


class SimulatedPlc:
    """Wires the program to the belt's sensors, and tells what its gate does to each board."""

    def __init__(
        self, settings: Settings, sensors: Sensors, tell: Callable[[PlcNews], None]
    ) -> None:
        self._sensors, self._tell = sensors, tell
        self._gate_mm = round(settings.belt.gate_distance_mm)
        self._board_mm = settings.simulation.board_length_mm
        self._program = GateProgram(self._gate_mm, round(self._board_mm))
        self._boards: deque[_Board] = deque()  # between the eye and the gate
        self._next_edge = max(sensors.edges - 2, 0)
        self._position_mm = int(sensors.position_mm())
        self._ready = False
        self.inputs = ToPlc()
        self.outputs = FromPlc(announcement=1)  # with no ID: "boards will be announced"

    def scan(self) -> None:
        """This process may have been held up, so the program follows the belt in small steps."""
        inputs, now_mm = self.inputs, int(self._sensors.position_mm())
        if inputs.ready and not self._ready:
            self._tell(Linked())
        self._ready = bool(inputs.ready)
        while self._position_mm != now_mm:
            self._position_mm += min(max(now_mm - self._position_mm, -_STEP_MM), _STEP_MM)
            self._run_program(ToPlc(), now_mm)  # a result must not act before it has come
        result = inputs.result
        if result.verdict and result.board_id and self._program.is_new(result):
            self._tell(Taken(result.board_id, result.verdict == VerdictCode.ACCEPT))
        self._run_program(inputs, now_mm)
        self.outputs = self._program.outputs

    def _run_program(self, inputs: ToPlc, now_mm: int) -> None:
        newest = self._next_edge
        self._admit_boards(now_mm)
        speed_mm_s = min(round(self._sensors.speed_m_s() * 1000), 0xFFFF)
        signals = Signals(self._eye_covered(), self._position_mm, speed_mm_s > 0, speed_mm_s)
        if self._next_edge != newest:  # an edge that was laid late has had its gap too
            self._program.scan(ToPlc(), signals._replace(eye_covered=False), elapsed_ms=0)
        # No time passes for the program: the simulator's own pauses are not a failed encoder.
        gate_open = self._program.scan(inputs, signals, elapsed_ms=0)
        while self._boards and self._boards[0].sensed_mm + self._gate_mm <= self._position_mm:
            board = self._boards.popleft()
            why = self._program.explain(board.plc_board_id)
            self._tell(AtGate(board.plc_board_id, board.edge_mm, gate_open, why))

    def _admit_boards(self, now_mm: int) -> None:
        while (edge_mm := self._sensors.edge_mm(self._next_edge)) and edge_mm <= self._position_mm:
            board_id, self._next_edge = FIRST_ID + self._next_edge, self._next_edge + 1
            seen = now_mm - edge_mm < self._board_mm / 4  # a PLC that stood for longer missed it
            self._boards.append(_Board(board_id, edge_mm, self._position_mm, seen))
            self._program.last_board_id = board_id - 1  # so that an ID names the simulator's board

    def _eye_covered(self) -> bool:
        """The sensors know only leading edges: a board ends at its length, or before the next."""
        if not self._boards or not (board := self._boards[-1]).seen:
            return False
        end_mm = board.edge_mm + self._board_mm
        if next_mm := self._sensors.edge_mm(self._next_edge):
            end_mm = min(end_mm, next_mm - 2 * _STEP_MM)
        return board.edge_mm <= self._position_mm < end_mm


def run_plc(settings: Settings, target: Target, sensors: Sensors, news: Connection) -> None:
    """A process's main function. As in a real PLC, the scan never waits for the network."""
    logging.disable(logging.WARNING)
    plc = SimulatedPlc(settings, sensors, news.send)

    def communicate() -> None:
        wire = ReconnectingLink(lambda: open_plc_end(target))
        while True:
            words = wire.read()
            plc.inputs = ToPlc.from_words(words) if words else ToPlc()
            wire.write(plc.outputs.words())
            time.sleep(2 * _SCAN_S)

    communication = ThreadPoolExecutor(1).submit(communicate)
    while not communication.done():
        plc.scan()
        time.sleep(_SCAN_S)
    communication.result()
