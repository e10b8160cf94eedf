"""Training crops: from a folder for each class, or cut from labelled boards."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from inspector.runtime.arrays import Flags, Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import find_images, printable, read_grey
from inspector.runtime.workers import Workers
from inspector.teaching.labelled.regions import UNSURE
from inspector.teaching.labelled.sets import GOOD, Case, labelled_boards
from inspector.vision.classification.classifier import CLEAR, Box, crop_around
from inspector.vision.classification.kinds import board_box
from inspector.vision.detectors.tiling import lay_grid, tile_side_px
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import find_surface
from inspector.vision.pipeline import Inspector

LEAST_SIDE_PX = 4
_TILES_PER_BOARD = 2

Skip = Callable[[str], None]


@dataclass(frozen=True)
class Crop:
    pixels: Image
    kind: str
    source: str  # crops from one source are never split between fitting and checking


def read_crop(path: Path) -> Image:
    pixels = read_grey(path)
    if min(pixels.shape) < LEAST_SIDE_PX:
        raise InputError(f"{path} is too small to name. Use {LEAST_SIDE_PX} px or more each way.")
    return pixels


def training_crops(folder: Path, workers: Workers, skip: Skip) -> list[Crop]:
    """From boards with masks or boxes, or else from a folder for each class."""
    if not (cases := labelled_boards(folder)):
        return class_crops(folder / "train" if any(folder.glob("train/*/")) else folder, skip)

    def cut(case: Case) -> list[Crop]:
        try:
            return case_crops(case)
        except InputError as error:
            skip(str(error))
            return []

    return [crop for crops in workers.map(cut, cases) for crop in crops]


def class_crops(folder: Path, skip: Skip) -> list[Crop]:
    """Everything that cannot be used is passed to `skip`, with the reason."""
    crops = []
    for entry in sorted(folder.glob("[!.]*")):
        if not entry.is_dir():
            skip(f"{entry} is in no class's folder")
            continue
        for path in find_images([entry], lambda stray: skip(f"{stray} is not an image")):
            try:
                if isinstance(path, InputError):
                    raise path
                crops.append(Crop(read_crop(path), printable(Path(entry.name)), printable(path)))
            except InputError as error:
                skip(str(error))
    return crops


def case_crops(case: Case) -> list[Crop]:
    image = read_grey(case.path)
    labels: list[tuple[str, Box, Flags | None]] = [(kind, box, None) for kind, box in case.boxes]
    if case.mask_paths and (mask := case.mask(image.shape)) is not None:
        joined = cv2.dilate(mask.view(np.uint8), np.ones((9, 9), np.uint8))
        labels = []
        for rim in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(rim)
            dx, dy, width, height = cv2.boundingRect(
                mask[y : y + height, x : x + width].astype(np.uint8)
            )
            x0, y0, x1, y1 = box = x + dx, y + dy, x + dx + width, y + dy + height
            labels.append((case.kind_at(box), box, mask[y0:y1, x0:x1]))
    if not labels and case.label != GOOD:
        raise InputError(f"{case.path} has neither a mask nor a box. Add one.")
    try:
        crops = board_crops(image, labels, printable(case.path))
        return [crop for crop in crops if crop.kind != UNSURE]  # neither a kind, nor clear
    except NotInspectable as error:
        raise InputError(f"{case.path}: {error}") from error


def board_crops(
    image: Image, labels: Iterable[tuple[str, Box, Flags | None]], source: str
) -> Iterator[Crop]:
    """Cut as the line will cut: around each label, around what the detector makes of it, and as
    tiles, which are clear where they touch no label.
    """
    surface = find_surface(image)
    within = board_box(surface.outline)
    labels = list(labels)
    owners = np.zeros(image.shape, np.uint16)
    for number, (kind, (x0, y0, x1, y1), mask) in enumerate(labels, 1):
        if not (0 <= x0 < x1 <= image.shape[1] and 0 <= y0 < y1 <= image.shape[0]):
            raise InputError(f"{source}: the box {x0, y0, x1, y1} is not in the image. Correct it.")
        owners[y0:y1, x0:x1][np.s_[:] if mask is None else mask] = number
        yield Crop(crop_around(image, (x0, y0, x1, y1), within).copy(), kind, source)

    for defect in Inspector().inspect(image).result.defects[: 3 * len(labels)]:
        x0, y0, x1, y1 = defect.box_px
        if len(touched := np.setdiff1d(owners[y0:y1, x0:x1], 0)) == 1:
            kind = labels[touched[0] - 1][0]
            yield Crop(crop_around(image, defect.box_px, within).copy(), kind, source)

    grid = lay_grid(surface, max(32, tile_side_px(surface)))
    random, side = np.random.default_rng(list(source.encode()[-8:])), grid.side_px
    wanted = {CLEAR: _TILES_PER_BOARD, "defect": _TILES_PER_BOARD if labels else 0}
    for top, left in random.permutation(grid.corners_px):
        y, x = top + surface.top_px, left + surface.left_px
        under = owners[y : y + side, x : x + side]
        covered = np.count_nonzero(under)
        if covered:
            kind, (x0, y0, x1, y1), mask = labels[under.max() - 1]
            whole = (x1 - x0) * (y1 - y0) if mask is None else np.count_nonzero(mask)
            if covered < min(whole / 2, side * side / 4, 2 * side if mask is not None else whole):
                continue  # too little of it to be told
        sort = "defect" if covered else CLEAR
        if wanted[sort]:
            wanted[sort] -= 1
            tile = surface.pixels[top : top + side, left : left + side].copy()
            yield Crop(tile, kind if covered else CLEAR, source)
        if not any(wanted.values()):
            return
