"""The fixed-point resampler, against OpenCV's in floating point."""

import cv2
import numpy as np
import pytest

from inspector.acquisition.calibration.warp import Warp, enlarge, lattice

ROWS, COLUMNS = 250, 301


def mapping(degrees, zoom, barrel=0.0):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))

    def to_source(points):
        ray = points - (150, 125)
        ray = ray * (1 + barrel * (ray**2).sum(axis=-1, keepdims=True) / 820**2)
        return zoom * ray @ [[cos, sin], [-sin, cos]] + (153.3, 121.7)

    return to_source


def exact(source, to_source, interpolation):
    xs, ys = np.moveaxis(to_source(lattice(np.arange(COLUMNS), np.arange(ROWS))), 2, 0)
    maps = xs.astype(np.float32), ys.astype(np.float32)
    return cv2.remap(source.astype(np.float32), *maps, interpolation, None, cv2.BORDER_REPLICATE)


def warped(source, to_source, gains=None):
    out = np.empty((ROWS, COLUMNS), np.uint8)
    Warp(to_source, range(COLUMNS), range(ROWS), source.shape[1], gains).fill(source, out)
    return out


def grain(blur_px):
    noise = np.random.default_rng(0).standard_normal((ROWS, COLUMNS), np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), blur_px)
    return (110 + 20 * noise / noise.std()).round().clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("cubic", [False, True])
@pytest.mark.parametrize(
    ("to_source", "blur_px"),
    [
        (mapping(0, 1), 0.3),
        (mapping(0.4, 1.015, 0.014), 0.7),
        (mapping(-0.4, 0.985, -0.014), 0.7),
        (mapping(10, 0.5), 4),
        (mapping(-10, 1.3), 4),
    ],
)
def test_it_is_off_by_little_more_than_rounding(to_source, blur_px, cubic):
    source = grain(blur_px)
    gains = enlarge(np.array([[1.0, 1.2], [1.3, 1.1]]), source.shape) if cubic else None
    true = exact(source, to_source, cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR)
    true *= exact(gains, to_source, cv2.INTER_LINEAR) if cubic else 1
    places = to_source(lattice(np.arange(COLUMNS), np.arange(ROWS)))
    inside = ((places >= 0) & (places <= (COLUMNS - 1, ROWS - 1))).all(axis=2)
    errors = (warped(source, to_source, gains) - true.clip(0, 255))[inside]
    assert abs(errors.mean()) < 0.05
    assert errors.std() < 0.4  # rounding alone gives 0.29
    assert np.abs(errors).max() < 2


def test_the_harshest_pattern_and_the_largest_gain_do_not_overflow():
    source = np.random.default_rng(0).choice(np.uint8([0, 255]), (ROWS, COLUMNS))
    for gain in 1, 4:
        true = gain * exact(source, lambda points: points + 0.5, cv2.INTER_CUBIC)
        out = warped(source, lambda points: points + 0.5, np.full(source.shape, gain, np.float32))
        assert np.abs(out - true.clip(0, 255)).max() < 0.5 + gain / 4


@pytest.mark.parametrize("shift_px", [(0, 0), (7, -3), (-90, 40), (5000, 0), (-5000, -5000)])
def test_a_whole_shift_is_exact_and_the_border_goes_on(shift_px):
    source = grain(0.3)
    true = exact(source, lambda points: points + shift_px, cv2.INTER_NEAREST)
    for gains in None, np.ones(source.shape, np.float32):
        np.testing.assert_array_equal(warped(source, lambda p: p + shift_px, gains), true)


def test_only_the_band_is_written():
    source, strip = grain(1), np.zeros((60, 200), np.uint8)
    Warp(lambda points: points, range(20, 65), range(-5, 100), COLUMNS).fill(
        source, strip[:, 100:145], first_row=10, down_px=2
    )
    np.testing.assert_array_equal(strip, np.pad(source[12:72, 20:65], ((0, 0), (100, 55))))


@pytest.mark.parametrize("to_source", [mapping(180, 1), mapping(50, 1), mapping(0, 2)])
def test_a_mapping_far_from_a_shift_is_refused(to_source):
    with pytest.raises(ValueError, match="far from a shift"):
        warped(grain(1), to_source)
