"""Notice that good boards share a print, and learn its template."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.workers import Workers
from inspector.teaching.repeated_defects import RepeatedDefect, are_many, around_mm
from inspector.teaching.samples import Sample
from inspector.vision.geometry.registration import Placement, Pose, Register, rotation_by
from inspector.vision.geometry.template import SAME_PRINT, UNSEEN, Template, affine_blocks
from inspector.vision.kernels.cells import CELL_PX, cell_greys, cell_shape
from inspector.vision.kernels.halving import pyramid_of
from inspector.vision.model import MOST_SHIFT_MM

_MOST_BOARDS = 24  # more add memory and no detail
_CANDIDATES = 3
_LEAST_SIDE_PX = 128
_SHARP_EDGE_SHARE = 0.25  # of a cell's range: resampling blurs an edge differently on each board
_VARIATION_FACTOR = 2.5
_STILL_PAPER_MM = 12.0
_PRESS_MARK_GREY = 6.0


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

    def press_marks(self, samples: Sequence[Sample], pitch: Pitch) -> Iterator[RepeatedDefect]:
        """Spots that many of these boards have and the others lack. Where the paper hardly moves
        on the board, the template's tolerance would otherwise take them in.
        """
        copies = [copy for copy in self.copies if copy.sample in samples]
        shifts = np.array([copy.shift_px for copy in copies])
        if (np.ptp(shifts, axis=0) * pitch).max() > _STILL_PAPER_MM:
            return
        picture, _ = _mean_picture(copies)
        darkest, brightest, _ = cell_greys(picture)
        odd = _variation(picture, copies)[0] - (brightest - darkest) / 2
        _, _, stats, _ = cv2.connectedComponentsWithStats(
            cv2.dilate((odd > _PRESS_MARK_GREY).view(np.uint8), np.ones((3, 3), np.uint8))
        )
        # A press mark stays with the board, so on the print it moves against the paper.
        moves_px = shifts.mean(axis=0) - shifts
        for left, top, width, height in (stats[1:, :4] * CELL_PX).tolist():
            middle_px = np.array([left + width / 2, top + height / 2])
            pairs = [
                [cv2.getRectSubPix(each, (CELL_PX, CELL_PX), at) for each in (copy.pixels, picture)]
                for copy, at in zip(copies, (middle_px + moves_px).tolist(), strict=True)
            ]
            shown, usual = np.array(pairs).swapaxes(0, 1)
            offs = shown.mean(axis=(1, 2)) - usual.mean(axis=(1, 2))
            boxes = [
                cv2.getRectSubPix(c.pixels, (width, height), middle_px.tolist()) for c in copies
            ]
            edges = np.array([cv2.Laplacian(box, cv2.CV_32F, ksize=5).std() for box in boxes])
            marked = offs > (offs.min() + offs.max()) / 2
            if marked.any() and edges[marked].mean() < edges[~marked].mean():  # a mark has a rim
                marked = ~marked
            # The boards fall into two groups, which no blur or misplacement of the print gives.
            apart = np.diff(np.sort(offs)).max() > max(np.ptp(offs) / 3, 2 * _PRESS_MARK_GREY)
            if shown.all() and apart and are_many(int(marked.sum()), len(copies)):
                box_px = np.array([[left, top], [left + width, top + height]]) - self.pose.corner_px
                box_mm = (box_px + shifts.mean(axis=0)) @ rotation_by(self.pose.turn) * pitch
                length_mm = (max(width, height) - 2 * CELL_PX) * max(pitch)
                yield RepeatedDefect(
                    "spot", around_mm(box_mm.reshape(1, 4)), length_mm, int(marked.sum())
                )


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


def _variation(picture: Image, copies: list[Copy]) -> tuple[Floats, float]:
    """What good boards differ by in each cell, and the noise that they show everywhere."""
    total, count = (np.zeros(cell_shape(picture.shape), np.float32) for _ in range(2))
    for copy in copies:
        whole = cell_greys(copy.pixels)[0] > 0
        total += cell_greys(cv2.absdiff(copy.pixels, picture))[1] * whole
        count += whole
    mean = total / np.maximum(count, 1)
    noise = np.median(mean[count > 0])
    return _VARIATION_FACTOR * (mean - noise * (1 + np.maximum(count, 1) ** -0.5)), noise


def _tolerance(picture: Image, seen: Image, copies: list[Copy]) -> Image:
    variation, noise = _variation(picture, copies)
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
