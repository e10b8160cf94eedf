"""Defects with known masks. `strength` runs from 0 (barely there) to 1 (gross)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from inspector.runtime.arrays import Flags, Floats, Image
from inspector.simulation.boards.noise import smooth_noise

SEVERITIES = {"faint": (0.0, 0.3), "clear": (0.3, 0.7), "gross": (0.8, 1.0)}
_CORE_GREY = 120
_DARK_DECOR_GREY = 100
_BELT = 18  # in a fill


@dataclass(frozen=True)
class Stamp:
    """A defect before it is on a board."""

    mask: Flags
    shade: Floats | float = 0.0  # grey levels darker, or lighter on a dark decor
    cover: Floats | float = 0.0  # how much of the decor `fill` hides
    fill: Floats | float = 0.0
    place: Literal["surface", "edge"] = "surface"  # an edge's stamp is centred on it

    def over_belt(self, grey: int) -> Stamp:
        """A chip shows whichever belt the board lies on."""
        if self.place != "edge":
            return self
        return replace(self, fill=np.where(self.fill == _BELT, grey, self.fill))

    def press(self, image: Image, top: int, left: int, where: Flags | None = None) -> None:
        """Draw with the mask's first pixel at (top, left), only on the pixels in `where`."""
        y0, x0 = max(top, 0), max(left, 0)
        target = image[y0 : top + self.mask.shape[0], x0 : left + self.mask.shape[1]]
        part = np.s_[y0 - top : y0 - top + target.shape[0], x0 - left : x0 - left + target.shape[1]]
        shade, cover, fill = (
            np.broadcast_to(np.asarray(layer, np.float32), self.mask.shape)[part]
            for layer in (self.shade, self.cover, self.fill)
        )
        allowed = np.ones(target.shape, np.bool_) if where is None else where[part]
        sign = 1 if target[allowed].mean() < _DARK_DECOR_GREY else -1
        drawn = (target + sign * shade) * (1 - cover) + fill * cover
        np.copyto(target, np.clip(drawn + 0.5, 1, 255).astype(np.uint8), where=allowed)


def _between(low: float, high: float, strength: float) -> float:
    return float(low * (high / low) ** strength)


def _radius(size_px: float, random: Generator, ragged: float, stretch: float = 1.0) -> Floats:
    """Distance from a blob's middle: 1 on its irregular rim."""
    half_px = size_px / 2 * np.array([stretch**0.5, stretch**-0.5])
    y, x = (np.linspace(-1.4, 1.4, int(2.8 * half) + 3, dtype=np.float32) for half in half_px)
    shape = (len(y), len(x))
    wobble = (
        smooth_noise(shape, size_px / 3, random) + smooth_noise(shape, size_px / 12, random) / 3
    )
    return np.asarray(np.hypot(y[:, None], x) * (1 + np.clip(ragged * wobble, -0.25, 0.4)))


def _bare_core(shape: tuple[int, ...], random: Generator) -> Floats:
    fibres = 13 * smooth_noise(shape, 2, random) + 5 * smooth_noise(shape, 9, random)
    return np.asarray(_CORE_GREY + fibres)


def _path(length_px: float, angle: float, wiggle_px: float, random: Generator) -> Floats:
    """Points (x, y) of a wandering line."""
    run = np.linspace(0, length_px, max(2, round(length_px / 6)))
    aside = wiggle_px * random.standard_normal(len(run)).cumsum()
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([run * cos - aside * sin, run * sin + aside * cos], axis=1)


def _stroke(paths: list[Floats], width_px: int) -> Floats:
    """The paths drawn as ones on zeros, with room around them."""
    origin = np.concatenate(paths).min(axis=0) - width_px - 6
    lines = [np.round(path - origin).astype(np.int32) for path in paths]
    canvas = np.zeros(np.concatenate(lines).max(axis=0)[::-1] + width_px + 7, np.uint8)
    return cv2.polylines(canvas, lines, False, (1,), width_px).astype(np.float32)


def spot_of(area_mm2: float, contrast_grey: float, mm_per_px: float, random: Generator) -> Stamp:
    """A round spot of exactly this area, to the nearest pixel."""
    pixels = max(1, round(area_mm2 / mm_per_px**2))
    reach = int(pixels**0.5) + 2
    y, x = (np.arange(-reach, reach + 1) + random.uniform(-0.5, 0.5) for _ in range(2))
    distance = np.hypot(y[:, None], x)
    mask = distance <= np.sort(distance, axis=None)[pixels - 1]
    return Stamp(mask, shade=mask * contrast_grey)


def scratch_of(
    length_mm: float, width_px: int, contrast_grey: float, mm_per_px: float, random: Generator
) -> Stamp:
    line = _stroke([_path(length_mm / mm_per_px, random.uniform(0, np.pi), 0.1, random)], width_px)
    return Stamp(line > 0, shade=line * contrast_grey)


