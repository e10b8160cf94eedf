"""Rotation-invariant uniform local binary patterns (LBP) with eight whole-pixel neighbours."""

import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import kernel
from inspector.vision.kernels.bits import WORD, count_bits, equal_bits

BINS = 10  # 0 to 8 neighbours at least as bright as the centre, in one arc; 9 for all the rest


@kernel
def histogram(pixels: Image, side: int, radius: int, out: Floats) -> None:
    """Shares of each pattern in a square tile, given row after row.

    Pixels whose circle leaves the tile are not counted. Comparisons are between integers, so
    that flat areas get the same codes on every processor.
    """
    slant = round(radius * 0.5**0.5)
    first = radius * side + radius
    centre = pixels[first : pixels.size - first]
    east, west = pixels[first + radius :], pixels[first - radius :]
    south, north = pixels[first + radius * side :], pixels[first - radius * side :]
    south_east = pixels[first + slant * side + slant :]
    south_west = pixels[first + slant * side - slant :]
    north_east = pixels[first - slant * side + slant :]
    north_west = pixels[first - slant * side - slant :]
    codes = np.empty(centre.size + WORD, np.uint8)
    for i in range(centre.size):
        c = centre[i]
        n0, n1, n2, n3 = east[i] >= c, south_east[i] >= c, south[i] >= c, south_west[i] >= c
        n4, n5, n6, n7 = west[i] >= c, north_west[i] >= c, north[i] >= c, north_east[i] >= c
        changes = (n0 ^ n1) + (n1 ^ n2) + (n2 ^ n3) + (n3 ^ n4) + (n4 ^ n5) + (n5 ^ n6) + (n6 ^ n7)
        brighter = np.uint8(n0 + n1 + n2 + n3 + n4 + n5 + n6 + n7)
        codes[i] = brighter if np.uint8(changes) <= np.uint8(2) else np.uint8(BINS - 1)

    inner = side - 2 * radius
    columns = ~np.uint64(0) >> np.uint64(WORD - inner)  # the others wrapped around the tile's side
    for code in range(BINS):
        count = 0
        for row in range(inner):
            count += count_bits(equal_bits(codes, row * side, code) & columns)
        out[code] = count / (inner * inner)
