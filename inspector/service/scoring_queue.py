"""Give every captured board exactly one outcome: its score in time, or a fault."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from inspector.acquisition.assembly.assembler import Capture
from inspector.acquisition.assembly.slots import BoardSlots
from inspector.config import Settings
from inspector.protocol.messages import Fault, Result
from inspector.runtime.arrays import Image
from inspector.runtime.images import png_bytes
from inspector.service.changeover import Changeover
from inspector.vision.grading.rules import Size
from inspector.vision.pipeline import Inspection, Inspector

log = logging.getLogger(__name__)

_LAST_WAIT_S = 2.0
_STALL_S = 10.0


class Scored(NamedTuple):
    result: Result
    map_png: bytes
    tone_share: float
    size: Size  # that its recipe asks for
    scored_s: tuple[float, float] | None = None  # from and until


@dataclass(frozen=True)
class Outcome:
    capture: Capture
    scored: Scored
    submitted_s: float
    image: Image | None  # the slot, if it has passed to the receiver, who must release it

    def stages_s(self, published_s: float) -> dict[str, float]:
        if self.scored.scored_s is None:
            return {}
        times_s = self.capture.exposed_s, self.submitted_s, *self.scored.scored_s, published_s
        spans_s = (end_s - start_s for start_s, end_s in pairwise(times_s))
        return dict(zip(("acquire", "queue", "score", "publish"), spans_s, strict=True))


@dataclass(frozen=True)
class _Pending:
    capture: Capture
    scoring: Future[Scored] | None
    gate_mm: float
    submitted_s: float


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

    def submit(self, capture: Capture) -> None:
        leading_mm = capture.leading_row * self._settings.image.mm_per_px_along
        submitted_s = time.monotonic()
        scoring, loading = None, self._changeover.for_board(leading_mm)
        if capture.fault is None and capture.image is not None:
            scoring = self._thread.submit(self._score, capture.image, loading)
            scoring.add_done_callback(lambda _: self._wake())
        gate_mm = leading_mm + self._settings.belt.gate_distance_mm
        self._pending.append(_Pending(capture, scoring, gate_mm, submitted_s))

    def outcomes(self, belt_mm: float) -> Iterator[Outcome]:
        """Whatever is decided by now, in the order of the boards."""
        while self._pending:
            board = self._pending[0]
            if belt_mm > board.gate_mm:
                board.capture.spoil(Fault.DEADLINE, "not scored before it reached the gate")
            elif board.scoring and not board.scoring.done() and board.capture.fault is None:
                return
            yield self._outcome(self._pending.pop(0))

    def close(self, belt_mm: float) -> Iterator[Outcome]:
        scorings = [board.scoring for board in self._pending if board.scoring]
        wait(scorings, _LAST_WAIT_S)
        for board in self._pending:
            if board.scoring and not board.scoring.done():
                board.capture.spoil(Fault.SHUTDOWN, "the service stopped before it was scored")
        yield from self.outcomes(belt_mm)
        self._thread.shutdown(wait=False, cancel_futures=True)

    def refuse(self, fault: Fault, reason: str) -> Scored:
        inspector = self._changeover.inspector
        return _encoded(inspector.refuse(self._settings.image_shape, fault, reason), inspector)

    def _score(self, image: Image, loading: Future[Inspector]) -> Scored:
        started_s = self._scoring_since_s = time.monotonic()
        try:
            if error := loading.exception():
                return self.refuse(Fault.RECIPE, str(error))
            inspector = loading.result()
            scored = _encoded(inspector.inspect(image, whole_in_view=True), inspector)
            return scored._replace(scored_s=(started_s, time.monotonic()))
        finally:
            self._scoring_since_s = None

    def _outcome(self, board: _Pending) -> Outcome:
        capture, scoring, slot = board.capture, board.scoring, board.capture.image
        if scoring and capture.fault is None:
            if (error := scoring.exception()) is None:
                return Outcome(capture, scoring.result(), board.submitted_s, slot)
            log.error("a board could not be scored", exc_info=error)
            capture.spoil(Fault.SCORING_ERROR, f"scoring failed: {error!r}")
        if scoring and slot is not None and not scoring.cancel() and not scoring.done():
            # The workers still read this slot, so it is theirs until they finish.
            held, slot = slot, None
            scoring.add_done_callback(lambda _: self._slots.release(held))
        refusal = self.refuse(capture.fault or Fault.SCORING_ERROR, capture.reason)
        return Outcome(capture, refusal, board.submitted_s, slot)


def _encoded(inspection: Inspection, inspector: Inspector) -> Scored:
    map_png, size = png_bytes(inspection.defect_map), inspector.recipe.rules.size
    return Scored(inspection.result, map_png, inspection.tone_share, size)
