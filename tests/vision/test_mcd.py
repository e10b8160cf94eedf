import csv

import numpy as np
import pytest
from sklearn.covariance import MinCovDet

from inspector.config import Settings
from inspector.vision.detectors.mcd import best_subset, fit_mcd
from inspector.vision.kernels import tiles
from tests.support.helpers import board


def log_det(rows):
    return np.linalg.slogdet(np.cov(rows.T, bias=True))[1]


def test_reaches_the_reference_determinants(shared):
    folder = shared / "reference" / "mcd"
    cases = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert len(cases) == 24
    for case in cases:
        rows = np.loadtxt(folder / f"{case['data']}.csv", delimiter=",", skiprows=1)
        subset = best_subset(rows, int(case["h"]))
        assert subset.sum() == int(case["h"])
        assert log_det(rows[subset]) <= float(case["log_det"]) + 1e-4, case["data"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("decor", ["timber", "rustic"])
def test_is_as_good_as_scikit_learn_on_a_boards_tiles(decor):
    pixels = board(decor, 1, [("detached", "gross")] * 4, Settings()).stretch[100:-100, 100:-100]
    corners = np.argwhere(np.ones((96, 59))) * (47, 56)
    rows = tiles.tile_features(pixels, corners, 60, 4)[:, tiles.GLDM]
    assert rows.shape == (5664, 15)
    theirs = MinCovDet(support_fraction=0.75, random_state=0).fit(rows).raw_support_
    assert log_det(rows[best_subset(rows, theirs.sum())]) <= log_det(rows[theirs]) + 0.005


@pytest.mark.parametrize(("share", "support"), [(0.2, 0.75), (0.45, 0.5)])
def test_outliers_do_not_drag_the_fit(share, support):
    rows = np.random.default_rng(0).normal(size=(3000, 20))
    bad = int(share * len(rows))
    rows[:bad] += 4
    distances = fit_mcd(rows, support).distance_sq(rows)
    assert distances[:bad].min() > distances[bad:].max()


def test_is_consistent_for_gaussian_data():
    rows = np.random.default_rng(0).normal(0, 3, size=(20_000, 4))
    np.testing.assert_allclose(fit_mcd(rows).covariance, 9 * np.eye(4), atol=0.6)


def test_is_deterministic():
    rows = np.random.default_rng(0).standard_t(2, size=(900, 12))
    np.testing.assert_array_equal(fit_mcd(rows).covariance, fit_mcd(rows.copy()).covariance)


def test_constant_and_collinear_features_still_expose_an_outlier():
    rows = np.random.default_rng(0).normal(size=(500, 5))
    rows[:, 1], rows[:, 2], rows[:, 3] = 7, 0, 2 * rows[:, 0]
    rows[17, 1] = 7.5
    distances = fit_mcd(rows).distance_sq(rows)
    assert np.isfinite(distances).all()
    assert distances.argmax() == 17


def test_identical_rows_are_all_at_distance_zero():
    rows = np.full((200, 6), 3.0)
    assert not fit_mcd(rows).distance_sq(rows).any()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_number_that_is_none_is_refused(bad):
    rows = np.ones((50, 2))
    rows[3, 1] = bad
    with pytest.raises(ValueError, match="NaN or infinity"):
        fit_mcd(rows)
