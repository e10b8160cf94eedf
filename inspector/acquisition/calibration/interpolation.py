"""The kernel that resamples: down the source's columns into one line, and then along that line.

Neighbouring pixels are read at nearly the same offset, so a block of them takes a few whole loads
and no gather. Greys are held in 32nds, and places in 1024ths of a pixel.
"""

import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.compiling import inlined_kernel, inner_kernel, kernel
from inspector.runtime.lanes import (
    Lanes,
    converted,
    counting,
    greater,
    high_product,
    lesser,
    load,
    repeated,
    store,
    where_negative,
)

LANES = 32  # pixels in a block
NODE_ROWS = 32
UNIT_GAIN = 4096
MOST_DRIFT_PX = 30  # of the offset within a block; more would overflow its places
_PLACE_BITS, _GREY_BITS = 10, 5
_PIXEL, _GREY = 1 << _PLACE_BITS, 1 << _GREY_BITS
_PAD_PX = LANES


@kernel
def resample(
    source: Image,
    lefts: Ints,
    downs: Floats,
    acrosses: Floats,
    gains: Image,
    first_row: int,
    down_px: float,
    out: Image,
    out_stride: int,
    columns: int,
) -> None:
    """`out` is flat, with rows of `columns` that lie `out_stride` apart. With `gains`, for whole
    blocks of it, the interpolation is cubic; with none, it is linear.

    The nodes are indexed by node row, end and block. `downs` are rows of the source, for its blocks
    that begin at `lefts`. `acrosses` are its columns, for the output's blocks; a block's far end is
    given less the block's width.
    """
    line = np.zeros(source.shape[1] + 2 * _PAD_PX, np.int16)
    done = np.empty(acrosses.shape[2] * LANES, np.uint8)
    down_places = np.empty((2, downs.shape[2]), np.int32)
    across_places = np.empty((2, acrosses.shape[2]), np.int32)
    for y in range((len(out) - columns) // out_stride + 1):
        _find_places(downs, first_row + y, down_px, down_places)
        _find_places(acrosses, first_row + y, float(_PAD_PX), across_places)
        _down(source, lefts, down_places, line, gains.size > 0)
        _along(line, across_places, gains, first_row + y, done)
        _copy(done, out, y * out_stride, columns)


@inner_kernel
def _find_places(nodes: Floats, row: int, more_px: float, places: Ints) -> None:
    """For each block: its first pixel's place, and the step to the next."""
    above, below = nodes[row // NODE_ROWS], nodes[row // NODE_ROWS + 1]
    share = row % NODE_ROWS / NODE_ROWS
    for block in range(places.shape[1]):
        start = above[0, block] + share * (below[0, block] - above[0, block])
        end = above[1, block] + share * (below[1, block] - above[1, block])
        step = np.rint((end - start) * (_PIXEL / LANES))
        middle = ((start + end) / 2 + more_px) * _PIXEL
        places[0, block] = np.int32(np.rint(middle - step * (LANES / 2)))
        places[1, block] = np.int32(step)


@inner_kernel
def _down(source: Image, lefts: Ints, places: Ints, line: Image, cubic: bool) -> None:
    rows, width = source.shape
    for block in range(len(lefts)):
        taps = lefts[block], width, rows - 1, _GREY_BITS
        first, step = places[0, block], places[1, block]
        grey = _cubic(source, taps, first, step) if cubic else _linear(source, taps, first, step)
        store(line, _PAD_PX + lefts[block], grey)
    store(line, 0, repeated(line[_PAD_PX], LANES))
    store(line, _PAD_PX + width, repeated(line[_PAD_PX + width - 1], LANES))


@inner_kernel
def _along(line: Image, places: Ints, gains: Image, row: int, done: Image) -> None:
    taps = 0, 1, len(line) - LANES, 0
    for block in range(places.shape[1]):
        first, step, at = places[0, block], places[1, block], block * LANES
        if gains.size:  # 2 is what the products of both passes lose by rounding down
            gain = load(gains, row * gains.shape[1] + at, LANES)
            grey = high_product(_cubic(line, taps, first, step) + 2, gain) + 1 >> 1
        else:
            grey = _linear(line, taps, first, step) + _GREY // 2 >> _GREY_BITS
        store(done, at, lesser(greater(grey, 0), 255))


@inner_kernel
def _copy(done: Image, out: Image, start: int, columns: int) -> None:
    row = out[start:]
    for x in range(columns):
        row[x] = done[x]


Taps = tuple[int, int, int, int]  # the first's offset, their stride, the last, bits to shift by


@inlined_kernel
def _tap(pixels: Image, taps: Taps, number: int) -> Lanes:
    at = taps[0] + min(max(number, 0), taps[2]) * taps[1]
    return converted(load(pixels, at, LANES), np.int16) << taps[3]


@inlined_kernel
def _reach(first: int, step: int) -> tuple[int, int, Lanes]:
    """The least and the greatest whole place in a block, and each pixel's place from the least."""
    last = first + (LANES - 1) * step
    least = min(first, last) >> _PLACE_BITS
    places = converted(counting(LANES), np.int16) * step + (first - least * _PIXEL)
    return least, max(first, last) >> _PLACE_BITS, places


@inlined_kernel
def _off_middle(place: Lanes) -> Lanes:
    """Its fraction less a half, in 65536ths."""
    return place + _PIXEL // 2 << 16 - _PLACE_BITS


@inlined_kernel
def _linear(pixels: Image, taps: Taps, first: int, step: int) -> Lanes:
    least, greatest, place = _reach(first, step)
    near, far = _tap(pixels, taps, least), _tap(pixels, taps, least + 1)
    for whole in range(least + 1, greatest + 1):
        place = place - _PIXEL
        near = where_negative(place, near, far)
        far = where_negative(place, far, _tap(pixels, taps, whole + 1))
    return (near + far >> 1) + high_product(far - near, _off_middle(place))


@inlined_kernel
def _cubic(pixels: Image, taps: Taps, first: int, step: int) -> Lanes:
    """Keys's cubic with a = -0.75, as a straight line and a bow on it."""
    least, greatest, place = _reach(first, step)
    before, near = _tap(pixels, taps, least - 1), _tap(pixels, taps, least)
    far, after = _tap(pixels, taps, least + 1), _tap(pixels, taps, least + 2)
    for whole in range(least + 1, greatest + 1):
        place = place - _PIXEL
        before = where_negative(place, before, near)
        near = where_negative(place, near, far)
        far = where_negative(place, far, after)
        after = where_negative(place, after, _tap(pixels, taps, whole + 2))
    off, rise, span = _off_middle(place), far - near, after - before
    bow = high_product(near + far - before - after, 3 * 65536 // 8)
    bow = bow + high_product(rise - span + (rise + span >> 2), off)
    arch = repeated(np.int16(65536 // 4), LANES) - high_product(off, off)
    return (near + far >> 1) + high_product(rise, off) + high_product(bow, arch)
