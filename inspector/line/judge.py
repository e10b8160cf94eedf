"""Give every captured board exactly one outcome: its score in time, or a fault."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from inspector.acquisition.assembler import Capture
from inspector.acquisition.slots import BoardSlots
from inspector.arrays import Image
from inspector.config import Settings
from inspector.images import png_bytes
from inspector.messages import Fault, Result
from inspector.scoring.board import Inspection, Inspector

log = logging.getLogger(__name__)

_LAST_WAIT_S = 2.0


@dataclass(frozen=True)
class Outcome:
    board_id: int
    capture: Capture
    result: Result
    map_png: bytes
    image: Image | None  # the slot, if it has passed to the receiver, who must release it


@dataclass(frozen=True)
class _Pending:
    board_id: int
    capture: Capture
    scoring: Future[tuple[Result, bytes]] | None
    last_pulse: int  # after this one the board may be at the gate


class Judge:
    """Scores boards one after another on its own thread. The board slots bound its queue."""

    def __init__(
        self, settings: Settings, inspector: Inspector, slots: BoardSlots, wake: Callable[[], None]
    ) -> None:
        self._settings = settings
        self._inspector = inspector
        self._slots = slots
        self._wake = wake
        self._thread = ThreadPoolExecutor(1, "judge")
        self._pending: list[_Pending] = []
        self._boards = 0

    def submit(self, capture: Capture) -> None:
        scoring = None
        if capture.fault is None and capture.image is not None:
            scoring = self._thread.submit(self._score, capture.image)
            scoring.add_done_callback(lambda _: self._wake())
        gate_rows = self._settings.belt.gate_distance_mm / self._settings.image.mm_per_px_along
        # Pulse N comes as row (N + 1) * strip_rows reaches the cameras.
        last_pulse = int((capture.leading_row + gate_rows) // self._settings.cameras.strip_rows) - 2
        self._boards += 1
        self._pending.append(_Pending(self._boards, capture, scoring, last_pulse))

    def outcomes(self, latest_pulse: int) -> Iterator[Outcome]:
        """Whatever is decided by now, in the order of the boards."""
        while self._pending:
            board = self._pending[0]
            if latest_pulse > board.last_pulse:
                board.capture.spoil(Fault.DEADLINE, "not scored before it reached the gate")
            elif board.scoring and not board.scoring.done() and board.capture.fault is None:
                return
            yield self._decide(self._pending.pop(0))

    def close(self, latest_pulse: int) -> Iterator[Outcome]:
        scorings = [board.scoring for board in self._pending if board.scoring]
        wait(scorings, _LAST_WAIT_S)
        for board in self._pending:
            if board.scoring and not board.scoring.done():
                board.capture.spoil(Fault.SHUTDOWN, "the service stopped before it was scored")
        yield from self.outcomes(latest_pulse)
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _score(self, image: Image) -> tuple[Result, bytes]:
        return _encoded(self._inspector.inspect(image, whole_in_view=True))

    def _decide(self, board: _Pending) -> Outcome:
        capture, scoring, slot = board.capture, board.scoring, board.capture.image
        if scoring and capture.fault is None:
            if (error := scoring.exception()) is None:
                return Outcome(board.board_id, capture, *scoring.result(), slot)
            log.error("board %d could not be scored", board.board_id, exc_info=error)
            capture.spoil(Fault.SCORING_ERROR, f"scoring failed: {error!r}")
        if scoring and slot is not None and not scoring.cancel() and not scoring.done():
            # The workers still read this slot, so it is theirs until they finish.
            held, slot = slot, None
            scoring.add_done_callback(lambda _: self._slots.release(held))
        refusal = self._inspector.refuse(
            self._settings.image_shape, capture.fault or Fault.SCORING_ERROR, capture.reason
        )
        return Outcome(board.board_id, capture, *_encoded(refusal), slot)


def _encoded(inspection: Inspection) -> tuple[Result, bytes]:
    return inspection.result, png_bytes(inspection.defect_map)
