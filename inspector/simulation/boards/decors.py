"""Sound surfaces: plain decors, printed wood grain and natural timber."""

from functools import cache, lru_cache
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from inspector.config import DecorName, Pitch
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import kernel
from inspector.simulation.boards.defects import knot
from inspector.simulation.boards.noise import grit, smooth_noise

PLAIN_GREY = {"white": 214, "grey": 132, "dark": 62}
PRINT_GREY = {"oak": 158, "walnut": 98, "rustic": 146}
TIMBER_GREY = 165
PAPER_SPARE_MM = 30  # beyond the board on each side, so that the print can shift
_PLANK_MM = 230
_FIELD_PX = 8  # smooth fields are made this much smaller, then enlarged
_STEPS_PER_MM = 16
_MM_PER_KNOT = 450


def sheet(decor: DecorName, shape: tuple[int, int], pitch: Pitch, random: Generator) -> Image:
    """The surface from which one board is cut. A print's sheet is the same every time."""
    if decor in PRINT_GREY:
        return _print(decor, shape, pitch)
    if decor == "timber":
        return _planks(TIMBER_GREY + random.uniform(-10, 10), shape, pitch, random)
    cloud = smooth_noise((shape[0] // 32 + 2, shape[1] // 32 + 2), 8, random)
    tone = np.float32(PLAIN_GREY[decor]) * (1 + 0.003 * cloud)
    paper = np.empty(shape, np.uint8)
    for top in range(0, shape[0], 512):  # in pieces that stay in the cache
        band = paper[top : top + 512]
        to_cloud = np.array([[1 / 32, 0, 0], [0, 1 / 32, top / 32]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        level = cv2.warpAffine(tone, to_cloud, band.shape[::-1], flags=flags)
        _emboss(level, grit(), random.integers(len(grit()) - shape[1], size=len(band)), band)
    return paper


@lru_cache(maxsize=len(PRINT_GREY))
def _print(decor: DecorName, shape: tuple[int, int], pitch: Pitch) -> Image:
    random = np.random.default_rng(list(decor.encode()))
    paper = _planks(PRINT_GREY[decor], shape, pitch, random)
    if decor == "rustic":
        area_mm2 = paper.size * pitch.across * pitch.along
        for _ in range(max(3, round(area_mm2 / _MM_PER_KNOT**2))):
            stamp = knot(random.uniform(0.3, 0.8), pitch.across, random)
            top, left = (int(random.uniform(0.1, 0.85) * size) for size in shape)
            stamp.press(paper, top, left)
    return paper


def _planks(grey: float, shape: tuple[int, int], pitch: Pitch, random: Generator) -> Image:
    """Planks glued side by side, each a lengthwise cut through the rings of its own log."""
    rows, columns = shape
    wood = np.empty(shape, np.uint8)
    count = max(1, round(columns * pitch.across / _PLANK_MM))
    joints = np.linspace(0, columns, count + 1).astype(int)
    for left, right in pairwise(joints):
        small = (rows // _FIELD_PX + 2, (right - left) // _FIELD_PX + 2)
        cell_mm = _FIELD_PX * pitch.across
        x_mm = (np.arange(small[1]) - random.uniform(-0.3, 1.3) * small[1]) * cell_mm
        y_mm = np.arange(small[0])[:, None] * _FIELD_PX * pitch.along
        pith_mm = 30 + random.uniform(0.004, 0.02) * y_mm[:: random.choice([-1, 1])]
        radius_mm = np.hypot(x_mm, pith_mm)
        radius_mm += 2.0 * smooth_noise(small, (300 / cell_mm, 70 / cell_mm), random)
        radius_mm += 0.25 * smooth_noise(small, (40 / cell_mm, 12 / cell_mm), random)
        steps = ((radius_mm - radius_mm.min()) * _STEPS_PER_MM).astype(np.float32)
        tones = _ring_tones(int(steps.max()) + 2, random) * grey * random.uniform(0.97, 1.03)
        plank = np.empty((rows, right - left), np.uint8)
        fibres = np.roll(_fibres(), random.integers(len(_fibres())), axis=0) * np.float32(grey / 70)
        _saw(cv2.resize(steps, plank.shape[::-1]), tones.astype(np.float32), fibres, plank)
        wood[:, left:right] = plank
    return wood


def _ring_tones(steps: int, random: Generator) -> Floats:
    """Relative brightness from the pith outward: each year darkens slowly and ends abruptly."""
    years_mm = random.uniform(4, 8) * random.lognormal(0, 0.25, steps // _STEPS_PER_MM + 2)
    age = np.interp(
        np.arange(steps) / _STEPS_PER_MM, years_mm.cumsum() - years_mm[0], range(len(years_mm))
    )
    depth = random.uniform(0.1, 0.2, len(years_mm))[age.astype(int)]
    tones = 1.04 - depth * (age % 1) ** 3
    return np.asarray(cv2.GaussianBlur(tones[None], (0, 1), 0.4 * _STEPS_PER_MM)[0])


@cache
def _fibres() -> Floats:
    return smooth_noise((1024, 512), (14, 1.5), np.random.default_rng(1))


@kernel
def _saw(steps: Floats, tones: Floats, fibres: Floats, out: Image) -> None:
    for y in range(len(out)):
        fibre = fibres[y % len(fibres)]
        for x in range(out.shape[1]):
            out[y, x] = min(np.int32(tones[np.uint32(steps[y, x])] + fibre[x & 511]), 255)


@kernel
def _emboss(level: Image, noise: Floats, offsets: Image, out: Image) -> None:
    for y in range(len(out)):
        relief = noise[offsets[y] :]
        for x in range(out.shape[1]):
            out[y, x] = np.int32(level[y, x] + relief[x] + np.float32(0.5))
