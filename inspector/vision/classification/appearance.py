"""The default features: size, layout, and texture on four scales.

The texture is LBP, the spread of band-passed greys, derivatives, and matches with *textons*: small
patches that are learnt from the training crops.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.vision.classification import thumbnail
from inspector.vision.kernels import crop_filters
from inspector.vision.kernels.crop_filters import PATCH_PX, ZONES

TEXTONS = 32
_MOST_PIXELS = 96 * 96
_LEAST_SIDE_PX = 18
_MOST_PATCHES = 400
_SIGMAS, _RADII = (0.7, 1.5, 3.0), (1, 2, 4, 7)
_SPREAD_SHARES = np.array([0, 0.005, 0.03, 0.15, 0.5, 0.85, 0.97, 0.995, 1])
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 16)
_zones = lru_cache(256)(crop_filters.zone_weights)


def _pattern_classes() -> Ints:
    """Uniform LBP codes that mirror each other share a class; so do all that are not uniform."""
    point = np.arange(8)
    bits = np.arange(256)[:, None] >> point & 1
    mirrored = [
        (bits[:, order % 8] << point).sum(axis=1) for order in (point, -point, 4 - point, 4 + point)
    ]
    uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    return np.unique(np.where(uniform, np.min(mirrored, axis=0), -1), return_inverse=True)[1]


_CLASSES = _pattern_classes()
_PATTERNS = int(_CLASSES.max()) + 1
GROUP_COLUMNS = (
    *(4, 33, 60, 27),  # size and the layout's three
    len(_RADII) * _PATTERNS,
    len(_RADII) * (len(_SPREAD_SHARES) + 1),
    len(_SIGMAS) * crop_filters.DERIVATIVE_COLUMNS,
    (ZONES + 1) * TEXTONS,
)


@dataclass(frozen=True)
class Appearance:
    TEXTONS_SHAPE = 4 * TEXTONS, PATCH_PX**2

    textons: Floats  # one to a row, in their four mirrorings

    def describe(self, crops: Sequence[Image]) -> Floats:
        """A row for each crop, whose groups of columns are as wide as GROUP_COLUMNS says."""
        count = len(crops)
        thumbnails = np.empty((count, thumbnail.SIDE_PX, thumbnail.SIDE_PX), np.float32)
        patterns = np.zeros((count, len(_RADII), _PATTERNS), np.float32)
        bands = np.empty((count, len(_RADII), 512), np.float32)
        slopes = np.empty((count, len(_SIGMAS), crop_filters.DERIVATIVE_COLUMNS), np.float32)
        matches = np.empty((count, GROUP_COLUMNS[-1]), np.float32)
        for at, crop in enumerate(crops):
            picture = _picture(crop)
            thumbnails[at] = cv2.resize(picture, thumbnails.shape[1:], interpolation=cv2.INTER_AREA)
            zones = _zones(picture.shape[0] - 2, picture.shape[1] - 2)
            scales = [picture, *(_blurred(picture, sigma) for sigma in _SIGMAS)]
            for scale, (smooth, radius) in enumerate(zip(scales, _RADII, strict=True)):
                crop_filters.pattern_shares(smooth, radius, _CLASSES, patterns[at, scale])
                band = smooth - cv2.blur(smooth, (4 * radius + 1,) * 2)
                bands[at, scale] = band.take(_sample(band.size))
                if scale:
                    crop_filters.derivatives(
                        smooth, _SIGMAS[scale - 1], zones, slopes[at, scale - 1]
                    )
            patches, rows, columns = _patches(picture)
            crop_filters.pool_matches(self.textons @ patches, _zones(rows, columns), matches[at])

        rims = thumbnails[:, [0, -1]], thumbnails[:, :, [0, -1]]
        surroundings = np.median(np.hstack([rim.reshape(count, -1) for rim in rims]), axis=1)
        heights, widths = np.log([crop.shape for crop in crops]).T
        strength = np.abs(bands).mean(axis=2, keepdims=True) + 1e-4
        spreads = np.arcsinh(thumbnail.quantiles(bands, _SPREAD_SHARES) / strength)
        logarithms = np.log(slopes + 0.002).reshape(count, -1)
        groups = [
            np.stack([heights, widths, heights - widths, heights + widths], axis=1),
            *thumbnail.layout_groups(thumbnails - surroundings[:, None, None], surroundings),
            np.sqrt(patterns),
            np.concatenate([spreads, np.log(strength)], axis=2),
            logarithms - logarithms.mean(axis=1, keepdims=True),  # whatever the contrast
            matches,
        ]
        return np.hstack([group.reshape(count, -1) for group in groups], dtype=np.float32)


def _picture(crop: Image) -> Floats:
    shrink = min(1.0, (_MOST_PIXELS / crop.size) ** 0.5)
    rows, columns = (max(_LEAST_SIDE_PX, round(side * shrink)) for side in crop.shape)
    if (rows, columns) != crop.shape:
        whole = int(1 / shrink)  # a whole factor is much faster, and does most of the smoothing
        if whole > 1 and min(crop.shape) >= whole * _LEAST_SIDE_PX:
            size = crop.shape[1] // whole, crop.shape[0] // whole
            crop = cv2.resize(
                crop[: size[1] * whole, : size[0] * whole], size, interpolation=cv2.INTER_AREA
            )
        crop = cv2.resize(crop, (columns, rows))
    return np.asarray(cv2.LUT(crop, _LOGARITHMS))


def _blurred(picture: Floats, sigma: float) -> Image:
    return cv2.GaussianBlur(picture, (2 * round(2 * sigma + 0.4) + 1,) * 2, sigma)


@lru_cache(256)
def _sample(size: int) -> Ints:
    return np.linspace(0, size - 1, 512).astype(np.intp)


def _patches(picture: Floats) -> tuple[Floats, int, int]:
    return crop_filters.patches(picture, int(np.ceil((picture.size / _MOST_PATCHES) ** 0.5)))


def learn_appearance(crops: Sequence[Image]) -> Appearance:
    """Spherical k-means on whitened patches (Coates and Ng, 2012), with mirrorings tied."""
    random = np.random.default_rng(0)
    some = [crops[at] for at in random.permutation(len(crops))[:2000]]
    each = 30_000 // len(some)
    drawn = np.vstack([random.choice(_patches(_picture(crop))[0].T, each) for crop in some])
    grid = np.arange(PATCH_PX**2).reshape(PATCH_PX, PATCH_PX)
    orders = [order.ravel() for order in (grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1])]
    variances, axes = np.linalg.eigh(
        np.mean([np.cov(drawn[:, order].T) for order in orders], axis=0)
    )
    whiten = (axes / np.sqrt(variances + 0.1)) @ axes.T
    drawn = drawn @ whiten

    def mirrored(centres: Floats) -> Floats:
        centres = centres / (np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9)
        return np.vstack([centres[:, order] for order in orders])

    centres = random.choice(drawn, TEXTONS)
    for _ in range(8):
        matches = drawn @ mirrored(centres).T
        pulls = (matches * (matches == matches.max(axis=1, keepdims=True))).T @ drawn
        parts = zip(np.split(pulls, len(orders)), orders, strict=True)
        centres = 1e-6 * centres + sum(part[:, order] for part, order in parts)
    return Appearance(np.asarray(mirrored(centres) @ whiten, np.float32))
