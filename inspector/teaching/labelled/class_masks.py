"""Masks whose values are the numbers of classes, or that only tell defect from sound."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ImageOps

from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_mask
from inspector.runtime.images.opening import open_picture
from inspector.teaching.labelled.boxes import read_boxes
from inspector.teaching.labelled.contents import MASK_FOLDERS, Contents, Labels, is_sound
from inspector.teaching.labelled.mask_files import match_masks
from inspector.teaching.labelled.regions import Patch, Region, Size, box, cut_out
from inspector.teaching.labelled.text_files import read_names, read_table
from inspector.vision.classification.classifier import Box

_UNNAMED = "defect"
_MASK_NAME = re.compile(r".*[-_. ](mask|gt|label|seg)", re.IGNORECASE)
_DARKEST_SHOWN = 32  # a palette of darker greys is not meant for the eye


def read_class_masks(contents: Contents) -> Labels | None:
    masks = [
        path
        for path in contents.images
        if contents.folders_of(path) & MASK_FOLDERS or _MASK_NAME.fullmatch(path.stem)
    ]
    images = sorted(set(contents.images).difference(masks))
    image_at, mask_at = ({contents.place(path): path for path in some} for some in (images, masks))
    matched = {
        image_at[place]: [mask_at[each] for each in own]
        for place, own in match_masks([*image_at], Path(), [*mask_at], Path()).items()
    }
    if not matched:
        return None
    contents.images[:] = images
    contents.leave_out(
        set(masks).difference(*matched.values()),
        "these masks fit no image, or several. Name each after its image.",
    )
    if lists := contents.named("classes.txt", "class_names.txt", "_classes.csv"):
        return _named_by_value(matched, lists[0])
    boxes = read_boxes(contents.folder)
    return {image: mask_regions(own, _UNNAMED, boxes[image]) for image, own in matched.items()}


def mask_regions(
    masks: Sequence[Path], kind: str, boxes: Sequence[tuple[str, Box]]
) -> list[Region]:
    """Of masks that name nothing. Their pixels are named by the boxes, or else as `kind`."""
    regions = []
    for path in masks:
        if (pixels := read_mask(path)).any():
            kinds = [(name, at) for name, at in boxes if pixels[_within(at)].any()]
            rest = kinds[0][0] if kinds else kind
            regions.append(Region(rest, str(path), partial(_whole, path)))
            if len({name for name, _ in kinds}) > 1:
                regions += [Region(name, str(path), partial(_part, path, at)) for name, at in kinds]
    return regions


def _within(corners: Box) -> tuple[slice, slice]:
    x0, y0, x1, y1 = (max(each, 0) for each in corners)
    return slice(y0, y1), slice(x0, x1)


def _whole(path: Path, size: Size) -> Patch:
    return cut_out(read_mask(path), size)


def _part(path: Path, corners: Box, size: Size) -> Patch:
    top, left, _ = box([corners[:2], corners[2:]], size)
    return Patch(top, left, read_mask(path)[_within(corners)].copy())


def _named_by_value(matched: dict[Path, list[Path]], names_file: Path) -> Labels:
    names = _listed_names(names_file)
    kinds = [name for name in names if not is_sound(name)]
    if len(kinds) == 1 and len(names) <= 2 and not is_sound(names[-1]):  # any value can only be it
        return {image: mask_regions(own, kinds[0], []) for image, own in matched.items()}
    values = {
        mask: [value for value in np.unique(_read_values(mask)).tolist() if value]
        for own in matched.values()
        for mask in own
    }
    if not is_sound(names[0]) and names_file.suffix.lower() == ".txt":
        if max(max(some, default=0) for some in values.values()) < len(names):
            raise InputError(
                f"{names_file} starts with {names[0]!r}, which may be the masks' value 0 or 1. "
                "Make its first line 'sound', for the value 0."
            )
        names.insert(0, "sound")
    for mask, some in values.items():
        if strays := [value for value in some if not 0 < value < len(names)]:
            raise InputError(
                f"{mask} has the value {strays[-1]}, but {names_file} names only 0 to "
                f"{len(names) - 1}. Save the mask with its classes' numbers, or add the class."
            )
    return {
        image: [
            Region(names[value], str(mask), partial(_of_value, mask, value))
            for mask in own
            for value in values[mask]
        ]
        for image, own in matched.items()
    }


def _listed_names(path: Path) -> list[str]:
    if path.suffix.lower() == ".txt":
        return read_names(path)
    rows = [cells for _, cells in read_table(path, ["pixel value", "class"]) if any(cells.values())]
    if not rows or any(row["pixel value"] != str(at) for at, row in enumerate(rows)):
        raise InputError(
            f"{path} does not list the masks' values. Below its heading, write a line such as "
            "'0, background' for each value in turn."
        )
    return [row["class"] for row in rows]


def _of_value(path: Path, value: int, size: Size) -> Patch:
    return cut_out(_read_values(path) == value, size)


def _read_values(path: Path) -> Image:
    with open_picture(path) as picture:
        if picture.format == "JPEG":
            raise InputError(f"{path} is a JPEG, which blurs class numbers. Save it as PNG.")
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode == "L" or picture.mode.startswith("I"):
            return np.asarray(picture)
        colours = np.asarray(picture.convert("RGB"))
        is_grey = bool((colours == colours[..., :1]).all())
        # A program that shrinks files moves grey values into a palette, in any order.
        if picture.mode == "P" and not (is_grey and 0 < colours.max() < _DARKEST_SHOWN):
            return np.asarray(picture)
    if not is_grey:
        raise InputError(
            f"{path} has colours, not class numbers. Save it as a grey or indexed PNG."
        )
    return colours[..., 0]
