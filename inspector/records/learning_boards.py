"""Boards that were diverted while their decor was learnt: their judgement, and their release."""

from pathlib import Path
from typing import Literal

from inspector.protocol.messages import Fault, Message, Result, Verdict, time_now
from inspector.records.journal.reader import Reader
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole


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


def release(reader: Reader, board: Verdict, user: str) -> None:
    """The first release stands."""
    if board.fault != Fault.LEARNING or as_judged(reader, board).verdict != "accept":
        raise InputError(
            f"Board {board.board_id} cannot be released: only a board that was diverted for "
            "learning, and then judged good, can."
        )
    if not (path := _path(reader.folder, board.board_id)).exists():
        write_whole(path, Release(user=user, time=time_now()).model_dump_json().encode())


def _path(records: Path, board_id: int) -> Path:
    return records / "released" / f"{board_id}.json"
