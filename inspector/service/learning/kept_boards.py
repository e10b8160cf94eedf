"""The boards that were diverted for learning, on the disk until they have been judged.

There they cost no memory, and outlast a changeover or a restart.
"""

import io
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from inspector.protocol.messages import Message, OrderSize
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole

_MOST_AGE_S = 7 * 86_400  # by then the lamps and the paper may be different


class KeptBoard(Message):
    format: Literal[1] = 1
    board_id: int
    decor: str  # as it was asked for
    recipe: Path  # the folder that it is to have
    size: OrderSize | None  # that its order named
    seams: tuple[str, ...]
    kept_s: float  # since 1970

    @property
    def expired(self) -> bool:
        return time.time() - self.kept_s > _MOST_AGE_S


@dataclass(frozen=True)
class KeptBoards:
    records: Path

    def _path(self, board_id: int, suffix: str) -> Path:
        return self.records / "learning" / f"{board_id}.{suffix}"

    def write(self, board: KeptBoard, image: Image) -> None:
        """Uncompressed, since the next board waits for the teaching; and not forced onto the disk,
        which would hold up the journal. What a power cut spoils is found unreadable.
        """
        pixels = io.BytesIO()
        np.save(pixels, image)
        try:
            write_whole(self._path(board.board_id, "npy"), pixels.getvalue(), durable=False)
            facts = board.model_dump_json().encode()
            write_whole(self._path(board.board_id, "json"), facts, durable=False)
        except OSError:
            self.remove([board])
            raise

    def image(self, board: KeptBoard) -> Image:
        try:
            image: Image = np.load(self._path(board.board_id, "npy"))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"the image of board {board.board_id} is lost: {error}") from error
        return image

    def remove(self, boards: list[KeptBoard]) -> None:
        for board in boards:
            for suffix in "json", "npy":
                with suppress(OSError):
                    self._path(board.board_id, suffix).unlink()

    def left_over(self) -> list[KeptBoard]:
        """From an earlier run, in order. What is half written or too old is removed."""
        boards = []
        for path in self.records.glob("learning/*.json"):
            with suppress(InputError, OSError):
                board = KeptBoard.read(path)
                if not board.expired and self._path(board.board_id, "npy").exists():
                    boards.append(board)
        whole = {str(board.board_id) for board in boards}
        for path in self.records.glob("learning/*"):
            if path.stem not in whole:
                with suppress(OSError):
                    path.unlink()
        return sorted(boards, key=lambda board: board.board_id)
