"""The orientation-independent grey-level dependence matrix (GLDM) and its 15 features.

The matrix is the symmetric co-occurrence matrix at distance 1, summed over the offsets
(row, column) = (0, 1), (1, 1), (1, 0) and (1, -1). The timber paper does not list its features;
these are our choice from Haralick (1973) and Soh and Tsatsoulis (1999).
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from inspector.runtime.arrays import Floats, Ints
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.runtime.lanes import (
    Lanes,
    bits_of_less,
    bits_set,
    load,
    repeated,
    store,
    sum_of_pairs,
    total,
    viewed,
)
from inspector.vision.kernels.bits import (
    WORD,
    WORDS,
    count_bits,
    eight_added,
    first_bits,
    lowest_bit,
)

LEVELS = 16
FEATURES = (
    "mean",
    "variance",
    "contrast",
    "dissimilarity",
    "homogeneity",
    "correlation",
    "cluster_shade",
    "cluster_prominence",
    "energy",
    "max_probability",
    "entropy",
    "sum_entropy",
    "difference_entropy",
    "difference_variance",
    "information_correlation",
)
FEATURE_COUNT = len(FEATURES)
_FEW_ROWS = 64 // WORDS  # up to which counting them one by one is faster than all in vectors
_TWOS, _FOURS, _EIGHTS = (np.uint64(digit * WORD) for digit in (1, 2, 3))


class Scratch(NamedTuple):
    masks: Ints  # of each level: a word to a row of the tile, from the second word on
    neighbours: Ints  # how many of each pixel's eight have one level, in four binary digits
    rows: Ints  # of each level: a bit for each row in which it occurs
    pairs: Ints  # of each level: the sum of its row of the matrix
    diagonals: Ints  # the matrix's sums along each, one way and then the other


@kernel
def new_scratch() -> Scratch:
    return Scratch(
        np.zeros((LEVELS, WORD + 2), np.uint64),
        np.empty(4 * WORD, np.uint64),
        np.empty(LEVELS, np.uint64),
        np.empty(LEVELS, np.int64),
        np.empty(3 * LEVELS, np.uint32),
    )


@inner_kernel
def count_pairs(
    tile: Ints, side: int, greys: tuple[int, int], low: int, step: int, scratch: Scratch, out: Ints
) -> None:
    """Count the GLDM of a square tile of signed bytes, whose rows are WORD apart and whose least
    and greatest are `greys`. A level is (grey - low) // step, clipped. `scratch` serves one side.

    A tile uses few of the levels. So each becomes a bit mask, and a count is the number of bits
    that the rarer level's mask shares with the other's neighbours.
    """
    masks, neighbours, rows, pairs, _ = scratch
    lowest = min(max((greys[0] - low) // step, 0), LEVELS - 1)
    highest = min(max((greys[1] - low) // step, 0), LEVELS - 1)
    for level in range(lowest, highest):
        for row in range(side):
            masks[level, np.uint64(row + 1)] = bits_of_less(
                load(tile, row * WORD, WORD), low + (level + 1) * step
            )
    masks[highest, 1 : side + 1] = first_bits(side)
    for level in range(highest, lowest - 1, -1):
        lower = masks[max(level - 1, 0)], first_bits(side) if level > lowest else np.uint64(0)
        rows[level], pairs[level] = _keep_own(masks[level], *lower, side)
    out.fill(0)
    for a in range(lowest, highest + 1):
        out[a, a], counted = pairs[a], False
        for b in range(lowest, highest + 1):
            shared = rows[b] & (rows[a] | rows[a] << np.uint64(1) | rows[a] >> np.uint64(1))
            if shared and (pairs[b], b) < (pairs[a], a):
                if not counted:
                    _count_neighbours(masks[a], side, neighbours)
                    counted = True
                out[a, b] = out[b, a] = _shared_bits(masks[b, 1:], neighbours, shared)
    for a in range(lowest, highest + 1):
        for b in range(lowest, highest + 1):
            out[a, a] -= out[a, b] * (a != b)


@inner_kernel
def _keep_own(mask: Ints, lower: Ints, taken: np.uint64, side: int) -> tuple[np.uint64, int]:
    """Take the lower levels' pixels out of the mask, in the columns that are `taken`. Return the
    rows that are left, and how many neighbours their pixels have within the tile.
    """
    ends = np.uint64(1) | np.uint64(1) << np.uint64(side - 1)
    pixels = ending = repeated(np.uint64(0), WORDS)
    for row in range(1, side + 1, WORDS):
        words = load(mask, row, WORDS) & first_bits(side) & ((load(lower, row, WORDS) & taken) ^ -1)
        store(mask, row, words)
        pixels, ending = pixels + bits_set(words), ending + (words & 1) + (words >> side - 1)
    rows = bits_of_less(repeated(np.uint64(0), WORD), load(mask, 1, WORD))
    at_ends = np.int64(total(ending))
    at_ends += count_bits(mask[1]) + count_bits(mask[side])
    corners = count_bits(mask[1] & ends) + count_bits(mask[side] & ends)
    return rows, int(8 * np.int64(total(pixels)) - 3 * at_ends + corners)


@inner_kernel
def _count_neighbours(mask: Ints, side: int, digits: Ints) -> None:
    for row in range(0, side, WORDS):
        above, here = load(mask, row, WORDS), load(mask, row + 1, WORDS)
        below = load(mask, row + 2, WORDS)
        found = eight_added(
            above << 1, above, above >> 1, here << 1, here >> 1, below << 1, below, below >> 1
        )
        for digit in range(4):
            store(digits, digit * WORD + row, found[digit])


@inner_kernel
def _shared_bits(mask: Ints, digits: Ints, rows: np.uint64) -> int:
    if count_bits(rows) > _FEW_ROWS:
        ones = twos = fours = eights = viewed(repeated(np.uint64(0), WORDS), np.uint8)
        for first in range(0, WORD, WORDS):  # bytes are counted, of which none can overflow
            words = load(mask, first, WORDS)
            ones = ones + _byte_counts(words, digits, first)
            twos = twos + _byte_counts(words, digits, first + WORD)
            fours = fours + _byte_counts(words, digits, first + 2 * WORD)
            eights = eights + _byte_counts(words, digits, first + 3 * WORD)
        low = sum_of_pairs(ones) + (sum_of_pairs(twos) << 1)
        return int(total(low + (sum_of_pairs(fours) << 2) + (sum_of_pairs(eights) << 3)))
    count = 0
    while rows:
        row, rows = lowest_bit(rows), rows & (rows - np.uint64(1))
        word = mask[row]
        count += count_bits(word & digits[row]) + 2 * count_bits(word & digits[row + _TWOS])
        count += 4 * count_bits(word & digits[row + _FOURS])
        eights = word & digits[row + _EIGHTS]
        if eights:
            count += 8 * count_bits(eights)
    return count


@inner_kernel
def _byte_counts(words: Lanes, digits: Ints, at: int) -> Lanes:
    return bits_set(viewed(words & load(digits, at, WORDS), np.uint8))


@cache
def entropy_table(side: int) -> Floats:
    """-p log p for every count that a tile's matrix can hold."""
    pairs = 4 * (side - 1) * (2 * side - 1)
    share = np.arange(1, pairs + 1) / pairs
    return np.concatenate(([0.0], -share * np.log(share))).astype(np.float32)


