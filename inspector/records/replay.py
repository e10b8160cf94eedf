"""Judge stored boards again, by another recipe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Literal

from inspector.protocol.messages import Defect, Face, Message, Result, Verdict
from inspector.records.archive import archived_boards
from inspector.records.corrections import Corrections, faces_judged_by
from inspector.records.journal.reader import Reader
from inspector.records.journal.tallies import recipe_name
from inspector.records.learning_boards import judged_board
from inspector.records.marks import Correction, area_px, shared_px
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey
from inspector.runtime.processes import in_parallel
from inspector.runtime.workers import ALONE
from inspector.vision.classification.classifier import Box
from inspector.vision.faces import join_faces
from inspector.vision.grading.rules import SHAPES
from inspector.vision.pipeline import Inspector


class Replayed(Message):
    """`was` is by the recipe that it is compared with, or else as the board passed."""

    board_id: int
    was_recipe: str
    was: Literal["accept", "reject"]
    was_reason: str
    verdict: Literal["accept", "reject"]
    reason: str
    score: float
    flipped: bool
    corrected: Literal["good", "bad"] | None  # what a person said of the board
    marked: bool = False
    unmet: tuple[str, ...] = ()  # where it differs from the board's marks, in words
    was_right: bool = False

    @property
    def is_marked(self) -> bool:
        return self.marked or self.corrected is not None

    @property
    def against_correction(self) -> bool:
        wrong = self.corrected == ("bad" if self.verdict == "accept" else "good")
        return wrong or bool(self.unmet)


def archived(records: Path, recipe: str | None) -> Iterator[Verdict]:
    """The unmarked boards that this recipe judged, or with None any, the newest first."""
    marked, reader = set(Corrections(records).board_ids()), Reader(records)
    boards = (judged_board(reader, at) for at in archived_boards(records) if at not in marked)
    return (board for board in boards if board and _faces(board, recipe))


def marked_boards(records: Path, recipe: str | None) -> list[int]:
    corrections = Corrections(records)
    board_ids = (board.board_id for board, _ in corrections.marked() if _faces(board, recipe))
    return list(filter(corrections.images, board_ids))


def _faces(board: Verdict, recipe: str | None) -> list[Face]:
    return faces_judged_by(board, recipe or recipe_name(board.recipe))


def stored_boards(records: Path, recipe: str | None, most: int | None) -> list[int]:
    """The marked boards that this recipe judged, then its latest others. None means any, or all."""
    latest = islice(archived(records, recipe), most)
    return [*marked_boards(records, recipe), *(each.board_id for each in latest)]


def replay(
    records: Path,
    board_ids: Sequence[int],
    inspector: Inspector,
    against: Inspector | None = None,
    recipe: str | None = None,
) -> Iterator[Replayed | InputError]:
    """A face that another `recipe` judged is left out."""
    corrections, reader = Corrections(records), Reader(records)

    def judge(board_id: int) -> Replayed | InputError | None:
        passed, paths = judged_board(reader, board_id), corrections.images(board_id)
        faces = (_faces(passed, recipe) or ["top"]) if passed else []
        if not (passed and (paths := {face: paths[face] for face in faces if face in paths})):
            return None  # the archive has let it go meanwhile
        try:
            images = {face: read_grey(path) for face, path in paths.items()}
            size = passed.order.size if passed.order else None
            now = judged(images, inspector.for_size(size))
            was = judged(images, against.for_size(size)) if against else passed
        except InputError as error:
            return error if corrections.image(board_id) else None
        correction = corrections.of(board_id)
        marks = (m for m in correction.marks if m.face in paths or m.mistake == "false_reject")
        correction = correction.model_copy(update={"marks": tuple(marks)})
        return Replayed(
            board_id=board_id,
            was_recipe=was.recipe,
            was=was.verdict,
            was_reason=was.reason,
            verdict=now.verdict,
            reason=now.reason,
            score=now.score,
            flipped=now.verdict != was.verdict,
            corrected={None: None, True: "good", False: "bad"}[correction.is_good],
            marked=bool(correction.marks),
            unmet=tuple(dict.fromkeys(unmet_marks(now, correction, passed))),
            was_right=not any(unmet_marks(was, correction, passed)),
        )

    return filter(None, in_parallel(judge, board_ids, inspector.workers.count))


def judged(images: Mapping[Face, Image], inspector: Inspector) -> Result:
    alone = replace(inspector, workers=ALONE)
    seen = {face: alone.inspect(image, whole_in_view=True) for face, image in images.items()}
    if len(seen) > 1:
        return join_faces(seen["top"], seen["bottom"])
    ((face, inspection),) = seen.items()
    defects = (defect.model_copy(update={"face": face}) for defect in inspection.result.defects)
    return inspection.result.model_copy(update={"defects": tuple(defects)})


def unmet_marks(result: Result, correction: Correction, passed: Verdict) -> Iterator[str]:
    """How a result differs from what people said of the board as it `passed`."""
    if correction.is_good and result.verdict == "reject":
        yield "rejects this good board"
    all_found = True
    for mark in correction.marks:
        box_px = mark.box_px if mark.defect is None else passed.defects[mark.defect].box_px
        if box_px is None:
            continue
        found, kind = _defect_at(result, mark.face, box_px), mark.kind.replace("_", " ")
        if not mark.kind:
            if found:
                yield "finds what is not a defect"
        elif not found:
            all_found = False
            yield f"misses the {kind}"
        elif found.kind.casefold() != mark.kind.casefold():
            yield f"calls the {kind} {found.kind.replace('_', ' ')}"
    if correction.is_good is False and all_found and result.verdict == "accept":
        yield "finds the defect, but the rules accept it"


def _defect_at(result: Result, face: Face, box_px: Box) -> Defect | None:
    there = (
        defect
        for defect in result.defects
        if defect.face == face and defect.shape in SHAPES and shared_px(defect.box_px, box_px)
    )
    return max(
        there, key=lambda d: shared_px(d.box_px, box_px) ** 2 / area_px(d.box_px), default=None
    )
