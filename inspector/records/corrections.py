"""What people say that the line got wrong. A corrected board's image is kept for good."""

import csv
import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from inspector.protocol.messages import Message, Verdict, time_now
from inspector.records.archive import find_image
from inspector.records.journal.reader import Reader
from inspector.runtime.errors import InputError
from inspector.runtime.files import sync, write_whole
from inspector.vision.grading.rules import SHAPES

_MOST_LABELS = 200


class Claim(Message):
    mistake: Literal["false_reject", "missed_defect", "wrong_kind"]
    kind: str = Field(default="", pattern=r"^(\w[\w .-]{0,39})?$")
    defect: int | None = Field(default=None, ge=0, description="For a wrong kind: its index.")
    box_px: tuple[int, int, int, int] | None = Field(default=None, description="If it was missed.")


class Label(Claim):
    user: str
    time: str


class Correction(Message):
    format: Literal[1] = 1
    board_id: int
    marks: tuple[Label, ...] = ()

    @property
    def is_good(self) -> bool | None:
        """What its verdict should have been, if anyone has said."""
        mistakes = {label.mistake for label in self.marks}
        return False if "missed_defect" in mistakes else "false_reject" in mistakes or None


@dataclass(frozen=True)
class Corrections:
    """One process writes them, one at a time."""

    records: Path

    def _path(self, board_id: int, suffix: str) -> Path:
        return self.records / "corrected" / f"{board_id}.{suffix}"

    def image(self, board_id: int) -> Path | None:
        """The board's lossless image, wherever it still is."""
        kept = self._path(board_id, "png")
        return kept if kept.exists() else find_image(self.records, board_id)

    def board_ids(self) -> list[int]:
        names = (path.stem for path in self.records.glob("corrected/*.json"))
        return sorted((int(name) for name in names if name.isdigit()), reverse=True)

    def of(self, board_id: int) -> Correction:
        try:
            return Correction.read(self._path(board_id, "json"))
        except FileNotFoundError:
            return Correction(board_id=board_id)

    def add(self, verdict: Verdict, claim: Claim, user: str) -> Correction:
        board_id, earlier = verdict.board_id, self.of(verdict.board_id)
        _check(claim, verdict, earlier)
        subject = attrgetter("mistake", "defect", "box_px")
        labels = [label for label in earlier.marks if subject(label) != subject(claim)]
        labels.append(Label(**dict(claim), user=user, time=time_now()))
        correction = Correction(board_id=board_id, marks=tuple(labels))
        write_whole(self._path(board_id, "json"), correction.model_dump_json(indent=1).encode())
        with suppress(FileExistsError, FileNotFoundError):
            os.link(find_image(self.records, board_id) or "", self._path(board_id, "png"))
            sync(self._path(board_id, "png"))  # the archive does not wait for the disk
            sync(self._path(board_id, "png").parent)
        return correction

    def withdraw(self, board_id: int) -> None:
        self._path(board_id, "json").unlink(missing_ok=True)
        if find_image(self.records, board_id):  # never the last copy
            self._path(board_id, "png").unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            sync(self._path(board_id, "json").parent)

    def export(self) -> Iterator[bytes]:
        """A zip file, piece by piece: a set for `train` and for `teach --labelled`."""
        labels, file = io.StringIO(), _Outflow()
        table = csv.writer(labels)
        table.writerow(["image", "class", "x0", "y0", "x1", "y1", "confirmed"])
        with zipfile.ZipFile(file, "w") as bundle:
            for board_id in self.board_ids():
                image, verdict = self.image(board_id), Reader(self.records).board(board_id)
                if not (image and verdict):
                    continue
                correction = self.of(board_id)
                name = f"{'good' if correction.is_good else 'defective'}/{board_id}.png"
                bundle.write(image, name)
                yield file.drain()
                if not correction.is_good:
                    table.writerows(
                        [name, kind, *box, "yes" if is_confirmed else "no"]
                        for kind, box, is_confirmed in _labels(verdict, correction)
                    )
            bundle.writestr("labels.csv", labels.getvalue())
        yield file.drain()


class _Outflow(io.RawIOBase):
    """It cannot seek, so zipfile writes straight through."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: Any) -> int:
        self._pieces.append(bytes(piece))
        return len(piece)

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def _labels(verdict: Verdict, correction: Correction) -> list[tuple[str, tuple[int, ...], bool]]:
    """With the defects that nobody disputed, as unconfirmed, or those would be learnt as clear."""
    renamed = {each.defect: each.kind for each in correction.marks if each.mistake == "wrong_kind"}
    found = [
        (renamed.get(number, defect.kind), defect.box_px, number in renamed)
        for number, defect in enumerate(verdict.defects)
        if defect.shape in SHAPES
    ]
    missed = [(label.kind, label.box_px, True) for label in correction.marks if label.box_px]
    return [*found, *missed]


def _check(claim: Claim, verdict: Verdict, earlier: Correction) -> None:
    if verdict.fault:
        raise InputError(
            f"This board was rejected for the fault {verdict.fault}, not by its recipe."
        )
    if len(earlier.marks) >= _MOST_LABELS:
        raise InputError(f"A board takes {_MOST_LABELS} corrections at most. Withdraw them first.")
    needed = claim.mistake == "wrong_kind", claim.mistake == "missed_defect"
    if (claim.defect is not None, claim.box_px is not None) != needed:
        raise InputError("A wrong kind needs its defect, and a missed defect its place. Label it.")
    if claim.mistake != "false_reject" and not claim.kind:
        raise InputError("Name the kind of defect.")
    if claim.mistake == "false_reject" and verdict.verdict == "accept":
        raise InputError("This board was accepted, so it is no false reject.")
    if claim.mistake != "wrong_kind" and earlier.is_good == (claim.mistake == "missed_defect"):
        raise InputError("That contradicts this board's corrections. Withdraw them first.")
    if claim.defect is not None and claim.defect >= len(verdict.defects):
        raise InputError(f"This board has {len(verdict.defects)} defects. Choose one of them.")
    if claim.box_px:
        (x0, y0, x1, y1), (width, height) = claim.box_px, verdict.image_px
        if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
            raise InputError("The place is outside the image. Label it on the board.")
