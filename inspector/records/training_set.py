"""Marked boards as a labelled set, for `teach --labelled`, `train` and improving a recipe."""

import csv
import io
import os
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from inspector.protocol.messages import Face, Verdict
from inspector.records.corrections import Corrections, faces_judged_by
from inspector.records.marks import Correction
from inspector.vision.classification.classifier import Box
from inspector.vision.grading.rules import SHAPES

_TABLE = "labels.csv"


class Label(NamedTuple):
    kind: str
    box_px: Box
    is_confirmed: bool


class MarkedImage(NamedTuple):
    board_id: int
    face: Face
    path: Path
    labels: list[Label]  # with none, it is good

    @property
    def name(self) -> str:
        return f"{'defective' if self.labels else 'good'}/{self.path.name}"

    @property
    def shows_a_defect(self) -> bool:
        return any(label.is_confirmed for label in self.labels)


def recipes_images(corrections: Corrections, recipe: str) -> list[MarkedImage]:
    """The marked faces that this recipe judged, the newest first."""
    return [
        image
        for board, correction in corrections.marked()
        if (faces := faces_judged_by(board, recipe))
        for image in marked_images(corrections, [(board, correction)])
        if image.face in faces
    ]


def marked_images(
    corrections: Corrections, marked: Iterable[tuple[Verdict, Correction]]
) -> Iterator[MarkedImage]:
    """Those that are still stored. Of a face that has no mark, nobody has said anything."""
    for verdict, correction in marked:
        for face, path in corrections.images(verdict.board_id).items():
            labels = _labels(verdict, correction, face)
            marks = [mark for mark in correction.marks if mark.face == face]
            is_cleared = any(mark.mistake == "false_defect" for mark in marks)
            if correction.is_good or is_cleared or (marks and labels):
                yield MarkedImage(verdict.board_id, face, path, labels)


def _labels(verdict: Verdict, correction: Correction, face: Face) -> list[Label]:
    """With the defects that nobody has looked at, or those would be learnt as sound."""
    labels, marks = [], correction.by_defect
    for number, defect in enumerate(verdict.defects):
        if defect.face != face or defect.shape not in SHAPES:
            continue
        if (mark := marks.get(number)) and mark.kind:
            labels.append(Label(mark.kind, defect.box_px, True))
        elif not (mark or correction.is_good):
            labels.append(Label(defect.kind, defect.box_px, False))
    drawn = (mark for mark in correction.marks if mark.face == face)
    return labels + [Label(mark.kind, mark.box_px, True) for mark in drawn if mark.box_px]


def write_folder(images: list[MarkedImage], folder: Path) -> None:
    """On the records' own disk, since its images are links."""
    for image in images:
        (folder / image.name).parent.mkdir(parents=True, exist_ok=True)
        os.link(image.path, folder / image.name)
    (folder / _TABLE).write_text(_table(images), "utf-8", newline="")


def zipped(images: list[MarkedImage]) -> Iterator[bytes]:
    """A zip file, piece by piece."""
    with zipfile.ZipFile(file := _Outflow(), "w") as bundle:
        for image in images:
            bundle.write(image.path, image.name)
            yield file.drain()
        bundle.writestr(_TABLE, _table(images))
    yield file.drain()


def _table(images: Iterable[MarkedImage]) -> str:
    table = csv.writer(text := io.StringIO())
    table.writerow(["image", "class", "x0", "y0", "x1", "y1", "confirmed"])
    table.writerows(
        [image.name, kind, *box_px, "yes" if is_confirmed else "no"]
        for image in images
        for kind, box_px, is_confirmed in image.labels
    )
    return text.getvalue()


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
