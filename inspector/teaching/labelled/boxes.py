"""labels.csv: a box and a class for each defect, as a script or a spreadsheet saves it."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from inspector.runtime.errors import InputError
from inspector.teaching.labelled.regions import MOST_PX, UNSURE
from inspector.teaching.labelled.text_files import read_table
from inspector.vision.classification.classifier import Box

_COLUMNS = ("image", "class", "x0", "y0", "x1", "y1")
_CONFIRMED = {"yes": True, "": True, "no": False}  # the console's further column
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9][0-9]?[.,][0-9]{3}")  # under MOST_PX either way
_DECIMALS = re.compile(r"-?[0-9]*([.,])[0-9]+")
_GROUP_SPACE = re.compile(r"(?<=[0-9])[\s'\u2019](?=[0-9]{3}\b)")
_GROUP_MARK = re.compile(r"(?<=[0-9])(\.(?=[0-9]{3},)|,(?=[0-9]{3}\.))")  # before the decimals' own


class _Row(NamedTuple):
    line: int
    image: str
    kind: str
    corners: list[str]
    confirmed: str


def read_boxes(
    folder: Path, must_exist: bool = True, only_confirmed: bool = False
) -> defaultdict[Path, list[tuple[str, Box]]]:
    """By image; empty without the file. Images `must_exist` where one that is not listed counts
    as clear, or a mistyped name would pass its defect off as clear board. With `only_confirmed`,
    the other rows have the kind UNSURE.
    """
    path, boxes = folder / "labels.csv", defaultdict[Path, list[tuple[str, Box]]](list)
    if not path.is_file():
        return boxes
    rows = _read_rows(path)
    decimal_marks = {
        number[1]
        for row in rows
        for cell in row.corners
        if (number := _DECIMALS.fullmatch(cell)) and not _THOUSANDS_OR_DECIMALS.fullmatch(cell)
    }
    # A limit on "knot" would pass whatever the model had learnt to call "Knot".
    spellings = {row.kind.casefold(): row.kind for row in reversed(rows)}
    for row in rows:
        file = folder / row.image.replace("\\", "/")
        try:
            x0, y0, x1, y1 = (_pixels(cell, decimal_marks) for cell in row.corners)
            if x1 <= x0 or y1 <= y0:
                raise ValueError(
                    f"the box {x0, y0, x1, y1} is empty: x1 and y1 are its far corner, in pixels"
                )
            if not row.kind or (must_exist and not os.path.isfile(file)):  # noqa: PTH113
                raise ValueError(f"there is no file {file}" if row.kind else "it has no class")
            if only_confirmed and row.confirmed not in _CONFIRMED:
                raise ValueError(f"confirmed is {row.confirmed[:40]!r}, not yes or no")
        except ValueError as error:
            raise InputError(f"{path}, line {row.line}: {error}. Correct that line.") from error
        is_unsure = only_confirmed and not _CONFIRMED[row.confirmed]
        kind = UNSURE if is_unsure else spellings[row.kind.casefold()]
        boxes[file].append((kind, (x0, y0, x1, y1)))
    return boxes


def _pixels(cell: str, decimal_marks: set[str]) -> int:
    """`decimal_marks` are those that the file's other numbers show to be no thousands marks."""
    if _THOUSANDS_OR_DECIMALS.fullmatch(cell) and (mark := cell[-4]) not in decimal_marks:
        raise ValueError(
            f"{cell} is ambiguous: it may be {cell.replace(mark, '')}, with a thousands separator, "
            f"or about {cell[:-4]}, with decimals. Write whole pixels without a separator"
        )
    try:
        value = float(_GROUP_MARK.sub("", _GROUP_SPACE.sub("", cell)).replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a number of pixels") from None
    if not abs(value) < MOST_PX:
        raise ValueError(f"{cell[:40]} px is outside any image")
    return round(value)


def _read_rows(path: Path) -> list[_Row]:
    """Those below the heading that name a defect."""
    rows = []
    for line, cells in read_table(path, _COLUMNS, ["confirmed"]):
        image, kind, *corners = (cells[name] for name in _COLUMNS)
        if kind or any(corners):
            rows.append(_Row(line, image, kind, corners, cells.get("confirmed", "").lower()))
    return rows
