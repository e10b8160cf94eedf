"""A folder of labelled images in any of the usual formats, as one class mask for each image."""

import os
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from inspector.runtime.arrays import Flags, Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey
from inspector.teaching.labelled.box_table import read_box_table, read_mvtec
from inspector.teaching.labelled.class_masks import read_class_masks
from inspector.teaching.labelled.coco import read_coco
from inspector.teaching.labelled.contents import Contents, Labels, is_sound, list_contents
from inspector.teaching.labelled.labelme import read_labelme
from inspector.teaching.labelled.regions import UNSURE, Region, draw
from inspector.teaching.labelled.sets import is_good_name
from inspector.teaching.labelled.yolo import read_yolo

# Each gives None for a folder that is not in its format. Those with outlines come first.
_READERS = (read_mvtec, read_class_masks, read_labelme, read_coco, read_yolo, read_box_table)
_MOST_KINDS = 50
_MOST_LETTERS = 100
_MOST_REGIONS = 5_000  # of one image
_PAINT_FROM_PX = 3  # how far around an unsure place its new pixels are taken from


@dataclass(frozen=True)
class LabelledImage:
    name: str
    read: Callable[[], Image]  # 8-bit grey
    # For the image's (rows, columns): uint8, 0 where sound and k for kinds[k - 1]; and which of
    # those pixels come from a mere box rather than an outline.
    labels: Callable[[tuple[int, int]], tuple[Image, Flags]]


@dataclass(frozen=True)
class LabelledFolder:
    kinds: tuple[str, ...]  # those that occur, in alphabetical order; at least one
    images: list[LabelledImage]
    notes: list[str]  # what was left out and why, for the user


def read_labelled(*folders: Path) -> LabelledFolder:
    """No image is decoded yet, so `read` and `labels` may also raise InputError."""
    read = [_read_folder(folder) for folder in folders]
    every = {path: regions for _, labels in read for path, regions in labels.items()}
    notes = [note for contents, _ in read for note in contents.notes]
    kinds, numbers = _number_kinds(every, " and ".join(map(str, folders)), notes)
    images = [
        _image(path, regions, numbers, contents)
        for contents, labels in read
        for path, regions in sorted(labels.items())
    ]
    return LabelledFolder(kinds, images, notes)


def _read_folder(folder: Path) -> tuple[Contents, Labels]:
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
        raise InputError(f"{folder} is not a folder. Give one, and unpack a zip file first.")
    contents = list_contents(folder)
    labels = _read_any_format(contents)
    unlabelled = [path for path in contents.images if path not in labels]
    labels |= {path: [] for path in unlabelled if any(map(is_good_name, contents.folders_of(path)))}
    contents.leave_out(
        [path for path in unlabelled if path not in labels],
        "not labelled. Label them, or move those that are sound to a folder named good.",
    )
    if unsure := sum(region.kind == UNSURE for regions in labels.values() for region in regions):
        contents.notes.append(f"Painted out the places that nobody confirmed as defects: {unsure}.")
    return contents, labels


def _image(
    path: Path, regions: list[Region], numbers: dict[str, int], contents: Contents
) -> LabelledImage:
    read = contents.embedded.get(path, partial(read_grey, path))
    sure = [region for region in regions if region.kind != UNSURE]
    if unsure := [region for region in regions if region.kind == UNSURE]:
        read = partial(_painted_out, read, unsure, sure)
    return LabelledImage(contents.name(path), read, partial(draw, sure, numbers))


def _painted_out(read: Callable[[], Image], unsure: list[Region], sure: list[Region]) -> Image:
    """Left in the image, what may be a defect would be learnt as sound."""
    image = read()
    doubted, labelled = (
        draw(some, {region.kind: 1 for region in some}, (image.shape[0], image.shape[1]))[0]
        for some in (unsure, sure)
    )
    hidden = (doubted > labelled).astype(np.uint8)
    return cv2.inpaint(image, hidden, _PAINT_FROM_PX, cv2.INPAINT_TELEA)


def _read_any_format(contents: Contents) -> Labels:
    for reader in _READERS:
        if (labels := reader(contents)) is not None:
            return labels
    raise InputError(
        f"{contents.folder} has no labels that fit its images. Give a folder that holds both the "
        "images and their class masks, labels.csv, or YOLO, COCO or LabelMe files."
    )


def _number_kinds(
    labels: Labels, origin: str, notes: list[str]
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The kinds, and the number of each spelling: a limit on "knot" must also hold for "Knot"."""
    spellings: dict[str, str] = {}
    for path, regions in sorted(labels.items()):
        if len(regions) > _MOST_REGIONS:
            raise InputError(
                f"{path} has {len(regions):,} labels; the limit is {_MOST_REGIONS:,}. Cut it up."
            )
        for region in regions:
            if not (0 < len(region.kind) <= _MOST_LETTERS and region.kind.isprintable()):
                raise InputError(
                    f"{region.source}: {region.kind[:40]!r} cannot name a kind. Use 1 to "
                    f"{_MOST_LETTERS} printable characters."
                )
            if region.kind != UNSURE:
                spellings[region.kind] = unicodedata.normalize("NFC", region.kind).casefold()
    first = {key: kind for kind, key in reversed(spellings.items()) if not is_sound(kind)}
    if not first:
        remedy = "Label some, or teach from its images as good boards."
        raise InputError(" ".join([f"{origin} has no labelled defect.", remedy, *notes]))
    if len(first) > _MOST_KINDS:
        raise InputError(
            f"{origin} labels {len(first)} kinds; the limit is {_MOST_KINDS}. Give "
            "similar kinds one name."
        )
    number = {key: at for at, key in enumerate(sorted(first), 1)}
    kinds = tuple(first[key] for key in number)
    return kinds, {kind: number.get(key, 0) for kind, key in spellings.items()}
