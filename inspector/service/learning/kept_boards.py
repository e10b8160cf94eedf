"""The boards that were diverted for learning, on the disk until they have been judged.

There they cost no memory, and outlast a changeover or a restart.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from inspector.protocol.messages import Face, Message, OrderSize
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole

_MOST_AGE_S = 7 * 86_400  # by then the lamps and the paper may be different


class KeptFace(Message):
    decor: str  # as it was asked for
    recipe: Path  # the folder that it has, or is to have
    seams: tuple[str, ...]


class KeptBoard(Message):
    format: Literal[1] = 1
    board_id: int
    faces: dict[Face, KeptFace]
    size: OrderSize | None  # that its order named
    kept_s: float  # since 1970

    @property
    def expired(self) -> bool:
        return time.time() - self.kept_s > _MOST_AGE_S

    def face_for(self, recipe: Path) -> Face:
        return next(face for face, kept in self.faces.items() if kept.recipe == recipe)


@dataclass(frozen=True)
class KeptBoards:
    records: Path

    def _facts(self, board: KeptBoard) -> Path:
        return self.records / "learning" / f"{board.board_id}.json"

    def _pixels(self, board: KeptBoard, face: Face) -> Path:
        return self._facts(board).with_suffix(f".{face}.npy")

    def _files(self, board: KeptBoard) -> list[Path]:
        return [self._facts(board), *(self._pixels(board, face) for face in board.faces)]

    def write(self, board: KeptBoard, images: Mapping[Face, Image]) -> None:
        """Uncompressed, since the next board waits for the teaching; and not forced onto the disk,
        which would hold up the journal. What a power cut spoils is found unreadable.
        """
        try:
            for face, image in images.items():
                # Straight to the file: a copy in memory would hold the GIL, and so the loop.
                (path := self._pixels(board, face)).parent.mkdir(parents=True, exist_ok=True)
                np.save(path, image)
            write_whole(self._facts(board), board.model_dump_json().encode(), durable=False)
        except OSError:
            self.remove([board])
            raise

    def image(self, board: KeptBoard, face: Face) -> Image:
        try:
            image: Image = np.load(self._pixels(board, face))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"the image of board {board.board_id} is lost: {error}") from error
        return image

    def remove(self, boards: list[KeptBoard]) -> None:
        for board in boards:
            for path in self._files(board):
                with suppress(OSError):
                    path.unlink()

    def left_over(self) -> list[KeptBoard]:
        """From an earlier run, in order. What is half written or too old is removed."""
        boards = []
        for path in self.records.glob("learning/*.json"):
            with suppress(InputError, OSError):
                board = KeptBoard.read(path)
                if not board.expired and all(map(Path.exists, self._files(board))):
                    boards.append(board)
        whole = {path for board in boards for path in self._files(board)}
        for path in self.records.glob("learning/*"):
            if path not in whole:
                with suppress(OSError):
                    path.unlink()
        return sorted(boards, key=lambda board: board.board_id)
