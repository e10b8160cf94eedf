"""Give every captured board exactly one outcome: its score in time, or a fault."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import pairwise

from inspector.acquisition.assembly.assembler import Capture
from inspector.acquisition.assembly.slots import BoardSlots
from inspector.config import Settings
from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Image
from inspector.service.changeover.runs import Changeover, Run
from inspector.service.scoring import Scored, refused, score
from inspector.vision.pipeline import Inspector

log = logging.getLogger(__name__)

_LAST_WAIT_S = 2.0
_STALL_S = 10.0


@dataclass(frozen=True)
class Outcome:
    capture: Capture
    run: Run
    scored: Scored
    submitted_s: float
    image: Image | None  # the slot, if it has passed to the receiver, who must release it

    def stages_s(self, published_s: float) -> dict[str, float]:
        if self.scored.scored_s is None:
            return {}
        times_s = self.capture.exposed_s, self.submitted_s, *self.scored.scored_s, published_s
        spans_s = (end_s - start_s for start_s, end_s in pairwise(times_s))
        return dict(zip(("acquire", "queue", "score", "publish"), spans_s, strict=True))


@dataclass
class _Pending:
    capture: Capture
    run: Run
    gate_mm: float
    submitted_s: float
    scoring: Future[Scored] | None = None  # begins once its recipe is there


class ScoringQueue:
    """Scores boards one after another on its own thread. The board slots bound its queue."""

    def __init__(
        self,
        settings: Settings,
        changeover: Changeover,
        slots: BoardSlots,
        wake: Callable[[], None],
    ) -> None:
        self._settings = settings
        self._changeover = changeover
        self._slots = slots
        self._wake = wake
        self._thread = ThreadPoolExecutor(1, "scoring")
        self._pending: list[_Pending] = []
        self._scoring_since_s: float | None = None

    @property
    def waiting(self) -> list[Capture]:
        return [board.capture for board in self._pending]

    @property
    def stalled(self) -> bool:
        since_s = self._scoring_since_s
        return since_s is not None and time.monotonic() - since_s > _STALL_S

    def submit(self, capture: Capture, run: Run) -> None:
        leading_mm = capture.leading_row * self._settings.image.mm_per_px_along
        gate_mm = leading_mm + self._settings.belt.gate_distance_mm
        self._pending.append(_Pending(capture, run, gate_mm, time.monotonic()))
        self._start_scoring()

    def outcomes(self, belt_mm: float) -> Iterator[Outcome]:
        """Whatever is decided by now, in the order of the boards."""
        self._start_scoring()
        while self._pending:
            board = self._pending[0]
            if board.scoring is None:
                self._refuse_without_recipe(board, belt_mm)
            if belt_mm > board.gate_mm:
                board.capture.spoil(Fault.DEADLINE, "not scored before it reached the gate")
            elif board.capture.fault is None and not (board.scoring and board.scoring.done()):
                return
            yield self._outcome(self._pending.pop(0))

    def close(self, belt_mm: float) -> Iterator[Outcome]:
        scorings = [board.scoring for board in self._pending if board.scoring]
        wait(scorings, _LAST_WAIT_S)
        for board in self._pending:
            if not (board.scoring and board.scoring.done()):
                board.capture.spoil(Fault.SHUTDOWN, "the service stopped before it was scored")
        yield from self.outcomes(belt_mm)
        self._thread.shutdown(wait=False, cancel_futures=True)

    def refuse(self, run: Run, fault: Fault, reason: str) -> Scored:
        inspector = run.inspector or self._changeover.inspector
        scored = refused(inspector, self._settings.image_shape, fault, reason)
        if decor := run.choice.new_decor:  # it counts under the recipe that it is to have
            named = {"recipe": decor.folder.name, "rules": ""}
            return scored._replace(result=scored.result.model_copy(update=named))
        return scored

    def _start_scoring(self) -> None:
        for board in self._pending:
            image = board.capture.image
            if board.scoring is None and board.capture.fault is None and image is not None:
                board.run.tend()
                if inspector := board.run.inspector:
                    board.scoring = self._thread.submit(self._score, inspector, image)
                    board.scoring.add_done_callback(lambda _: self._wake())

    def _refuse_without_recipe(self, board: _Pending, belt_mm: float) -> None:
        """For the first board in the queue, so that every earlier one has been kept by now."""
        choice, settings = board.run.choice, self._settings
        if choice.problem:
            board.capture.spoil(Fault.RECIPE, choice.problem)
        elif decor := choice.new_decor:
            # It waits for the teaching while it can still be scored, and costs no board its slot.
            late = belt_mm + settings.strip_mm > board.gate_mm
            crowded = len(self._pending) >= settings.line.board_slots - 1
            learning, words = decor.status, f"learning decor {decor.code}"
            if not learning.teaching:
                number = f"board {learning.boards + 1} of {learning.needed}"
                board.capture.spoil(Fault.LEARNING, f"{words}: {number}")
            elif late or crowded:
                board.capture.spoil(Fault.LEARNING, f"{words}: its recipe was not ready in time")

    def _score(self, inspector: Inspector, image: Image) -> Scored:
        started_s = self._scoring_since_s = time.monotonic()
        try:
            return score(inspector, image)._replace(scored_s=(started_s, time.monotonic()))
        finally:
            self._scoring_since_s = None

    def _outcome(self, board: _Pending) -> Outcome:
        capture, scoring, slot = board.capture, board.scoring, board.capture.image
        if scoring and capture.fault is None:
            if (error := scoring.exception()) is None:
                return Outcome(capture, board.run, scoring.result(), board.submitted_s, slot)
            log.error("a board could not be scored", exc_info=error)
            capture.spoil(Fault.SCORING_ERROR, f"scoring failed: {error!r}")
        if scoring and slot is not None and not scoring.cancel() and not scoring.done():
            # The workers still read this slot, so it is theirs until they finish.
            held, slot = slot, None
            scoring.add_done_callback(lambda _: self._slots.release(held))
        refusal = self.refuse(board.run, capture.fault or Fault.SCORING_ERROR, capture.reason)
        return Outcome(capture, board.run, refusal, board.submitted_s, slot)
