"""Fit a known print to a board: shifted, turned and slightly stretched.

From the search's guess, Gauss-Newton steps on the print's sharpest points fit a smooth warp, from
the coarsest level down. Points are (x, y).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.vision.geometry.paper import Paper
from inspector.vision.geometry.print_search import FIRST_ROW_PX, Guess, Odds, PrintSearch, known_at
from inspector.vision.geometry.warp import AFFINE_TERMS, QUADRATIC_TERMS, TERMS, Warp, rotation_by
from inspector.vision.kernels.halving import pyramid_of
from inspector.vision.kernels.quantiles import median

SAME_PRINT = 0.55  # likeness
_BLOCKS = 1600  # every block of the paper gives its sharpest point across, and along
_LANDMARKS, _LEAST_LANDMARKS = 1800, 60  # on one board
_MOST_STEPS, _SETTLED_PX = 12, 0.04  # of a level's own pixels
_BENT_LEVEL = 2  # coarser ones fit only an affine warp
_PAPER_TURNS_DEGREES = 0.7, -0.7, 1.4, -1.4  # against the board; each search captures about half
_WELL_PLACED = 0.96
_CHANCE_SIGMAS = 5.5
_RIVAL_SHARE = 0.7  # of the best guess: a peak that falls between pixels loses this much
_CLEARLY_BETTER = 0.02  # in likeness
_STRONG_LANDMARKS = 50
_MOST_UNEVEN_LIGHT = 0.15
_BEND_STIFFNESS = 0.002  # keeps the warp straight where the print says nothing
_STRAIGHT_GRAIN, _GRAIN_STIFFNESS = 5.0, 0.05  # it says this many times more across than along
_DAMPING = 1e-4  # keeps a step solvable where the print says nothing at all
_LEAST_ERROR_GREY = 0.5  # what rounding alone can cause


@dataclass(frozen=True)
class Placement:
    to_surface: Warp  # from the paper, which may be followed on into further repeats
    way: int  # -1 if the sheet went on the other way round
    gain: float  # the board's brightness over the print's
    light: Warp  # the same at each point of the print, as far as it changes smoothly
    likeness: float  # correlation of their slopes: near 1 for the same print, near 0 for another

    @property
    def found(self) -> bool:
        return self.likeness >= SAME_PRINT

    @cached_property
    def to_paper(self) -> Warp:
        return self.to_surface.inverse()


@dataclass(frozen=True)
class _Landmarks:
    level: int
    points: Floats  # in the full-size print
    greys: Floats
    slopes: Floats  # grey per full-size pixel

    def under(self, warp: Warp, guess: Guess, repeat_px: int | None) -> _BoardMarks:
        """Those that a board covers, in each repeat, with their slopes as the board shows them."""
        first, last = (warp.middle_px[1] + np.array([-1, 1]) * warp.half_px[1]) // (repeat_px or 1)
        offsets = np.arange(first - 1, last + 1) * repeat_px if repeat_px else np.zeros(1)
        x, y = self.points[:, :1], self.points[:, 1:] + offsets
        across, along = (
            np.abs(at - warp.middle_px[axis]) < warp.half_px[axis] for axis, at in enumerate((x, y))
        )
        mark, repeat = np.nonzero(across & along)
        most = _LANDMARKS if self.level <= _BENT_LEVEL else _LANDMARKS // 3
        terms = warp.terms(np.column_stack([x[mark], y[mark, repeat]])[: 2 * most])
        # Near its edges a surface is mirrored, and a knot there would pull the warp aside. The
        # fit so far says which lie there, since the search may be out by more than that rim.
        rim_px = 2 * abs(guess.turn) * warp.half_px[::-1] + MAP_CELL_PX + (3 << self.level)
        inner = np.abs(terms @ warp.weights - warp.half_px) < warp.half_px - rim_px
        kept = np.flatnonzero(inner[:, 0] & inner[:, 1])[:most]
        mark, terms = mark[kept], terms.take(kept, 0)
        return _BoardMarks(self.level, terms, self.greys[mark], guess.way * self.slopes[mark])


@dataclass(frozen=True)
class _BoardMarks:
    level: int
    terms: Floats
    greys: Floats
    slopes: Floats

    @cached_property
    def steepness(self) -> Floats:
        """The change of grey over half a pixel of this level."""
        return np.asarray(np.abs(self.slopes).sum(axis=1) * (1 << self.level) / 2)

    @cached_property
    def strong(self) -> float:
        """The steepness of the design's features, which may be few veins on a quiet ground. No
        landmark counts for more: a defect may cover the one knot that is steeper still.
        """
        return float(np.sort(self.steepness)[-_STRONG_LANDMARKS:][:1].sum()) + 1e-6

    @cached_property
    def say(self) -> Floats:
        return np.asarray(1 / (1 + (self.steepness / self.strong) ** 2))

    def jacobian(self, free: int) -> Floats:
        """A row for each of this many of the warp's terms, across and then along."""
        terms, slopes = self.terms[:, :free].T.copy(), self.slopes.T.copy()
        return (slopes[:, None] * terms).reshape(2 * free, -1)


