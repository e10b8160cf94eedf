"""The board's surface as a plain rectangle, so that no detector needs to know about edges."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from inspector.protocol.messages import MAP_CELL_PX, Fault
from inspector.runtime.arrays import Flags, Image, Ints
from inspector.runtime.compiling import inlined_kernel, inner_kernel, kernel
from inspector.runtime.errors import InputError
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.geometry.outline import Outline, find_outline
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.kernels.bits import prefetch

MIN_SIDE_PX = 32
_AHEAD_ROWS, _ROWS_PER_JOB = 8, 512
MIN_PIXELS = 64 * 64
_SATURATED_GREY, _BLACK_GREY = 254, 3
_SATURATED_SHARE, _BLACK_SHARE = 0.5, 0.9


@dataclass(frozen=True)
class Surface:
    """The box around the surface. Where it is not board, it mirrors the board beside it."""

    outline: Outline
    pixels: Image
    top_px: int  # in the image, on the defect map's grid
    left_px: int
    row_spans: Ints  # first and one-past-last column of surface in each row
    column_spans: Ints

    @cached_property
    def cells_on_board(self) -> Flags:
        """Which cells of the defect map hold any real surface."""
        rows, columns = (np.arange(0, size, MAP_CELL_PX) for size in self.pixels.shape)
        return self.touched(rows, columns, MAP_CELL_PX)

    @property
    def map_window(self) -> tuple[slice, slice]:
        """Where those cells lie in the image's defect map."""
        top, left = self.top_px // MAP_CELL_PX, self.left_px // MAP_CELL_PX
        rows, columns = self.cells_on_board.shape
        return slice(top, top + rows), slice(left, left + columns)

    def touched(self, tops: Ints, lefts: Ints, side_px: int) -> Flags:
        """Which squares have a corner or their middle on the surface."""
        far = side_px - 1
        probes = (0, 0), (0, far), (far, 0), (far, far), (far // 2, far // 2)
        return reduce(np.logical_or, (self.on_board(tops + y, lefts + x) for y, x in probes))

    def on_board(self, rows: Ints, columns: Ints) -> Flags:
        """Which crossings of these rows and columns are real surface."""
        rows = np.minimum(rows, len(self.row_spans) - 1).astype(np.int32)
        columns = np.minimum(columns, len(self.column_spans) - 1).astype(np.int32)
        tops, bottoms = self.column_spans[columns].T.astype(np.int32, order="C")
        return _crossings(rows, self.row_spans[rows].astype(np.int32), columns, tops, bottoms)


@kernel
def _crossings(rows: Ints, row_spans: Ints, columns: Ints, tops: Ints, bottoms: Ints) -> Flags:
    inside = np.empty((len(rows), len(columns)), np.bool_)
    for at in range(len(rows)):
        y, left, right, row = rows[at], row_spans[at, 0], row_spans[at, 1], inside[at]
        for i in range(len(row)):
            row[i] = (columns[i] >= left) & (columns[i] < right) & (y >= tops[i]) & (y < bottoms[i])
    return inside


def find_surface(image: Image, workers: Workers = ALONE) -> Surface:
    """Raises InputError for an unusable array, and NotInspectable if it shows no surface."""
    if not isinstance(image, np.ndarray):
        raise InputError(
            f"a {type(image).__name__} is not an image. Pass an array, such as read_grey(path)."
        )
    if image.ndim != 2 or image.dtype != np.uint8:
        raise InputError(f"pixels of {image.dtype} {image.shape} are not 8-bit grey. Convert them.")
    if min(image.shape) < MIN_SIDE_PX or image.size < MIN_PIXELS:
        raise InputError(
            f"{image.shape[1]} x {image.shape[0]} px is too small to judge. Use an image of at "
            f"least 64 x 64 px, or of the same area and at least {MIN_SIDE_PX} px each way."
        )
    image = np.ascontiguousarray(image).view()
    image.flags.writeable = False  # as a file's pixels are, so that kernels compile only once
    surface = cut_surface(image, find_outline(image), workers)
    some = surface.pixels[:: len(surface.pixels) // 200 | 1, :: surface.pixels.shape[1] // 200 | 1]
    if np.count_nonzero(some >= _SATURATED_GREY) > _SATURATED_SHARE * some.size:
        raise NotInspectable(
            Fault.SATURATED, "overexposed, so defects would not show: shorten the exposure"
        )
    if np.count_nonzero(some <= _BLACK_GREY) > _BLACK_SHARE * some.size:
        raise NotInspectable(
            Fault.NO_BOARD,
            "underexposed, so defects would not show: check the light and the exposure",
        )
    return surface


def cut_surface(image: Image, outline: Outline, workers: Workers = ALONE) -> Surface:
    rows, columns = image.shape
    inner = outline.inner
    row_spans = np.stack([inner.left, columns - inner.right], axis=1)
    column_spans = np.stack([inner.leading, rows - inner.trailing], axis=1)
    ys = np.flatnonzero(row_spans[:, 0] < row_spans[:, 1])
    xs = np.flatnonzero(column_spans[:, 0] < column_spans[:, 1])
    if min(len(ys), len(xs)) < MIN_SIDE_PX * 3 // 4 or len(ys) * len(xs) < MIN_PIXELS // 2:
        raise NotInspectable(Fault.NO_BOARD, "too little of a board is in view to judge it")
    top, left = (int(first - first % MAP_CELL_PX) for first in (ys[0], xs[0]))
    box: Image = image[top : ys[-1] + 1, left : xs[-1] + 1]
    pixels: Image = np.empty(box.shape, np.uint8)
    workers.spans(lambda some: np.copyto(pixels[some], box[some]), len(box), _ROWS_PER_JOB)
    row_spans = np.clip(row_spans[top : ys[-1] + 1] - left, 0, pixels.shape[1])
    column_spans = np.clip(column_spans[left : xs[-1] + 1] - top, 0, pixels.shape[0])
    mirror_outside(pixels, row_spans, column_spans)
    return Surface(outline, pixels, top, left, row_spans, column_spans)


@inner_kernel
def mirror_outside(pixels: Image, row_spans: Ints, column_spans: Ints) -> None:
    """Replace, in place, each pixel that is outside its row's span or its column's."""
    rows, columns = pixels.shape

    def mend(y: int, x: int) -> None:
        pixels[y, x] = pixels[mirrored_from(y, x, row_spans, column_spans)]

    for y in range(rows):
        # Every row's ends are far from the last row's, where the processor does not look ahead.
        prefetch(pixels, (y + _AHEAD_ROWS) * columns - 1)
        prefetch(pixels, (y + _AHEAD_ROWS) * columns + 1)
        for x in range(row_spans[y, 0]):
            mend(y, x)
        for x in range(row_spans[y, 1], columns):
            mend(y, x)
    for x in range(columns):
        for first, last in ((0, column_spans[x, 0]), (column_spans[x, 1], rows)):
            for y in range(first, last):
                if row_spans[y, 0] <= x < row_spans[y, 1]:
                    mend(y, x)


@inlined_kernel
def mirrored_from(y: int, x: int, row_spans: Ints, column_spans: Ints) -> tuple[int, int]:
    """Reflect in the nearest edge, and again at a corner, until the place is on the surface."""
    for _ in range(6):
        to_x = _reflect(x, row_spans[y, 0], row_spans[y, 1])
        to_y = _reflect(y, column_spans[x, 0], column_spans[x, 1])
        if to_x == x and to_y == y and row_spans[y, 0] >= row_spans[y, 1]:
            # Past a corner, both lines miss the board.
            middle = len(column_spans) // 2
            to_y = _reflect(y, column_spans[middle, 0], column_spans[middle, 1])
        across, along = abs(to_x - x), abs(to_y - y)
        if not across and not along:
            break
        if not along or 0 < across <= along:
            x = to_x
        else:
            y = to_y
    return y, x


@inner_kernel
def _reflect(at: int, first: int, last: int) -> int:
    if first >= last:  # this line misses the board
        return at
    if at < first:
        return min(2 * first - at, last - 1)
    if at >= last:
        return max(2 * last - at - 2, first)
    return at
