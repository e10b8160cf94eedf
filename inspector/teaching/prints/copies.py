"""Boards laid on the paper that they were cut from, and the template that they make together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.teaching.samples import Sample
from inspector.vision.geometry.paper import Paper, Pose
from inspector.vision.geometry.registration import Placement
from inspector.vision.geometry.template import ANY_GREY, UNSEEN
from inspector.vision.kernels.cells import CELL_PX, cell_greys, cell_shape
from inspector.vision.kernels.subtraction import BLOCK_PX

_SHARP_EDGE_SHARE = 0.25  # of a cell's range: resampling blurs an edge differently on each board
_FINE_LINE_SHARE = 0.5  # of its curvature: a lens is sharper in its middle
_VARIATION_FACTOR = 2.5
_RIM_PX = 2 * CELL_PX
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


@dataclass(frozen=True)
class Copy:
    """One board with the paper's axes and brightness. On endless paper it may span repeats."""

    sample: Sample
    pixels: Image  # 0 where the board does not reach
    left_px: int  # on the paper, in whole cells
    top_px: int
    pose: Pose
    way: int

    @classmethod
    def of(cls, sample: Sample, placement: Placement) -> Self:
        surface, warp = sample.load(), placement.to_surface
        rows, columns = (np.arange(size) for size in surface.pixels.shape)
        learnt = surface.on_board(rows, columns).view(np.uint8) > sample.left_out.mask(surface)
        corners = warp.inverse()((_CORNERS + 1) / 2 * surface.pixels.shape[::-1])
        first, last = (
            (at // CELL_PX).astype(int) * CELL_PX
            for at in (corners.min(axis=0), corners.max(axis=0) + CELL_PX)
        )
        warp, light = (
            replace(each, middle_px=each.middle_px - first) for each in (warp, placement.light)
        )
        pixels = np.empty((last - first)[::-1], np.uint8)
        steps = np.arange(BLOCK_PX, dtype=np.float32) / BLOCK_PX
        for corner, matrix in zip(*warp.blocks(pixels.shape, BLOCK_PX), strict=True):
            block = pixels[corner[1] :, corner[0] :][:BLOCK_PX, :BLOCK_PX]
            size = block.shape[::-1]
            # Cubic, as the template will be resampled once more for each board.
            flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
            greys = cv2.warpAffine(
                surface.pixels, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT
            )
            real = cv2.warpAffine(learnt.view(np.uint8), matrix, size, flags=cv2.WARP_INVERSE_MAP)
            at, right, below = light(corner + BLOCK_PX * np.eye(3, 2, -1))[:, 0].tolist()
            lit = at + (right - at) * steps[: size[0]] + (below - at) * steps[: size[1], None]
            block[:] = np.maximum(cv2.divide(greys, lit, dtype=cv2.CV_8U), 1) * real
        pose = Pose.of(surface, placement.to_surface)
        return cls(sample, pixels, int(first[0]), int(first[1]), pose, placement.way)

    def moved(self, right_px: int, down_px: int) -> Self:
        x, y = self.pose.corner_px
        pose = replace(self.pose, corner_px=(x + right_px, y + down_px))
        return replace(
            self, left_px=self.left_px + right_px, top_px=self.top_px + down_px, pose=pose
        )


@dataclass(frozen=True)
class Copies:
    copies: list[Copy]
    shape: tuple[int, int]  # of the paper's picture
    endless: bool

    @classmethod
    def framed(cls, copies: Sequence[Copy], repeat_px: int | None = None) -> Self:
        """On a picture that just holds them all."""
        firsts = np.array([(copy.top_px, copy.left_px) for copy in copies])
        top, left = (firsts.min(axis=0) - _RIM_PX).tolist()
        bottom, right = (
            (firsts + [copy.pixels.shape for copy in copies]).max(axis=0) + _RIM_PX
        ).tolist()
        moved = [copy.moved(-left, -top) for copy in copies]
        return cls(moved, (repeat_px or bottom - top, right - left), repeat_px is not None)

    def only(self, samples: Sequence[Sample]) -> Self:
        return replace(self, copies=[copy for copy in self.copies if copy.sample in samples])

    def layers(self) -> Iterator[tuple[tuple[slice, slice], Image]]:
        """Each piece of a copy that lies within one repeat, and its place in the picture."""
        for copy in self.copies:
            top, rest = copy.top_px % self.shape[0], copy.pixels
            while len(rest):
                layer, rest = rest[: self.shape[0] - top], rest[self.shape[0] - top :]
                yield (
                    np.s_[top : top + len(layer), copy.left_px : copy.left_px + layer.shape[1]],
                    layer,
                )
                top = 0

    def paper(self) -> Paper:
        """Their mean, and its usual grey where no board reaches."""
        total, count = np.zeros(self.shape, np.uint16), np.zeros(self.shape, np.uint8)
        for place, layer in self.layers():
            total[place] += layer
            count[place] += layer > 0
        picture: Image = cv2.divide(total, np.maximum(count, 1), dtype=cv2.CV_8U)
        some = picture[::7, ::7]
        picture[count == 0] = np.median(some[some > 0])
        return Paper(picture, (cell_greys(count).darkest > 0).view(np.uint8), self.endless)

    def variation(self, picture: Image) -> tuple[Floats, float]:
        """What good boards differ by in each cell, and the noise that they show everywhere."""
        total, count = (np.zeros(cell_shape(self.shape), np.float32) for _ in range(2))
        for place, layer in self.layers():
            cells = tuple(slice(each.start // CELL_PX, each.stop // CELL_PX) for each in place)
            whole = cell_greys(layer).darkest > 0
            total[cells] += cell_greys(cv2.absdiff(layer, picture[place])).brightest * whole
            count[cells] += whole
        # A copy differs less from a mean that holds it, and a lone copy not at all.
        mean = total / np.sqrt(np.maximum(count * (count - 1), 1))
        several = mean[::2, ::2][count[::2, ::2] > 1]
        noise = float(np.median(several)) if several.size else 0.0
        return _VARIATION_FACTOR * (mean - noise * (1 + np.maximum(count, 1) ** -0.5)), noise

    def tolerance(self, paper: Paper) -> Image:
        variation, noise = self.variation(paper.picture)
        darkest, brightest, _ = cell_greys(paper.picture)
        around = np.ones((3, 3), np.uint8)
        edges = _SHARP_EDGE_SHARE * np.maximum(
            (brightest - darkest).astype(np.float32) - 2 * noise, 0
        )
        tolerance = np.maximum(variation, edges + _FINE_LINE_SHARE * _curvature(paper.picture))
        tolerance = np.clip(cv2.dilate(tolerance, around) + 0.5, 0, UNSEEN - 1).astype(np.uint8)
        tolerance[cv2.erode(paper.seen, around) == 0] = ANY_GREY
        return np.asarray(tolerance)


def _curvature(picture: Image) -> Floats:
    """The greatest second difference in each cell, beyond what the quiet cells show."""
    across, along = (
        cv2.convertScaleAbs(cv2.Sobel(picture, cv2.CV_16S, *order), alpha=1 / 4)
        for order in ((2, 0), (0, 2))
    )
    greatest = cell_greys(np.maximum(across, along)).brightest.astype(np.float32)
    return np.asarray(np.maximum(greatest - 1.5 * np.quantile(greatest[::5, ::5], 0.25), 0))
