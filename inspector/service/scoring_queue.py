"""Give every board exactly one outcome: the scores of its faces in time, or a fault."""

import bisect
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import pairwise

from inspector.acquisition.assembly.slots import BoardSlots
from inspector.config import Settings
from inspector.protocol.messages import Face, Fault, Result
from inspector.runtime.arrays import Image
from inspector.service.changeover.runs import Changeover, Run
from inspector.service.scoring import Scored, board_result, refused, score
from inspector.service.tracking.faces import Board
from inspector.vision.pipeline import Inspector

log = logging.getLogger(__name__)

_LAST_WAIT_S = 2.0
_STALL_S = 10.0


@dataclass(frozen=True)
class Outcome:
    board: Board
    run: Run
    faces: dict[Face, Scored]
    submitted_s: float  # of its last face
    objection: tuple[Fault, str] | None  # why no face was scored

    @property
    def result(self) -> Result:
        result = board_result(self.faces)
        return result.with_fault(*self.objection) if self.objection else result

    @property
    def exposed_s(self) -> float:
        return max(seen.capture.exposed_s for seen in self.board.faces.values())

    @property
    def images(self) -> dict[Face, Image]:
        images = ((face, seen.capture.image) for face, seen in self.board.faces.items())
        return {face: image for face, image in images if image is not None}

    def stages_s(self, published_s: float) -> dict[str, float]:
        """Of the face that was scored last."""
        scored_s = [each.scored_s for each in self.faces.values() if each.scored_s]
        if len(scored_s) < len(self.faces):
            return {}
        times_s = self.exposed_s, self.submitted_s, *max(scored_s), published_s
        spans_s = (end_s - start_s for start_s, end_s in pairwise(times_s))
        return dict(zip(("acquire", "queue", "score", "publish"), spans_s, strict=True))


@dataclass
class _Pending:
    board: Board
    run: Run
    gate_mm: float
    submitted_s: dict[Face, float] = field(default_factory=dict)
    # Each begins once its image and the board's recipes are there.
    scorings: dict[Face, Future[Scored]] = field(default_factory=dict)

    objection: tuple[Fault, str] | None = None  # why no face will be scored

    def is_decided(self, face: Face) -> bool:
        return bool(self.board.fault(face)) or (
            face in self.scorings and self.scorings[face].done()
        )


