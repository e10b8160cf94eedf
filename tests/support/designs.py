"""Designs for decor paper, made of photographs of real timber with its knots."""

import cv2
import numpy as np

from inspector.runtime.images import find_images, read_grey
from inspector.vision.geometry.surface import find_surface

_BLEND_PX = 60


def timber_design(folder, shape, seed):
    """Planks side by side, each of several frames end to end. It ends as it begins."""
    random = np.random.default_rng(seed)
    files = iter(random.permutation(list(find_images([folder]))))
    planks = []
    while sum(plank.shape[1] for plank in planks) < shape[1]:
        width, top = int(random.integers(250, 420)), int(random.integers(shape[0]))
        total, weight = np.zeros((2, shape[0], width), np.float32)
        while not (weight > 0.5).all():
            wood = find_surface(read_grey(next(files))).pixels[8:-8, 12:-12]
            # The frames' own light falls off to the sides, which no print does.
            wood = cv2.resize(wood, (width, int(random.integers(380, 460))), interpolation=2)
            wood = wood / cv2.GaussianBlur(wood.astype("f4"), None, 70) * random.uniform(135, 165)
            ramp = np.minimum(np.arange(1, len(wood) + 1), np.arange(len(wood), 0, -1))
            ramp = np.minimum(ramp / _BLEND_PX, 1)[:, None]
            rows = np.arange(top, top + len(wood)) % shape[0]
            np.add.at(total, rows, wood * ramp)
            np.add.at(weight, rows, np.broadcast_to(ramp, wood.shape))
            top += len(wood) - _BLEND_PX
        planks.append(total / weight)
    return np.hstack(planks)[:, : shape[1]].clip(20, 235).astype(np.uint8)
