"""The orientation-independent grey-level dependence matrix (GLDM) and its 15 features.

The matrix is the symmetric co-occurrence matrix at distance 1, summed over the offsets
(row, column) = (0, 1), (1, 1), (1, 0) and (1, -1). The timber paper does not list its features;
these are our choice from Haralick (1973) and Soh and Tsatsoulis (1999).
"""

import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.compiling import inner_kernel, kernel
from inspector.vision.kernels.bits import WORD, count_bits, equal_bits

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


@kernel
def quantise(pixels: Image, low: int, step: int, out: Image) -> None:
    """out = (pixels - low) // step, clipped to the levels."""
    # Exact for 9-bit differences, and unlike a division it vectorises.
    reciprocal = np.int32((1 << 18) // step + 1)
    for i in range(pixels.size):
        above = max(np.int32(np.int32(pixels[i]) - np.int32(low)), np.int32(0))
        out[i] = min(np.int32(above * reciprocal) >> 18, LEVELS - 1)


@inner_kernel
def count_pairs(levels: Image, side: int, masks: Ints, out: Ints) -> None:
    """Count the GLDM of a square tile, given row after row and then WORD spare bytes, into `out`.
    side <= WORD, and `masks` is scratch of zeros, LEVELS x (WORD + 1) words.

    A tile uses few of the levels. So each becomes a bit mask, a word to a row, and a count is the
    number of bits that one level's mask shares with another's shifted ones.
    """
    lowest, highest = np.uint8(LEVELS), np.uint8(0)
    for i in range(side * side):
        lowest, highest = min(lowest, levels[i]), max(highest, levels[i])
    one, columns = np.uint64(1), ~np.uint64(0) >> np.uint64(WORD - side)
    for level in range(lowest, highest + 1):
        for row in range(side):
            masks[level, row] = equal_bits(levels, row * side, level) & columns
    out.fill(0)
    for a in range(lowest, highest + 1):
        for b in range(lowest, highest + 1):
            here, beside, below, count = masks[a], masks[b], masks[b, 1:], 0
            for row in range(len(below)):
                word, under = here[row], below[row]
                count += count_bits(word & (beside[row] >> one)) + count_bits(word & under)
                count += count_bits(word & (under >> one)) + count_bits(word & (under << one))
            out[a, b] += count
            out[b, a] += count


def entropy_table(side: int) -> Floats:
    """-p log p for every count that a tile's matrix can hold."""
    total = 4 * (side - 1) * (2 * side - 1)
    share = np.arange(1, total + 1) / total
    return np.concatenate(([0.0], -share * np.log(share))).astype(np.float32)


@kernel
def describe(counts: Ints, entropy_of: Floats, out: Floats) -> None:
    """Write FEATURES. A constant tile has correlation 1 and information correlation 0."""
    share = 1.0 / (entropy_of.size - 1)
    by_sum = np.zeros(2 * LEVELS, np.uint32)
    by_difference = np.zeros(LEVELS, np.uint32)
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
    for total in range(2 * LEVELS):
        sum_mean += by_sum[total] * share * total
        sum_entropy += entropy_of[by_sum[total]]
    for total in range(2 * LEVELS):
        off = total - sum_mean
        moment = by_sum[total] * share * off * off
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
