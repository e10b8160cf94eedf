"""Simulated materials that no default was made for: thin cracks on coarse, mottled surfaces."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from inspector.runtime.arrays import Floats
from inspector.runtime.images import write_image

SHAPE = (900, 500)
_WIDE_BLUR_PX = 20  # from here on, a product of matrices is several times faster


def _field(random: Generator, along_px: float, across_px: float, shape=SHAPE) -> Floats:
    white = random.standard_normal(shape, np.float32)
    if along_px < _WIDE_BLUR_PX:
        field = cv2.GaussianBlur(white, (0, 0), sigmaX=across_px, sigmaY=along_px)
    else:
        field = _blur_matrix(shape[0], along_px) @ white @ _blur_matrix(shape[1], across_px).T
    return field / field.std()


@cache
def _blur_matrix(size_px: int, sigma_px: float) -> Floats:
    return cv2.GaussianBlur(np.eye(size_px, dtype=np.float32), (1, 0), sigmaX=0, sigmaY=sigma_px)


def mottled(random: Generator) -> Floats:
    """Blotches of every size, streaks, pores and a few large dark pits."""
    scales = (0.06, 1.2, 1.2), (0.05, 3, 3), (0.03, 9, 9), (0.025, 40, 2), (0.02, 60, 60)
    tone = sum(weight * _field(random, *size) for weight, *size in scales)
    tone *= random.uniform(0.8, 1.25)
    tone -= 0.3 * np.clip(_field(random, 2.5, 2.5) - 2.3, 0, 1)
    for _ in range(random.poisson(3)):
        middle, axes = random.integers(SHAPE[::-1]).tolist(), random.integers(3, 10, 2).tolist()
        pit = cv2.ellipse(np.zeros(SHAPE, np.float32), middle, axes, 0, 0, 360, (1,), cv2.FILLED)
        tone -= random.uniform(0.2, 0.6) * cv2.GaussianBlur(pit, (0, 0), 1.5)
    return random.uniform(130, 190) * np.exp(tone - 0.12 * np.linspace(-1, 1, SHAPE[1]) ** 2)


def chipboard(random: Generator) -> Floats:
    """Flakes of different tones, with dark gaps between some of them."""
    canvas = np.full(SHAPE, 90, np.float32)
    count = 9000
    middles = random.integers(SHAPE[::-1], size=(count, 2)).tolist()
    sizes = random.integers((4, 2), (14, 6), (count, 2)).tolist()
    turns, greys = random.uniform(0, 180, count).tolist(), random.normal(150, 16, count).tolist()
    for middle, axes, turn, grey in zip(middles, sizes, turns, greys, strict=True):
        cv2.ellipse(canvas, middle, axes, turn, 0, 360, (grey,), -1)
    grain = random.normal(0, 4, SHAPE)
    return (cv2.GaussianBlur(canvas, (0, 0), 0.9) + grain) * random.uniform(0.9, 1.1)


MATERIALS: dict[str, Callable[[Generator], Floats]] = {"mottled": mottled, "chipboard": chipboard}


def crack(random: Generator) -> Floats:
    """How much light a winding crack of changing width takes from each pixel."""
    steps = int(random.uniform(90, 350) / 3)
    wander, bend, swell = (_field(random, size, 0.1, (steps, 1))[:, 0] for size in (1.2, 8, 3))
    heading = random.uniform(0, np.pi) + 0.45 * wander + 0.25 * bend
    path = 3 * np.stack([np.cos(heading), np.sin(heading)], axis=1).cumsum(axis=0)
    path += random.uniform(0.3, 0.7, 2) * SHAPE[::-1] - path.mean(axis=0)
    opening = np.clip(1 + 0.45 * swell, 0.1, 2) * np.sin(np.linspace(0.25, 2.9, steps)) ** 0.5
    width_px, double = random.uniform(1.5, 5), np.zeros(np.multiply(SHAPE, 2), np.float32)
    points = (2 * path).astype(int).tolist()
    for start, end, share in zip(points, points[1:], opening, strict=False):
        cv2.line(double, start, end, (min(1, share),), max(1, round(2 * width_px * share)))
    line = cv2.resize(double, SHAPE[::-1], interpolation=cv2.INTER_AREA)
    return random.uniform(0.25, 0.55) * cv2.GaussianBlur(line, (0, 0), 0.8)


def write_set(material: str, folder: Path, count: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    for part in ("train/good", "test/good", "test/crack"):
        for number in range(count):
            pixels = MATERIALS[material](random)
            if part == "test/crack":
                loss = crack(random)
                pixels *= 1 - loss
                mask = (loss > 0.05).astype(np.uint8) * 255
                write_image(folder / f"ground_truth/crack/{number}_mask.png", mask)
            write_image(folder / part / f"{number}.png", np.clip(pixels, 0, 255).astype(np.uint8))
