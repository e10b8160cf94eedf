"""Drawn belts and rollers, and boards that lie on them."""

import cv2
import numpy as np


def cloud(shape, scale_px, seed=0):
    knots = np.random.default_rng(seed).normal(size=np.floor_divide(shape, scale_px) + 2)
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


def conveyor(kind, shape, seed=0):
    """Without noise. A number is a plain belt of that grey."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    askew = 0.012 * x if kind == "askew rollers" else 0
    phase = ((y + askew + 17 * seed) % 90 - 25) / 25
    drawn = {
        "mottled": lambda: 110 + 5 * cloud(shape, 30, seed) + 2 * cloud(shape, 4, seed),
        "worn": lambda: 225 - 14 * np.abs(cloud((1, shape[1]), 60)) + 2 * cloud(shape, 90, seed),
        "spliced": lambda: np.where((y + 70 * seed) % 900 < 60, 120, 85),
        "vignetted": lambda: 235 * (1 - 0.25 * (2 * x / shape[1] - 1) ** 2),
        "rollers": lambda: 20 + 110 * np.clip(1 - phase**2, 0, 1),
        "askew rollers": lambda: 20 + 140 * np.clip(1 - phase**2, 0, 1),
        "steel rollers": lambda: np.where(np.abs(phase) < 1, 235 - 60 * phase**2, 25),
    }
    return np.zeros(shape) + (drawn[kind]() if kind in drawn else kind)


def lay(board, belt, shadow=0.0, degrees=0.4, seed=0, blur_px=0.5):
    """In the middle of the belt. Where the board is NaN, the belt shows."""
    middle = np.array(board.shape[::-1]) / 2
    to_belt = cv2.getRotationMatrix2D(tuple(middle), degrees, 1)
    to_belt[:, 2] += np.array(belt.shape[::-1]) / 2 - middle
    cover, greys = (
        cv2.warpAffine(each, to_belt, belt.shape[::-1])
        for each in (1.0 - np.isnan(board), np.nan_to_num(board))
    )
    shade = cv2.GaussianBlur(np.roll(cover, (7, 9), axis=(0, 1)), (0, 0), 4)
    scene = cv2.GaussianBlur(greys + (1 - cover) * belt * (1 - shadow * shade), (0, 0), blur_px)
    return noisy(scene, np.random.default_rng(seed))


def noisy(scene, random):
    return (
        (scene + 1.8 * random.standard_normal(scene.shape, np.float32))
        .round()
        .clip(1, 255)
        .astype(np.uint8)
    )
