"""See each new decor through: keep its boards, teach it, and then judge those boards."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from inspector.acquisition.assembly.strips import Seam
from inspector.config import Settings
from inspector.protocol.messages import Face, Learning, Verdict
from inspector.recipes.storage import split_version
from inspector.recipes.version_folders import version_numbers
from inspector.runtime.arrays import Image
from inspector.runtime.errors import LineError
from inspector.service.learning.jobs import Judged, Setback, judge, teach_decor
from inspector.service.learning.kept_boards import KeptBoard, KeptBoards, KeptFace
from inspector.service.learning.process import TeachingProcess
from inspector.teaching.few_boards import LEAST_BOARDS

log = logging.getLogger(__name__)

MOST_BOARDS = 20  # natural timber's ten, and as many bad ones
_MOST_KEPT = 60  # new faces on the disk, of all decors together
_MOST_UNWRITTEN = 4
_JUDGED_AT_ONCE = 3  # so that the next decor's teaching never waits long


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


class FaceToKeep(NamedTuple):
    recipe: NewDecor | Path  # the folder, if this face's is known already
    seams: tuple[Seam, ...]
    image: Image

    @property
    def facts(self) -> KeptFace:
        recipe, seams = self.recipe, tuple(seam.name for seam in self.seams)
        if isinstance(recipe, Path):
            return KeptFace(decor=recipe.name, recipe=recipe, seams=seams)
        return KeptFace(decor=recipe.code, recipe=recipe.folder, seams=seams)


class Learner:
    """Belongs to the service's loop, and never waits."""

    def __init__(self, settings: Settings, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._kept = KeptBoards(Path(settings.records.folder))
        self._process = TeachingProcess(settings)
        self._disk = ThreadPoolExecutor(1, "learning")
        self._writes: deque[tuple[list[NewDecor], KeptBoard, Future[None]]] = deque()
        self._judging: tuple[list[KeptBoard], Future[list[Judged]]] | None = None
        self._decors: dict[Path, NewDecor] = {}  # the one that ran longest ago first
        for board in self._kept.left_over():
            for face in board.faces.values():
                self._decor(face.decor, face.recipe).boards.append(board)
        for decor in self._decors.values():
            decor.taught = bool(version_numbers(split_version(decor.folder)[0]))
        self._may_teach = settings.line.learn_decors

    @property
    def unfinished(self) -> set[Path]:
        """The folders of the recipes that were begun, and are not taught yet."""
        return {folder for folder, decor in self._decors.items() if not decor.taught}

    def begin(self, code: str, folder: Path) -> NewDecor:
        """Goes on from the boards of an earlier run of this decor, unless those failed."""
        decor = self._decor(code, folder)
        if decor.failure or decor.taught:
            self._drop(decor.boards)
            del self._decors[folder]
            decor = self._decor(code, folder)
        elif decor.teaching is None:
            self._drop([board for board in decor.boards if board.expired])
        log.info("decor %s has no recipe, and is learnt from its first boards", code)
        self._process.prepare()
        return decor

    def has_recipe(self, folder: Path) -> None:
        """Whoever taught it, the boards that were kept for it can now be judged."""
        if decor := self._decors.get(folder):
            decor.taught, decor.failure, decor.trouble = True, "", ""

    def keep(self, verdict: Verdict, faces: Mapping[Face, FaceToKeep]) -> None:
        """Every face, since a board is judged whole. The images must stay as they are."""
        decors = [each.recipe for each in faces.values() if isinstance(each.recipe, NewDecor)]
        for decor in decors:
            self._decors.pop(decor.folder, None)
            self._decors[decor.folder] = decor
        if len(self._writes) >= _MOST_UNWRITTEN:
            for decor in decors:
                decor.trouble = "its boards come faster than the disk takes them"
            return
        if not self._make_room(decors):
            return
        board = KeptBoard(
            board_id=verdict.board_id,
            faces={face: each.facts for face, each in faces.items()},
            size=verdict.order.size if verdict.order else None,
            kept_s=time.time(),
        )
        images = {face: each.image for face, each in faces.items()}
        self._writes.append((decors, board, self._disk.submit(self._kept.write, board, images)))
        self._process.prepare()
        for decor in decors:
            decor.boards.append(board)
            self._teach_if_due(decor)

    def tend(self) -> None:
        while self._writes and self._writes[0][2].done():
            decors, board, write = self._writes.popleft()
            if error := write.exception():
                why = getattr(error, "strerror", error)
                for decor in decors:
                    decor.trouble = f"a board could not be kept: {why}"
                self._drop([board])
        for decor in list(self._decors.values()):
            if decor.teaching and decor.teaching.done():
                self._hear_teaching(decor, decor.teaching)
            self._teach_if_due(decor)
            if decor.taught and not decor.boards:
                del self._decors[decor.folder]
            elif decor.taught and self._judging is None:
                boards = list(filter(self._has_recipes, decor.boards))[:_JUDGED_AT_ONCE]
                if boards:
                    self._judging = boards, self._submit(judge, boards)
        self._process.tend()

    def judged(self) -> Iterator[tuple[KeptBoard, Judged]]:
        """Each board leaves the disk once the caller has had it."""
        if self._judging is None or not self._judging[1].done():
            return
        (boards, judging), self._judging = self._judging, None
        try:
            yield from zip(boards, judging.result(), strict=True)
        except LineError as error:
            log.error("boards %s stay unjudged: %s", [each.board_id for each in boards], error)
        self._drop(boards)

    def close(self) -> None:
        self._process.close()
        self._disk.shutdown(wait=False)

    def _decor(self, code: str, folder: Path) -> NewDecor:
        return self._decors.setdefault(folder, NewDecor(code, folder))

    def _has_recipes(self, board: KeptBoard) -> bool:
        return self.unfinished.isdisjoint(face.recipe for face in board.faces.values())

    def _submit[Done](self, job: Callable[..., Done], *arguments: object) -> Future[Done]:
        written = self._writes[-1][2] if self._writes else None
        future = self._process.submit(job, *arguments, after=written)
        future.add_done_callback(lambda _: self._wake())
        return future

    def _teach_if_due(self, decor: NewDecor) -> None:
        idle = not (decor.taught or decor.failure or decor.teaching)
        if self._may_teach and idle and len(decor.boards) >= decor.needed:
            decor.tried, decor.trouble = len(decor.boards), ""
            decor.teaching = self._submit(teach_decor, decor.folder, decor.boards[:MOST_BOARDS])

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

    def _make_room(self, running: list[NewDecor]) -> bool:
        while sum(len(decor.boards) for decor in self._decors.values()) >= _MOST_KEPT:
            idle = (d for d in self._decors.values() if not (d.taught or d.teaching))
            if (oldest := next(idle, None)) is None or oldest in running:
                return False
            self._drop(oldest.boards)
            del self._decors[oldest.folder]
        return True

    def _drop(self, boards: list[KeptBoard]) -> None:
        self._disk.submit(self._kept.remove, list(boards))
        for decor in self._decors.values():
            decor.boards = [board for board in decor.boards if board not in boards]
