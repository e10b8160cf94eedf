"""Labelled images in MVTec's layout: train/good, test/CLASS and ground_truth/CLASS."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inspector.runtime.arrays import Flags
from inspector.runtime.errors import InputError
from inspector.runtime.images import NoImages, find_images, printable, read_mask
from inspector.teaching.labelled.boxes import read_boxes
from inspector.teaching.labelled.mask_files import match_masks
from inspector.vision.classification.classifier import Box

log = logging.getLogger(__name__)

GOOD = "good"
_GOOD_NAMES = {GOOD, "ok", "normal"}  # not "sound" or "clear", which also name knots and resin


@dataclass(frozen=True)
class Case:
    path: Path
    label: str
    mask_paths: list[Path]
    boxes: list[tuple[str, Box]]  # from labels.csv: the kinds in an image that has several

    def mask(self, shape: tuple[int, ...]) -> Flags | None:
        """From the masks' files, or else from the boxes; None with neither."""
        if not self.mask_paths and not self.boxes:
            return None
        labelled = np.zeros(shape, np.bool_)
        for path in self.mask_paths:
            if (mask := read_mask(path)).shape != shape:
                raise InputError(f"{path} is not the size of its image. Save it at that size.")
            labelled |= mask
        for _, (x0, y0, x1, y1) in () if self.mask_paths else self.boxes:
            if not (box := labelled[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]).size:
                raise InputError(
                    f"{self.path}: the box {x0, y0, x1, y1} is not in the image. Correct it."
                )
            box[:] = True
        return labelled

    def kind_at(self, box: Box) -> str:
        def overlap(other: Box) -> float:
            across = min(box[2], other[2]) - max(box[0], other[0])
            along = min(box[3], other[3]) - max(box[1], other[1])
            own = (other[2] - other[0]) * (other[3] - other[1])
            return (max(across, 0) * max(along, 0)) ** 2 / max(own, 1)

        kind, best = max(self.boxes, key=lambda each: overlap(each[1]), default=("", box))
        return kind if kind and overlap(best) else self.label


@dataclass(frozen=True)
class LabelledSet:
    folder: Path
    train: list[Path]
    test: list[Case]

    def to_teach_on(self) -> list[Path]:
        if not self.train:
            raise InputError(
                f"{self.folder / 'train' / GOOD} holds no images. Rename the folder of good boards "
                "to that, add some, or use --untaught."
            )
        return self.train


def find_sets(folder: Path) -> list[LabelledSet]:
    """The folder as one set, or each of its subfolders as a set with a recipe of its own."""
    folders = (
        [folder] if (folder / "test").is_dir() else sorted(p.parent for p in folder.glob("*/test/"))
    )
    if not folders:
        raise InputError(
            f"{folder} is not a labelled set. It needs train/good, test/good and a folder "
            "test/NAME for each kind of defect."
        )
    sets = [LabelledSet(each, _good_for_teaching(each), _cases(each)) for each in folders]
    labels = sorted({case.label for each in sets for case in each.test})
    if labels and GOOD not in labels:
        raise InputError(
            f"{folder} has no good test images, only {', '.join(labels)}. Rename the folder of "
            "good ones to test/good, or add it."
        )
    return sets


def is_good_name(folder_name: str) -> bool:
    return folder_name.casefold() in _GOOD_NAMES


def has_labels(folder: Path) -> bool:
    return (folder / "ground_truth").is_dir() or (folder / "labels.csv").is_file()


def class_folders(folder: Path) -> Path | None:
    """The part to score, if this is a set with a folder for each class and not one of boards."""
    trained = [each.name for each in folder.glob("train/[!.]*/")]
    only_good = bool(trained) and all(map(is_good_name, trained))
    if has_labels(folder) or only_good or not (trained or (folder / "val").is_dir()):
        return None
    for part in ("val", "test"):
        if (folder / part).is_dir():
            return folder / part
    raise InputError(f"{folder} has nothing to score. Add val/ or test/, with a folder per class.")


def labelled_boards(folder: Path) -> list[Case]:
    """Every board of a set that has masks or boxes; none if it has neither."""
    if not has_labels(folder):
        return []
    if any(folder.glob("test/*/")):
        good = [Case(path, GOOD, [], []) for path in _good_for_teaching(folder)]
        return good + _cases(folder)
    boxes = read_boxes(folder, only_confirmed=True)
    listed = ((path, boxes[path]) for path in _images(folder))
    return [Case(path, some[0][0] if some else GOOD, [], some) for path, some in listed]


def _good_for_teaching(folder: Path) -> list[Path]:
    kinds = sorted(folder.glob("train/*/"))
    return [path for kind in kinds if is_good_name(kind.name) for path in _images(kind)]


def _images(folder: Path) -> list[Path]:
    paths = []
    for found in find_images([folder]) if folder.is_dir() else ():
        if isinstance(found, Path):
            paths.append(found)
        elif not isinstance(found, NoImages):
            raise found
    return paths


def _cases(folder: Path) -> list[Case]:
    boxes, cases = read_boxes(folder, must_exist=False), []
    unused: list[Path] = []
    for kind in sorted((folder / "test").glob("[!.]*/")):
        images, mask_folder = _images(kind), folder / "ground_truth" / kind.name
        masks = match_masks(images, kind, files := _images(mask_folder), mask_folder)
        unused += sorted(set(files).difference(*masks.values()))
        label = GOOD if is_good_name(kind.name) else kind.name
        cases += [Case(path, label, masks.get(path, []), boxes[path]) for path in images]
    if unused:
        log.warning(
            "Masks that fit no image: %d, such as %s. Name each NAME_mask.png, after its image.",
            len(unused),
            printable(unused[0]),
        )
    if strays := [path for path in boxes if not os.path.isfile(path)]:  # noqa: PTH113
        log.warning(
            "Images that labels.csv names but that do not exist: %d, such as %s. Their labels are "
            "left out. Give each path from the folder of labels.csv.",
            len(strays),
            printable(strays[0]),
        )
    return cases
