"""Find where a known print lies on a board: shifted, turned and slightly stretched.

A coarse search gives the shift. Gauss-Newton steps on the print's sharpest points then fit a
smooth warp, from the coarsest level down. Points are (x, y).
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import kernel
from inspector.vision.geometry.surface import Surface
from inspector.vision.kernels.halving import pyramid_of

_SEARCH_SIDE_PX = 400
_BLOCKS = 30  # each way; every block gives its sharpest point across, and along
_STEPS = 3
_AFFINE, _QUADRATIC = 3, 6
_PAPER_TURNS_DEGREES = (0, 1.2, -1.2)  # against the board; each start captures about a degree
_WELL_PLACED = 0.93
_MOST_UNEVEN_LIGHT = 0.15
_BEND_STIFFNESS = 0.002  # keeps the warp straight where the print says nothing
_DAMPING = 1e-4  # keeps a step solvable where the print says nothing at all
_SHIFT_PENALTY = 0.01  # of correlation, for a shift to the end of the reach
_LEAST_ERROR_GREY = 0.5  # what rounding alone can cause


@dataclass(frozen=True)
class Pose:
    """A board's leading left corner, and the angle of its sides."""

    corner_px: tuple[float, float]
    turn: float

    @staticmethod
    def of(surface: Surface) -> "Pose":
        outline = surface.outline
        x, y = outline.corners_px[0] - (surface.left_px, surface.top_px)
        inwards = [side.inward for side in outline.sides.values()]
        turns = [(np.arctan2(dy, dx) + np.pi / 4) % (np.pi / 2) - np.pi / 4 for dx, dy in inwards]
        return Pose((float(x), float(y)), float(np.median(turns or [0])))


@dataclass(frozen=True)
class Warp:
    """A cubic polynomial from one image's points to another's."""

    weights: Floats
    size_px: float

    def __call__(self, points: Floats) -> Floats:
        return _terms(points, self.size_px) @ self.weights

    def inverse(self, shape: tuple[int, ...]) -> "Warp":
        """Valid for what this warp makes of an image of this shape."""
        points = np.argwhere(np.ones((9, 9))) / 8 * shape[::-1]
        terms = _terms(self(points), self.size_px)
        return Warp(np.linalg.lstsq(terms, points, rcond=None)[0], self.size_px)


@dataclass(frozen=True)
class Placement:
    to_surface: Warp
    gain: float  # the board's brightness over the print's
    light: Warp  # the same at each point of the print, as far as it changes smoothly
    likeness: float  # correlation of their slopes: near 1 for the same print, near 0 for another
    shift_px: Floats  # of the print on this board, from where it usually lies


@dataclass(frozen=True)
class _Landmarks:
    level: int
    points: Floats  # in the full-size print
    greys: Floats
    slopes: Floats  # grey per full-size pixel
    terms: Floats

    @cached_property
    def steepness(self) -> Floats:
        """The change of grey over half a pixel of this level."""
        return np.asarray(np.abs(self.slopes).sum(axis=1) * (1 << self.level) / 2)

    @cached_property
    def jacobians(self) -> dict[int, Floats]:
        """By how many of the warp's terms are free."""
        return {
            free: np.hstack([self.terms[:, :free] * self.slopes[:, [axis]] for axis in (0, 1)])
            for free in (_AFFINE, self.terms.shape[1])
        }


