"""The kernels of geometry, findings and detectors, beside their naive twins."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inspector.vision.detectors import mcd
from inspector.vision.findings import closeness, defects, region_growing
from inspector.vision.geometry import mending, new_paper, outline, registration, silhouette, surface
from inspector.vision.kernels import openings, quantiles, subtraction
from tests.support import naive_vision as naive

SHAPE = 61, 83
GRID = 8, 11  # its cells of 8 px


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture(params=["black", "flat", "saturated", "noise", "blotches"])
def image(request, random):
    noise = random.integers(256, size=SHAPE, dtype=np.uint8)
    if request.param == "blotches":
        return cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 3), None, 0, 255, cv2.NORM_MINMAX)
    grey = {"black": 0, "flat": 128, "saturated": 255}.get(request.param)
    return noise if grey is None else np.full(SHAPE, grey, np.uint8)


@pytest.fixture(params=["whole", "upright", "turned", "one pixel"])
def spans(request):
    """Of a surface's rows, and of its columns."""
    corners = {
        "whole": [(0, 0), (82, 0), (82, 60), (0, 60)],
        "upright": [(9, 5), (70, 5), (70, 50), (9, 50)],
        "turned": [(12, 2), (78, 7), (73, 57), (7, 52)],
        "one pixel": [(41, 30)],
    }[request.param]
    inside = cv2.fillPoly(np.zeros(SHAPE, np.uint8), [np.array(corners)], 1) > 0
    return tuple(
        np.array([(line.argmax(), line.argmax() + line.sum()) for line in lines])
        for lines in (inside, inside.T)
    )


@pytest.mark.parametrize("above_grey", [0, 127, 255])
def test_first_board_pixel(image, random, above_grey):
    starts, ends = random.integers(SHAPE[1] + 1, size=(2, SHAPE[0]))  # some hold nothing
    for_each = zip(image, starts, ends, strict=True)
    expected = [naive.first_board_pixel(*each, above_grey) for each in for_each]
    assert_array_equal(outline._first_board_pixel(image, starts, ends, above_grey), expected)


@pytest.mark.parametrize("slope", [0, 0.02, -0.3])
def test_outer_line_passes_outside_a_long_break(random, slope):
    y = np.arange(300.0)
    x = 20 + slope * y + random.uniform(-0.4, 0.4, 300) + 8 * (y >= 160)
    side, support = silhouette.outer_line(np.stack([x, y], axis=1), np.array([1.0, 0.0]))
    assert support == 160
    assert_allclose(side.depth_px(np.array([(20, 0), (20 + 300 * slope, 300)])), 0, atol=0.3)


def test_sample(image, random):
    borders = [(0, 0), (82, 5), (5, 60), (81.999, 59.999), (np.nan, 3), (np.inf, 3)]
    points = np.vstack([random.uniform(-5, 90, (300, 2)), borders])
    assert_allclose(registration._sample(image, points), naive.sample(image, *points.T), atol=1e-9)


def test_crossings(spans):
    rows, columns = (np.arange(0, size, 2, np.int32) for size in SHAPE)
    tops, bottoms = spans[1][columns].T.astype(np.int32, order="C")
    inside = surface._crossings(rows, spans[0][rows].astype(np.int32), columns, tops, bottoms)
    assert_array_equal(inside, naive.on_surface(*spans)[::2, ::2])


def test_reflect():
    for case in np.ndindex(9, 9, 9):
        assert surface._reflect(*case) == naive.reflect(*case)


def test_mirrored_from(spans):
    for y, x in np.ndindex(SHAPE):
        assert surface.mirrored_from(y, x, *spans) == naive.mirrored_from(y, x, *spans)


def test_mirror_outside(spans, random):
    pixels = random.integers(256, size=SHAPE, dtype=np.uint8)
    expected = naive.mirror_outside(pixels, *spans)
    surface.mirror_outside(pixels, *spans)
    assert_array_equal(pixels, expected)


@pytest.mark.parametrize("share", [0, 0.3, 0.95, 1])
def test_mirror_rows(image, random, share):
    image = image[:12]
    hidden = random.random(image.shape) < share
    twins = [naive.mirror_row(*each, sum(image.shape)) for each in zip(image, hidden, strict=True)]
    assert_array_equal(mending._mirror_rows(image.copy(), hidden), np.swapaxes(twins, 0, 1))