@inner_kernel
def describe(counts: Ints, entropy_of: Floats, scratch: Scratch, out: Floats) -> None:
    """Write FEATURES. A constant tile has correlation 1 and information correlation 0."""
    share = 1.0 / (entropy_of.size - 1)
    scratch.diagonals.fill(0)
    by_sum, by_difference = scratch.diagonals[LEVELS:], scratch.diagonals[:LEVELS]
    energy = entropy = marginal_entropy = 0.0
    largest = 0
    for a in range(LEVELS):
        in_row = 0
        for b in range(LEVELS):
            in_row += counts[a, b]
        if in_row == 0:
            continue
        marginal_entropy += entropy_of[in_row]
        for b in range(a + 1):
            count = counts[a, b]
            twins = 1 if a == b else 2
            by_sum[a + b] += twins * count
            by_difference[a - b] += twins * count
            energy += twins * count * count
            entropy += twins * entropy_of[count]
            largest = max(largest, count)

    contrast = dissimilarity = homogeneity = difference_entropy = 0.0
    for difference in range(LEVELS):
        p = by_difference[difference] * share
        contrast += p * difference * difference
        dissimilarity += p * difference
        homogeneity += p / (1 + difference * difference)
        difference_entropy += entropy_of[by_difference[difference]]
    sum_mean = sum_entropy = sum_variance = shade = prominence = 0.0
    for both in range(2 * LEVELS):
        sum_mean += by_sum[both] * share * both
        sum_entropy += entropy_of[by_sum[both]]
    for both in range(2 * LEVELS):
        off = both - sum_mean
        moment = by_sum[both] * share * off * off
        sum_variance += moment
        shade += moment * off
        prominence += moment * off * off
    variance = (sum_variance + contrast) / 4
    constant = contrast == 0

    out[0] = sum_mean / 2
    out[1] = variance
    out[2] = contrast
    out[3] = dissimilarity
    out[4] = homogeneity
    out[5] = 1.0 if constant else 1 - contrast / (2 * variance)
    out[6] = shade
    out[7] = prominence
    out[8] = energy * share * share
    out[9] = largest * share
    out[10] = entropy
    out[11] = sum_entropy
    out[12] = difference_entropy
    out[13] = contrast - dissimilarity * dissimilarity
    out[14] = 0.0 if constant else entropy / marginal_entropy - 2
