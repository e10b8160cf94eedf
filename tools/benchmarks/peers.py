"""The timber and melamine papers' chain as one would write it on scikit-image and scikit-learn."""

import warnings

import numpy as np
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from sklearn.covariance import MinCovDet

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.vision.classification.histograms import Histograms
from inspector.vision.kernels.gldm import LEVELS

SIDE_PX = 60
_PROPERTIES = (
    "mean",
    "variance",
    "contrast",
    "dissimilarity",
    "homogeneity",
    "correlation",
    "ASM",
    "entropy",
)
_ROWS, _COLUMNS = np.indices((LEVELS, LEVELS)).reshape(2, -1)


def corners_of(image: Image) -> Ints:
    return np.argwhere(np.ones(np.array(image.shape) // SIDE_PX)) * SIDE_PX


def gldm(image: Image) -> Floats:
    levels = image // (256 // LEVELS)
    return np.array([_tile(levels[y : y + SIDE_PX, x : x + SIDE_PX]) for y, x in corners_of(image)])


def lbp(image: Image) -> Ints:
    codes = local_binary_pattern(image, 8, 3, "uniform").astype(np.uint8)
    tiles = (codes[y : y + SIDE_PX, x : x + SIDE_PX] for y, x in corners_of(image))
    return np.array([np.bincount(tile.ravel(), minlength=10) for tile in tiles])


def histograms(crops: list[Image], setting: Histograms) -> list[Ints]:
    rows = []
    for crop in crops:
        codes = local_binary_pattern(crop, setting.points, setting.radius, setting.method)
        rows.append(
            np.r_[np.histogram(crop, 32, (0, 256))[0], np.histogram(codes, 32, (0, 256))[0]]
        )
    return rows


def mcd(features: Floats) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        fit = MinCovDet(support_fraction=0.75, random_state=0).fit(features)
    return np.asarray(fit.mahalanobis(features))


def _tile(levels: Image) -> list[float]:
    counts = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, LEVELS, symmetric=True)
    matrix = counts.sum(axis=3, keepdims=True)
    provided = [graycoprops(matrix, name)[0, 0] for name in _PROPERTIES]
    p = matrix.ravel() / matrix.sum()
    off = _ROWS + _COLUMNS - 2 * provided[0]
    marginal = _entropy(np.bincount(_ROWS, p))
    return [
        *provided,
        p @ off**3,
        p @ off**4,
        p.max(),
        _entropy(np.bincount(_ROWS + _COLUMNS, p)),
        _entropy(np.bincount(np.abs(_ROWS - _COLUMNS), p)),
        provided[2] - provided[3] ** 2,
        provided[7] / marginal - 2 if marginal else 0,
    ]


def _entropy(p: Floats) -> float:
    return float(-p[p > 0] @ np.log(p[p > 0]))