class Register:
    """Paper, prepared for being found. A `straight` fit may be followed beyond the known paper."""

    def __init__(self, paper: Paper, straight: bool = False) -> None:
        pyramid = pyramid_of(paper.long_picture)
        self._repeat_px, self._terms = paper.repeat_px, AFFINE_TERMS if straight else TERMS
        self.search = PrintSearch(paper, pyramid)
        self._landmarks = [
            _pick(paper, pyramid[level], level) for level in range(self.search.level, 0, -1)
        ]

    def place(self, pyramid: list[Image], turn: float, odds: Odds | None = None) -> Placement:
        """`turn` is the likeliest angle from the paper to this image."""
        best = self._searched(pyramid, turn, odds, False)
        if best.likeness < _WELL_PLACED:
            # Woven cloth is much alike in many places too, but less than printed stripes are.
            striped = self._searched(pyramid, turn, odds, True)
            if striped.likeness >= _WELL_PLACED:
                return striped
        return best

    def _searched(
        self, pyramid: list[Image], turn: float, odds: Odds | None, stripes: bool
    ) -> Placement:
        guesses = self.search.guesses(pyramid, turn, odds, stripes)
        best = self._best(pyramid, guesses[: 1 if stripes else None], None)
        if best.likeness < _WELL_PLACED:
            turns = turn + np.radians(_PAPER_TURNS_DEGREES)
            others = [self.search.guesses(pyramid, each, odds, stripes)[0] for each in turns]
            if (other := max(others, key=lambda each: each.sigmas)).sigmas > guesses[0].sigmas:
                return self._best(pyramid, [other], best)
        return best

    def _best(
        self, pyramid: list[Image], guesses: list[Guess], best: Placement | None
    ) -> Placement:
        least_sigmas = max(_CHANCE_SIGMAS, _RIVAL_SHARE * guesses[0].sigmas)
        for guess in guesses:
            if best is None or (
                guess.sigmas > least_sigmas and best.likeness < 1 - _CLEARLY_BETTER
            ):
                placement = self.fit(pyramid, guess)
                if best is None or placement.likeness > best.likeness + _CLEARLY_BETTER:
                    best = placement
        assert best
        return best

    def fit(self, pyramid: list[Image], guess: Guess) -> Placement:
        half_px, weights = (np.array(pyramid[0].shape[::-1]) - 1) / 2, np.zeros((TERMS, 2))
        weights[0], weights[1:AFFINE_TERMS] = (
            half_px,
            (guess.way * rotation_by(guess.turn) * half_px).T,
        )
        warp = Warp(weights, guess.middle_px, half_px)
        gain, likeness = 1.0, 0.0
        light: Floats = np.eye(TERMS, 1)
        if guess.sigmas > _CHANCE_SIGMAS:
            for landmarks in self._landmarks[-guess.level :]:
                marks = landmarks.under(warp, guess, self._repeat_px)
                picture = pyramid[marks.level]
                jacobian = marks.jacobian(
                    self._terms if marks.level <= _BENT_LEVEL else AFFINE_TERMS
                )
                if marks.level == 1 < guess.level:  # uneven light would pull the warp aside
                    light = _light(picture, marks, weights, gain)
                for _ in range(_MOST_STEPS):
                    before = weights.copy()
                    gain = _step(picture, marks, jacobian, weights, light / light[0])
                    if np.abs(weights - before).max() < _SETTLED_PX * (1 << marks.level):
                        break
            likeness, light = (
                _likeness(picture, marks, weights),
                _light(picture, marks, weights, gain),
            )
        return Placement(warp, guess.way, gain, replace(warp, weights=light), likeness)


def _pick(paper: Paper, picture: Image, level: int) -> _Landmarks:
    """In no order, so that the first few are spread over all the paper."""
    known = known_at(paper, picture.shape) > 0
    slopes = [cv2.Sobel(picture, cv2.CV_16S, 1 - axis, axis) for axis in (0, 1)]
    first = FIRST_ROW_PX >> level if paper.endless else 0
    rows, columns = (size >> level for size in paper.picture.shape)
    side = int(np.clip((rows * columns / _BLOCKS) ** 0.5, 2, min(rows, columns)))
    down, across = rows // side, columns // side
    picks = []
    for slope in slopes:
        blocks = (np.abs(slope) * known)[first : first + down * side, : across * side]
        best = blocks.reshape(down, side, across, side).swapaxes(1, 2).reshape(down * across, -1)
        within = np.stack(np.divmod(best.argmax(axis=1), side), axis=1)
        picks.append(np.argwhere(np.ones((down, across))) * side + within + (first, 0))
    at = np.random.default_rng(0).permutation(np.concatenate(picks))
    y, x = at[known[at[:, 0], at[:, 1]]].T
    return _Landmarks(
        level,
        np.stack([x, y], axis=1) * float(1 << level),
        picture[y, x].astype(np.float64),
        np.stack([slope[y, x] for slope in slopes], axis=1) / (8 << level),
    )


