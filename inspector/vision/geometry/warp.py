"""Smooth maps between a print and a board's surface. Points are (x, y)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from inspector.runtime.arrays import Floats, Ints
from inspector.runtime.compiling import kernel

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
    def like(function: Callable[[Floats], Floats], middle_px: Floats, half_px: Floats) -> Warp:
        points = middle_px + _GRID * half_px
        return Warp(np.empty(0), middle_px, half_px)._fitted(points, function(points))

    def __call__(self, points: Floats) -> Floats:
        return self.terms(points) @ self.weights

    def terms(self, points: Floats) -> Floats:
        given = points, self.middle_px, self.half_px
        return _terms(*(np.ascontiguousarray(each, np.float64) for each in given))

    def inverse(self) -> Warp:
        points = self.middle_px + _GRID * self.half_px
        return replace(self, middle_px=self.weights[0])._fitted(self(points), points)

    def _fitted(self, points: Floats, targets: Floats) -> Warp:
        return replace(self, weights=np.linalg.lstsq(self.terms(points), targets, rcond=None)[0])

    def blocks(self, shape: tuple[int, ...], side_px: int) -> Blocks:
        corners = np.argwhere(np.ones(-(-np.array(shape) // side_px)))[:, ::-1] * side_px
        halves = np.minimum(side_px, shape[::-1] - corners) / 2
        middles = corners + halves
        slopes = np.stack([self(middles + d / 2) - self(middles - d / 2) for d in np.eye(2)], 2)
        origins = self(middles)[..., None] - slopes @ halves[..., None]
        return Blocks(corners, np.concatenate([slopes, origins], axis=2))


def rotation_by(turn: float) -> Floats:
    return np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])


@kernel
def _terms(points: Floats, middle: Floats, half: Floats) -> Floats:
    terms = np.empty((len(points), TERMS))
    for at in range(len(points)):
        x, y = (points[at, 0] - middle[0]) / half[0], (points[at, 1] - middle[1]) / half[1]
        xx, yy = x * x, y * y
        for term, value in enumerate((1.0, x, y, xx, x * y, yy, xx * x, xx * y, x * yy, yy * y)):
            terms[at, term] = value
    return terms
