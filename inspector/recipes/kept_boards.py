"""The good boards that a version was taught on, kept so that it can be taught again with more."""

import shutil
from collections.abc import Collection
from functools import partial
from pathlib import Path

from inspector.recipes.version_folders import version_numbers
from inspector.runtime.images import png_bytes, printable, read_grey
from inspector.teaching.good_boards import Teaching
from inspector.teaching.samples import Sample
from inspector.teaching.sizes import some_of_each_size

BOARDS = "boards"
_MOST_PIXELS = 500e6  # 24 full boards, in about 200 MB
_VERSIONS = 3  # the newest ones keep their boards


def keep_boards(version: Path, teaching: Teaching, unkept: Collection[str]) -> None:
    """If there are too many, some of each size."""
    (version / BOARDS).mkdir()
    count = max(1, int(_MOST_PIXELS / teaching.samples[0].read().size))
    boards = list(zip(teaching.samples, teaching.sizes, strict=True))
    boards = [board for board in boards if board[0].name not in unkept] or boards
    for number, at in enumerate(some_of_each_size([size for _, size in boards], count), 1):
        (version / BOARDS / f"{number:04}.png").write_bytes(png_bytes(boards[at][0].read()))


def kept_samples(folder: Path) -> list[Sample]:
    """Those of this recipe's newest version. Release 0.2.0 kept none."""
    boards = folder / f"v{max(version_numbers(folder), default=0)}" / BOARDS
    return [
        Sample(printable(path), partial(read_grey, path)) for path in sorted(boards.glob("*.png"))
    ]


def drop_old_boards(folder: Path) -> None:
    for number in version_numbers(folder)[:-_VERSIONS]:
        shutil.rmtree(folder / f"v{number}" / BOARDS, ignore_errors=True)