def _light(picture: Image, marks: _BoardMarks, weights: Floats, gain: float) -> Floats:
    """A bowl or slope around the gain. If it were deep it could be a stain, and is not used."""
    greys = _sample(picture, marks.terms @ weights / (1 << marks.level))
    ratios = greys / np.maximum(marks.greys, 1)
    terms, errors = marks.terms[ratios > 0, :QUADRATIC_TERMS], ratios[ratios > 0] - gain
    light, rest = np.zeros((len(weights), 1)), errors
    for _ in range(3 if errors.size else 0):
        trusted = terms / (1 + (rest / (2 * median(np.abs(rest)) + 1e-3)) ** 2)[:, None]
        light[:QUADRATIC_TERMS, 0] = np.linalg.solve(
            trusted.T @ terms + 1e-3 * np.eye(QUADRATIC_TERMS), trusted.T @ errors
        )
        rest = errors - terms @ light[:QUADRATIC_TERMS, 0]
    light *= np.abs(errors - rest).max(initial=0) <= _MOST_UNEVEN_LIGHT * gain
    light[0] += gain
    return light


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


def _step(
    picture: Image, marks: _BoardMarks, jacobian: Floats, weights: Floats, light: Floats
) -> float:
    """Improve in place as many rows of the weights as the jacobian has. Return the gain."""
    greys = _sample(picture, marks.terms @ weights / (1 << marks.level))
    greys /= (marks.terms @ light)[:, 0]
    if np.count_nonzero(greys > 0) < 4 * len(weights):
        return 1.0
    gain, normal, pull = _normal_equations(greys, marks.greys, marks.steepness, marks.say, jacobian)
    free = len(jacobian) // 2
    scale = np.trace(normal) / len(normal) + 1e-9
    # Along straight grain only a few knots tell of a bend, and one at the edge can mislead.
    told = np.diag(normal).reshape(2, free).mean(axis=1)
    untold = np.maximum(told[::-1] - _STRAIGHT_GRAIN * told, 0)
    bends = np.arange(free) >= AFFINE_TERMS
    stiffness = np.outer(_BEND_STIFFNESS * scale + _GRAIN_STIFFNESS * untold, bends).ravel()
    pull -= stiffness * weights[:free].T.ravel()
    change = np.linalg.solve(normal + np.diag(stiffness + _DAMPING * scale), pull)
    weights[:free] += change.reshape(2, free).T
    return gain


@kernel
def _normal_equations(
    greys: Floats, wanted: Floats, steepness: Floats, say: Floats, jacobian: Floats
) -> tuple[float, Floats, Floats]:
    """The gain, and both sides of a robust least-squares step. Greys off the board are NaN."""
    inside = greys > 0
    gain = float(np.median((greys / np.maximum(wanted, 1))[inside]))
    errors = np.where(inside, wanted - greys / gain, 0)
    # Errors are large where slopes are, until the warp fits; a defect's are large anywhere.
    allowed = 3 * np.median(np.abs(errors[inside])) + _LEAST_ERROR_GREY + steepness
    trust = inside * say / (1 + (errors / allowed) ** 2 / 2) ** 2
    count = len(jacobian)
    normal, pull = np.empty((count, count)), np.empty(count)
    for row in range(count):
        trusted = jacobian[row] * trust
        pull[row] = _dot(trusted, errors)
        for column in range(row + 1):
            normal[row, column] = normal[column, row] = _dot(trusted, jacobian[column])
    return gain, normal, pull


@inner_kernel
def _dot(one: Floats, other: Floats) -> float:
    """BLAS would share so small a job among threads, and take fifty times the processor time."""
    total = 0.0
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


def _likeness(picture: Image, marks: _BoardMarks, weights: Floats) -> float:
    points = marks.terms @ weights / (1 << marks.level)
    slopes = np.stack(
        [_sample(picture, points + d) - _sample(picture, points - d) for d in np.eye(2)], 1
    )
    # In teaching, the board may be a picture of paper, whose unseen parts are perfectly flat.
    inside = np.isfinite(slopes).all(axis=1) & slopes.any(axis=1)
    if np.count_nonzero(inside) < _LEAST_LANDMARKS:
        return 0.0
    ours, theirs = slopes[inside], marks.slopes[inside]
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    counts = np.minimum(marks.steepness[inside], marks.strong) ** 2 + 1e-9
    return float(np.average((ours * theirs).sum(axis=1) / (lengths + 1e-9), weights=counts))
