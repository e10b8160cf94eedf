"""The texture detector (MC-FMCD): tiles, their features, and their robust distances."""

from dataclasses import dataclass

import numpy as np

from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.runtime.workers import Workers
from inspector.vision.detectors.channels import Channel
from inspector.vision.detectors.mcd import Gaussian, fit_mcd
from inspector.vision.geometry.surface import Face
from inspector.vision.kernels import gldm, lbp, tiles

TILE_PX = 60
_SMALLEST_TILE_PX = 12
_WANTED_TILES = 300  # about ten for each feature

_SKEWED = ("variance", "contrast", "dissimilarity", "cluster_prominence", "difference_variance")
_LOGGED = [gldm.FEATURES.index(name) for name in _SKEWED]
_SHADE = gldm.FEATURES.index("cluster_shade")
# Differences smaller than these mean nothing, however uniform the board: on plain white several
# features are constant, and others are exact combinations of each other.
_GLDM_FLOORS = (0.3, 0.2, 0.2, 0.1, 0.05, 0.04, 0.2, 0.4, 0.02, 0.04, 0.2, 0.1, 0.1, 0.2, 0.04)
_PATTERN_FLOORS = np.array([*_GLDM_FLOORS, *[0.03] * lbp.BINS])
_MOST_SHADING = 0.45  # from the darkest tile to the brightest, as a logarithm
_WIDESPREAD_SHARE = 0.2
_LEAST_TONE_STEP = 0.02


@dataclass(frozen=True)
class Grid:
    """Tiles that cover a face with none left over: they overlap where it does not divide."""

    side_px: int
    tops_px: Ints
    lefts_px: Ints
    on_board: Flags  # the others hold nothing but mirrored pixels

    @property
    def corners_px(self) -> Ints:
        rows, columns = np.nonzero(self.on_board)
        return np.stack([self.tops_px[rows], self.lefts_px[columns]], axis=1)

    def to_cells(self, values: Floats, shape: tuple[int, ...]) -> Floats:
        """Give each cell of the defect map the value of the tile whose middle is nearest."""
        table = np.zeros(self.on_board.shape, np.float32)
        table[self.on_board] = values
        rows, columns = (
            np.searchsorted(
                (starts[1:] + starts[:-1] + self.side_px) / 2,
                (np.arange(size) + 0.5) * MAP_CELL_PX,
            )
            for starts, size in zip((self.tops_px, self.lefts_px), shape, strict=True)
        )
        return np.asarray(table[rows][:, columns])


def tile_side_px(face: Face) -> int:
    fitting = min((face.pixels.size / _WANTED_TILES) ** 0.5, min(face.pixels.shape))
    return int(np.clip(fitting, _SMALLEST_TILE_PX, TILE_PX))


def lay_grid(face: Face, side_px: int) -> Grid:
    side_px = min(side_px, *face.pixels.shape)
    stride_px = min(side_px, max(2.0, (face.pixels.size / _WANTED_TILES) ** 0.5))
    tops, lefts = (
        np.linspace(0, size - side_px, int(np.ceil((size - side_px) / stride_px)) + 1)
        .round()
        .astype(np.int64)
        for size in face.pixels.shape
    )
    return Grid(side_px, tops, lefts, face.touched(tops, lefts, side_px))


def grey_step(pixels: Image, grid: Grid) -> int:
    """A width of GLDM level at which a usual tile fills a few levels, and a defect the rest."""
    corners = grid.corners_px
    corners = corners[np.linspace(0, len(corners) - 1, 61).astype(int)]
    spread = tiles.tile_features(pixels, corners, grid.side_px, 1)[:, tiles.SPREAD]
    return max(1, round(float(np.median(spread))))


def describe_tiles(pixels: Image, grid: Grid, step: int, workers: Workers) -> Floats:
    """Features that are roughly Gaussian on sound board."""
    features = tiles.tile_features(pixels, grid.corners_px, grid.side_px, step, workers=workers)
    features[:, _LOGGED] = np.log(features[:, _LOGGED] + 0.1)
    features[:, _SHADE] = np.arcsinh(features[:, _SHADE] / 8)
    features[:, tiles.TONE] = np.log(features[:, tiles.TONE] + 4)
    features[:, tiles.SPREAD] = np.log(features[:, tiles.SPREAD] + 1)
    features[:, tiles.TONE] -= _shading(features[:, tiles.TONE], grid)
    return features


def _shading(tones: Floats, grid: Grid) -> Floats | float:
    """Uneven light: a smooth bowl or slope that explains nearly all differences in tone."""
    y, x = (grid.corners_px / (grid.corners_px.max(axis=0) + 1)).T
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    some = slice(None, None, len(tones) // 600 | 1)
    bowl = terms @ np.linalg.lstsq(terms[some], tones[some], rcond=None)[0]
    smooth = (
        np.quantile(np.abs(tones - bowl)[some], 0.9) < 0.15 * np.ptp(bowl) < 0.15 * _MOST_SHADING
    )
    return bowl - np.median(bowl) if smooth else 0.0


def floors(typical: Floats) -> Floats:
    """Without noise, as after compression, one grey level upsets every pattern: trust them less."""
    doubt = np.clip((1.2 / (np.expm1(typical[tiles.SPREAD]) + 0.01)) ** 2, 1, 8)
    return np.array([*doubt * _PATTERN_FLOORS, 0.015, 0.07 * doubt**0.5])


def typical_tile(features: Floats) -> Floats:
    return np.asarray(np.median(features[:: len(features) // 600 | 1], axis=0))


def fit_own_texture(features: Floats) -> Gaussian:
    """Fit the most uniform part of a board. If that part is a defect, the rest stands out.

    The paper's 75% would take in a defect that covers over a quarter of the board.
    """
    return fit_mcd(features, 0.4, floors(typical_tile(features)))


def tone_oddness(features: Floats, grid: Grid) -> Floats:
    """How far each tile's tone is from the usual, against how much neighbours differ.

    A board that fades from end to end has a wide spread of tones, so that none is odd by that.
    """
    tones = np.full(grid.on_board.shape, np.nan)
    tones[grid.on_board] = features[:, tiles.TONE]
    bends = np.concatenate([np.diff(tones, 2, axis).ravel() for axis in (0, 1)])
    bends = np.abs(bends[~np.isnan(bends)])
    usual = np.hypot(_LEAST_TONE_STEP, 2 * np.median(bends) if bends.size else np.inf)
    return np.asarray(np.abs(tones - np.nanmedian(tones))[grid.on_board] / usual)


def texture_channels(distances: Floats, grid: Grid, on_board: Flags) -> list[Channel]:
    """A lone odd tile must be very odd; a fifth of the board need only be clearly different."""
    odd = grid.to_cells(distances, on_board.shape) * on_board
    shared = np.float32(np.quantile(distances, 1 - _WIDESPREAD_SHARE))
    return [
        Channel("texture", "texture", odd),
        Channel("widespread", "widespread", np.minimum(odd, shared)),
    ]
