"""The store of people's marks. A marked board's images are kept outside the archive's budget."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from inspector.protocol.messages import Face, Verdict
from inspector.records.archive import CORRECTED_FOLDER, find_image, find_lossy_image
from inspector.records.journal.reader import Reader
from inspector.records.journal.tallies import recipe_name
from inspector.records.learning_boards import is_to_look_over, judged_board
from inspector.records.marks import Claim, Correction
from inspector.records.previews import picture_name
from inspector.runtime.errors import InputError
from inspector.runtime.files import sync, write_whole

FACES: tuple[Face, ...] = get_args(Face)


def is_whole(board: Verdict) -> bool:
    """With a fault, its images may not be."""
    return not board.fault or is_to_look_over(board)


def faces_judged_by(board: Verdict, recipe: str) -> list[Face]:
    """None unless the board is whole."""
    judges = zip(FACES, (board.recipe, board.bottom_recipe), strict=True)
    return [face for face, by in judges if by and recipe_name(by) == recipe and is_whole(board)]


@dataclass(frozen=True)
class Corrections:
    """One process writes them, one at a time."""

    records: Path

    @property
    def _folder(self) -> Path:
        return self.records / CORRECTED_FOLDER

    def _kept_image(self, board_id: int, face: Face) -> Path:
        return self._folder / f"{picture_name(board_id, face)}.png"

    def image(self, board_id: int, face: Face = "top") -> Path | None:
        """The board's lossless image, wherever it still is."""
        kept = self._kept_image(board_id, face)
        return kept if kept.exists() else find_image(self.records, board_id, face)

    def best_image(self, board_id: int, face: Face = "top") -> Path | None:
        """To look at: it has full resolution, but may be lossy."""
        kept = self._kept_image(board_id, face).with_suffix(".jpg")
        lossy = kept if kept.exists() else find_lossy_image(self.records, board_id, face)
        return self.image(board_id, face) or lossy

    def images(self, board_id: int) -> dict[Face, Path]:
        return {face: path for face in FACES if (path := self.image(board_id, face))}

    def board_ids(self) -> list[int]:
        """The newest first."""
        names = (path.stem for path in self._folder.glob("*.json"))
        return sorted((int(name) for name in names if name.isdecimal()), reverse=True)

    def of(self, board_id: int) -> Correction:
        try:
            return Correction.read(self._folder / f"{board_id}.json")
        except FileNotFoundError:
            return Correction(board_id=board_id)

    def marked(self) -> Iterator[tuple[Verdict, Correction]]:
        """The newest first."""
        for board_id in self.board_ids():
            if verdict := judged_board(Reader(self.records), board_id):
                yield verdict, self.of(board_id)

    def kinds(self) -> set[str]:
        """A damaged file says so on its own board's page."""
        kinds = set()
        for board_id in self.board_ids():
            with suppress(InputError):
                kinds |= {mark.kind for mark in self.of(board_id).marks}
        return kinds - {""}

    def add(self, verdict: Verdict, claim: Claim, user: str) -> Correction:
        correction = self.of(verdict.board_id).with_mark(claim, verdict, user)
        self._write(correction)
        for image in filter(None, (self.best_image(verdict.board_id, face) for face in FACES)):
            with suppress(FileExistsError, FileNotFoundError):
                os.link(image, kept := self._folder / image.name)
                sync(kept)  # the archive does not wait for the disk
                sync(self._folder)
        return correction

    def delete(self, board_id: int, mark_id: str) -> Correction:
        if (correction := self.of(board_id).without(mark_id)).marks:
            self._write(correction)
            return correction
        (self._folder / f"{board_id}.json").unlink()
        for face in FACES:
            for find in find_image, find_lossy_image:
                if image := find(self.records, board_id, face):  # never the last copy
                    (self._folder / image.name).unlink(missing_ok=True)
        sync(self._folder)
        return correction

    def _write(self, correction: Correction) -> None:
        text = correction.model_dump_json(indent=1)
        write_whole(self._folder / f"{correction.board_id}.json", text.encode())
