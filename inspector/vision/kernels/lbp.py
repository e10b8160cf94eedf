"""Rotation-invariant uniform local binary patterns (LBP) with eight whole-pixel neighbours."""

import numpy as np

from inspector.runtime.arrays import Floats, Ints
from inspector.runtime.compiling import inner_kernel
from inspector.runtime.lanes import Lanes, bits_of_less, bits_set, load, repeated, total
from inspector.vision.kernels.bits import WORD, WORDS, eight_added, first_bits

BINS = 10  # 0 to 8 neighbours at least as bright as the centre, in one arc; 9 for all the rest
SCRATCH_WORDS = 9 * WORD


@inner_kernel
def histogram(tile: Ints, side: int, radius: int, masks: Ints, out: Floats) -> None:
    """Shares of each pattern in a square tile of signed bytes, whose rows are WORD apart.

    Pixels whose circle leaves the tile are not counted. Comparisons are between integers, so
    that flat areas get the same codes on every processor. `masks` is scratch of zeros, and
    serves one side.
    """
    slant, inner = round(radius * 0.5**0.5), side - 2 * radius
    east, south = radius, radius * WORD
    south_east, south_west = slant * WORD + slant, slant * WORD - slant
    circle = east, south_east, south, south_west, -east, -south_east, -south, -south_west
    for row in range(inner):
        at = (row + radius) * WORD + radius
        centre = load(tile, at, WORD)
        for way in range(8):
            darker = bits_of_less(load(tile, at + circle[way], WORD), centre)
            masks[np.uint64(way * WORD + row)] = darker
        masks[np.uint64(8 * WORD + row)] = first_bits(inner)
    # Each count takes 16 bits of a lane, so that few lanes are added up in the end.
    few = many = every = repeated(np.uint64(0), WORDS)
    for row in range(0, inner, WORDS):
        a, b = load(masks, row, WORDS), load(masks, WORD + row, WORDS)
        c, d = load(masks, 2 * WORD + row, WORDS), load(masks, 3 * WORD + row, WORDS)
        e, f = load(masks, 4 * WORD + row, WORDS), load(masks, 5 * WORD + row, WORDS)
        g, h = load(masks, 6 * WORD + row, WORDS), load(masks, 7 * WORD + row, WORDS)
        changes = eight_added(a ^ b, b ^ c, c ^ d, d ^ e, e ^ f, f ^ g, g ^ h, h ^ a)
        one_arc = load(masks, 8 * WORD + row, WORDS) & ((changes[2] | changes[3]) ^ -1)
        ones, twos, fours, eights = eight_added(a, b, c, d, e, f, g, h)
        few = few + _four_counts(one_arc & ((fours | eights) ^ -1), ones, twos)
        many = many + _four_counts(one_arc & fours, ones, twos)
        every = every + bits_set(one_arc & eights)
    counts, others = (total(few), total(many), total(every)), np.int64(inner * inner)
    for darker in range(BINS - 1):
        count = np.int64(counts[darker // 4]) >> (16 * (darker % 4)) & 0xFFFF
        out[8 - darker], others = count / (inner * inner), others - count
    out[BINS - 1] = others / (inner * inner)


@inner_kernel
def _four_counts(among: Lanes, ones: Lanes, twos: Lanes) -> Lanes:
    """Of the bits at which these two digits give 0, 1, 2 and 3."""
    high = among & twos
    low = among ^ high
    odd = bits_set(low & ones) << 16 | bits_set(high & ones) << 48
    return odd | bits_set(low & (ones ^ -1)) | bits_set(high & (ones ^ -1)) << 32
