import cv2
import numpy as np
import pytest
from skimage.feature import graycomatrix

from inspector.runtime.workers import Workers
from inspector.vision.kernels import cells, gldm, paths, tiles
from inspector.vision.kernels.halving import halve
from tests.support import naive
from tests.support.helpers import board, surface

SURFACES = {
    "flat": lambda: np.full((130, 150), 200, np.uint8),
    "saturated": lambda: surface(255, (130, 150)),
    "grain": lambda: board("timber").stretch[300:430, 300:450].copy(),
    "noise": lambda: np.random.default_rng(1).integers(0, 256, (130, 150), np.uint8),
}


@pytest.fixture(params=SURFACES)
def image(request):
    return SURFACES[request.param]()


@pytest.mark.parametrize("side", [2, 13, 60, 64])
def test_gldm_counts_equal_scikit_image_and_the_definition(image, side):
    levels = image[:side, :side] // 16
    counts = np.empty((16, 16), np.uint32)
    gldm.count_pairs(np.pad(levels.ravel(), (0, 64)), side, np.zeros((16, 65), np.uint64), counts)
    theirs = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 16, symmetric=True)
    np.testing.assert_array_equal(counts, theirs.sum(axis=(2, 3)))
    np.testing.assert_array_equal(counts, naive.gldm(levels))


def test_quantising_equals_a_division():
    greys, levels = np.arange(256, dtype=np.uint8), np.empty(256, np.uint8)
    for step in range(1, 129):
        for tone in (0, 77, 255):
            low = tone - 8 * step
            gldm.quantise(greys, low, step, levels)
            np.testing.assert_array_equal(levels, np.clip((np.arange(256) - low) // step, 0, 15))


@pytest.mark.parametrize(("side", "step", "centred"), [(60, 3, True), (21, 16, False)])
def test_tile_features_equal_their_definitions(image, side, step, centred):
    corners = np.array([[0, 0], [130 - side, 150 - side], [7, 31]])
    for (y, x), ours in zip(
        corners, tiles.tile_features(image, corners, side, step, centred), strict=True
    ):
        tile = image[y : y + side, x : x + side]
        low = round(tile.mean()) - 8 * step if centred else 0
        expected = naive.gldm_features(naive.gldm(np.clip((tile.astype(int) - low) // step, 0, 15)))
        # Entropies come from a table of 32-bit floats.
        np.testing.assert_allclose(
            ours[tiles.GLDM], [expected[name] for name in gldm.FEATURES], 1e-6, 1e-6
        )
        np.testing.assert_allclose(ours[tiles.LBP], naive.lbp_histogram(tile, side // 20), 1e-12)
        np.testing.assert_allclose(ours[tiles.TONE :], [tile.mean(), tile.std()], atol=1e-5)


def test_tile_features_do_not_depend_on_orientation(image):
    tile = image[:60, :60]
    upright, turned = (
        tiles.tile_features(each, np.array([[0, 0]]), 60, 2) for each in (tile, np.rot90(tile))
    )
    np.testing.assert_allclose(upright, turned, atol=1e-9)


def test_a_tile_outside_the_image_is_refused():
    with pytest.raises(ValueError, match="leaves the image"):
        tiles.tile_features(surface(shape=(70, 70)), np.array([[11, 0]]), 60, 1)


@pytest.mark.parametrize("shape", [(12, 13), (130, 147), (531, 64), (41, 1030)])
def test_cells_equal_their_definitions(shape):
    image = np.random.default_rng(2).integers(0, 256, shape, np.uint8)
    blocks = naive.cells(image)
    np.testing.assert_array_equal(
        cells.cell_greys(image), [blocks.min(2), blocks.max(2), blocks.mean(2)]
    )
    ours = cells.cell_ridges(image, Workers(2))
    for direction, flank in enumerate([(2, 0), (0, 2), (2, -2), (2, 2)]):
        expected = naive.ridges(image, cells.DIRECTIONS[direction], flank)
        np.testing.assert_array_equal(ours[:, direction], expected)


@pytest.mark.parametrize("direction", range(4))
@pytest.mark.parametrize("shape", [(3, 4), (203, 37)])
def test_paths_equal_their_definition(direction, shape):
    ridges = np.random.default_rng(3).integers(0, 400, shape, np.int16)
    weights = np.full(shape, 1e-3, np.float32)
    expected = naive.paths(ridges * 1e-3, paths.STEPS[direction], paths.REACH_CELLS)
    # Roots are rounded down to 1/1024.
    np.testing.assert_allclose(
        paths.pool_paths(ridges, weights, paths.STEPS[direction], 1), expected, atol=2e-3
    )
    padded = np.pad(expected, [(0, size % 2) for size in shape])
    halved = padded.reshape(len(padded) // 2, 2, -1, 2).max(axis=(1, 3))
    np.testing.assert_allclose(
        paths.pool_paths(ridges, weights, paths.STEPS[direction], 2), halved, atol=2e-3
    )


@pytest.mark.parametrize("shape", [(19, 19), (20, 33), (64, 1030), (301, 40)])
def test_halving_equals_opencvs(shape):
    image = np.random.default_rng(0).choice(np.array([0, 1, 128, 255], np.uint8), shape)
    np.testing.assert_array_equal(halve(image), cv2.pyrDown(image))
