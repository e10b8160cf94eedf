"""See each new decor through: keep its boards, teach it, and then judge those boards."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from inspector.acquisition.assembly.strips import Seam
from inspector.config import Settings
from inspector.protocol.messages import Learning, Verdict
from inspector.recipes.version_folders import version_numbers
from inspector.runtime.arrays import Image
from inspector.runtime.errors import LineError
from inspector.service.learning.jobs import Setback, judge, teach_decor
from inspector.service.learning.kept_boards import KeptBoard, KeptBoards
from inspector.service.learning.process import TeachingProcess
from inspector.service.scoring import Scored
from inspector.teaching.few_boards import LEAST_BOARDS

log = logging.getLogger(__name__)

MOST_BOARDS = 20  # natural timber's ten, and as many bad ones
_MOST_KEPT = 60  # on the disk, of all decors together
_MOST_UNWRITTEN = 4
_JUDGED_AT_ONCE = 3  # so that the next decor's teaching never waits long

Done = TypeVar("Done")


@dataclass(eq=False)
class NewDecor:
    code: str
    folder: Path
    boards: list[KeptBoard] = field(default_factory=list)  # that have yet to be judged
    needed: int = LEAST_BOARDS
    tried: int = 0  # boards that the latest teaching had
    teaching: Future[Setback | None] | None = None
    taught: bool = False
    failure: str = ""  # why it was given up
    trouble: str = ""  # what the line lacks to go on with it

    @property
    def status(self) -> Learning:
        teaching = self.taught or self.teaching is not None
        return Learning(
            decor=self.code, boards=len(self.boards), needed=self.needed, teaching=teaching
        )


class Learner:
    """Belongs to the service's loop, and never waits."""

    def __init__(self, settings: Settings, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._kept = KeptBoards(Path(settings.records.folder))
        self._process = TeachingProcess(settings)
        self._disk = ThreadPoolExecutor(1, "learning")
        self._writes: deque[tuple[NewDecor, KeptBoard, Future[None]]] = deque()
        self._judging: tuple[list[KeptBoard], Future[list[Scored]]] | None = None
        self._decors: dict[Path, NewDecor] = {}  # the one that ran longest ago first
        for board in self._kept.left_over():
            self._decor(board.decor, board.recipe).boards.append(board)
        for decor in self._decors.values():
            decor.taught = bool(version_numbers(decor.folder))
        self._may_teach = settings.line.learn_decors

    def begin(self, code: str, folder: Path) -> NewDecor:
        """Goes on from the boards of an earlier run of this decor, unless those failed."""
        decor = self._decor(code, folder)
        if decor.failure or decor.taught:
            self._drop(decor, decor.boards)
            del self._decors[folder]
            decor = self._decor(code, folder)
        elif decor.teaching is None:
            self._drop(decor, [board for board in decor.boards if board.expired])
        log.info("decor %s has no recipe, and is learnt from its first boards", code)
        self._process.prepare()
        return decor

    def has_recipe(self, folder: Path) -> None:
        """Whoever taught it, the boards that were kept for it can now be judged."""
        if decor := self._decors.get(folder):
            decor.taught, decor.failure, decor.trouble = True, "", ""

    def keep(
        self, decor: NewDecor, verdict: Verdict, seams: tuple[Seam, ...], image: Image
    ) -> None:
        """Takes a copy."""
        self._decors.pop(decor.folder, None)
        self._decors[decor.folder] = decor
        if len(self._writes) >= _MOST_UNWRITTEN:
            decor.trouble = "its boards come faster than the disk takes them"
            return
        if not self._make_room(decor):
            return
        board = KeptBoard(
            board_id=verdict.board_id,
            decor=decor.code,
            recipe=decor.folder,
            size=verdict.order.size if verdict.order else None,
            seams=tuple(seam.name for seam in seams),
            kept_s=time.time(),
        )
        decor.boards.append(board)
        self._writes.append(
            (decor, board, self._disk.submit(self._kept.write, board, image.copy()))
        )
        self._process.prepare()
        self._teach_if_due(decor)

    def tend(self) -> None:
        while self._writes and self._writes[0][2].done():
            decor, board, write = self._writes.popleft()
            if error := write.exception():
                decor.trouble = f"a board could not be kept: {getattr(error, 'strerror', error)}"
                self._drop(decor, [board])
        for decor in list(self._decors.values()):
            if decor.teaching and decor.teaching.done():
                self._hear_teaching(decor, decor.teaching)
            self._teach_if_due(decor)
            if decor.taught and not decor.boards:
                del self._decors[decor.folder]
            elif decor.taught and self._judging is None:
                boards = decor.boards[:_JUDGED_AT_ONCE]
                self._judging = boards, self._submit(judge, boards)
        self._process.tend()

    def judged(self) -> Iterator[tuple[KeptBoard, Scored]]:
        """Each board leaves the disk once the caller has had it."""
        if self._judging is None or not self._judging[1].done():
            return
        (boards, judging), self._judging = self._judging, None
        try:
            yield from zip(boards, judging.result(), strict=True)
        except LineError as error:
            log.error("boards %s stay unjudged: %s", [each.board_id for each in boards], error)
        if decor := self._decors.get(boards[0].recipe):
            self._drop(decor, boards)

    def close(self) -> None:
        self._process.close()
        self._disk.shutdown(wait=False)

    def _decor(self, code: str, folder: Path) -> NewDecor:
        return self._decors.setdefault(folder, NewDecor(code, folder))

    def _submit(self, job: Callable[..., Done], boards: list[KeptBoard]) -> Future[Done]:
        written = self._writes[-1][2] if self._writes else None
        future = self._process.submit(job, boards, after=written)
        future.add_done_callback(lambda _: self._wake())
        return future

    def _teach_if_due(self, decor: NewDecor) -> None:
        idle = not (decor.taught or decor.failure or decor.teaching)
        if self._may_teach and idle and len(decor.boards) >= decor.needed:
            decor.tried, decor.trouble = len(decor.boards), ""
            decor.teaching = self._submit(teach_decor, decor.boards[:MOST_BOARDS])

    def _hear_teaching(self, decor: NewDecor, teaching: Future[Setback | None]) -> None:
        decor.teaching = None
        try:
            setback = teaching.result()
        except LineError as error:
            setback = Setback(str(error), of_the_line=True)
        if setback is None or decor.taught:
            log.info("decor %s is learnt, as recipe %s", decor.code, decor.folder.name)
            decor.taught, decor.trouble = True, ""
            return
        why = " ".join(setback.why.split())
        log.warning("decor %s is not learnt from %d boards: %s", decor.code, decor.tried, why)
        if decor.tried >= MOST_BOARDS:
            decor.failure = (
                f"decor {decor.code} could not be learnt from {MOST_BOARDS} boards. Teach it on "
                f"the console, or ask for it again to start afresh. The cause: {why}"
            )
        decor.trouble = why if setback.of_the_line else ""
        # One more board seldom mends a failed self-test, and each try holds a board back.
        wanted = setback.needed if setback.needed or setback.of_the_line else 2 * decor.tried
        decor.needed = min(max(wanted, decor.tried + 1), MOST_BOARDS)

    def _make_room(self, running: NewDecor) -> bool:
        while sum(len(decor.boards) for decor in self._decors.values()) >= _MOST_KEPT:
            idle = (d for d in self._decors.values() if not (d.taught or d.teaching))
            if (oldest := next(idle, running)) is running:
                return False
            self._drop(oldest, oldest.boards)
            del self._decors[oldest.folder]
        return True

    def _drop(self, decor: NewDecor, boards: list[KeptBoard]) -> None:
        self._disk.submit(self._kept.remove, list(boards))
        decor.boards = [board for board in decor.boards if board not in boards]
