"""labels.csv: a box and a class for each defect, as a script or a spreadsheet saves it."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path

from inspector.errors import InputError
from inspector.naming.classifier import Box

_COLUMNS = ("image", "class", "x0", "y0", "x1", "y1")
_MOST_BYTES = 100_000_000


def read_boxes(folder: Path, must_exist: bool = True) -> defaultdict[Path, list[tuple[str, Box]]]:
    """By image; empty without the file. Images `must_exist` where one that is not listed counts
    as clear, or a mistyped name would pass its defect off as clear board.
    """
    path, boxes = folder / "labels.csv", defaultdict[Path, list[tuple[str, Box]]](list)
    if not path.is_file():
        return boxes
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is over the limit of 100 MB. Is it the right file?")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    separator = re.search(r'x0"? *([,;\t])', text, re.IGNORECASE)
    rows = csv.reader(
        io.StringIO(text), delimiter=separator[1] if separator else ",", skipinitialspace=True
    )
    places = None
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if places is None:  # a title may stand above the heading
                names = [cell.lower() for cell in cells]
                places = [*map(names.index, _COLUMNS)] if set(_COLUMNS) <= set(names) else None
                continue
            image, kind, *corners = (cells[at] if at < len(cells) else "" for at in places)
            if kind or any(corners):
                x0, y0, x1, y1 = (round(float(each)) for each in corners)
                file = folder / image.replace("\\", "/")
                if not kind or (must_exist and not file.is_file()):
                    raise ValueError(f"there is no file {file}" if kind else "it has no class")
                boxes[file].append((kind, (x0, y0, x1, y1)))
    except (ValueError, OverflowError, csv.Error) as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}. Correct that line.") from error
    if places is None:
        raise InputError(f"{path} has no heading. It needs the columns {','.join(_COLUMNS)}.")
    return boxes
