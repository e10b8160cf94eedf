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
Points = Sequence[Point] | Image

MOST_PX = 100_000  # no image is as long or as wide
UNSURE = "__ignore__"  # the kind of what is known neither as sound nor as a defect; LabelMe's name
_MOST_SKEW = 0.005  # of a box's extent: more than rounding, less than a hand's error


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
    image_size: Size | None = None  # where the file states one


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
        check_size(region.image_size or size, size)
        return region.patch(size)
    except ValueError as error:
        raise InputError(
            f"{region.source}: {error}. Correct it, or give the image that was labelled."
        ) from error


def box(corners: Points, size: Size) -> Patch:
    """The far corner is outside it. A box thinner than a pixel still gets one."""
    points = _rounded(corners)
    low = points.min(axis=0)
    top, left, shape = _window(low, np.maximum(points.max(axis=0), low + 1), size)
    return Patch(top, left, np.broadcast_to(np.True_, shape))


def polygons(outlines: Sequence[Points], size: Size) -> Patch:
    """With the pixels of the outline itself, so that a hairline never vanishes."""
    # Tools put a point on the far edge one past the last pixel.
    parts = [part - (part == size[::-1]).astype(np.int32) for part in map(_rounded, outlines)]
    top, left, canvas = _canvas(np.concatenate(parts), 0, size)
    for part in parts:  # in one call, their overlaps would be holes
        cv2.fillPoly(canvas, [part], 1, offset=(-left, -top))
    return Patch(top, left, canvas > 0)


def is_turned_box(outline: Image) -> bool:
    """Whether it is a parallelogram, as a turned box still is in shares of an image's sides."""
    corners = outline[:-1] if (outline[0] == outline[-1]).all() else outline
    if len(corners) != 4:
        return False
    skew = corners[0] + corners[2] - corners[1] - corners[3]
    return bool((np.abs(skew) <= _MOST_SKEW * np.ptp(corners, axis=0)).all())


def stroke(points: Points, radius_px: int, size: Size) -> Patch:
    top, left, canvas = _canvas(line := _rounded(points), radius_px, size)
    cv2.polylines(canvas, [line - np.array([left, top], np.int32)], False, 1, 2 * radius_px)
    return Patch(top, left, canvas > 0)


def discs(points: Points, radius_px: float, size: Size) -> Patch:
    radius = round(min(radius_px, MOST_PX))
    top, left, canvas = _canvas(centres := _rounded(points), radius, size)
    for x, y in centres.tolist():
        cv2.circle(canvas, (x - left, y - top), radius, 1, cv2.FILLED)
    return Patch(top, left, canvas > 0)


def laid_at(corner: Point, pixels: Flags, size: Size) -> Patch:
    """From a mask of a part of the image."""
    (low,) = _rounded([corner])
    top, left, (rows, columns) = _window(low, low + pixels.shape[::-1], size)
    return Patch(top, left, pixels[top - low[1] :, left - low[0] :][:rows, :columns])


def cut_out(pixels: Flags, size: Size) -> Patch:
    """From a mask of the whole image."""
    check_size((pixels.shape[0], pixels.shape[1]), size)
    left, top, width, height = cv2.boundingRect(pixels.astype(np.uint8, order="C"))
    return Patch(top, left, pixels[top : top + height, left : left + width].copy())


def stated_size(rows: int | None, columns: int | None) -> Size | None:
    """Tools write 0 or nothing where they never opened the image."""
    return (rows, columns) if rows and columns else None


def check_size(stated: Size, size: Size) -> None:
    if stated != size:
        # Either the labels or only the stated size may have missed the turn, so do not guess.
        turned = ", perhaps because the labelling tool did not turn it as its EXIF data says"
        raise ValueError(
            f"it is for an image of {stated[1]} x {stated[0]} px, but its image has "
            f"{size[1]} x {size[0]}{turned if stated == size[::-1] else ''}"
        )


def _rounded(points: Points) -> Image:
    exact = np.array(points, np.float64)
    if not (np.abs(exact) < MOST_PX).all():
        raise ValueError("it has a point outside any image")
    return np.floor(exact + 0.5).astype(np.int32)


def _canvas(points: Image, margin_px: int, size: Size) -> tuple[int, int, Image]:
    low, high = points.min(axis=0) - margin_px, points.max(axis=0) + margin_px + 1
    top, left, shape = _window(low, high, size)
    return top, left, np.zeros(shape, np.uint8)


def _window(low: Image, high: Image, size: Size) -> tuple[int, int, Size]:
    """The top, left and size of what the image holds of a box, given by (x, y) corners."""
    left, top = np.maximum(low, 0).tolist()
    right, bottom = np.minimum(high, size[::-1]).tolist()
    if right <= left or bottom <= top:
        raise ValueError(f"it lies outside its image of {size[1]} x {size[0]} px")
    return top, left, (bottom - top, right - left)