@pytest.mark.parametrize(("stretch", "turn"), [(0, 0), (0.004, 0.02), (-0.01, -0.03)])
@pytest.mark.parametrize("shift_px", [0, 7.3, -11.6])
@pytest.mark.parametrize("tone", [120.0, 77.6])
def test_subtract_band(image, random, stretch, turn, shift_px, tone):
    picture = np.tile(image, (1, 6))
    pixels = random.integers(256, size=(32, 452), dtype=np.uint8)  # a block, and part of another
    cells = random.integers(20, size=(8, 113), dtype=np.uint8)
    matrices = np.array(
        [
            [(1 + stretch, -turn, left + shift_px), (turn, 1 + stretch, shift_px)]
            for left in (0, 384)
        ],
        float,
    )
    lights, out = random.uniform(0.8, 1.3, (2, 3)), np.empty_like(pixels)
    spared = np.pad(picture, ((0, subtraction.SPARE_ROWS), (0, 0)))
    subtraction.subtract_band(pixels, spared, matrices, lights, cells, tone, out)
    slack = naive.enlarged(cells, 4, pixels.shape)
    for block, matrix, light in zip(
        (np.s_[:, :384], np.s_[:, 384:]), matrices, lights, strict=True
    ):
        expected = naive.less_print(pixels[block], picture, matrix, light, slack[block], tone)
        known = np.isfinite(expected)
        assert known.mean() > 0.3
        # Half a grey for rounding, and a little for the kernel's 16 bits, which must not lean.
        assert_allclose(out[block][known], expected[known], atol=0.65)
        if image.std() > 10:
            assert abs((out[block] - expected)[known & (abs(expected - tone) > 1)].mean()) < 0.05


@pytest.mark.parametrize("drift", [0, 0.013, -0.013, 1.5])
@pytest.mark.parametrize("fraction", [0.01, 0.5, 0.99])
def test_run(fraction, drift):
    steps = sum(0 <= fraction + step * drift <= 1 for step in range(385))
    assert subtraction._run(subtraction._fixed(fraction), subtraction._fixed(drift)) == steps


def test_raise(image, random):
    total, response = random.random(SHAPE, np.float32), image.astype(np.float32)
    expected = np.maximum(total, response * np.float32(0.004))
    closeness._raise(total, response, response.max(axis=1), np.float32(0.004))
    assert_array_equal(total, expected)


@pytest.mark.parametrize("way", [1, -1])
def test_look_up_cells(random, way):
    table, cells = random.integers(255, size=(30, 200), dtype=np.uint8), np.empty((24, 150), "u1")
    matrices = np.array([[[way, 0, 400 + way * left], [0, way, 60]] for left in (-300, 84)], float)
    matrices[..., 2] -= way < 0
    subtraction.look_up_cells(table, matrices, 255, cells)
    rows, columns = np.indices(cells.shape)
    y, x = (first + way * at - (way < 0) for first, at in ((15, rows), (100 - way * 75, columns)))
    assert_array_equal(cells, np.pad(table, 200, constant_values=255)[y + 200, x + 200])


@pytest.mark.parametrize("shape", [(1, 1), (7, 200), (150, 21)])
def test_excess(image, random, shape):
    window = cv2.resize(image, np.add(shape, 2 * openings.RIM_PX)[::-1])
    unknown = np.zeros_like(window)
    unknown[:, :62] = 255
    marks = naive.standing_out(window, unknown, 130)
    allowed, limits = random.integers(60, size=(2, 11), dtype=np.uint8), np.uint8([30, 220])
    inner = window[60:-60, 60:-60].astype(int)
    over = np.maximum((marks - allowed[..., None, None]).max(axis=1), [30 - inner, inner - 220])
    found = openings.excess(window, unknown, 130.0, allowed, limits)
    assert_array_equal(found, over[1].clip(0) - over[0].clip(0))
    expected = naive.standing_out(window, 0 * unknown, 130).max(axis=(2, 3))
    assert_array_equal(openings.strongest_marks(window, 130.0), expected)


@pytest.mark.parametrize("first", [(-5, -9), (20, 30), (40, 70)])
def test_off_board(spans, first):
    on_surface = np.pad(naive.on_surface(*spans), 50)[first[0] + 50 :, first[1] + 50 :]
    off = new_paper._off_board(np.array(first), (40, 45), *spans)
    assert_array_equal(off, np.where(on_surface[:40, :45], 0, 255))


@pytest.mark.parametrize("share", [0, 0.35, 0.5, 1])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_quantile(random, share, axis):
    whole = random.integers(256, size=(7, 10), dtype=np.uint8)
    for values in whole, whole / 3, np.where(whole > 240, np.nan, whole):
        assert_allclose(quantiles.quantile(values, share, axis), np.quantile(values, share, axis))


@pytest.mark.parametrize("pitch", [(0.53, 0.53), (0.2, 0.9)])
def test_measure(image, random, pitch):
    mask, owners = (image > 200).view(np.uint8), random.integers(3, size=GRID)
    rows, columns = np.indices(GRID).reshape(2, -1)
    measured = defects._measure(mask, rows, columns, owners.ravel(), 4, *pitch)
    for owner in range(4):  # the last has no cell
        expected = naive.measure(mask * naive.enlarged(owners == owner, 8, SHAPE), *pitch)
        for ours, theirs in zip(measured, expected, strict=True):
            assert_allclose(ours[owner], theirs)


