"""Labelled images in MVTec's layout: train/good, test/CLASS and ground_truth/CLASS."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inspector.arrays import Flags
from inspector.errors import InputError
from inspector.images import find_images, read_grey
from inspector.naming.classifier import Box
from inspector.recipes.boxes import read_boxes

GOOD = "good"


@dataclass(frozen=True)
class Case:
    path: Path
    label: str
    mask_path: Path | None
    boxes: list[tuple[str, Box]]  # from labels.csv: the kinds in an image that has several

    def mask(self, shape: tuple[int, ...]) -> Flags | None:
        """From the mask's file, or else from the boxes; None with neither."""
        if self.mask_path is None:
            boxed = np.zeros(shape, np.bool_)
            for _, (x0, y0, x1, y1) in self.boxes:
                boxed[max(y0, 0) : y1, max(x0, 0) : x1] = True
            return boxed if self.boxes else None
        mask = read_grey(self.mask_path)
        if mask.shape != shape:
            raise InputError(
                f"{self.mask_path} is not the size of its image. Save it at that size."
            )
        return np.asarray(mask > mask.max() // 2)  # 0 and 1 as well as 0 and 255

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
    return [LabelledSet(each, _images(each / "train" / GOOD), _cases(each)) for each in folders]


def has_labels(folder: Path) -> bool:
    return (folder / "ground_truth").is_dir() or (folder / "labels.csv").is_file()


def labelled_boards(folder: Path) -> list[Case]:
    """Every board of a set that has masks or boxes; none if it has neither."""
    if not has_labels(folder):
        return []
    if any(folder.glob("test/*/")):
        good = [Case(path, GOOD, None, []) for path in _images(folder / "train" / GOOD)]
        return good + _cases(folder)
    boxes = read_boxes(folder)
    listed = ((path, boxes[path]) for path in _images(folder))
    return [Case(path, some[0][0] if some else GOOD, None, some) for path, some in listed]


def _images(folder: Path) -> list[Path]:
    found = find_images([folder]) if folder.is_dir() else ()
    return [path for path in found if isinstance(path, Path)]


def _cases(folder: Path) -> list[Case]:
    boxes, cases = read_boxes(folder, must_exist=False), []
    for kind in sorted((folder / "test").glob("[!.]*/")):
        masks = {
            path.stem.removesuffix("_mask"): path
            for path in _images(folder / "ground_truth" / kind.name)
        }
        label = GOOD if kind.name.casefold() == GOOD else kind.name
        for path in _images(kind):
            cases.append(Case(path, label, masks.get(path.stem), boxes[path]))
    return cases
