"""Piece the roll of paper together from the boards, wherever each began, and find its repeat."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from inspector.runtime.arrays import Floats
from inspector.runtime.workers import Workers
from inspector.teaching.prints.copies import Copies, Copy
from inspector.teaching.samples import Sample
from inspector.vision.detectors.view import BLACK_GREY
from inspector.vision.geometry.paper import Paper, turn_of
from inspector.vision.geometry.print_search import Guess
from inspector.vision.geometry.registration import SAME_PRINT, Placement, Register
from inspector.vision.geometry.warp import Warp, rotation_by
from inspector.vision.kernels.cells import CELL_PX
from inspector.vision.kernels.halving import halve, pyramid_of

MOST_COPIES = 24  # more add memory and no detail
_CANDIDATES = 3
_LEAST_SHARE = 0.6  # of the boards show the print
_LEAST_SIDE_PX = 128
_MOST_ROWS = 30_000  # 16 m at the usual pitch
_MOST_REPEATS = 8  # on one board. A multiple of a shorter repeat serves as well
_MOST_MISFIT = 3.0  # times that of two boards: fine lines are nearly alike at any step
_COVERED_QUANTILE, _LEAST_ENERGY = 0.7, 0.04  # of the picture's parts, and of the liveliest
_STRIPES_ALIKE, _LONG_OVERLAP = 0.005, 0.2
_LEAST_LIKENESS = 0.75  # of most boards. Pieces of one woven cloth mostly reach less
_MOST_NOISE = 0.075  # of the grey, between copies. A sensor gives a third of this
_MOST_SLANT = 0.04  # of the roll's direction in the picture
_AS_ALIKE = 0.06  # a true repeat is this near the boards' likeness; part of a design is not

Placements = dict[Sample, Placement]


def find_roll(samples: Sequence[Sample], workers: Workers) -> Copies | None:
    """None unless most boards show parts of one pattern."""
    for first in samples[:_CANDIDATES]:
        if min(first.load().pixels.shape) < _LEAST_SIDE_PX:
            continue
        if copies := _pieced_together(first, samples, workers):
            # One noisy board is a poor reference; the mean of all is a good one.
            for _ in range(2):
                placements = _placed(Register(copies.paper()), samples, copies, workers)
                if len(placements) <= _LEAST_SHARE * len(samples):
                    break
                copies = _laid(placements, copies.shape[0] if copies.endless else None, workers)
            else:
                return copies if _is_a_print(copies) else None
    return None


def _is_a_print(copies: Copies) -> bool:
    """Woven cloth repeats too, but not exactly. A stamp on plain boards does, in just one place."""
    picture = copies.paper().picture
    if copies.variation(picture)[1] > _MOST_NOISE * (picture[::7, ::7].mean() + BLACK_GREY):
        return False
    grey = halve(picture).astype(np.float32)
    energy = cv2.resize(
        (grey - cv2.blur(grey, (15, 15))) ** 2, (4, 4), interpolation=cv2.INTER_AREA
    )
    return copies.endless or bool(
        np.quantile(energy, _COVERED_QUANTILE) > _LEAST_ENERGY * energy.max()
    )


def _pieced_together(first: Sample, samples: Sequence[Sample], workers: Workers) -> Copies | None:
    """Adds boards at the ends of the known paper, until it repeats or none is left that fits."""
    half_px = (np.array(first.load().pixels.shape[::-1]) - 1) / 2
    same = Warp.like(lambda points: points, half_px, half_px)
    placements = {first: _evenly_lit(Placement(same, 1, 1.0, same, 1.0))}
    while True:
        copies = Copies.framed(laid := _copies(placements, workers))
        origin_px = np.subtract(laid[0].pose.corner_px, copies.copies[0].pose.corner_px)
        placements = {each: _redrawn(at, np.eye(2), origin_px) for each, at in placements.items()}
        register = Register(paper := copies.paper(), straight=True)
        waiting = [sample for sample in samples if sample not in placements]
        added = (
            _placed(register, waiting, copies, workers) if copies.shape[0] < _MOST_ROWS / 2 else {}
        )
        likenesses = [each.likeness for each in (placements | added).values()][1:]
        if (likeness := float(np.median(likenesses or [0]))) < _LEAST_LIKENESS:
            return None
        longest_px = max(len(copy.pixels) for copy in copies.copies)
        step_px = _repeat(register, paper, longest_px, likeness)
        if step_px is not None:
            length_px = float(np.linalg.norm(step_px))
            repeat_px = CELL_PX * round(length_px / CELL_PX)
            to_old = rotation_by(-np.arctan2(*step_px)) * (1, length_px / repeat_px)
            upright = {each: _redrawn(at, to_old, np.zeros(2)) for each, at in placements.items()}
            return _laid(upright, repeat_px, workers)
        if not added:
            return copies
        placements |= {sample: _evenly_lit(each) for sample, each in added.items()}


def _repeat(register: Register, paper: Paper, board_px: int, likeness: float) -> Floats | None:
    """The shortest step (x, y) along the roll after which the paper shows the same again."""
    pyramid = pyramid_of(paper.picture)
    middle_px = (np.array(paper.picture.shape[::-1]) - 1) / 2
    least_px = max(_LEAST_SIDE_PX, board_px / _MOST_REPEATS)

    def further_on(x: Floats, y: Floats) -> Floats:
        right, down = x - middle_px[0], y[:, None] - middle_px[1]
        return np.asarray((down >= least_px) & (np.abs(right) <= _MOST_SLANT * down + 16))

    def step_of(guess: Guess) -> tuple[float, Floats]:
        found, overlap_px = register.fit(pyramid, guess), (guess.middle_px + middle_px)[None] / 2
        return found.likeness, (overlap_px - found.to_surface(overlap_px))[0]

    least = max(SAME_PRINT, likeness - _AS_ALIKE, 1 - _MOST_MISFIT * (1.015 - likeness))
    # Stripes repeat after any length, but a short overlap would tell their direction badly.
    for stripes, wanted, overlap_px in (
        (False, least, _LONG_OVERLAP * board_px),
        (True, max(least, likeness - _STRIPES_ALIKE), 0),
        (False, least, 0),
    ):
        guesses = register.search.guesses(pyramid, 0.0, further_on, stripes)
        last_px = middle_px[1] + len(paper.picture) - overlap_px
        steps = [step_of(each) for each in guesses if each.way > 0 and each.middle_px[1] < last_px]
        wanted = max([wanted, *(each - (1.02 - each) / 2 for each, _ in steps)])
        if true := [step for each, step in steps if each >= wanted and step[1] > least_px / 2]:
            return min(true, key=lambda step: step[1])
    return None


def _placed(
    register: Register, samples: Sequence[Sample], copies: Copies, workers: Workers
) -> Placements:
    turn = float(np.median([copy.pose.turn for copy in copies.copies]))

    def place(sample: Sample) -> Placement:
        surface = sample.load()
        return register.place(pyramid_of(surface.pixels), turn_of(surface) - turn)

    placements = zip(samples, workers.map(place, samples), strict=True)
    return {sample: placement for sample, placement in placements if placement.found}


def _laid(placements: Placements, repeat_px: int | None, workers: Workers) -> Copies:
    """At the brightness of the usual board."""
    usual = np.median([each.gain for each in placements.values()])
    relit = {
        sample: replace(each, light=replace(each.light, weights=each.light.weights / usual))
        for sample, each in placements.items()
    }
    return Copies.framed(_copies(relit, workers), repeat_px)


def _copies(placements: Placements, workers: Workers) -> list[Copy]:
    return workers.map(lambda each: Copy.of(*each), placements.items())


def _evenly_lit(placement: Placement) -> Placement:
    """Uneven light that was fitted to the overlap says nothing about the rest of a board."""
    weights = placement.gain * np.eye(len(placement.light.weights), 1)
    return replace(placement, light=replace(placement.light, weights=weights))


def _redrawn(placement: Placement, to_old: Floats, origin_px: Floats) -> Placement:
    """For a picture whose point p is the old one's `to_old @ p + origin_px`."""
    old = placement.to_surface
    middle_px = np.linalg.solve(to_old, old.middle_px - origin_px)
    warp = Warp.like(lambda points: old(points @ to_old.T + origin_px), middle_px, old.half_px)
    return replace(placement, to_surface=warp)
