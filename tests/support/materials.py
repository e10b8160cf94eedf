"""A lively material on which the cheap detectors see little, and defects to lay on it."""

import cv2
import numpy as np


def stone(seed, shape=(224, 224)):
    """Dark and pale flecks of a few pixels."""
    random = np.random.default_rng(seed)
    flecks = cv2.GaussianBlur(random.normal(size=shape), None, 2.5)
    grey = 140 + 35 * np.tanh(1.5 * flecks / flecks.std()) + random.normal(0, 2, shape)
    return grey.round().astype(np.uint8)


def place(seed, pixels):
    return np.random.default_rng(seed).integers(50, np.array(pixels.shape[::-1]) - 50).tolist()


def with_smear(pixels, seed):
    """The image with a smooth patch of its own tone, and the patch's mask."""
    mask = cv2.circle(np.zeros_like(pixels), place(seed, pixels), 16, (1,), cv2.FILLED) > 0
    return np.where(mask, cv2.GaussianBlur(pixels, None, 7), pixels), mask


def with_crack(pixels, seed):
    """No darker than the flecks."""
    (x, y), (across, along) = place(seed, pixels), np.random.default_rng(seed).integers(15, 35, 2)
    ends = np.array(
        [[x - across, y - along * (-1) ** seed], [x + across, y + along * (-1) ** seed]]
    )
    mask = cv2.line(np.zeros_like(pixels), *ends.tolist(), (1,), 2) > 0
    return np.where(mask, np.uint8(100), pixels), mask
