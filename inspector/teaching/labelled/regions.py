"""What every label format comes down to: named regions of an image, and how they are drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from inspector.runtime.arrays import Flags, Image
from inspector.runtime.errors import InputError

Size = tuple[int, int]  # rows, columns
Point = tuple[float, float]  # x, y

_MOST_PX = 100_000  # no image is as long or as wide


class Patch(NamedTuple):
    """Pixels within the image, cut to their box so that many small regions stay cheap."""

    top: int
    left: int
    pixels: Flags


@dataclass(frozen=True)
class Region:
    kind: str
    source: str  # the file and the place in it, for messages
    patch: Callable[[Size], Patch]  # raises ValueError with the cause, if it does not fit
    is_box: bool = False


def draw(regions: Sequence[Region], numbers: Mapping[str, int], size: Size) -> tuple[Image, Flags]:
    """Each pixel's number, and whether it comes from a box.

    Smaller regions lie on top, so that a crack in a knot survives whatever the file's order.
    """
    patches = [(region, _patch(region, size)) for region in regions]
    patches.sort(key=lambda each: -np.count_nonzero(each[1].pixels))
    labels, from_box = np.zeros(size, np.uint8), np.zeros(size, np.bool_)
    for region, (top, left, pixels) in patches:
        window = np.s_[top : top + pixels.shape[0], left : left + pixels.shape[1]]
        labels[window][pixels] = numbers[region.kind]
        from_box[window][pixels] = region.is_box and numbers[region.kind] > 0
    return labels, from_box


def _patch(region: Region, size: Size) -> Patch:
    try:
        return region.patch(size)
    except ValueError as error:
        raise InputError(
            f"{region.source}: {error}. Correct it, or give the image that was labelled."
        ) from error


def box(corners: Sequence[Point], size: Size) -> Patch:
    """The far corner is outside it. A box thinner than a pixel still gets one."""
    points = _rounded(corners)
    low = points.min(axis=0)
    top, left, shape = _window(low, np.maximum(points.max(axis=0), low + 1), size)
    return Patch(top, left, np.broadcast_to(np.True_, shape))


def polygons(outlines: Sequence[Sequence[Point]], size: Size) -> Patch:
    """With the pixels of the outline itself, so that a hairline never vanishes."""
    parts = [np.minimum(each := _rounded(outline), _last(each, size)) for outline in outlines]
    points = np.concatenate(parts)
    top, left, shape = _window(points.min(axis=0), points.max(axis=0) + 1, size)
    canvas = np.zeros(shape, np.uint8)
    for part in parts:  # in one call, their overlaps would be holes
        cv2.fillPoly(canvas, [part], 1, offset=(-left, -top))
    return Patch(top, left, canvas > 0)


def _last(points: Image, size: Size) -> Image:
    """Tools put a point on the far edge one past the last pixel."""
    edge = np.array(size[::-1], np.int32)
    return np.where(points == edge, edge - 1, points)


def cut_out(pixels: Flags, size: Size) -> Patch:
    """From a mask of the whole image."""
    check_size((pixels.shape[0], pixels.shape[1]), size)
    left, top, width, height = cv2.boundingRect(pixels.astype(np.uint8, order="C"))
    return Patch(top, left, pixels[top : top + height, left : left + width].copy())


def check_size(stated: Size, size: Size) -> None:
    if stated != size:
        raise ValueError(
            f"it is for an image of {stated[1]} x {stated[0]} px, but its image has "
            f"{size[1]} x {size[0]}"
        )


def _rounded(points: Sequence[Point]) -> Image:
    exact = np.array(points, np.float64)
    if not (np.abs(exact) < _MOST_PX).all():
        raise ValueError("it has a point outside any image")
    return np.floor(exact + 0.5).astype(np.int32)


def _window(low: Image, high: Image, size: Size) -> tuple[int, int, Size]:
    """The top, left and size of what the image holds of a box, given by (x, y) corners."""
    left, top = np.maximum(low, 0).tolist()
    right, bottom = np.minimum(high, size[::-1]).tolist()
    if right <= left or bottom <= top:
        raise ValueError(f"it lies outside its image of {size[1]} x {size[0]} px")
    return top, left, (bottom - top, right - left)
