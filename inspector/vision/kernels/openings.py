"""How far marks stand out from their surroundings: what an opening by a line takes away.

Each function takes a window, and judges all of it but a rim of RIM_PX. A mark is measured in
eleven ways: across, along and both for each length, and as a scratch each way.
"""

import numpy as np

from inspector.runtime.arrays import Image, Ints
from inspector.runtime.compiling import REGISTER_BYTES, inner_kernel, kernel
from inspector.runtime.lanes import clipped_difference, greater, lesser, load, store

_LENGTHS_PX = (9, 25, 61)  # of the surroundings: for specks and scratches, spots, and stains
_SCRATCH_WIDTH_PX, _SCRATCH_LENGTH_PX = 5, 9  # at most, and at least
RIM_PX = max(_LENGTHS_PX) - 1
_WAYS = 3 * len(_LENGTHS_PX) + 2
_LANES = 2 * REGISTER_BYTES


def strongest_marks(window: Image, tone: float) -> Image:
    """Indexed [dark or bright][way]."""
    known, nothing = np.zeros_like(window), np.zeros(_WAYS, np.uint8)
    marks = [_marks(window, known, tone, bright, nothing) for bright in (False, True)]
    return np.array([each.max(axis=(1, 2)) for each in marks])


@kernel
def excess(window: Image, unknown: Image, tone: float, allowed: Image, limits: Image) -> Ints:
    """By how much each pixel is brighter (+) or darker (-) than is allowed in some way, or than
    the darkest and the brightest grey of `limits`. `unknown` is 255 where there is no surface.
    """
    rows, columns = window.shape[0] - 2 * RIM_PX, window.shape[1] - 2 * RIM_PX
    found = _inner(window, 0, 0)
    over = np.empty((2, rows * columns + _LANES), np.uint8)
    for shade in range(2):
        marks = _marks(window, unknown, tone, shade == 1, allowed[shade])
        for at in range(0, rows * columns, _LANES):
            greys = load(found, at, _LANES)
            most = clipped_difference(greys, limits[1])
            if shade == 0:
                most = clipped_difference(greys ^ 255, 255 - limits[0])
            for way in range(_WAYS):
                mark = load(marks, way * rows * columns + at, _LANES)
                most = greater(most, clipped_difference(mark, allowed[shade, way]))
            store(over[shade], at, most)
    both = np.empty(rows * columns, np.int16)
    for at in range(len(both)):
        both[at] = np.int16(over[1, at]) - np.int16(over[0, at])
    return both.reshape(rows, columns)


@kernel
def _marks(window: Image, unknown: Image, tone: float, bright: bool, allowed: Image) -> Image:
    """Indexed [way, row, column]. A way may be left at zero if none is over what is allowed."""
    rows, columns = window.shape[0] - 2 * RIM_PX, window.shape[1] - 2 * RIM_PX
    flip, size = np.uint8(0 if bright else 255), rows * columns
    marks = _spared(_WAYS * size).reshape(_WAYS, rows, columns)
    # What the edge cuts may be the rim of something wide.
    light = _spared(window.size).reshape(window.shape)
    greys, hidden, flat = window.reshape(-1), unknown.reshape(-1), light.reshape(-1)
    for at in range(len(flat)):
        flat[at] = (greys[at] ^ flip) | hidden[at]
    # Sound paper between two knots is no bright mark, so each must differ from the tone too.
    most, twice = _inner(window, 0, 0), np.int16(np.rint(2 * (tone if bright else 255 - tone)))
    flat = most.reshape(-1)
    for at in range(size):
        flat[at] = min(max(np.int16(2 * (flat[at] ^ flip) - twice), np.int16(0)), np.int16(255))
    highest = np.uint8(0)
    for at in range(size):
        highest = max(highest, flat[at])
    for number, length_px in enumerate(_LENGTHS_PX):
        ways = marks[3 * number : 3 * number + 3]
        if highest <= allowed[3 * number : 3 * number + 3].min():
            ways.reshape(-1)[:] = 0
            continue
        wide, long = _inner(light, 0, length_px - 1), _inner(light, length_px - 1, 0)
        _copy_middle(_thinner(wide, length_px, 1), ways[0])
        _copy_middle(_thinner(long, length_px, columns), ways[1])
        _lower(ways[0], most, ways[0])
        _lower(ways[1], most, ways[1])
        _lower(ways[0], ways[1], ways[2])
    # The tip of a knot is as thin as a scratch, but not as long.
    near = _inner(light, _SCRATCH_LENGTH_PX - 1, _SCRATCH_LENGTH_PX - 1)
    for number, (one, other) in enumerate(((1, near.shape[1]), (near.shape[1], 1))):
        thin = _opened(_thinner(near, _SCRATCH_WIDTH_PX, one), _SCRATCH_LENGTH_PX, other)
        _copy_middle(thin, marks[_WAYS - 2 + number])
    return marks


@kernel
def _spared(size: int) -> Image:
    """With room after it for a last vector."""
    return np.empty(size + _LANES, np.uint8)[:size]


@kernel
def _inner(window: Image, rim_rows: int, rim_columns: int) -> Image:
    """A copy with this much of its rim."""
    shape = len(window) - 2 * (RIM_PX - rim_rows), window.shape[1] - 2 * (RIM_PX - rim_columns)
    part = _spared(shape[0] * shape[1]).reshape(shape)
    _copy_middle(window, part)
    return part


@inner_kernel
def _copy_middle(source: Image, target: Image) -> None:
    """Both must have room for a last vector, which a window has in its rim."""
    top, left = (len(source) - len(target)) // 2, (source.shape[1] - target.shape[1]) // 2
    for y in range(len(target)):
        start, to = (top + y) * source.shape[1] + left, y * target.shape[1]
        for x in range(0, target.shape[1], REGISTER_BYTES):  # the excess is overwritten
            store(target, to + x, load(source, start + x, REGISTER_BYTES))


@inner_kernel
def _lower(one: Image, other: Image, out: Image) -> None:
    whole = out.size // _LANES * _LANES
    for at in range(0, whole, _LANES):
        store(out, at, lesser(load(one, at, _LANES), load(other, at, _LANES)))
    for at in range(whole, out.size):
        store(out, at, lesser(load(one, at, 1), load(other, at, 1)))


@kernel
def _thinner(pixels: Image, length_px: int, stride: int) -> Image:
    thinner = _opened(pixels, length_px, stride)
    for at in range(0, pixels.size, _LANES):
        store(thinner, at, load(pixels, at, _LANES) - load(thinner, at, _LANES))
    return thinner


@kernel
def _opened(pixels: Image, length_px: int, stride: int) -> Image:
    """By a line of pixels `stride` apart, but for a rim of its length. A pass joins three."""
    rim, count = (length_px - 1) * stride, pixels.size
    opened, source = _spared(count + rim), pixels.reshape(-1)
    line = opened[rim:]
    for widening in False, True:
        done_px = 1
        while done_px < length_px:
            step_px = min(2 * done_px, length_px - done_px)
            near, far = step_px // 2 * stride, step_px * stride
            count -= far
            for at in range(0, count, _LANES):
                a, b = load(source, at, _LANES), load(source, at + near, _LANES)
                c = load(source, at + far, _LANES)
                store(line, at, greater(greater(a, b), c) if widening else lesser(lesser(a, b), c))
            source, done_px = line, done_px + step_px
    return opened[: pixels.size].reshape(pixels.shape)
