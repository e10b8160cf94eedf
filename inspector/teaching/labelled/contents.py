"""The files of a labelled folder, sorted so that each format can find its own."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import NoImages, find_images, printable
from inspector.teaching.labelled.regions import Region
from inspector.vision.classification.classifier import is_clear

# By image. One without regions is sound, and one that is absent has not been labelled.
Labels = dict[Path, list[Region]]

MASK_FOLDERS = {"mask", "masks", "label", "labels", "annotations", "ground_truth", "gt"}
MASK_FOLDERS |= {"segmentationclass"}
_IMAGE_FOLDERS = {"image", "images", "img", "imgs", "jpegimages"}
_MOST_FILES = 200_000
_MOST_NAMED = 3


@dataclass(frozen=True)
class Contents:
    folder: Path
    images: list[Path]  # masks among them
    others: list[Path]
    notes: list[str] = field(default_factory=list)
    embedded: dict[Path, Callable[[], Image]] = field(default_factory=dict)  # by their label file

    def name(self, path: Path) -> str:
        within = path.is_relative_to(self.folder)
        return printable(path.relative_to(self.folder) if within else path)

    def folders_of(self, path: Path) -> set[str]:
        return {part.casefold() for part in path.relative_to(self.folder).parent.parts}

    def place(self, path: Path) -> Path:
        """The same folder for train/images/a.jpg and train/labels/a.txt."""
        *folders, name = (part.casefold() for part in path.relative_to(self.folder).parts)
        return Path(*(each for each in folders if each not in MASK_FOLDERS | _IMAGE_FOLDERS), name)

    def namesakes(self, file: Path) -> list[Path]:
        """The images that have a label file's name and place."""
        return self._images_by_stem.get(self.place(file).with_suffix(""), [])

    @cached_property
    def _images_by_stem(self) -> dict[Path, list[Path]]:
        images = defaultdict(list)
        for path in self.images:
            images[self.place(path).with_suffix("")].append(path)
        return images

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
        if isinstance(found, Path):
            keep(found, contents.images)
        elif not isinstance(found, NoImages):  # label files may hold the images
            raise found
    return contents


def is_sound(kind: str) -> bool:
    """Labelling tools have a class of their own for what is no object."""
    return is_clear(kind) or kind.casefold().strip("_") == "background"
