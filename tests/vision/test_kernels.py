import cv2
import numpy as np
import pytest
from skimage.feature import graycomatrix

from inspector.runtime.workers import Workers
from inspector.vision.kernels import cells, gldm, paths, ridges, tiles
from inspector.vision.kernels.halving import halve
from tests.support import naive
from tests.support.helpers import board, surface

SURFACES = {
    "flat": lambda: np.full((130, 150), 200, np.uint8),
    "stripes": lambda: np.resize(np.uint8([90, 160]).repeat(150), (130, 150)),
    "saturated": lambda: surface(255, (130, 150)),
    "grain": lambda: board("timber").stretch[300:430, 300:450].copy(),
    "noise": lambda: np.random.default_rng(1).integers(0, 256, (130, 150), np.uint8),
}


@pytest.fixture(params=SURFACES)
def image(request):
    return SURFACES[request.param]()


def counted(tile, low, step):
    signed, counts = np.zeros((65, 64), np.int8), np.empty((16, 16), np.uint32)
    signed[: len(tile), : len(tile)] = tile.astype(int) - 128
    greys = int(tile.min()) - 128, int(tile.max()) - 128
    gldm.count_pairs(signed.ravel(), len(tile), greys, low - 128, step, gldm.new_scratch(), counts)
    return counts


@pytest.mark.parametrize("side", [2, 13, 60, 64])
def test_gldm_counts_equal_scikit_image_and_the_definition(image, side):
    levels, counts = image[:side, :side] // 16, counted(image[:side, :side], 0, 16)
    theirs = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 16, symmetric=True)
    np.testing.assert_array_equal(counts, theirs.sum(axis=(2, 3)))
    np.testing.assert_array_equal(counts, naive.gldm(levels))


def test_the_gldms_levels_equal_a_division():
    tile = np.random.default_rng(0).permutation(256).reshape(16, 16).astype(np.uint8)
    for step in range(1, 129):
        for tone in (0, 77, 255):
            low = tone - 8 * step
            levels = np.clip((tile.astype(int) - low) // step, 0, 15)
            np.testing.assert_array_equal(counted(tile, low, step), naive.gldm(levels))


def test_a_lone_pixel_counts_with_all_of_its_neighbours():
    for y, x in (0, 0), (0, 30), (30, 30), (59, 59), (30, 59):
        tile = np.full((60, 60), 100, np.uint8)
        tile[y, x], tile[10, 10] = 200, 0
        np.testing.assert_array_equal(counted(tile, 0, 16), naive.gldm(tile // 16))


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


SHAPES = [(12, 13), (130, 147), (531, 64), (41, 1030), (33, 248), (9, 249), (70, 253)]


@pytest.mark.parametrize("shape", SHAPES)
def test_cells_equal_their_definitions(shape):
    image = np.random.default_rng(2).integers(0, 256, shape, np.uint8)
    blocks = naive.cells(image)
    np.testing.assert_array_equal(
        cells.cell_greys(image), [blocks.min(2), blocks.max(2), blocks.sum(2)]
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("greys", [(0, 255), (204, 255), (203, 255), (100, 101, 103, 104)])
def test_ridges_equal_their_definition_on_quiet_and_lively_surfaces(shape, greys):
    random = np.random.default_rng(2)
    image = random.choice(np.array(greys, np.uint8), shape)
    image[5, 5] = 0  # one lively tile among quiet ones
    weights = random.choice(np.array([0, 2**-10, 2**-8], np.float32), cells.cell_shape(shape))
    ours = ridges.ridge_roots(image, weights, Workers(2))
    for direction, flank in enumerate([(2, 0), (0, 2), (2, -2), (2, 2)]):
        strengths = naive.ridges(image, ridges.DIRECTIONS[direction], flank) * weights
        for shade, roots in enumerate(np.sqrt(strengths) * paths.UNIT):
            expected = rimmed(np.minimum(roots, paths.MOST_ROOT))
            np.testing.assert_array_equal(ours[shade, direction], expected)


def rimmed(roots):
    room = paths.blank_rimmed((), *roots.shape)
    room[:] = 0
    room[paths.RIM_CELLS : -paths.RIM_CELLS, : roots.shape[1]] = roots
    return room


@pytest.mark.parametrize("direction", range(4))
@pytest.mark.parametrize("shape", [(3, 4), (203, 37), (181, 880), (71, 2545)])
def test_paths_equal_their_definition(direction, shape):
    roots = np.random.default_rng(3).integers(0, paths.MOST_ROOT + 1, shape)
    steps = paths.STEPS[direction]
    expected = naive.paths((roots / paths.UNIT) ** 2, steps, paths.REACH_CELLS)
    padded = np.pad(expected, [(0, size % 2) for size in shape])
    halved = padded.reshape(len(padded) // 2, 2, -1, 2).max(axis=(1, 3))
    for shrink, each in (1, expected), (2, halved):
        ours = paths.pool_paths(rimmed(roots), shape[1], steps, shrink, 0.0)
        np.testing.assert_allclose(ours, each, rtol=1e-5)


@pytest.mark.parametrize("shrink", [1, 2])
@pytest.mark.parametrize("row", [0, 84, 87, 88, 94, 300])
def test_only_paths_that_are_too_faint_to_count_are_left_out(shrink, row):
    roots = np.random.default_rng(3).integers(60, 100, (301, 880))
    roots[row, 400] = 2000
    every, some = (
        paths.pool_paths(rimmed(roots), 880, paths.STEPS[1], shrink, faint) for faint in (0.0, 0.01)
    )
    assert (some == 0).mean() > 0.3 and (every > 0.01).any()
    assert every[some == 0].max() < 0.01
    np.testing.assert_array_equal(some[some > 0], every[some > 0])


@pytest.mark.parametrize(
    "shape", [(19, 19), (20, 33), (64, 1030), (301, 40), (21, 128), (1201, 2111)]
)
def test_halving_equals_opencvs(shape):
    image = np.random.default_rng(0).choice(np.array([0, 1, 128, 255], np.uint8), shape)
    np.testing.assert_array_equal(halve(image, Workers(2)), cv2.pyrDown(image))
