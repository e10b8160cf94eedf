"""COCO: JSON files that list images, classes, and a box, polygons or run lengths for each label."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from pydantic import Discriminator, Field, Tag

from inspector.runtime.errors import InputError
from inspector.teaching.labelled.contents import Contents, Labels
from inspector.teaching.labelled.named_images import ImageFinder, Listed, gather
from inspector.teaching.labelled.regions import (
    Patch,
    Region,
    Size,
    box,
    check_size,
    cut_out,
    is_turned_box,
    polygons,
    stated_size,
)
from inspector.teaching.labelled.text_files import Entry, read_json

_Id = Annotated[int | str, Field(union_mode="left_to_right")]  # so that "1" is 1
_MOST_BITS = 35  # of one packed run: seven letters, which count past the largest image


class _Runs(Entry):
    size: Size
    counts: list[int] | str


_Segmentation = Annotated[
    Annotated[_Runs, Tag("runs")] | Annotated[list[list[float]], Tag("polygons")],
    Discriminator(lambda value: "runs" if isinstance(value, dict) else "polygons"),
]


class _Attributes(Entry):
    rotation: float = 0  # CVAT's, of the box: degrees clockwise about its centre


class _Annotation(Entry):
    image_id: _Id
    category_id: _Id
    segmentation: _Segmentation | None = None
    bbox: list[float] | None = None
    attributes: Annotated[_Attributes | object, Field(union_mode="left_to_right")] = None


class _Image(Entry):
    id: _Id
    file_name: str
    height: int | None = None
    width: int | None = None


class _Category(Entry):
    id: _Id
    name: str


class _File(Entry):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_coco(contents: Contents) -> Labels | None:
    finder = ImageFinder(contents)
    return gather(
        contents, (each for file in contents.ending(".json") for each in _read(file, finder))
    )


def _read(file: Path, finder: ImageFinder) -> Iterator[Listed]:
    if not (coco := read_json(file, _File)):
        return
    kinds = {category.id: category.name for category in coco.categories}
    images = {image.id: image for image in coco.images}
    if len(images) < len(coco.images) or len(kinds) < len(coco.categories):
        raise InputError(f"{file} gives one id to two images or categories. Give each its own.")
    regions: dict[int | str, list[Region]] = {key: [] for key in images}
    for at, label in enumerate(coco.annotations):
        source = f"{file}, annotations[{at}]"
        for key, value, known in (
            ("image_id", label.image_id, images),
            ("category_id", label.category_id, kinds),
        ):
            if value not in known:
                raise InputError(f"{source}: its {key} {value} is not listed. Add or correct it.")
        image = images[label.image_id]
        size = stated_size(image.height, image.width)
        regions[image.id].append(
            Region(kinds[label.category_id], source, *_shape(label, source), size)
        )
    for image in coco.images:
        path = finder.at(image.file_name, file) or finder.by_name(image.file_name, file)
        yield Listed(file, image.file_name, path, regions[image.id])


def _shape(label: _Annotation, source: str) -> tuple[Callable[[Size], Patch], bool]:
    """How to draw it, and whether it is a mere box."""
    if isinstance(label.segmentation, _Runs):
        return partial(_from_runs, label.segmentation), False
    if parts := [part for part in label.segmentation or () if part]:
        if any(len(part) % 2 for part in parts):
            raise InputError(f"{source}: its polygon has an x without a y. Correct it.")
        outlines = [np.reshape(part, (-1, 2)) for part in parts]
        return partial(polygons, outlines), all(map(is_turned_box, outlines))
    if not label.bbox or len(label.bbox) != 4:
        raise InputError(f"{source} has no shape. Add a segmentation, or a bbox of four numbers.")
    x, y, width, height = label.bbox
    if isinstance(label.attributes, _Attributes) and (angle := label.attributes.rotation):
        corners = cv2.boxPoints(((x + width / 2, y + height / 2), (width, height), angle))
        return partial(polygons, [corners]), True
    return partial(box, [(x, y), (x + width, y + height)]), True


def _from_runs(runs: _Runs, size: Size) -> Patch:
    """Runs go down each column in turn, and the first is sound."""
    check_size(runs.size, size)
    rows, columns = size
    counts = _unpack(runs.counts) if isinstance(runs.counts, str) else runs.counts.copy()
    if sum(counts) != rows * columns or min(counts) < 0:
        raise ValueError("its run lengths do not add up to the image")
    # Sound columns at either side are not drawn: a board may have thousands of small labels.
    first, counts[0] = divmod(counts[0], rows)
    if len(counts) % 2:
        counts[-1] %= rows
    band = np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(-1, rows).T
    patch = cut_out(band, (rows, band.shape[1]))
    return patch._replace(left=patch.left + first)


def _unpack(letters: str) -> list[int]:
    """Each letter, counted from "0", holds five bits, lowest first, and a sixth if more follow.

    The numbers are signed. From the fourth on, each is the difference from the run two before.
    """
    counts: list[int] = []
    value = bits = 0
    for letter in letters:
        goes_on, digit = divmod(ord(letter) - ord("0"), 32)
        value, bits = value + (digit << bits), bits + 5
        if goes_on not in (0, 1) or bits > _MOST_BITS:
            raise ValueError("its compressed run lengths are damaged")
        if not goes_on:
            signed = value - (1 << bits) if digit >= 16 else value
            counts.append(signed + counts[-2] if len(counts) > 2 else signed)
            value = bits = 0
    return counts
