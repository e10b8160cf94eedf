"""Sound surfaces: plain decors, printed wood grain and natural timber."""

from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from inspector.config import DecorName, Pitch
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import kernel
from inspector.simulation.boards.defects import knot
from inspector.simulation.boards.noise import grit, smooth_noise

PLAIN_GREY = {"white": 214, "grey": 132, "dark": 62, "black": 9}
PRINT_GREY = {"oak": 158, "walnut": 98, "rustic": 146}
TIMBER_GREY = 165
_REPEATS_MM = 1200, 1400
_MOST_REPEAT_SHARE = 0.75  # of a board's length
_PLANK_MM = 230
_FIELD_PX = 8  # smooth fields are made this much smaller, then enlarged
_STEPS_PER_MM = 16
_MM_PER_KNOT = 450


def is_printed(decor: DecorName) -> bool:
    return decor.partition("-")[0] in PRINT_GREY


def own_repeat_mm(decor: DecorName, board_length_mm: float) -> float:
    """As flooring designs have, or a whole fraction of that for short boards."""
    repeat_mm = np.random.default_rng(list(decor.encode())).uniform(*_REPEATS_MM)
    return float(repeat_mm / np.ceil(repeat_mm / (_MOST_REPEAT_SHARE * board_length_mm)))


def sheet(decor: DecorName, shape: tuple[int, int], pitch: Pitch, random: Generator) -> Image:
    """The surface of one board that has no print."""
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
def design(decor: DecorName, width_mm: float, repeat_mm: float, pitch: Pitch) -> Image:
    """One repeat of a print, at least this wide. A wider one has more planks on both sides."""
    kind, each_side = decor.partition("-")[0], int(np.ceil(width_mm / 2 / _PLANK_MM))
    shape = _FIELD_PX * round(repeat_mm / pitch.along / _FIELD_PX), round(_PLANK_MM / pitch.across)
    planks = []
    for place in range(-each_side, each_side):
        random = np.random.default_rng([*decor.encode(), place % 1000])
        planks.append(plank := _plank(PRINT_GREY[kind], shape, pitch, random, endless=True))
        knots = int(np.ceil(_PLANK_MM * repeat_mm / _MM_PER_KNOT**2)) if kind == "rustic" else 0
        for _ in range(knots):
            stamp = knot(random.uniform(0.3, 0.8), pitch.across, random)
            room = np.maximum(np.subtract(shape, stamp.mask.shape), 1)
            stamp.press(plank, *random.integers(room).tolist())
    return np.hstack(planks)


def _planks(grey: float, shape: tuple[int, int], pitch: Pitch, random: Generator) -> Image:
    """Planks glued side by side."""
    rows, columns = shape
    count = max(1, round(columns * pitch.across / _PLANK_MM))
    widths = np.diff(np.linspace(0, columns, count + 1).astype(int))
    return np.hstack([_plank(grey, (rows, int(width)), pitch, random) for width in widths])


def _plank(
    grey: float, shape: tuple[int, int], pitch: Pitch, random: Generator, endless: bool = False
) -> Image:
    """A lengthwise cut through the rings of a log. An `endless` one ends as it begins."""
    small = (shape[0] // _FIELD_PX + 2, shape[1] // _FIELD_PX + 2)
    cell_mm = _FIELD_PX * pitch.across
    x_mm = (np.arange(small[1]) - random.uniform(-0.3, 1.3) * small[1]) * cell_mm
    y_mm = np.arange(small[0])[:, None] * _FIELD_PX * pitch.along
    slope, way = random.uniform(0.004, 0.02), random.choice([-1, 1])
    if endless:  # the pith comes nearer, and goes away again
        turns = np.linspace(0, 2 * np.pi, small[0])[:, None] + random.uniform(0, 2 * np.pi)
        y_mm = y_mm[-1] / 4 * (1 + np.cos(turns))
    radius_mm = np.hypot(x_mm, 30 + slope * y_mm[::way])
    radius_mm += 2.0 * smooth_noise(small, (300 / cell_mm, 70 / cell_mm), random)
    radius_mm += 0.25 * smooth_noise(small, (40 / cell_mm, 12 / cell_mm), random)
    if endless:
        radius_mm -= np.linspace(0, 1, small[0])[:, None] * (radius_mm[-1] - radius_mm[0])
    steps = ((radius_mm - radius_mm.min()) * _STEPS_PER_MM).astype(np.float32)
    tones = _ring_tones(int(steps.max()) + 2, random) * grey * random.uniform(0.97, 1.03)
    plank = np.empty(shape, np.uint8)
    if endless:  # shared fibres would repeat sooner than the design does
        fibres = _new_fibres(shape[0], random)
    else:
        fibres = np.roll(_fibres(), random.integers(len(_fibres())), axis=0)
    fibres *= np.float32(grey / 70)
    _saw(cv2.resize(steps, shape[::-1]), tones.astype(np.float32), fibres, plank)
    return plank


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
    return _new_fibres(1024, np.random.default_rng(1))


def _new_fibres(rows: int, random: Generator) -> Floats:
    return smooth_noise((rows, 512), (14, 1.5), random)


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
