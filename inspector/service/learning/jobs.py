"""The heavy work of learning a decor, which the teaching process does."""

import shutil
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from inspector.config import Settings
from inspector.protocol.messages import Face, Fault, time_now
from inspector.recipes.catalogue import CODES
from inspector.recipes.reviews import Review, review_of, write_review
from inspector.recipes.storage import check_target, existing_rules, load_line_recipe, save_recipe
from inspector.recipes.version_folders import RULES, version_numbers
from inspector.runtime.errors import InputError, writing
from inspector.runtime.files import move, write_whole
from inspector.runtime.workers import Workers
from inspector.service.learning.kept_boards import KeptBoard, KeptBoards
from inspector.service.scoring import Scored, for_board, refused, score
from inspector.teaching.good_boards import Method, Teaching, teach
from inspector.teaching.network.training import Training
from inspector.teaching.samples import Sample
from inspector.teaching.screening import TooFewBoards
from inspector.vision.pipeline import Inspector


class Setback(NamedTuple):
    """Why there is no recipe yet."""

    why: str
    needed: int = 0  # boards, if the teaching can tell
    of_the_line: bool = False  # the boards are not to blame


class Judged(NamedTuple):
    faces: dict[Face, Scored]
    is_lone: bool  # part of its paper is in the recipe from this board alone, with any defect


def warm_up(settings: Settings, workers: Workers) -> None:
    Inspector(settings.image.pitch, workers).warm_up()


def teach_decor(
    settings: Settings, workers: Workers, folder: Path, boards: list[KeptBoard]
) -> Setback | None:
    """None once the boards' recipe is in its folder, having passed its self-test."""
    kept = KeptBoards(Path(settings.records.folder))
    if version_numbers(folder):  # a person was quicker
        return None
    samples = [
        Sample(_name(each), partial(kept.image, each, each.face_for(folder))) for each in boards
    ]
    try:
        check_target(folder)
        rules = existing_rules(folder)
    except InputError as error:
        return Setback(str(error), of_the_line=True)
    method = Method(training=Training(steps=0))  # a network would take minutes
    try:
        teaching = teach(samples, settings.image.pitch, workers=workers, method=method, rules=rules)
    except TooFewBoards as error:
        return Setback(str(error), error.needed)
    except InputError as error:
        return Setback(str(error))
    if teaching.refusal or not teaching.self_test.passed:
        return Setback(f"it fails its self-test. {' '.join(teaching.self_test.sentences())}")
    try:
        _save(teaching, folder, boards)
    except InputError as error:
        return Setback(str(error), of_the_line=True)
    return None


def _name(board: KeptBoard) -> str:
    return f"board {board.board_id}"


def _save(teaching: Teaching, folder: Path, boards: list[KeptBoard]) -> None:
    """In such an order that the recipe is never found without its mark of being unreviewed."""
    decor = boards[0].faces[boards[0].face_for(folder)].decor
    review = Review(
        decor=decor,
        learnt_at=time_now(),
        board_ids=tuple(board.board_id for board in boards),
        lone_board_ids=tuple(each.board_id for each in boards if _name(each) in teaching.lone),
        summary=(*teaching.summary(), *teaching.warnings),
    )
    if version_numbers(folder):
        return
    if (folder / RULES).exists():  # the plant has written them beforehand
        write_review(folder, review)
        save_recipe(teaching, folder)
        return
    draft = folder.with_name(f".learning-{folder.name}")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        save_recipe(teaching, draft)
        write_review(draft, review)
        with writing(folder, "Check its disk and permissions."):
            write_whole(draft / CODES, f"{decor}\n".encode())
            move(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def judge(settings: Settings, workers: Workers, boards: list[KeptBoard]) -> list[Judged]:
    kept, pitch = KeptBoards(Path(settings.records.folder)), settings.image.pitch

    @cache
    def inspector_of(folder: Path) -> Inspector:
        return Inspector(pitch, workers, load_line_recipe(folder, pitch))

    def scored(board: KeptBoard, face: Face, inspector: Inspector) -> Scored:
        try:
            return score(inspector, kept.image(board, face))
        except InputError as error:
            return refused(inspector, settings.image_shape, Fault.SCORING_ERROR, str(error))

    results = []
    for board in boards:
        own = {face: inspector_of(each.recipe) for face, each in board.faces.items()}
        inspectors = for_board(own, board.size).items()
        faces = {face: scored(board, face, inspector) for face, inspector in inspectors}
        results.append(Judged(faces, _is_lone(board)))
    return results


def _is_lone(board: KeptBoard) -> bool:
    try:
        reviews = [review_of(face.recipe) for face in board.faces.values()]
    except InputError, OSError:  # a note that cannot be read vouches for nothing
        return True
    return any(review and board.board_id in review.lone_board_ids for review in reviews)