class ScoringQueue:
    """Scores faces one after another on its own thread. The board slots bound its queue."""

    def __init__(
        self,
        settings: Settings,
        changeover: Changeover,
        slots: Mapping[Face, BoardSlots],
        wake: Callable[[], None],
    ) -> None:
        self._settings, self._faces = settings, settings.faces
        self._changeover = changeover
        self._slots = slots
        self._wake = wake
        self._thread = ThreadPoolExecutor(1, "scoring")
        self._pending: list[_Pending] = []
        self._scoring_since_s: float | None = None

    @property
    def waiting(self) -> list[Board]:
        return [each.board for each in self._pending]

    @property
    def stalled(self) -> bool:
        since_s = self._scoring_since_s
        return since_s is not None and time.monotonic() - since_s > _STALL_S

    def submit(self, board: Board, run: Run) -> None:
        gate_mm = board.ends_mm[0] + self._settings.belt.gate_distance_mm
        bisect.insort(self._pending, _Pending(board, run, gate_mm), key=lambda each: each.gate_mm)
        self._start_scoring()

    def outcomes(self, belt_mm: float) -> Iterator[Outcome]:
        """Whatever is decided by now, in the order of the boards."""
        self._start_scoring()
        while self._pending:
            first = self._pending[0]
            if not (first.board.awaits_bottom or first.scorings or first.run.inspectors):
                first.objection = self._lack_of_recipe(first, belt_mm)
            if belt_mm > first.gate_mm and not first.objection:
                late = [face for face in self._faces if not first.is_decided(face)]
                for face in late or self._faces:
                    first.board.spoil(face, Fault.DEADLINE, "not scored before it reached the gate")
            elif not (first.objection or all(map(first.is_decided, self._faces))):
                return
            self._pending.pop(0).board.has_verdict = True
            faces = {face: self._scored(first, face) for face in self._faces}
            submitted_s = max(first.submitted_s.values())
            yield Outcome(first.board, first.run, faces, submitted_s, first.objection)

    def close(self, belt_mm: float) -> Iterator[Outcome]:
        wait(
            [scoring for each in self._pending for scoring in each.scorings.values()], _LAST_WAIT_S
        )
        for each in self._pending:
            for face in (face for face in self._faces if not each.is_decided(face)):
                each.board.spoil(face, Fault.SHUTDOWN, "the service stopped before it was scored")
        yield from self.outcomes(belt_mm)
        self._thread.shutdown(wait=False, cancel_futures=True)

    def refuse(
        self, run: Run, face: Face, fault: Fault, reason: str, length_mm: float = 0.0
    ) -> Scored:
        choice, image = run.choice.faces.get(face), self._settings.image
        inspector = (run.inspectors or {}).get(face) or (choice and choice.inspector)
        shape = (
            image.rows_for(round(length_mm / image.mm_per_px_along)),
            self._settings.image_shape[1],
        )
        scored = refused(inspector or self._changeover.inspectors[face], shape, fault, reason)
        if choice and (decor := choice.new_decor):  # it counts under the recipe that it is to have
            named = {"recipe": decor.folder.name, "rules": ""}
            return scored._replace(result=scored.result.model_copy(update=named))
        return scored

    def _start_scoring(self) -> None:
        for each in self._pending:
            for face, seen in each.board.faces.items():
                each.submitted_s.setdefault(face, time.monotonic())
                image = seen.capture.image
                if face not in each.scorings and not seen.capture.fault and image is not None:
                    each.run.tend()
                    if inspectors := each.run.inspectors:
                        scoring = self._thread.submit(self._score, inspectors[face], image)
                        scoring.add_done_callback(lambda _: self._wake())
                        each.scorings[face] = scoring

    def _lack_of_recipe(self, first: _Pending, belt_mm: float) -> tuple[Fault, str] | None:
        """For the first board in the queue, so that every earlier one has been kept by now."""
        choice, settings = first.run.choice, self._settings
        for face in self._faces:
            if own := first.board.fault(face):  # the other face is of no use for learning either
                return own[0], f"{face}: {own[1]}" if self._faces[1:] else own[1]
        if choice.problem:
            return Fault.RECIPE, choice.problem
        if not (choice.settled and (decor := choice.new_decor)):
            return None
        learning, words = decor.status, f"learning decor {decor.code}"
        if not learning.teaching:
            return Fault.LEARNING, f"{words}: board {learning.boards + 1} of {learning.needed}"
        # It waits for the teaching while it can still be scored, and costs no board its slot.
        late = belt_mm + settings.strip_mm > first.gate_mm
        whole = sum(not board.awaits_bottom for board in self.waiting)
        if late or whole >= settings.line.board_slots - 1:
            return Fault.LEARNING, f"{words}: its recipe was not ready in time"
        return None

    def _score(self, inspector: Inspector, image: Image) -> Scored:
        started_s = self._scoring_since_s = time.monotonic()
        try:
            return score(inspector, image)._replace(scored_s=(started_s, time.monotonic()))
        finally:
            self._scoring_since_s = None

    def _scored(self, pending: _Pending, face: Face) -> Scored:
        board, scoring = pending.board, pending.scorings.get(face)
        if scoring:  # the slot is the workers' until they finish
            scoring.cancel()
            scoring.add_done_callback(lambda _: self._slots[face].release())
        elif face in board.faces and board.faces[face].capture.image is not None:
            self._slots[face].release()
        if scoring and not board.fault(face):
            if (error := scoring.exception()) is None:
                return scoring.result()
            log.error("a board could not be scored", exc_info=error)
            board.spoil(face, Fault.SCORING_ERROR, f"scoring failed: {error!r}")
        objection = board.fault(face) or pending.objection
        assert objection
        return self.refuse(pending.run, face, *objection, board.ends_mm[1] - board.ends_mm[0])
