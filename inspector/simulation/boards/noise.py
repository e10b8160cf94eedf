"""Random fields, quick enough to keep ahead of the belt."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.compiling import kernel

SENSOR_NOISE_GREY = 1.8


@cache
def grit() -> Floats:
    """Gaussian noise that rows borrow from, each at its own random offset."""
    return np.random.default_rng(0).standard_normal(1 << 18, np.float32)


def smooth_noise(
    shape: tuple[int, ...], scale_px: float | tuple[float, float], random: Generator
) -> Image:
    """Noise of about unit deviation whose features are `scale_px` (rows, columns) in size."""
    knots = np.ceil(np.divide(shape, scale_px)).astype(int) + 2
    coarse = random.standard_normal(tuple(knots), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def expose(scene: Image, random: Generator, gain: float = 1.0) -> None:
    """Light the scene and add the sensor's noise, in place."""
    offsets = random.integers(len(grit()) - scene.shape[1], size=len(scene))
    _expose(scene, gain, grit(), offsets)


@kernel
def _expose(scene: Image, gain: float, noise: Floats, offsets: Ints) -> None:
    light, deviation = np.float32(gain), np.float32(SENSOR_NOISE_GREY)
    for y in range(len(scene)):
        row, grains = scene[y], noise[offsets[y] :]
        for x in range(len(row)):
            grey = np.int32(np.float32(row[x]) * light + deviation * grains[x] + np.float32(0.5))
            row[x] = min(max(grey, np.int32(1)), np.int32(255))
