"""Tiles and their features, for the detectors that judge texture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.detectors.view import GoodBoards, View
from inspector.vision.geometry.surface import Surface
from inspector.vision.kernels import gldm, lbp, tiles
from inspector.vision.kernels.bits import WORD
from inspector.vision.kernels.quantiles import median, quantile

TILE_PX = 60
TONE_FLOOR_GREY = 4  # so that noise on black is no large share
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
_SAMPLE_TILES, _FIT_TILES = 600, 10_000


@dataclass(frozen=True)
class Grid:
    """Tiles that cover a surface with none left over: they overlap where it does not divide."""

    side_px: int
    tops_px: Ints
    lefts_px: Ints
    on_board: Flags  # the others hold nothing but mirrored pixels

    @property
    def corners_px(self) -> Ints:
        rows, columns = np.nonzero(self.on_board)
        return np.stack([self.tops_px[rows], self.lefts_px[columns]], axis=1)

    def to_cells(self, values: Floats, surface: Surface) -> Floats:
        """Give each cell of the defect map the value of the tile whose middle is nearest."""
        table = np.zeros(self.on_board.shape, np.float32)
        table[self.on_board] = values
        rows, columns = (
            np.searchsorted(
                (starts[1:] + starts[:-1] + self.side_px) / 2,
                (np.arange(size) + 0.5) * MAP_CELL_PX,
            )
            for starts, size in zip(
                (self.tops_px, self.lefts_px), surface.cells_on_board.shape, strict=True
            )
        )
        return np.asarray(table.take(columns, 1).take(rows, 0) * surface.cells_on_board)


def tile_side_px(surface: Surface) -> int:
    fitting = min((surface.pixels.size / _WANTED_TILES) ** 0.5, min(surface.pixels.shape))
    return int(np.clip(fitting, _SMALLEST_TILE_PX, TILE_PX))


def lay_grid(surface: Surface, side_px: int) -> Grid:
    side_px = min(side_px, *surface.pixels.shape)
    stride_px = min(side_px, max(2.0, (surface.pixels.size / _WANTED_TILES) ** 0.5))
    tops, lefts = (
        np.linspace(0, size - side_px, int(np.ceil((size - side_px) / stride_px)) + 1)
        .round()
        .astype(np.int64)
        for size in surface.pixels.shape
    )
    return Grid(side_px, tops, lefts, surface.touched(tops, lefts, side_px))


def suited_tiles(surface: Surface) -> tuple[int, int]:
    """A side, and a width of GLDM level at which a usual tile fills a few and a defect the rest."""
    grid = lay_grid(surface, tile_side_px(surface))
    corners = grid.corners_px
    corners = corners[np.linspace(0, len(corners) - 1, 61).astype(int)]
    spread = tiles.tile_features(surface.pixels, corners, grid.side_px, 1)[:, tiles.SPREAD]
    return grid.side_px, max(1, round(float(median(spread))))


def _describe(pixels: Image, grid: Grid, step: int, workers: Workers) -> Floats:
    """Features that are roughly Gaussian on sound board."""
    features = tiles.tile_features(pixels, grid.corners_px, grid.side_px, step, workers=workers)
    features[:, _LOGGED] = np.log(features[:, _LOGGED] + 0.1)
    features[:, _SHADE] = np.arcsinh(features[:, _SHADE] / 8)
    features[:, tiles.TONE] = np.log(features[:, tiles.TONE] + TONE_FLOOR_GREY)
    features[:, tiles.SPREAD] = np.log(features[:, tiles.SPREAD] + 1)
    features[:, tiles.TONE] -= _shading(features[:, tiles.TONE], grid)
    return features


def _shading(tones: Floats, grid: Grid) -> Floats | float:
    """Uneven light: a smooth bowl or slope that explains nearly all differences in tone."""
    y, x = (grid.corners_px / (grid.corners_px.max(axis=0) + 1)).T
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    some = slice(None, None, len(tones) // _SAMPLE_TILES | 1)
    bowl = terms @ np.linalg.lstsq(terms[some], tones[some], rcond=None)[0]
    smooth = quantile(np.abs(tones - bowl)[some], 0.9) < 0.15 * np.ptp(bowl) < 0.15 * _MOST_SHADING
    return bowl - median(bowl) if smooth else 0.0


def floors(typical: Floats) -> Floats:
    """Without noise, as after compression, one grey level upsets every pattern: trust them less."""
    doubt = np.clip((1.2 / (np.expm1(typical[tiles.SPREAD]) + 0.01)) ** 2, 1, 8)
    return np.array([*doubt * _PATTERN_FLOORS, 0.015, 0.07 * doubt**0.5])


class Tiles(NamedTuple):
    grid: Grid
    features: Floats  # a row for each tile on the board
    typical: Floats  # their median


def _tiles(surface: Surface, tile_px: int, step: int, workers: Workers) -> Tiles:
    grid = lay_grid(surface, min(tile_px, WORD))  # the kernels hold a row in one word
    features = _describe(surface.pixels, grid, step, workers)
    return Tiles(grid, features, median(features[:: len(features) // _SAMPLE_TILES | 1], axis=0))


def tiles_of(view: View, tile_px: int, step: int) -> Tiles:
    return view.once((tile_px, step), lambda: _tiles(view.surface, tile_px, step, view.workers))


def good_tiles(boards: GoodBoards, chosen: Sequence[int]) -> tuple[Floats, Floats]:
    """Each chosen board's median tile, and a sample of all their tiles, less those medians."""

    def describe(load: Callable[[], Surface]) -> tuple[Floats, Floats]:
        _, features, typical = _tiles(load(), boards.tile_px, boards.grey_step, ALONE)
        share = -(-_FIT_TILES // len(boards.surfaces))
        return typical, features[
            np.random.default_rng(0).permutation(len(features))[:share]
        ] - typical

    every = boards.once("tiles", lambda: boards.workers.map(describe, boards.surfaces))
    typical, some = zip(*(every[at] for at in chosen), strict=True)
    return np.array(typical), np.concatenate(some)