@pytest.fixture(params=["gaussian", "outliers", "a constant feature", "identical"])
def rows(request, random):
    """More than fit in one of the kernels' blocks."""
    rows = random.normal(size=(300, 4)) @ random.normal(size=(4, 4))
    if request.param == "outliers":
        rows[:60] += 30
    elif request.param == "a constant feature":
        rows[:, 2] = 0
    elif request.param == "identical":
        rows[:] = 0
    return rows


FLOOR = np.full(4, 1e-9)


def test_accumulate(rows, random):
    picked, signs = random.permutation(300)[:280], random.choice([-1.0, 1.0], 280)
    sums, products = np.ones(4), np.zeros((4, 4))
    mcd._accumulate(rows.T.copy(), picked, signs, sums, products)
    assert_allclose(sums, 1 + signs @ rows[picked])
    assert_allclose(products, np.tril(rows[picked].T * signs @ rows[picked]))


def test_factorise_and_distances(rows):
    centre, lower, distances = np.empty(4), np.zeros((4, 4)), np.empty(300)
    log_det = mcd._factorise(rows.sum(axis=0), rows.T @ rows, 300, FLOOR, centre, lower)
    mcd._distances(rows.T.copy(), centre, lower, distances)
    expected = naive.gaussian(rows, FLOOR)
    assert_allclose(centre, expected[0])
    assert_allclose(lower, np.linalg.cholesky(expected[1]))
    assert log_det == pytest.approx(np.linalg.slogdet(expected[1])[1])
    assert_allclose(distances, naive.distances_sq(rows, *expected))


@pytest.mark.parametrize("rank", [1, 2, 40, 83])
def test_select(image, rank):
    values = image[0].astype(float)
    smallest = np.sort(values)[:rank]
    ties = np.count_nonzero(smallest == smallest[-1])
    assert mcd._select(values, rank, np.empty(83)) == (smallest[-1], ties)


@pytest.mark.parametrize("steps", [1, 40])
def test_concentrate(rows, random, steps):
    subsets = random.random((3, 300)) < [[0.1], [0.5], [1]]
    twins = [naive.concentrate(rows, subset, 225, FLOOR, steps) for subset in subsets]
    log_dets = mcd._concentrate(rows.T.copy(), subsets, 225, FLOOR, steps)
    assert_array_equal(subsets, [subset for subset, _ in twins])
    assert_allclose(log_dets, [log_det for _, log_det in twins], rtol=1e-6)


@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_fill_cells(spans, random, share):
    cells, pixels = random.random(GRID) < share, np.zeros(SHAPE, np.uint8)
    region_growing.fill_cells(cells, *spans, pixels)
    assert_array_equal(pixels, naive.enlarged(cells, 8, SHAPE) & naive.on_surface(*spans))


@pytest.mark.parametrize("sign", [-1, 1])
def test_extreme(image, sign):
    for square in (-1, -1, 3), (20, 30, 8), (58, 80, 8), (5, 5, 1):
        assert region_growing._extreme(image, *square, sign) == naive.extreme(image, *square, sign)


@pytest.mark.parametrize("reach_px", [0, 5, 200])
def test_credit(random, reach_px):
    marked = random.random(GRID, np.float32)
    ours, theirs = np.full((2, *GRID), 0.5, np.float32)
    for y, x in random.integers(SHAPE, size=(50, 2)).tolist():
        case = marked, random.choice([0, 0.8, 1]), y, x, reach_px, random.random()
        assert region_growing._credit(*case, ours) == naive.credit(*case, theirs)
    assert_array_equal(ours, theirs)


@pytest.mark.parametrize("noise_grey", [0.0, 7.3, 30.1])
@pytest.mark.parametrize("count", [0, 4, 40])
def test_grow(image, spans, random, noise_grey, count):
    pyramid = [image]
    while len(pyramid) < 7:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    seeds = np.zeros(count, region_growing.SEED)
    seeds["level"], seeds["side"] = random.integers(5, size=count), 2
    seeds["row"], seeds["column"] = random.integers(SHAPE, size=(count, 2)).T >> seeds["level"]
    seeds["sign"], seeds["on_line"] = random.choice([-1, 1], count), random.random(count) < 0.4
    seeds["background"] = random.integers(90, 170, count)
    seeds["score"] = random.uniform(0.5, 3, count)
    allowed = (random.random(GRID) < 0.8).view(np.uint8)
    given = tuple(pyramid), noise_grey / 1.5 ** np.arange(7), 126.3, allowed, spans
    pixels, (scores, contrasts) = np.zeros(SHAPE, np.uint8), np.zeros((2, *GRID), np.float32)
    scratch = np.empty(region_growing.QUEUE, np.int64), contrasts
    region_growing.grow(seeds, *given, scratch, pixels, scores)
    twin = naive.Regions(*given)
    twin.grow(seeds)
    assert_array_equal(pixels, twin.pixels)
    assert_array_equal(scores, twin.scores)
    assert_allclose(contrasts, twin.contrasts, rtol=1e-6)  # single precision
