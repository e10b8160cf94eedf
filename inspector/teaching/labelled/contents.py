"""The files of a labelled folder, and the means of reading them that the formats share."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from inspector.runtime.errors import InputError
from inspector.runtime.images import find_images, printable
from inspector.teaching.labelled.regions import Region
from inspector.vision.classification.classifier import is_clear

# By image. One without regions is sound, and one that is absent has not been labelled.
Labels = dict[Path, list[Region]]

MASK_FOLDERS = {"mask", "masks", "label", "labels", "annotations", "ground_truth", "gt"}
MASK_FOLDERS |= {"segmentationclass"}
_IMAGE_FOLDERS = {"image", "images", "img", "imgs", "jpegimages"}
_MOST_FILES = 200_000
_MOST_BYTES = 200_000_000
_MOST_NAMED = 3


@dataclass(frozen=True)
class Contents:
    folder: Path
    images: list[Path]  # masks among them
    others: list[Path]
    notes: list[str] = field(default_factory=list)

    def name(self, path: Path) -> str:
        within = path.is_relative_to(self.folder)
        return printable(path.relative_to(self.folder) if within else path)

    def folders_of(self, path: Path) -> set[str]:
        return {part.casefold() for part in path.relative_to(self.folder).parent.parts}

    def place(self, path: Path) -> Path:
        """The same folder for train/images/a.jpg and train/labels/a.txt."""
        *folders, name = (part.casefold() for part in path.relative_to(self.folder).parts)
        return Path(*(each for each in folders if each not in MASK_FOLDERS | _IMAGE_FOLDERS), name)

    def named(self, *names: str) -> list[Path]:
        return [path for name in names for path in self.others if path.name.casefold() == name]

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.others if path.suffix.casefold() in suffixes]

    def leave_out(self, paths: Collection[Path], why: str) -> None:
        if paths:
            names = ", ".join(map(self.name, sorted(paths)[:_MOST_NAMED]))
            more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
            self.notes.append(f"Left out {names}{more}: {why}")


def list_contents(folder: Path) -> Contents:
    contents = Contents(folder, [], [])

    def keep(path: Path, among: list[Path] = contents.others) -> None:
        among.append(path)
        if len(contents.images) + len(contents.others) > _MOST_FILES:
            raise InputError(
                f"{folder} holds more than the limit of {_MOST_FILES:,} files. Give a part of it."
            )

    for found in find_images([folder], keep):
        if isinstance(found, InputError):
            raise found
        keep(found, contents.images)
    return contents


def is_sound(kind: str) -> bool:
    """Labelling tools have a class of their own for what is no object."""
    return is_clear(kind) or kind.casefold().strip("_") == "background"


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over the limit of 200 MB. Split it, or remove it.")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check it and its permissions.") from error


def read_names(path: Path) -> list[str]:
    """One to a line. Their places are their numbers, so an empty line among them is refused."""
    names = [line.strip() for line in read_text(path).strip().splitlines()]
    if not names or "" in names:
        raise InputError(f"{path} has an empty line. Write one class's name on every line.")
    return names


def nearest(files: Collection[Path], path: Path) -> Path | None:
    """The file in the closest folder above `path`, or else the first."""
    above = (file for folder in path.parents for file in files if file.parent == folder)
    return next(above, next(iter(files), None))
