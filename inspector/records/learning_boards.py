"""Boards that were diverted while their decor was learnt: their judgement, and their release."""

from pathlib import Path
from typing import Literal

from inspector.protocol.messages import Fault, Message, Result, Verdict, time_now
from inspector.records.journal.reader import Reader
from inspector.records.marks import Correction
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole

# Journals hold these words, and `is_to_look_over` knows a board by them.
TO_LOOK_OVER = "no other board showed part of its paper, so a person must look it over"


class Release(Message):
    """A person has put the board back with the good ones. Its verdict stays as it is."""

    format: Literal[1] = 1
    user: str
    time: str


def as_judged(reader: Reader, board: Verdict) -> Verdict:
    """With what it proved to be, if it was diverted for learning and has been judged since."""
    if board.fault != Fault.LEARNING:
        return board
    if (judgement := reader.judgements([board.board_id]).get(board.board_id)) is None:
        return board
    return board.model_copy(update={key: getattr(judgement, key) for key in Result.model_fields})


def judged_board(reader: Reader, board_id: int) -> Verdict | None:
    return as_judged(reader, board) if (board := reader.board(board_id)) else None


def release_of(records: Path, board_id: int) -> Release | None:
    return Release.read(path) if (path := _path(records, board_id)).exists() else None


def is_to_look_over(judged: Result) -> bool:
    """It was seen whole and nothing was found, but part of it was compared only with itself."""
    return (judged.fault, judged.reason) == (Fault.UNTAUGHT_SURFACE, TO_LOOK_OVER)


def may_release(judged: Result, correction: Correction) -> bool:
    return (
        judged.verdict == "accept" or is_to_look_over(judged)
    ) and correction.is_good is not False


def release(
    reader: Reader, board: Verdict, correction: Correction, user: str, looked_over: bool = False
) -> None:
    """The first release stands."""
    judged = as_judged(reader, board)
    if board.fault != Fault.LEARNING or not may_release(judged, correction):
        raise InputError(
            f"Board {board.board_id} cannot be released: only a board that was diverted for "
            "learning, was then judged good, and has no mark of a missed defect can."
        )
    if is_to_look_over(judged) and not looked_over:
        raise InputError(f"Look board {board.board_id} over first, and say so on its page.")
    if not (path := _path(reader.folder, board.board_id)).exists():
        write_whole(path, Release(user=user, time=time_now()).model_dump_json().encode())


def _path(records: Path, board_id: int) -> Path:
    return records / "released" / f"{board_id}.json"
