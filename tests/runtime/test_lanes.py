"""Vectors in kernels, beside NumPy."""

import numba
import numpy as np
import pytest

from inspector.runtime import lanes


@numba.njit
def operations(a, b, out, wide):
    one, other = lanes.load(a, 0, 64), lanes.load(b, 0, 64)
    results = (
        one + other - 3,
        one * other ^ (one & 12 | other),
        one >> 2,
        one << 3,
        lanes.greater(one, other),
        lanes.lesser(one, 7),
        lanes.clipped_sum(one, other),
        lanes.clipped_difference(one, other),
        lanes.high_product(one, other),
    )
    for at, result in enumerate(results):
        lanes.store(out, 64 * at, result)
    lanes.store(wide, 0, one)
    lanes.store(wide, 64, lanes.sum_of_pairs(one))
    return lanes.least(one), lanes.greatest(one)


@pytest.mark.parametrize("kind", [np.uint8, np.int8, np.uint16, np.int16])
def test_lanes_keep_their_type_and_its_sign(kind):
    limits, out, wide = np.iinfo(kind), np.empty((9, 64), kind), np.empty(96, np.int64)
    one, other = np.random.default_rng(0).integers(limits.min, limits.max + 1, (2, 64))
    assert operations(one.astype(kind), other.astype(kind), out, wide) == (one.min(), one.max())
    expected = (
        one + other - 3,
        one * other ^ (one & 12 | other),
        one >> 2,
        one << 3,
        np.maximum(one, other),
        np.minimum(one, 7),
        (one + other).clip(limits.min, limits.max),
        (one - other).clip(limits.min, limits.max),
        one * other >> limits.bits,
    )
    np.testing.assert_array_equal(out, np.array(expected).astype(kind))
    pairs = (one % 2**limits.bits).reshape(-1, 2).sum(axis=1)
    np.testing.assert_array_equal(wide, np.r_[one, pairs])
