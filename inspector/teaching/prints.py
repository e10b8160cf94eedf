"""Notice that good boards share a print, and learn its template."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.workers import Workers
from inspector.teaching.samples import Sample
from inspector.vision.geometry.registration import Placement, Pose, Register
from inspector.vision.geometry.template import SAME_PRINT, UNSEEN, Template, affine_blocks
from inspector.vision.kernels.cells import cell_greys, cell_shape
from inspector.vision.kernels.halving import pyramid_of
from inspector.vision.model import MOST_SHIFT_MM

_MOST_BOARDS = 24  # more add memory and no detail
_CANDIDATES = 3
_LEAST_SIDE_PX = 128
_SHARP_EDGE_SHARE = 0.25  # of a cell's range: resampling blurs an edge differently on each board
_VARIATION_FACTOR = 2.5


@dataclass(frozen=True)
class Copy:
    """One board, laid on the template's canvas at the template's brightness."""

    sample: Sample
    pixels: Image  # 0 where the board does not reach
    shift_px: Floats


@dataclass(frozen=True)
class Copies:
    copies: list[Copy]
    pose: Pose
    reach_px: int

    def template(self, samples: Sequence[Sample]) -> Template:
        """From those copies that are among these samples."""
        copies = [copy for copy in self.copies if copy.sample in samples]
        picture, seen = _mean_picture(copies)
        shifts = np.array([copy.shift_px for copy in copies])
        x, y = self.pose.corner_px - (shifts.min(axis=0) + shifts.max(axis=0)) / 2
        pose = Pose((float(x), float(y)), self.pose.turn)
        return Template(picture, _tolerance(picture, seen, copies), pose, self.reach_px)


def find_print(samples: Sequence[Sample], mm_per_px: float, workers: Workers) -> Copies | None:
    """None unless most boards show the same pattern in nearly the same place."""
    samples = samples[:: -(-len(samples) // _MOST_BOARDS)]
    for candidate in samples[:_CANDIDATES]:
        surface = candidate.load()
        if min(surface.pixels.shape) < _LEAST_SIDE_PX:
            continue
        # Two boards can be shifted opposite ways.
        reach_px = min(round(1.7 * MOST_SHIFT_MM / mm_per_px), min(surface.pixels.shape) // 4)
        own = Pose.of(surface)
        pose = Pose((own.corner_px[0] + reach_px, own.corner_px[1] + reach_px), own.turn)
        picture = np.pad(surface.pixels, reach_px, "edge")
        register = Register(picture, np.pad(np.ones_like(surface.pixels), reach_px), pose, reach_px)
        copies = _lay_all(samples, register, picture.shape, workers)
        if len(copies) > 0.6 * len(samples):
            # One noisy board is a poor reference; the mean of all is a good one.
            register = Register(*_mean_picture(copies), pose, reach_px)
            del copies
            return Copies(_lay_all(samples, register, picture.shape, workers), pose, reach_px)
    return None


def _lay_all(
    samples: Sequence[Sample], register: Register, shape: tuple[int, ...], workers: Workers
) -> list[Copy]:
    def lay(sample: Sample) -> Copy | None:
        surface = sample.load()
        placement = register.place(pyramid_of(surface.pixels), Pose.of(surface))
        if placement.likeness < SAME_PRINT:
            return None
        rows, columns = (np.arange(size) for size in surface.pixels.shape)
        learnt = surface.on_board(rows, columns).view(np.uint8) > sample.left_out.mask(surface)
        pixels = _lay(surface.pixels, learnt.view(np.uint8), placement, shape)
        return Copy(sample, pixels, placement.shift_px)

    return [copy for copy in workers.map(lay, samples) if copy]


def _lay(pixels: Image, learnt: Image, placement: Placement, shape: tuple[int, ...]) -> Image:
    canvas = np.empty(shape, np.uint8)
    for top, left, size, matrix in affine_blocks(placement.to_surface, shape):
        # Cubic, as the template will be resampled once more for each board.
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        block = cv2.warpAffine(pixels, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
        real = cv2.warpAffine(learnt, matrix, size, flags=cv2.WARP_INVERSE_MAP)
        block = np.maximum(cv2.convertScaleAbs(block, alpha=1 / placement.gain), 1)
        canvas[top : top + size[1], left : left + size[0]] = block * real
    return canvas


def _mean_picture(copies: list[Copy]) -> tuple[Image, Image]:
    """The mean, with what no board showed filled in from the nearest that one did."""
    total = np.zeros(copies[0].pixels.shape, np.uint16)
    count = np.zeros(total.shape, np.uint8)
    for copy in copies:
        total += copy.pixels
        count += copy.pixels > 0
    picture: Image = cv2.divide(total, np.maximum(count, 1), dtype=cv2.CV_8U)
    # Along the belt first, since grain runs that way.
    for view in (picture.T, picture):
        filled = view > 0
        firsts, lasts = filled.argmax(axis=1), -filled[:, ::-1].argmax(axis=1)
        for line, first, last in zip(view, firsts, lasts + view.shape[1], strict=True):
            line[:first], line[last:] = line[first], line[last - 1]
    picture[picture == 0] = np.median(picture[::7, ::7])
    return picture, np.minimum(count, 1)


def _tolerance(picture: Image, seen: Image, copies: list[Copy]) -> Image:
    """What good boards differ by in each cell, beyond the noise that they show everywhere."""
    total, count = (np.zeros(cell_shape(picture.shape), np.float32) for _ in range(2))
    for copy in copies:
        whole = cell_greys(copy.pixels)[0] > 0
        total += cell_greys(cv2.absdiff(copy.pixels, picture))[1] * whole
        count += whole
    mean = total / np.maximum(count, 1)
    noise = np.median(mean[count > 0])
    variation = _VARIATION_FACTOR * (mean - noise * (1 + np.maximum(count, 1) ** -0.5))
    darkest, brightest, _ = cell_greys(picture)
    around = np.ones((3, 3), np.uint8)
    tolerance = np.maximum(variation, _SHARP_EDGE_SHARE * (brightest - darkest - 2 * noise))
    tolerance = np.maximum(cv2.dilate(tolerance, around), 0)

    # Where the print is unknown, allow whatever it does nearby: only plain defects show there.
    unseen = cell_greys(seen)[0] == 0
    nearby = np.ones((15, 15), np.uint8)
    span = cv2.dilate(brightest, nearby) - cv2.erode(darkest, nearby)
    span = np.maximum(span, np.quantile(span[::5, ::5], 0.9))
    tolerance = np.where(cv2.dilate(unseen.astype(np.uint8), around), span, tolerance)
    return np.asarray(np.minimum(tolerance + 0.5, UNSEEN - 1) + UNSEEN * unseen, np.uint8)
