"""A printed decor's template. Taking it away leaves a plain board with only the defects on it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inspector.arrays import Floats, Image
from inspector.scoring.channels import pyramid_of
from inspector.scoring.face import Face, mirror_outside
from inspector.scoring.registration import Placement, Pose, Register, Warp
from inspector.texture.cells import CELL_PX
from inspector.texture.compiler import kernel
from inspector.texture.workers import ALONE, Workers

UNSEEN = 128  # added to the tolerance of cells that no taught board showed
_BLOCK_PX = 384  # within which the warp is as good as affine
_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass(frozen=True)
class Template:
    picture: Image
    tolerance: Image  # for each cell: the difference in grey that good boards show there
    pose: Pose
    reach_px: int  # of the search for the print

    @cached_property
    def register(self) -> Register:
        seen = (self.tolerance < UNSEEN).astype(np.uint8)
        return Register(self.picture, seen, self.pose, self.reach_px)

    @cached_property
    def _allowed(self) -> Image:
        return np.asarray(self.tolerance % UNSEEN)

    @cached_property
    def _tone(self) -> float:
        return float(np.median(self.picture[::7, ::7]))

    def warm_up(self) -> None:
        placement = self.register.place(pyramid_of(self.picture), self.pose)
        spans = np.tile((0, 64), (64, 1))
        self.subtract(Face(self.picture[:64, :64].copy(), 0, 0, spans, spans), placement, ALONE)

    def subtract(self, face: Face, placement: Placement, workers: Workers) -> Image:
        """The print's usual tone, plus whatever differs from it by more than the tolerance."""
        pixels = face.pixels
        blocks = affine_blocks(placement.to_face.inverse(self.picture.shape), pixels.shape)
        plain = np.empty_like(pixels)
        # The light at each block's first pixel, and a block further across and along.
        ends = np.array([[0, _BLOCK_PX, 0], [0, 0, _BLOCK_PX], [1, 1, 1]])
        points = np.array([matrix @ ends for *_, matrix in blocks]).swapaxes(1, 2)
        lights = placement.light(points.reshape(-1, 2)).reshape(-1, 3)

        def subtract_blocks(some: slice) -> None:
            for (top, left, size, matrix), light in zip(blocks[some], lights[some], strict=True):
                expected = cv2.warpAffine(
                    self.picture, matrix, size, flags=_FLAGS, borderMode=cv2.BORDER_REPLICATE
                )
                to_cells = np.column_stack([matrix[:, :2], matrix[:, 2] / CELL_PX])
                allowed = cv2.warpAffine(
                    self._allowed,
                    to_cells,
                    (-(-size[0] // CELL_PX), -(-size[1] // CELL_PX)),
                    flags=_FLAGS,
                    borderValue=(UNSEEN / 2,),
                )
                _subtract(
                    pixels, expected, allowed, light, placement.gain * self._tone, top, left, plain
                )

        workers.spans(subtract_blocks, len(blocks), 16)
        mirror_outside(plain, face.row_spans, face.column_spans)
        return plain


def affine_blocks(
    warp: Warp, shape: tuple[int, ...]
) -> list[tuple[int, int, tuple[int, int], Image]]:
    """Each block's top, left, (width, height), and the warp as a matrix from its own pixels."""
    corners = np.argwhere(np.ones(-(-np.array(shape) // _BLOCK_PX)))[:, ::-1] * _BLOCK_PX
    sizes = np.minimum(_BLOCK_PX, shape[::-1] - corners)
    middles = corners + sizes / 2
    slopes = np.stack([warp(middles + d / 2) - warp(middles - d / 2) for d in np.eye(2)], axis=2)
    origins = warp(middles)[..., None] - slopes @ (sizes / 2)[..., None]
    matrices = np.concatenate([slopes, origins], axis=2)
    return [
        (top, left, (width, height), matrix)
        for (left, top), (width, height), matrix in zip(
            corners.tolist(), sizes.tolist(), matrices, strict=True
        )
    ]


@kernel
def _subtract(
    pixels: Image,
    expected: Image,
    allowed: Image,
    lights: Floats,
    tone: float,
    top: int,
    left: int,
    out: Image,
) -> None:
    level = np.float32(tone + 0.5)
    across = (np.arange(expected.shape[1]) * (lights[1] - lights[0]) / _BLOCK_PX).astype(np.float32)
    slack = np.empty(allowed.shape[1] * CELL_PX, np.float32)
    for y in range(len(expected)):
        if y % CELL_PX == 0:
            for x in range(len(slack)):
                slack[x] = allowed[y // CELL_PX, np.uint32(x) >> 2]
        light = np.float32(lights[0] + y * (lights[2] - lights[0]) / _BLOCK_PX)
        start, row = np.uint64(left), np.uint64(top + y)
        for x in range(np.uint64(expected.shape[1])):
            # The sensor clips, so the print does too.
            off = np.float32(pixels[row, start + x]) - min(
                (light + across[x]) * np.float32(expected[y, x]), np.float32(255)
            )
            off -= min(max(off, -slack[x]), slack[x])
            out[row, start + x] = min(max(np.int32(level + off), np.int32(0)), np.int32(255))
