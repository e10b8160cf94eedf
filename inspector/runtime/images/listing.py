"""Which files in a folder are images."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from inspector.runtime.errors import InputError

log = logging.getLogger(__name__)

FORMAT_NAMES = "PNG, JPEG, BMP, TIFF, PGM, PPM or WebP"
SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".dib", ".tif", ".tiff", ".webp"}
SUFFIXES |= {".pgm", ".ppm", ".pbm", ".pnm"}
# These would be boards without a verdict, so they are listed, and reading them is an error.
_UNREADABLE_SUFFIXES = {".raw", ".dng", ".gif", ".heic", ".heif", ".avif", ".jp2", ".jxl", ".tga"}
_DOCUMENT_SUFFIXES = {".txt", ".md", ".csv", ".json", ".xml", ".toml", ".html", ".ini", ".db"}
_MOST_NAMED = 3


def find_images(
    paths: Iterable[Path], skipped: Callable[[Path], None] | None = None
) -> Iterator[Path | InputError]:
    """Named files as they are, and the images below each folder, in name order.

    A folder's other files go to `skipped`. Without it, a notice names all but plain documents.
    """
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
            yield path
            continue
        others: list[Path] = []
        found = list(_walk(path, set(), skipped or others.append))
        if unknown := [each for each in others if each.suffix.lower() not in _DOCUMENT_SUFFIXES]:
            names = ", ".join(map(printable, unknown[:_MOST_NAMED]))
            more = f" and {len(unknown) - _MOST_NAMED} more" if unknown[_MOST_NAMED:] else ""
            log.warning("Skipped %s%s: not named as a %s file.", names, more, FORMAT_NAMES)
        yield from found or [NoImages(f"{path} holds no {FORMAT_NAMES} file. Add some.")]


class NoImages(InputError):
    """A folder could be read, and holds none."""


def _walk(
    folder: Path, seen: set[Path], skipped: Callable[[Path], None]
) -> Iterator[Path | InputError]:
    seen.add(folder.resolve())
    try:
        # Hidden names are the file managers' own, such as macOS's "._board.png".
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        yield InputError(f"{folder}: {error.strerror}. Check its permissions.")
        return
    for entry in entries:
        if entry.is_dir():
            if entry.resolve() not in seen:
                yield from _walk(entry, seen, skipped)
        elif (suffix := entry.suffix.lower()) in SUFFIXES or suffix in _UNREADABLE_SUFFIXES:
            yield entry
        else:
            skipped(entry)


def printable(path: Path) -> str:
    """The path as text that JSON can hold, also where its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
