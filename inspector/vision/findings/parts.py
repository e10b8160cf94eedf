"""The shapes that one defect holds. A limit on a shape counts them all, so that a defect cannot
escape a limit by growing into another shape.
"""

from typing import NamedTuple

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Image

BROKEN_EDGE = 2  # the value of such a pixel in a defect's mask; on the surface it is 1
_LARGEST_SPOT_MM2 = 300.0
_LINE_SLENDERNESS = 8.0  # length over mean width
_OBLONG_SLENDERNESS = 4.0
_HAIRLINE_SLENDERNESS = 3.0  # a mark with no solid part is a line from here on
_MASK_PER_SIGMA, _MOST_BLURRED_SHARE = 3.5, 0.9  # a thin line is masked this wide, in whole pixels
_ROUND_SLENDERNESS = 2.0  # too stout to have a tail
_LEAST_SOLID_MM, _LEAST_SOLID_PX = 1.5, 3  # anything narrower is a hairline
_LEAST_SPECK_PX = 4  # smaller pieces in a row are a faint hairline
_JOINED_PX = 2 * MAP_CELL_PX + 1  # marks this close may be one defect
_CHIP_RIM_PX = 3  # a chip's blurred rim is no spot
_WINDING = 1.1  # of its extent: a line that is no longer than this is straight


class Part(NamedTuple):
    shape: str  # or a labelled kind
    area_mm2: float
    length_mm: float
    counts: bool = True  # if not, it only adds to the areas or lengths

    @property
    def diameter_mm(self) -> float:
        """The mean of the axes of an ellipse of this area and length."""
        length_mm = max(self.length_mm, (4 * self.area_mm2 / np.pi) ** 0.5)
        return (length_mm + 4 * self.area_mm2 / (np.pi * length_mm)) / 2 if length_mm else 0.0


def is_round(area_mm2: float, extent_mm: float) -> bool:
    """Then its pixels need not be looked at."""
    return extent_mm**2 <= _ROUND_SLENDERNESS * area_mm2


def solid_parts(area_mm2: float, extent_mm: float) -> list[Part]:
    """A patch holds the largest spot too."""
    if area_mm2 <= _LARGEST_SPOT_MM2:
        return [Part("spot", area_mm2, extent_mm)]
    return [Part("patch", area_mm2, extent_mm), Part("spot", _LARGEST_SPOT_MM2, extent_mm)]


def parts_of(
    pixels: Image, extent_mm: float, at_edge: bool, pitch: Pitch, blur_px: float
) -> list[Part]:
    """First the defect as a whole, then the other shapes in it. `pixels` hold it alone.

    `blur_px` is that of the optics, which make a hairline look wider than it is.
    """
    broken = (pixels == BROKEN_EDGE).view(np.uint8)
    whole = (pixels > 0).view(np.uint8)
    if not at_edge:
        parts = _surface_parts(whole, extent_mm, pitch, blur_px)
        if broken.any():
            parts.append(Part("edge", _area_mm2(broken, pitch), _extent_mm(broken, pitch)))
        return parts
    beside = cv2.subtract(whole, cv2.dilate(broken, _square(2 * _CHIP_RIM_PX + 1)))
    parts = [Part("edge", _area_mm2(whole, pitch), extent_mm)]
    if beside.any():
        parts += _surface_parts(beside, _extent_mm(beside, pitch), pitch, blur_px)
    return parts


