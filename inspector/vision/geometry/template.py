"""A printed decor's template. Taking it away leaves a plain board with only the defects on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import cv2
import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.compiling import inner_kernel
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.geometry.new_paper import PrintContrast
from inspector.vision.geometry.outline import frame_outline
from inspector.vision.geometry.paper import Paper, Pose, nearest_repeat, size_px_of, turn_of
from inspector.vision.geometry.registration import Placement, Register
from inspector.vision.geometry.surface import Surface, cut_surface, mirror_outside
from inspector.vision.kernels.cells import CELL_PX, cell_shape
from inspector.vision.kernels.halving import pyramid_of
from inspector.vision.kernels.subtraction import BLOCK_PX, SPARE_ROWS, look_up_cells, subtract_band

UNSEEN = 128  # added to the tolerance of cells that no taught board showed
ANY_GREY = 255  # the tolerance of an unseen cell of which nothing at all is assumed
SHIFT_MM = 20.0  # how far a sheet normally lies from its usual place
MOST_SHIFT_MM = 30.0  # that, and the doubt about where the usual place is
_FAR_ODDS = 0.7
_BLOCK_CORNERS = np.array([[0, BLOCK_PX, 0, BLOCK_PX], [0, 0, BLOCK_PX, BLOCK_PX], [1, 1, 1, 1]])


class Plain(NamedTuple):
    """A surface less its print, at each level. It is the surface itself if no print was found."""

    pyramid: list[Image]
    placement: Placement | None = None
    unseen: Flags | None = None  # cells of the surface's map that show paper the template lacks
    uneven_light: Callable[[Floats], Floats] | None = None  # at points (x, y); 1 where it is even


@dataclass(frozen=True)
class Layout:
    """How sheets of this paper lie on their boards."""

    pose: Pose  # the usual one
    endless: bool = False  # the template is one whole repeat
    in_register: bool = True  # every sheet lies in that pose
    doubt_mm: float = 0.0  # a few boards do not show how far sheets shift

    @property
    def most_shift_mm(self) -> float:
        return MOST_SHIFT_MM + self.doubt_mm / 2


@dataclass(frozen=True)
class Template:
    picture: Image
    tolerance: Image  # for each cell: the difference in grey that good boards show there
    layout: Layout
    pitch: Pitch

    @cached_property
    def paper(self) -> Paper:
        return Paper(self.picture, (self.tolerance < UNSEEN).view(np.uint8), self.layout.endless)

    @cached_property
    def register(self) -> Register:
        return Register(self.paper)

    @cached_property
    def _pictures(self) -> dict[int, Image]:
        """For each way round, since the kernel reads forwards."""
        picture, spare = self.paper.long_picture, ((0, SPARE_ROWS), (0, 0))
        return {1: np.pad(picture, spare), -1: np.pad(cv2.flip(picture, -1), spare)}

    @cached_property
    def _long_tolerance(self) -> Image:
        return self.paper.run_on(self.tolerance)

    @cached_property
    def _contrast(self) -> PrintContrast:
        return PrintContrast.of(self.picture, self.tone)

    @cached_property
    def tone(self) -> float:
        return float(np.median(self.picture[::7, ::7]))

    def warm_up(self) -> None:
        """Prepare what the first board would otherwise wait for."""
        _ = self._contrast
        piece = self.picture[:256]
        surface = cut_surface(piece, frame_outline(*piece.shape))
        self._subtract(surface, self.register.place(pyramid_of(surface.pixels), 0.0), ALONE)

    def shift_mm(self, surface: Surface, placement: Placement) -> float:
        """How far this sheet lies from the usual place."""
        pose = Pose.of(surface, placement.to_surface)
        return float(
            np.abs(pose.shift_from(self.layout.pose, self.paper.repeat_px) * self.pitch).max()
        )

    def greys_at(self, points_px: Floats, placement: Placement) -> Floats:
        """What the print shows at these points (x, y) of a board's surface."""
        x, y = placement.to_paper(points_px).round().astype(int).T
        rows, columns = self.picture.shape
        y = y % rows if self.layout.endless else y.clip(0, rows - 1)
        return np.asarray(placement.gain * self.picture[y, x.clip(0, columns - 1)])

    def take_away(self, surface: Surface, pyramid: list[Image], workers: Workers) -> Plain:
        odds = partial(self._odds, size_px_of(surface)) if self.layout.in_register else None
        placement = self.register.place(pyramid, turn_of(surface) - self.layout.pose.turn, odds)
        if not np.isfinite([placement.likeness, *placement.to_surface.weights.ravel()]).all():
            raise ArithmeticError("the search for the print gave NaN")
        if not placement.found:
            return Plain(pyramid, placement)
        pixels, unseen = self._subtract(surface, placement, workers)

        def light(points: Floats) -> Floats:
            return placement.light(placement.to_paper(points))[:, 0] / placement.gain

        return Plain(pyramid_of(pixels, workers), placement, unseen, light)

    def _odds(self, size_px: Floats, x: Floats, y: Floats) -> Floats:
        """Stripes match at any shift along themselves, and are then taken to be in place."""
        usual_px = self.layout.pose.corner_px + size_px / 2
        offsets_px = nearest_repeat(y[:, None] - usual_px, self.paper.repeat_px)
        near = np.abs(offsets_px[:, 1:]) * self.pitch.along <= SHIFT_MM
        return np.where(near, 1, _FAR_ODDS)

    def _subtract(
        self, surface: Surface, placement: Placement, workers: Workers
    ) -> tuple[Image, Flags]:
        """The print's usual tone, plus whatever differs from it by more than the tolerance."""
        pixels, picture = surface.pixels, self._pictures[placement.way]
        corners_px, matrices = placement.to_paper.blocks(pixels.shape, BLOCK_PX)
        points = (matrices @ _BLOCK_CORNERS).swapaxes(1, 2)
        lights = placement.light(points[:, :3].reshape(-1, 2)).reshape(-1, 3)
        if repeat_px := self.paper.repeat_px:
            matrices[:, 1, 2] -= (points[..., 1].min(axis=1) - 2 * CELL_PX) // repeat_px * repeat_px
        to_picture = matrices.copy()
        if placement.way < 0:
            to_picture = -matrices
            to_picture[..., 2] += np.subtract(self.paper.long_picture.shape[::-1], 1)
        plain, tone = np.empty_like(pixels), placement.gain * self.tone
        unseen = np.empty(surface.cells_on_board.shape, np.uint8)

        def subtract(band: slice) -> None:
            top = corners_px[band.start, 1]
            rows = np.s_[top : top + BLOCK_PX]
            cells = np.empty(cell_shape(pixels[rows].shape), np.uint8)
            look_up_cells(self._long_tolerance, matrices[band], ANY_GREY, cells)
            _split_tolerances(cells, unseen[top // MAP_CELL_PX : (top + BLOCK_PX) // MAP_CELL_PX])
            subtract_band(
                pixels[rows], picture, to_picture[band], lights[band], cells, tone, plain[rows]
            )

        workers.spans(subtract, len(matrices), -(-pixels.shape[1] // BLOCK_PX))
        if (shown := unseen & surface.cells_on_board).any():
            self._contrast.add_marks(surface, shown, placement.gain, tone, plain, workers)
        mirror_outside(plain, surface.row_spans, surface.column_spans)
        return plain, unseen.view(np.bool_)


@inner_kernel
def _split_tolerances(cells: Image, unseen: Image) -> None:
    """Move UNSEEN from the cells' tolerances to the cells of the map that hold them."""
    columns = cells.shape[1]
    for y in range(len(unseen)):
        upper, lower, row = cells[2 * y], cells[min(2 * y + 1, len(cells) - 1)], unseen[y]
        for x in range(columns // 2):
            row[x] = (upper[2 * x] | upper[2 * x + 1] | lower[2 * x] | lower[2 * x + 1]) >= UNSEEN
        if columns % 2:
            row[-1] = (upper[-1] | lower[-1]) >= UNSEEN
    for y in range(len(cells)):
        row = cells[y]
        for x in range(columns):
            row[x] = row[x] if row[x] == ANY_GREY else row[x] & (UNSEEN - 1)