def spot(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    return spot_of(_between(2, 250, strength), _between(25, 90, strength), mm_per_px, random)


def scratch(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    length_mm, contrast_grey = _between(20, 400, strength), _between(20, 80, strength)
    return scratch_of(length_mm, 1 + int(2.4 * strength), contrast_grey, mm_per_px, random)


def crack(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    length_px = _between(30, 450, strength) / mm_per_px
    path = _path(length_px, random.normal(np.pi / 2, 0.2), 1.3, random)
    line = cv2.GaussianBlur(_stroke([path], 1 + int(5 * strength)), (0, 0), 0.6)
    return Stamp(line > 0.3, cover=line * _between(0.5, 0.95, strength), fill=12.0)


def knot(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    size_px = _between(8, 70, strength) / mm_per_px
    radius = _radius(size_px, random, 0.04, random.uniform(1, 1.6))
    rings = np.sin(radius * size_px / 2.5) + smooth_noise(radius.shape, 3, random)
    cover = np.clip((1.08 - radius) * 6, 0, 1) * _between(0.35, 0.95, strength)
    return Stamp(radius < 1, cover=cover, fill=28 + 22 * (1.1 - radius) + 6 * rings)


def stained(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    radius = _radius(
        _between(30, 220, strength) / mm_per_px, random, 0.14, random.uniform(0.6, 1.7)
    )
    return Stamp(radius < 1, shade=np.clip((1.12 - radius) * 4, 0, 1) * _between(8, 60, strength))


def detached(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    """Paper torn away: bare core inside a pale, frayed rim."""
    size_px = _between(10, 260, strength) / mm_per_px
    radius = _radius(size_px, random, 0.2, random.uniform(0.5, 2))
    fill = np.where(radius > 1 - 5 / size_px, 228, _bare_core(radius.shape, random))
    return Stamp(radius < 1, cover=(radius < 1).astype(np.float32), fill=fill)


def wrinkled(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    """Ridges side by side, each lit on one flank and shaded on the other."""
    length_px, angle = _between(50, 450, strength) / mm_per_px, random.uniform(0, np.pi)
    aside = np.array([-np.sin(angle), np.cos(angle)])
    ridges = [
        _path(length_px * random.uniform(0.6, 1), angle, 0.6, random) + aside * 16 * ridge
        for ridge in range(2 + int(5 * strength))
    ]
    height = cv2.GaussianBlur(_stroke(ridges, 3), (0, 0), 1.5)
    flank = sum(cv2.Sobel(height, -1, 1 - axis, axis) * aside[axis] for axis in (0, 1))
    shade = flank / np.abs(flank).max() + 0.4 * height
    return Stamp(height > 0.08, shade=shade * _between(14, 75, strength))


def attached(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    """A scrap of paper pressed in: an angular patch of another tone, with a shadowed rim."""
    size_px = _between(15, 200, strength) / mm_per_px
    angles = (np.arange(5) + random.uniform(-0.3, 0.3, 5)) * 2 * np.pi / 5 + random.uniform(0, 7)
    corners = np.stack([np.cos(angles), np.sin(angles)], axis=1) * random.uniform(0.6, 1, (5, 1))
    polygon = [((corners + 1) * size_px / 2 + 4).astype(np.int32)]
    canvas = np.zeros((int(size_px) + 9,) * 2, np.float32)
    cv2.polylines(cv2.fillPoly(canvas, polygon, (1,)), polygon, True, (1.8,), 2)
    return Stamp(canvas > 0, shade=cv2.blur(canvas, (2, 2)) * _between(9, 45, strength))


def folded(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    """Paper folded back from the edge: bare core, and beside it the flap's pale underside."""
    half_px = int(_between(20, 240, strength) / mm_per_px)
    x = np.arange(-half_px, half_px + 1)
    y = x[:, None]
    inside = np.abs(y) + np.abs(x) < half_px
    crease = x + y * random.uniform(0.5, 2)
    fill = np.where(crease > 0, _bare_core(inside.shape, random), 236)
    fill[np.abs(crease) < 4] = 55
    return Stamp(inside, cover=inside.astype(np.float32), fill=fill, place="edge")


def edge_chip(strength: float, mm_per_px: float, random: Generator) -> Stamp:
    """A bite out of the edge, through which the belt shows."""
    radius = _radius(2 * _between(4, 40, strength) / mm_per_px, random, 0.12)
    fill = np.where(radius < 0.85, _BELT, _bare_core(radius.shape, random))
    return Stamp(radius < 1, cover=(radius < 1).astype(np.float32), fill=fill, place="edge")


KINDS: dict[str, Callable[[float, float, Generator], Stamp]] = {
    make.__name__: make
    for make in (
        detached,
        stained,
        wrinkled,
        attached,
        folded,
        spot,
        scratch,
        knot,
        crack,
        edge_chip,
    )
}
