"""A printed decor's template. Taking it away leaves a plain board with only the defects on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.compiling import inner_kernel
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.geometry.new_paper import REACH_PX, PrintContrast
from inspector.vision.geometry.outline import frame_outline
from inspector.vision.geometry.registration import Placement, Pose, Register, Warp
from inspector.vision.geometry.surface import Surface, cut_surface, mirror_outside
from inspector.vision.kernels.bits import WORD, prefetch
from inspector.vision.kernels.cells import CELL_PX, cell_shape
from inspector.vision.kernels.halving import pyramid_of

UNSEEN = 128  # added to the tolerance of cells that no taught board showed
SAME_PRINT = 0.55  # likeness
_BLOCK_PX = 384  # within which the warp is as good as affine
_AHEAD_ROWS = 4
_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Plain(NamedTuple):
    """A surface less its print, at each level. It is the surface itself if no print was found."""

    pyramid: list[Image]
    placement: Placement | None = None
    unseen: Flags | None = None  # cells of the surface's map that show paper the template lacks
    uneven_light: Callable[[Floats], Floats] | None = None  # at points (x, y); 1 where it is even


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
    def _unseen(self) -> Image:
        return (self.tolerance >= UNSEEN).view(np.uint8)

    @cached_property
    def _contrast(self) -> PrintContrast:
        return PrintContrast.of(self.picture)

    @cached_property
    def _tone(self) -> float:
        return float(np.median(self.picture[::7, ::7]))

    def warm_up(self) -> None:
        placement = self.register.place(pyramid_of(self.picture), self.pose)
        self._contrast.excess(self.picture[:64, :64], 1.0)
        self._subtract(cut_surface(self.picture[:64, :64], frame_outline(64, 64)), placement, ALONE)

    def take_away(self, surface: Surface, pyramid: list[Image], workers: Workers) -> Plain:
        placement = self.register.place(pyramid, Pose.of(surface))
        if not np.isfinite([placement.likeness, *placement.shift_px]).all():
            raise ArithmeticError("the search for the print gave NaN")
        if placement.likeness < SAME_PRINT:
            return Plain(pyramid, placement)
        pixels, unseen = self._subtract(surface, placement, workers)
        to_print = placement.to_surface.inverse(self.picture.shape)

        def light(points: Floats) -> Floats:
            return placement.light(to_print(points))[:, 0] / placement.gain

        return Plain(pyramid_of(pixels), placement, unseen, light)

    def _subtract(
        self, surface: Surface, placement: Placement, workers: Workers
    ) -> tuple[Image, Flags]:
        """The print's usual tone, plus whatever differs from it by more than the tolerance."""
        pixels = surface.pixels
        blocks = affine_blocks(placement.to_surface.inverse(self.picture.shape), pixels.shape)
        plain = np.empty_like(pixels)
        # The light at each block's first pixel, and a block further across and along.
        ends = np.array([[0, _BLOCK_PX, 0], [0, 0, _BLOCK_PX], [1, 1, 1]])
        points = np.array([matrix @ ends for *_, matrix in blocks]).swapaxes(1, 2)
        lights = placement.light(points.reshape(-1, 2)).reshape(-1, 3)

        matrices, tone = np.array([matrix for *_, matrix in blocks]), placement.gain * self._tone
        to_cells = matrices / (1, 1, CELL_PX)

        def subtract_band(band: slice) -> None:
            top = blocks[band.start][0]
            cells = np.empty(cell_shape(pixels[top : top + _BLOCK_PX].shape), np.uint8)
            for (_, left, _, _), matrix in zip(blocks[band], to_cells[band], strict=True):
                block = cells[:, left // CELL_PX : (left + _BLOCK_PX) // CELL_PX]
                cv2.warpAffine(
                    self._allowed,
                    matrix,
                    block.shape[::-1],
                    block,
                    _FLAGS,
                    borderValue=(UNSEEN / 2,),
                )
            slack = np.empty(cells.shape[1] * CELL_PX, np.uint8)
            rows = np.s_[top : top + _BLOCK_PX]
            _subtract_band(
                pixels[rows],
                self.picture,
                matrices[band],
                lights[band],
                cells,
                slack,
                tone,
                plain[rows],
            )

        workers.spans(subtract_band, len(blocks), -(-pixels.shape[1] // _BLOCK_PX))
        unseen = np.empty(surface.cells_on_board.shape, np.uint8)
        for (top, left, _, _), matrix in zip(blocks, to_cells, strict=True):
            cells = np.s_[
                top // MAP_CELL_PX : (top + _BLOCK_PX) // MAP_CELL_PX,
                left // MAP_CELL_PX : (left + _BLOCK_PX) // MAP_CELL_PX,
            ]
            to_tolerance = matrix * (MAP_CELL_PX / CELL_PX, MAP_CELL_PX / CELL_PX, 1)
            to_tolerance[:, 2] += 0.5
            block, nearest = unseen[cells], cv2.WARP_INVERSE_MAP
            cv2.warpAffine(
                self._unseen, to_tolerance, block.shape[::-1], block, nearest, borderValue=(1,)
            )
            if (shown := block & surface.cells_on_board[cells]).any():
                self._add_spots(pixels, placement.gain, shown, top, left, plain)
        mirror_outside(plain, surface.row_spans, surface.column_spans)
        return plain, unseen.view(np.bool_)

    def _add_spots(
        self, pixels: Image, gain: float, cells: Image, top: int, left: int, plain: Image
    ) -> None:
        """Put into `plain` what stands out in these cells of new paper, and in those beside them,
        whose tolerance is as wide.
        """
        x, y, width, height = (MAP_CELL_PX * each for each in cv2.boundingRect(cells))
        y0, x0 = (max(at - 2 * MAP_CELL_PX - REACH_PX, 0) for at in (top + y, left + x))
        y1, x1 = (at + 2 * MAP_CELL_PX + REACH_PX for at in (top + y + height, left + x + width))
        excess = self._contrast.excess(pixels[y0:y1, x0:x1], gain)
        rim = np.s_[
            REACH_PX * (y0 > 0) : y1 - y0 - REACH_PX, REACH_PX * (x0 > 0) : x1 - x0 - REACH_PX
        ]
        excess, within, tone = excess[rim], plain[y0:y1, x0:x1][rim], gain * self._tone
        stronger = np.abs(excess) > np.abs(within - tone)
        within[stronger] = np.clip(tone + excess[stronger], 0, 255)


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


@inner_kernel
def _subtract_band(
    pixels: Image,
    picture: Image,
    matrices: Floats,
    lights: Floats,
    cells: Image,
    slack: Image,
    tone: float,
    out: Image,
) -> None:
    """One band of blocks, by whole rows, which is the order that memory likes."""
    for y in range(len(pixels)):
        if y % CELL_PX == 0:
            allowed = cells[y // CELL_PX]
            for cell in range(len(allowed)):
                x = CELL_PX * cell
                slack[x] = slack[x + 1] = slack[x + 2] = slack[x + 3] = allowed[cell]
        for block in range(len(matrices)):
            left = block * _BLOCK_PX
            # Short runs defeat the processor's own prefetching.
            from_y = int(matrices[block, 1, 1] * y + matrices[block, 1, 2]) + _AHEAD_ROWS
            source = from_y * picture.shape[1] + int(matrices[block, 0, 2])
            for x in range(0, _BLOCK_PX, WORD):
                prefetch(picture, source + x)
                prefetch(pixels, (y + _AHEAD_ROWS) * pixels.shape[1] + left + x)
                prefetch(out, (y + _AHEAD_ROWS) * out.shape[1] + left + x)
            seen, plain = pixels[y, left : left + _BLOCK_PX], out[y, left:]
            _subtract_row(
                seen, picture, matrices[block], lights[block], y, slack[left:], tone, plain
            )


@inner_kernel
def _subtract_row(
    pixels: Image,
    picture: Image,
    matrix: Floats,
    lights: Floats,
    y: int,
    slack: Image,
    tone: float,
    out: Image,
) -> None:
    """The warp is nearly a shift, so a row falls into a few runs whose sources lie side by side.
    Those interpolate as plain vectors, several times faster than a general warp.
    """
    columns = len(pixels)
    level, white = np.float32(tone + 0.5), np.float32(255)
    drift_x, drift_y = np.float32(matrix[0, 0] - 1), np.float32(matrix[1, 0])
    brighten = np.float32((lights[1] - lights[0]) / _BLOCK_PX)
    x = 0
    while x < columns:
        from_x = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]
        from_y = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]
        right, down = (
            np.float32(from_x - np.floor(from_x)),
            np.float32(from_y - np.floor(from_y)),
        )
        run = min(columns - x, _run(right, drift_x), _run(down, drift_y), picture.shape[1] - 1)
        # Whatever falls off the picture has a wide slack, and may be compared with anything.
        source_y = min(max(int(np.floor(from_y)), 0), picture.shape[0] - 2)
        source_x = int(np.floor(from_x))
        if 0 <= source_x < picture.shape[1] - 1:
            run = min(run, picture.shape[1] - 1 - source_x)
        elif source_x < 0:
            run, source_x = min(run, -source_x), 0
        else:
            source_x = picture.shape[1] - 1 - run
        upper, lower = picture[source_y, source_x:], picture[source_y + 1, source_x:]
        seen, plain = pixels[x:], out[x:]
        allowed = slack[x:]
        light = np.float32(lights[0] + y * (lights[2] - lights[0]) / _BLOCK_PX + x * brighten)
        for i in range(run):
            step = np.float32(np.int32(i))
            a, b = np.float32(upper[i]), np.float32(upper[i + 1])
            c, d = np.float32(lower[i]), np.float32(lower[i + 1])
            across = right + step * drift_x
            above, below = a + (b - a) * across, c + (d - c) * across
            expected = (above + (below - above) * (down + step * drift_y)) * (
                light + step * brighten
            )
            off = np.float32(seen[i]) - min(expected, white)  # the sensor clips
            off -= min(max(off, -np.float32(allowed[i])), np.float32(allowed[i]))
            plain[i] = min(max(np.int32(level + off), np.int32(0)), np.int32(255))
        x += run


@inner_kernel
def _run(fraction: np.float32, drift: np.float32) -> int:
    """For how many steps the fraction stays between 0 and 1."""
    room = 1 - fraction if drift > 0 else fraction
    return int(min(float(room / (abs(drift) + 1e-9)), _BLOCK_PX)) + 1
