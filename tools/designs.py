"""Designs for decor paper, made of photographs of real timber with its knots."""

from pathlib import Path

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.images import read_grey
from inspector.vision.geometry.surface import find_surface

_BLEND_PX = 60


def timber_design(folder: Path, shape: tuple[int, int], seed: int) -> Image:
    """Planks side by side, each of several frames end to end. It ends as it begins."""
    random = np.random.default_rng(seed)
    files = sorted(folder.iterdir())
    frames = (read_grey(files[at]) for at in random.permutation(len(files)))
    planks: list[Floats] = []
    while sum(plank.shape[1] for plank in planks) < shape[1]:
        width, top = int(random.integers(250, 420)), int(random.integers(shape[0]))
        total, weight = np.zeros((2, shape[0], width), np.float32)
        while not (weight > 0.5).all():
            wood = find_surface(next(frames)).pixels[8:-8, 12:-12]
            # The frames' own light falls off to the sides, which no print does.
            wood = cv2.resize(
                wood.astype(np.float32),
                (width, int(random.integers(380, 460))),
                interpolation=cv2.INTER_CUBIC,
            )
            wood = wood / cv2.GaussianBlur(wood, (0, 0), 70) * random.uniform(135, 165)
            ramp = np.minimum(np.arange(1, len(wood) + 1), np.arange(len(wood), 0, -1))
            ramp = np.minimum(ramp / _BLEND_PX, 1)[:, None]
            rows = np.arange(top, top + len(wood)) % shape[0]
            np.add.at(total, rows, wood * ramp)
            np.add.at(weight, rows, np.broadcast_to(ramp, wood.shape))
            top += len(wood) - _BLEND_PX
        planks.append(total / weight)
    return np.hstack(planks)[:, : shape[1]].clip(20, 235).astype(np.uint8)