def _surface_parts(mask: Image, extent_mm: float, pitch: Pitch, blur_px: float) -> list[Part]:
    mask = np.pad(mask, _JOINED_PX)
    solid = _solid(mask, pitch, blur_px)
    area_mm2, solid_mm2 = _area_mm2(mask, pitch), _area_mm2(solid, pitch)
    thin_mm2, thin_mm = area_mm2 - solid_mm2, _path_mm(mask - solid, 0, pitch)
    stoutest = _LINE_SLENDERNESS if solid_mm2 else _HAIRLINE_SLENDERNESS
    if max(extent_mm, thin_mm) ** 2 <= stoutest * area_mm2:
        parts = solid_parts(area_mm2, extent_mm)
        tailed = thin_mm > _JOINED_PX * min(pitch) and thin_mm**2 > _LINE_SLENDERNESS * thin_mm2
        oblong = extent_mm**2 > _OBLONG_SLENDERNESS * area_mm2
        if tailed or oblong:
            parts.append(Part("line", thin_mm2, max(thin_mm, extent_mm if oblong else 0), tailed))
        return parts

    width_mm = area_mm2 / max(extent_mm, thin_mm)
    path_mm = _path_mm(mask, width_mm, pitch) - width_mm
    length_mm = path_mm if path_mm > _WINDING * extent_mm else extent_mm
    parts = [Part("line", area_mm2, length_mm)]
    if solid_mm2:
        parts += solid_parts(solid_mm2, _extent_mm(solid, pitch))
    # The longest piece of the hairline that would have been a spot.
    hair_mm = thin_mm2 / max(thin_mm, length_mm - solid_mm2**0.5, min(pitch))
    blurred_mm = min(_MASK_PER_SIGMA * blur_px * min(pitch), _MOST_BLURRED_SHARE * hair_mm)
    if stub_mm2 := min(thin_mm2, _HAIRLINE_SLENDERNESS * (hair_mm**2 - blurred_mm**2)):
        parts.append(Part("spot", stub_mm2, 0.0, counts=False))
    return parts


def _solid(mask: Image, pitch: Pitch, blur_px: float) -> Image:
    """The pixels that are no hairline: wide ones, specks, and those of a cluster or a ring.
    Every step here gives more for more, so added damage never makes this smaller.
    """
    least_px = [max(_LEAST_SOLID_PX, round(_LEAST_SOLID_MM / mm)) | 1 for mm in pitch[::-1]]
    solid_px = np.add(least_px, round(1.7 * blur_px))  # rows and columns
    joined = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _square(_JOINED_PX))
    rims, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(joined, rims, -1, (1,), cv2.FILLED)
    wide = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones(solid_px, np.uint8))
    # Wider here, or a ragged hairline would be solid once its gaps are closed.
    wider = np.ones(2 * solid_px + 1, np.uint8)
    wide = np.maximum(wide, cv2.morphologyEx(joined, cv2.MORPH_OPEN, wider))
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask)
    stretch = np.divide(pitch, pitch[::-1]) ** 0.5  # to square pixels of the same area
    areas_px, sides_px = stats[:, cv2.CC_STAT_AREA], (stats[:, 2:4] * stretch).max(axis=1)
    specks = (areas_px >= _LEAST_SPECK_PX) & (sides_px**2 <= _ROUND_SLENDERNESS * areas_px)
    if specks[1:].any():
        wide[specks[pieces.astype(np.intp)] & (mask > 0)] = 1
    return np.asarray(mask & cv2.dilate(wide, _square(3)))


def _path_mm(mask: Image, width_mm: float, pitch: Pitch) -> float:
    """Half the length of all outlines, less their raggedness."""
    rims, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    ragged_mm, to_mm = max(1.5 * min(pitch), width_mm), np.array(pitch, np.float32)
    smooth = (cv2.approxPolyDP(rim.astype(np.float32) * to_mm, ragged_mm, True) for rim in rims)
    return sum(cv2.arcLength(rim, True) / 2 + min(pitch) for rim in smooth)


def _area_mm2(mask: Image, pitch: Pitch) -> float:
    return cv2.countNonZero(mask) * pitch.across * pitch.along


def _extent_mm(mask: Image, pitch: Pitch) -> float:
    rims, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not rims:
        return 0.0
    points_mm = np.concatenate(rims).astype(np.float32) * np.array(pitch, np.float32)
    run_mm = np.ptp(points_mm[:, 0], axis=0) + 1e-6  # a pixel adds its own size along this
    pixel_mm = np.hypot(*run_mm * pitch) / np.hypot(*run_mm)
    return float(2 * cv2.minEnclosingCircle(points_mm)[1] + pixel_mm)


def _square(side_px: int) -> Image:
    return np.ones((side_px, side_px), np.uint8)
