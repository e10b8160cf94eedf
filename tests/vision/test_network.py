"""The learned detector's kernels, beside plain NumPy and OpenCV."""

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from inspector.runtime.workers import ALONE, Workers
from inspector.vision.detectors import u_net
from inspector.vision.kernels.pooling import pool_means
from inspector.vision.kernels.stages import Plan


def halved(planes):
    rows, columns, channels = planes.shape
    return planes.reshape(rows // 2, 2, columns // 2, 2, channels).max(axis=(1, 3))


def convolve(planes, weights, biases, halve):
    windows = sliding_window_view(np.pad(planes, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
    sums = np.maximum(np.tensordot(windows, weights, ((3, 4, 2), (0, 1, 2))) + biases, 0)
    return halved(sums) if halve else sums


def naive_outputs(network, pixels):
    inputs = u_net.squashed(u_net.log_greys(pixels) / network.contrast)[pixels].astype(float)
    inputs = np.pad(inputs, [(0, -size % 16) for size in pixels.shape], "symmetric")
    planes = np.dstack([inputs[y::2, x::2] for y in range(2) for x in range(2)])
    do = u_net.Operations(convolve, halved, lambda fine, c: fine + c.repeat(2, 0).repeat(2, 1))
    weights = network.weights
    outputs = u_net.features(planes, weights, do) @ weights["head"] + weights["head_biases"]
    return np.moveaxis(outputs, 2, 0)[:, : -(-len(pixels) // 4), : -(-pixels.shape[1] // 4)]


def random_case(shape, kinds=0):
    random = np.random.default_rng(0)
    weights = {
        name: random.normal(0, 0.09, each).astype(np.float32)
        for name, each in u_net.weight_shapes(kinds).items()
    }
    return u_net.Network(0.2, ("a",) * kinds, weights), random.integers(256, size=shape, dtype="u1")


# Strips that are full, that end within a tile, and that lie beyond the image; and several bands.
@pytest.mark.parametrize(
    "shape", [(1, 1), (5, 7), (64, 256), (99, 257), (50, 767), (37, 1290), (1281, 33), (2603, 18)]
)
@pytest.mark.parametrize("kinds", [0, 9])
def test_outputs_equal_the_definition(shape, kinds):
    network, pixels = random_case(shape, kinds)
    assert_allclose(network.outputs(pixels, ALONE), naive_outputs(network, pixels), atol=1e-4)


@pytest.mark.parametrize("shape", [(70, 50), (1300, 270)])
def test_outputs_depend_neither_on_the_workers_nor_on_what_memory_held(shape, monkeypatch):
    network, pixels = random_case(shape)
    expected, for_band = network.outputs(pixels, ALONE), Plan.for_band

    def spoilt(*arguments):
        stages, memory = for_band(*arguments)
        memory[: stages[0]["zeros"]] = memory[stages[0]["start"] :] = np.nan
        return stages, memory

    monkeypatch.setattr(Plan, "for_band", spoilt)
    assert_array_equal(network.outputs(pixels, Workers(2)), expected)


@pytest.mark.parametrize("name", u_net.weight_shapes(0))
def test_a_nan_in_any_layer_reaches_the_outputs(name):
    network, pixels = random_case((40, 40))
    network.weights[name].flat[-1] = np.nan
    assert np.isnan(network.outputs(pixels, ALONE)[-1]).all()


@pytest.mark.parametrize("name", u_net.weight_shapes(0))
def test_weights_of_another_shape_are_refused(name):
    network, pixels = random_case((40, 40))
    network.weights[name] = network.weights[name][..., :-1]
    with pytest.raises(ValueError, match="do not fit"):
        network.outputs(pixels, ALONE)


@pytest.mark.parametrize("shape", [(6, 5), (31, 70), (40, 33)])
@pytest.mark.parametrize("side", [2, 8])
def test_pooled_means(shape, side):
    random = np.random.default_rng(0)
    response, on_board = random.random(shape, np.float32), random.random(shape) < 0.7
    means = cv2.blur(response, (side, side)) * on_board
    expected = cv2.dilate(means, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
    assert_allclose(pool_means(response, on_board, side), expected, atol=1e-6)
    response[3, 2] = np.nan
    assert np.isnan(pool_means(response, on_board, side)[1, 1])