class Register:
    """A print, prepared for being found. `pose` is that of a board with no shift."""

    def __init__(self, picture: Image, seen: Image, pose: Pose, reach_px: int) -> None:
        pyramid = pyramid_of(picture)
        self._pose = pose
        self._size_px = float(max(picture.shape))
        sides = [max(level.shape) for level in pyramid]
        self._top = min(len(pyramid) - 1, max(1, sum(side > _SEARCH_SIDE_PX for side in sides)))
        self._detail = _detail(pyramid[self._top])
        self._reach = max(1, reach_px >> self._top)
        self._landmarks = [
            self._pick(pyramid[level], seen, level) for level in range(self._top, 0, -1)
        ]

    def place(self, pyramid: list[Image], pose: Pose) -> Placement:
        tried = []
        for paper_turn in np.radians(_PAPER_TURNS_DEGREES):
            tried.append(self._place(pyramid, pose, paper_turn))
            if tried[-1].likeness > _WELL_PLACED:
                break
        return max(tried, key=lambda placement: placement.likeness)

    def _place(self, pyramid: list[Image], pose: Pose, paper_turn: float) -> Placement:
        turn = pose.turn - self._pose.turn
        middle = np.full((1, 2), 0.5) * self._detail.shape[::-1] * (1 << self._top)
        unshifted = (middle - self._pose.corner_px) @ rotation_by(turn).T + pose.corner_px
        rotation = rotation_by(turn + paper_turn)
        offset = (unshifted - middle @ rotation.T)[0]
        weights = np.zeros((_terms(middle, 1).shape[1], 2))
        weights[1:_AFFINE] = rotation.T * self._size_px / 2
        weights[0] = offset + rotation.sum(axis=1) * self._size_px / 2
        gain, likeness = 1.0, 0.0
        light: Floats = np.eye(len(weights), 1)
        if len(pyramid) > self._top:
            weights[0] += rotation @ self._search(pyramid[self._top], rotation, offset)
            for marks in self._landmarks:
                free = len(weights) if marks.level <= 2 else _AFFINE
                if marks.level == 1 and self._top > 1:  # uneven light would pull the warp aside
                    light = _light(pyramid[1], marks, weights, gain)
                for _ in range(_STEPS * (2 if marks.level == self._top else 1)):
                    gain = _step(pyramid[marks.level], marks, weights, free, light / light[0])
            likeness = _likeness(pyramid[1], self._landmarks[-1], weights)
            light = _light(pyramid[1], self._landmarks[-1], weights, gain)
        warp = Warp(weights, self._size_px)
        shift_px = (warp(middle) - unshifted)[0] @ rotation
        return Placement(warp, gain, Warp(light, self._size_px), likeness, shift_px)

    def _search(self, coarse: Image, rotation: Floats, offset: Floats) -> Floats:
        reach, (rows, columns) = self._reach, self._detail.shape
        start = rotation @ (reach, reach) + offset / (1 << self._top)
        middle = cv2.warpAffine(
            _detail(coarse),
            np.column_stack([rotation, start]),
            (columns - 2 * reach, rows - 2 * reach),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        match = cv2.matchTemplate(self._detail, middle, cv2.TM_CCORR_NORMED)
        shifts = reach - np.argwhere(np.ones(match.shape))[:, ::-1]
        # Straight grain matches at any shift along itself: then take the smallest.
        best = np.argmax(match.ravel() - _SHIFT_PENALTY * np.linalg.norm(shifts, axis=1) / reach)
        return np.asarray(shifts[best] * float(1 << self._top))

    def _pick(self, picture: Image, seen: Image, level: int) -> _Landmarks:
        rows, columns = picture.shape
        seen = cv2.resize(seen, (columns, rows), interpolation=cv2.INTER_NEAREST)
        known = cv2.erode(seen, np.ones((7, 7), np.uint8), borderValue=(0,)) > 0
        slopes = [cv2.Sobel(picture, cv2.CV_16S, 1 - axis, axis) for axis in (0, 1)]
        tall, wide = max(2, rows // _BLOCKS), max(2, columns // _BLOCKS)
        down, across = rows // tall, columns // wide
        picks = []
        for slope in slopes:
            blocks = (np.abs(slope) * known)[: down * tall, : across * wide]
            blocks = blocks.reshape(down, tall, across, wide).swapaxes(1, 2)
            best = blocks.reshape(down * across, -1)
            within = np.stack(np.divmod(best.argmax(axis=1), wide), axis=1)
            picks.append(np.argwhere(np.ones((down, across))) * (tall, wide) + within)
        at = np.concatenate(picks)
        y, x = at[known[at[:, 0], at[:, 1]]].T
        points = np.stack([x, y], axis=1) * float(1 << level)
        return _Landmarks(
            level,
            points,
            picture[y, x].astype(np.float64),
            np.stack([slope[y, x] for slope in slopes], axis=1) / (8 << level),
            _terms(points, self._size_px),
        )


def rotation_by(turn: float) -> Floats:
    return np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])


