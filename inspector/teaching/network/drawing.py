"""Defects of every sort, drawn on crops of good boards for the network to learn from.

Crops hold logarithms of grey, in multiples of the material's contrast. Each function returns the
changed crop and where its defect is.
"""

import cv2
import numpy as np
from numpy.random import Generator

from inspector.runtime.arrays import Flags, Floats

_LINE_SHARE, _DARK_SHARE = 0.35, 0.68
_LEAST_TEXTURED_PX = 9
_LEAST_CHANGE = 0.6  # of the crop's own detail: what changes less is not called a defect


def draw_defect(crop: Floats, other: Floats, random: Generator) -> tuple[Floats, Flags]:
    """`other` is a crop from elsewhere."""
    side_px, is_line = len(crop), random.random() < _LINE_SHARE
    cover, width_px = _line(random, side_px) if is_line else _blob(random, side_px)
    # What hides a defect is the surface's detail of about the same size.
    detail = crop - cv2.blur(crop, (int(12 + 3 * width_px),) * 2)
    own = max(float(detail.std()), 0.3)
    retextured = width_px > _LEAST_TEXTURED_PX and random.random() < 0.6
    changed = _retextured(crop, other, own, random) if retextured else crop
    if not retextured or random.random() < 0.5:
        least = 0.5 if retextured else 1.5 if is_line or width_px > 12 else 3.0
        step = own * _between(random, least, 14) * (-1 if random.random() < _DARK_SHARE else 1)
        mottle = 1 + random.uniform(0, 0.4) * _field(random, side_px, random.integers(4, 24))
        if random.random() < 0.35:  # scuffed or speckled
            specks = _field(random, side_px, random.integers(20, 70)) + random.uniform(0, 1)
            mottle *= np.clip(specks, 0, 1)
        changed = changed + step * mottle
        if random.random() < 0.4:  # it hides the surface
            changed = changed - random.uniform(0.4, 1) * detail
    inside = cover > 0.4 * cover.max(initial=0.5)
    if not inside.any() or np.square(changed - crop)[inside].mean() < (_LEAST_CHANGE * own) ** 2:
        return crop, np.zeros_like(inside)
    return crop + cover * (changed - crop), inside


def exaggerate(crop: Floats, at_px: Floats, random: Generator) -> tuple[Floats, Flags]:
    """One of the surface's own marks, larger and stronger than good boards have it.

    Without these, a knot would pass for being so much like a sound pin knot.
    """
    zoom, (at_y, at_x) = _between(random, 1, 2.5), at_px.tolist()
    gain = max(_between(random, 1.8, 4), 3 / zoom)
    y, x = np.indices(crop.shape, np.float32)
    radii = np.hypot(y - at_y, x - at_x) / (zoom * _between(random, 5, 12))
    near = np.exp(-(np.minimum(radii, 3) ** 3))
    larger = _moved(crop, at_y + (y - at_y) / zoom, at_x + (x - at_x) / zoom)
    around = float(np.average(larger, weights=near * (1 - near)))
    changed = crop + near * (around + gain * (larger - around) - crop)
    stands_out = _blurred(np.abs(changed - around) * near, 1.5)
    return changed, stands_out > 0.45 * stands_out.max()


def _line(random: Generator, side_px: int) -> tuple[Floats, float]:
    """A winding line's cover, from 0 to 1, and its width."""
    length_px, width_px = _between(random, 16, 1.5 * side_px), _between(random, 0.8, 6)
    start = random.uniform(0, np.pi) if random.random() < 0.65 else random.integers(2) * np.pi / 2
    turns = start + np.cumsum(random.normal(0, _between(random, 0.015, 0.45), 12))
    points = np.cumsum(np.c_[np.cos(turns), np.sin(turns)] * length_px / 12, axis=0)
    points += random.uniform(0.08, 0.92, 2) * side_px - points.mean(axis=0)
    twice = np.zeros((2 * side_px,) * 2, np.uint8)
    thickness = max(1, round(2 * width_px) - 1)
    cv2.polylines(twice, [(2 * points).astype(np.int32)], False, (255,), thickness, cv2.LINE_AA)
    cover = cv2.resize(twice, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return _blurred(cover / np.float32(255), random.uniform(0.3, 0.8)), width_px


def _blob(random: Generator, side_px: int) -> tuple[Floats, float]:
    """A warped ellipse's cover, and its width."""
    radius_px, stretch = _between(random, 2, 0.6 * side_px), _between(random, 1, 2.2)
    y, x = np.indices((side_px, side_px), np.float32)
    y, x = y - random.random() * side_px, x - random.random() * side_px
    cos, sin = float(np.cos(turn := random.uniform(0, np.pi))), float(np.sin(turn))
    radii = np.hypot((x * cos + y * sin) / stretch, (y * cos - x * sin) * stretch) / radius_px
    radii += random.uniform(0, 0.3) * _field(random, side_px, int(min(side_px / radius_px + 2, 32)))
    softness = max(_between(random, 0.04, 0.7), 1 / radius_px)
    return np.clip((1 - radii) / softness + 0.5, 0, 1), 2 * radius_px / stretch


def _retextured(crop: Floats, other: Floats, own: float, random: Generator) -> Floats:
    side_px = len(crop)
    match random.integers(6):
        case 0:
            return _blurred(crop, _between(random, 1.5, 6))
        case 1:
            noise = _field(random, side_px, random.integers(16, side_px))
            return crop + own * _between(random, 0.6, 3) * noise
        case 2 | 3:  # harsher, or veiled
            gain = _between(random, 0.8, 3) if random.random() < 0.6 else -random.uniform(0.5, 0.9)
            return crop + gain * (crop - _blurred(crop, _between(random, 1.5, 8)))
        case 4:  # grain that swirls, as around a knot
            swirls = [random.uniform(5, 14) * _field(random, side_px, 7) for _ in range(2)]
            places = np.indices(crop.shape, np.float32) + swirls
            return np.asarray(1.3 * _moved(crop, *places) - 0.3 * crop.mean())
    part = int(side_px / _between(random, 2, 4))  # coarser, and turned
    return np.asarray(cv2.resize(other[:part, :part].T, crop.shape) - other.mean() + crop.mean())


def _between(random: Generator, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(low * (high / low) ** random.random())


def _field(random: Generator, side_px: int, knots: int | np.integer) -> Floats:
    values = random.standard_normal((knots, knots), np.float32)
    return np.asarray(
        cv2.resize(values, (side_px, side_px), interpolation=cv2.INTER_CUBIC), np.float32
    )


def _blurred(pixels: Floats, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma_px), np.float32)


def _moved(crop: Floats, y: Floats, x: Floats) -> Floats:
    moved = cv2.remap(crop, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(moved, np.float32)
