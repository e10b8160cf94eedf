"""Smooth maps between a print and a board's surface. Points are (x, y)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from inspector.runtime.arrays import Floats, Ints

AFFINE_TERMS, QUADRATIC_TERMS, TERMS = 3, 6, 10
_GRID = np.argwhere(np.ones((9, 9))) / 4 - 1


class Blocks(NamedTuple):
    """An image in squares, row by row, within which a warp is as good as affine."""

    corners_px: Ints
    matrices: Floats  # 2 x 3, each from its block's own pixels


@dataclass(frozen=True)
class Warp:
    """A cubic polynomial, which holds within `half_px` of `middle_px`."""

    weights: Floats
    middle_px: Floats
    half_px: Floats

    @staticmethod
    def like(function: Callable[[Floats], Floats], middle_px: Floats, half_px: Floats) -> "Warp":
        targets = function(middle_px + _GRID * half_px)
        return Warp(np.linalg.lstsq(_terms(_GRID), targets, rcond=None)[0], middle_px, half_px)

    def __call__(self, points: Floats) -> Floats:
        return self.terms(points) @ self.weights

    def terms(self, points: Floats) -> Floats:
        return _terms((points - self.middle_px) / self.half_px)

    def inverse(self) -> "Warp":
        points = self.middle_px + _GRID * self.half_px
        back = replace(self, middle_px=self.weights[0])
        weights = np.linalg.lstsq(back.terms(self(points)), points, rcond=None)[0]
        return replace(back, weights=weights)

    def blocks(self, shape: tuple[int, ...], side_px: int) -> Blocks:
        corners = np.argwhere(np.ones(-(-np.array(shape) // side_px)))[:, ::-1] * side_px
        halves = np.minimum(side_px, shape[::-1] - corners) / 2
        middles = corners + halves
        slopes = np.stack([self(middles + d / 2) - self(middles - d / 2) for d in np.eye(2)], 2)
        origins = self(middles)[..., None] - slopes @ halves[..., None]
        return Blocks(corners, np.concatenate([slopes, origins], axis=2))


def rotation_by(turn: float) -> Floats:
    return np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])


def _terms(points: Floats) -> Floats:
    x, y = points.T
    xx, yy = x * x, y * y
    return np.stack([np.ones_like(x), x, y, xx, x * y, yy, xx * x, xx * y, x * yy, yy * y], axis=1)