def _light(picture: Image, marks: _Landmarks, weights: Floats, gain: float) -> Floats:
    """A bowl or slope around the gain. If it were deep it could be a stain, and is not used."""
    greys = _sample(picture, marks.terms @ weights / (1 << marks.level))
    ratios = greys / np.maximum(marks.greys, 1)
    terms, errors = marks.terms[ratios > 0, :_QUADRATIC], ratios[ratios > 0] - gain
    light, rest = np.zeros((len(weights), 1)), errors
    for _ in range(3 if errors.size else 0):
        trusted = terms / (1 + (rest / (2 * np.median(np.abs(rest)) + 1e-3)) ** 2)[:, None]
        light[:_QUADRATIC, 0] = np.linalg.solve(
            trusted.T @ terms + 1e-3 * np.eye(_QUADRATIC), trusted.T @ errors
        )
        rest = errors - terms @ light[:_QUADRATIC, 0]
    light *= np.abs(errors - rest).max(initial=0) <= _MOST_UNEVEN_LIGHT * gain
    light[0] += gain
    return light


def _terms(points: Floats, size_px: float) -> Floats:
    x, y = (2 * points / size_px - 1).T
    xx, yy = x * x, y * y
    return np.stack([np.ones_like(x), x, y, xx, x * y, yy, xx * x, xx * y, x * yy, yy * y], axis=1)


def _detail(picture: Image) -> Image:
    """Without slow changes of light, and clipped, so that no gross defect decides the match."""
    grey = picture.astype(np.float32)
    detail = grey - cv2.blur(grey, (15, 15))
    limit = 3 * float(np.abs(detail).mean()) + 1e-3
    return np.asarray(np.clip(detail, -limit, limit))


@kernel
def _sample(picture: Image, points: Floats) -> Floats:
    """Bilinear; NaN outside."""
    greys = np.full(len(points), np.nan)
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        if 0 <= x < picture.shape[1] - 1 and 0 <= y < picture.shape[0] - 1:
            left, top = int(x), int(y)
            right, down = x - left, y - top
            upper = picture[top, left] * (1 - right) + picture[top, left + 1] * right
            lower = picture[top + 1, left] * (1 - right) + picture[top + 1, left + 1] * right
            greys[i] = upper + (lower - upper) * down
    return greys


def _step(picture: Image, marks: _Landmarks, weights: Floats, free: int, light: Floats) -> float:
    """Improve the first `free` rows of the weights in place. Return the gain."""
    greys = _sample(picture, marks.terms @ weights / (1 << marks.level))
    greys /= (marks.terms @ light)[:, 0]
    inside = greys > 0
    if np.count_nonzero(inside) < 4 * len(weights):
        return 1.0
    gain = float(np.median((greys / np.maximum(marks.greys, 1))[inside]))
    errors = np.where(inside, marks.greys - greys / gain, 0)
    # Errors are large where slopes are, until the warp fits; a defect's are large anywhere.
    allowed = 3 * np.median(np.abs(errors[inside])) + _LEAST_ERROR_GREY + marks.steepness
    trust = inside / (1 + (errors / allowed) ** 2)
    jacobian = marks.jacobians[free]
    trusted = jacobian * trust[:, None]
    normal = trusted.T @ jacobian
    scale = np.trace(normal) / len(normal) + 1e-9
    stiffness = np.tile(np.where(np.arange(free) < _AFFINE, 0, _BEND_STIFFNESS), 2) * scale
    pull = trusted.T @ errors - stiffness * weights[:free].T.ravel()
    change = np.linalg.solve(normal + np.diag(stiffness + _DAMPING * scale), pull)
    weights[:free] += change.reshape(2, free).T
    return gain


def _likeness(picture: Image, marks: _Landmarks, weights: Floats) -> float:
    points = marks.terms @ weights / (1 << marks.level)
    slopes = np.stack(
        [_sample(picture, points + d) - _sample(picture, points - d) for d in np.eye(2)], 1
    )
    inside = np.isfinite(slopes).all(axis=1)
    if not inside.any():
        return 0.0
    ours, theirs = slopes[inside], marks.slopes[inside]
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return float(np.mean((ours * theirs).sum(axis=1) / (lengths + 1e-9)))
