"""The self-test's defects, and each channel's response to them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, cycle, product
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from inspector.config import Pitch
from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.detectors.detector import BRIGHT, DARK
from inspector.vision.detectors.edges import EDGE
from inspector.vision.detectors.view import View
from inspector.vision.evidence import Peaks
from inspector.vision.geometry.surface import Surface
from inspector.vision.model import Model

Shape = Literal["spot", "scratch", "crack", "rough patch", "hole"]
CONTRASTS = (5, 10, 20, 40, 80)  # in grey levels
_REPEATS = 6
_SPOTS_PX, _SCRATCHES_PX, _PATCH_PX, _HOLE_PX = (7, 36, 180, 700), (28, 70), 1800, 700
_LINE_WIDTHS_PX = {"scratch": 1.5, "crack": 4.0}
_HOLE_LIGHT = 0.1  # of the surface's
_ROOM_PX = 96  # for each probe
_MOST_ON_A_BOARD = 64
_ROUND_FIGURES = np.outer(10.0 ** np.arange(-6, 9), (1, 1.5, 2, 3, 5, 7)).ravel()


class Probe(NamedTuple):
    shape: Shape
    sign: int
    size: float  # in mm², or a line's length in mm
    contrast: int


Responses = list[tuple[Probe, Peaks]]


def probes_for(pitch: Pitch) -> list[Probe]:
    """Their sizes follow the pixels, and are round figures in millimetres."""

    def rounded(size: float) -> float:
        return float(f"{_ROUND_FIGURES[np.abs(np.log(_ROUND_FIGURES / size)).argmin()]:.2g}")

    pixel_mm2 = pitch.across * pitch.along
    sizes: list[tuple[Shape, float]] = [("spot", rounded(px * pixel_mm2)) for px in _SPOTS_PX]
    sizes += [("scratch", rounded(px * pixel_mm2**0.5)) for px in _SCRATCHES_PX]
    return [
        *(
            Probe(shape, sign, size, contrast)
            for contrast, (shape, size), sign in product(CONTRASTS, sizes, (DARK, BRIGHT))
        ),
        *(Probe("crack", DARK, sizes[-1][1], each) for each in CONTRASTS),
        *(Probe("rough patch", 0, rounded(_PATCH_PX * pixel_mm2), each) for each in CONTRASTS),
        Probe("hole", DARK, rounded(_HOLE_PX * pixel_mm2), 0),
    ]


def respond_to_probes(
    model: Model, boards: Sequence[Callable[[], Surface]], workers: Workers
) -> Responses:
    """Each probe several times, with the channels' peaks where it lies. The same boards always get
    the same probes.
    """

    def count_rooms(load: Callable[[], Surface]) -> tuple[int, Flags | None]:
        surface = load()
        unseen = View(ALONE, surface, model.template).plain.unseen if model.template else None
        return len(_rooms(surface, unseen, np.random.default_rng(0))), unseen

    def measure(job: tuple[int, Callable[[], Surface], Flags | None, list[Probe]]) -> Responses:
        seed, load, unseen, probes = job
        surface, random = load(), np.random.default_rng(seed)
        pixels = surface.pixels.copy()
        boxes = [
            _draw(probe, pixels, room, model.pitch, random)
            for probe, room in zip(probes, _rooms(surface, unseen, random), strict=False)
        ]
        channels = model.measure(replace(surface, pixels=pixels), ALONE).channels
        return [
            (probe, {each.id: each.peak_within(box) for each in channels if each.id != EDGE})
            for probe, box in zip(probes, boxes, strict=False)
        ]

    # Those on one board are alike, so that a strong one is not taken for its faint neighbour.
    waiting = [probe for probe in probes_for(model.pitch) for _ in range(_REPEATS)]
    rooms = workers.map(count_rooms, boards := boards[: len(waiting)])
    jobs = []
    for seed, (load, (room, unseen)) in zip(count(), cycle(zip(boards, rooms, strict=True))):
        if not waiting:
            break
        jobs.append((seed, load, unseen, waiting[:room]))
        del waiting[:room]
    return [each for measured in workers.map(measure, jobs) for each in measured]


def _rooms(surface: Surface, unseen: Flags | None, random: Generator) -> list[tuple[slice, slice]]:
    """Squares on the board that are apart, and at least one. The finished recipe will know the
    paper that is `unseen` here, so that is not tested.
    """
    shape = np.array(surface.pixels.shape)
    side_px = np.minimum(_ROOM_PX, shape)
    counts = np.maximum(shape // max(_ROOM_PX, (shape.prod() / _MOST_ON_A_BOARD) ** 0.5), 1)
    tops, lefts = (
        (np.arange(number) * (size // number) + (size // number - side) // 2).astype(int)
        for number, size, side in zip(counts, shape, side_px, strict=True)
    )
    on_board = surface.on_board(tops + side_px[0] // 2, lefts + side_px[1] // 2)
    if unseen is not None:
        near = cv2.dilate(unseen.view(np.uint8), np.ones(side_px // MAP_CELL_PX, np.uint8))
        on_board &= (
            near[
                np.ix_(
                    *(
                        (at + side // 2) // MAP_CELL_PX
                        for at, side in zip((tops, lefts), side_px, strict=True)
                    )
                )
            ]
            == 0
        )
    corners = [(tops[y], lefts[x]) for y, x in np.argwhere(on_board)] or [(shape - side_px) // 2]
    return [np.s_[y : y + side_px[0], x : x + side_px[1]] for y, x in random.permutation(corners)]


def _draw(
    probe: Probe, pixels: Image, room: tuple[slice, slice], pitch: Pitch, random: Generator
) -> tuple[int, int, int, int]:
    """In place. Returns its box."""
    before = pixels[room].astype(np.float32)
    cover = _cover(probe, before.shape, pitch, random)
    change: Floats | float = probe.sign * probe.contrast
    if probe.shape == "hole":
        change = (_HOLE_LIGHT - 1) * before
    elif probe.shape == "rough patch":
        noise = cv2.GaussianBlur(random.standard_normal(before.shape), (0, 0), 1)
        change = noise * (probe.contrast / 2 / noise.std())
    pixels[room] = np.clip(before + cover * change, 0, 255).round()
    x, y, width, height = cv2.boundingRect((cover > 0.2 * cover.max()).view(np.uint8))
    x, y = x + room[1].start, y + room[0].start
    return x, y, x + width, y + height


def _cover(probe: Probe, shape: tuple[int, ...], pitch: Pitch, random: Generator) -> Floats:
    pixel_mm = (pitch.across * pitch.along) ** 0.5
    middle = np.array(shape) * random.uniform(0.4, 0.6, 2)
    y, x = np.indices(shape) - middle[:, None, None]
    if probe.shape not in _LINE_WIDTHS_PX:
        return np.asarray(
            np.clip((probe.size / np.pi) ** 0.5 / pixel_mm - np.hypot(x, y) + 0.5, 0, 1)
        )
    cos, sin = np.cos(turn := random.uniform(0, np.pi)), np.sin(turn)
    within = np.abs(x * cos + y * sin) < probe.size / pixel_mm / 2
    return np.asarray(
        np.clip(_LINE_WIDTHS_PX[probe.shape] / 2 - np.abs(y * cos - x * sin) + 0.5, 0, 1) * within
    )
