"""The orientation-independent grey-level dependence matrix (GLDM) and its 15 features.

The matrix is the symmetric co-occurrence matrix at distance 1, summed over the offsets
(row, column) = (0, 1), (1, 1), (1, 0) and (1, -1). The timber paper does not list its features;
these are our choice from Haralick (1973) and Soh and Tsatsoulis (1999).
"""

import numpy as np

from inspector.arrays import Floats, Image, Ints
from inspector.texture.compiler import kernel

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
_CELLS = LEVELS * LEVELS


@kernel
def quantise(pixels: Image, low: int, step: int, out: Image) -> None:
    """out = (pixels - low) // step, clipped to the levels."""
    # Exact for 9-bit differences, and unlike a division it vectorises.
    reciprocal = np.int32((1 << 18) // step + 1)
    for i in range(pixels.size):
        above = max(np.int32(np.int32(pixels[i]) - np.int32(low)), np.int32(0))
        out[i] = min(np.int32(above * reciprocal) >> 18, LEVELS - 1)


@kernel
def count_pairs(levels: Image, side: int, out: Ints) -> None:
    """Count the GLDM of a square tile, given row after row, into `out` (16 x 16). side <= 255.

    Counting is the cost, so each 2 x 2 block  a b / c d  takes two counts and not four: the
    triple (a, b, c) holds three of its pairs, and is summed out afterwards.
    """
    blocks = side * (side - 1) - 1
    triple_at = np.empty(blocks, np.uint16)
    pair_at = np.empty(blocks, np.uint8)
    right, below, diagonal = levels[1:], levels[side:], levels[side + 1 :]
    for i in range(blocks):
        triple_at[i] = (levels[i] << 8) | (right[i] << 4) | below[i]
        pair_at[i] = (levels[i] << 4) | diagonal[i]

    triples = np.zeros(LEVELS * _CELLS, np.uint16)
    pairs = np.zeros(_CELLS, np.int32)
    for row in range(side - 1):
        start = np.uint64(row * side)
        for column in range(np.uint64(side - 1)):
            triples[triple_at[start + column]] += 1
            pairs[pair_at[start + column]] += 1
    last_row = levels[side * (side - 1) :]
    for i in range(side - 1):
        pairs[last_row[i] * LEVELS + last_row[i + 1]] += 1
        pairs[levels[(i + 1) * side - 1] * LEVELS + levels[(i + 2) * side - 1]] += 1

    # Four counters to a word: no sum can pass 65535, so they never carry into each other.
    words = triples.view(np.uint64)
    over_a = np.zeros(_CELLS // 4, np.uint64)
    over_b = np.zeros(_CELLS // 4, np.uint64)
    for a in range(LEVELS):
        for b in range(LEVELS):
            total = np.uint64(0)
            for quarter in range(4):
                word = words[np.uint64((a * LEVELS + b) * 4 + quarter)]
                over_a[b * 4 + quarter] += word
                over_b[a * 4 + quarter] += word
                total += word
            pairs[a * LEVELS + b] += (total * np.uint64(0x0001000100010001)) >> np.uint64(48)
    b_with_c, a_with_c = over_a.view(np.uint16), over_b.view(np.uint16)
    for cell in range(_CELLS):
        pairs[cell] += b_with_c[cell] + a_with_c[cell]
    for a in range(LEVELS):
        for b in range(LEVELS):
            out[a, b] = pairs[a * LEVELS + b] + pairs[b * LEVELS + a]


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
