"""The texture detector (MC-FMCD): each tile's robust distance from the usual one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from inspector.runtime.arrays import Floats
from inspector.vision.detectors import tiling
from inspector.vision.detectors.detector import Channel, ChannelId, Detector, Prior
from inspector.vision.detectors.mcd import Gaussian, fit_mcd
from inspector.vision.detectors.view import GoodBoards, View
from inspector.vision.kernels.quantiles import median, quantile
from inspector.vision.kernels.tiles import TONE

WIDESPREAD = "widespread"
_WIDESPREAD_SHARE = 0.2
_GOOD_SUPPORT = 0.75  # the timber paper's
_OWN_SUPPORT = 0.4  # 75% would take in a defect that covers over a quarter of the board
_LEAST_TONE_STEP = 0.02


@dataclass(frozen=True)
class Texture(Detector):
    """Against good boards' tiles, each less its own board's median tile."""

    name = "texture"
    tile_px: int
    grey_step: int
    centre: Floats
    covariance: Floats

    @classmethod
    def learn(cls, boards: GoodBoards, chosen: Sequence[int]) -> Self:
        typical, pooled = tiling.good_tiles(boards, chosen)
        fit = fit_mcd(pooled, _GOOD_SUPPORT, tiling.floors(median(typical, axis=0)))
        return cls(boards.tile_px, boards.grey_step, fit.centre, fit.covariance)

    def respond(self, view: View) -> Iterator[Channel]:
        grid, features, typical = tiling.tiles_of(view, self.tile_px, self.grey_step)
        off = features - typical
        # The print hides uneven light from the tiles' own test for it.
        if uneven_light := view.plain.uneven_light:
            light = uneven_light(grid.corners_px[:, ::-1] + grid.side_px / 2)
            off[:, TONE] = features[:, TONE] - np.log(light) - typical[TONE]
        distances = Gaussian(self.centre, self.covariance).distance_sq(off) ** 0.5
        return _channels(Texture, distances, grid, view)

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        return Prior(4.0, 3.5) if channel.variant == WIDESPREAD else Prior(8.0)

    @staticmethod
    def own_threshold(channel: Channel) -> float:
        return 10.0 if channel.id.variant == WIDESPREAD else 30.0


class OwnTexture(Detector):
    """Against the board's most uniform part. If that part is a defect, the rest stands out.

    The paper's chi-square cut-off flags some tile on every sound board, since real features have
    heavier tails than Gaussian ones.
    """

    name = "own_texture"

    def respond(self, view: View) -> Iterator[Channel]:
        tile_px, grey_step = tiling.suited_tiles(view.surface)
        grid, features, typical = tiling.tiles_of(view, tile_px, grey_step)
        fit = fit_mcd(features, _OWN_SUPPORT, tiling.floors(typical))
        distances = np.maximum(fit.distance_sq(features) ** 0.5, _fading(features[:, TONE], grid))
        return _channels(OwnTexture, distances, grid, view)

    own_threshold = staticmethod(Texture.own_threshold)


def _fading(tones: Floats, grid: tiling.Grid) -> Floats:
    """How far each tile's tone is from the usual, against how much neighbours differ.

    A board that fades from end to end has a wide spread of tones, so that none is odd by that.
    """
    table = np.full(grid.on_board.shape, np.nan)
    table[grid.on_board] = tones
    bends = np.concatenate([np.diff(table, 2, axis).ravel() for axis in (0, 1)])
    bends = np.abs(bends[~np.isnan(bends)])
    usual = np.hypot(_LEAST_TONE_STEP, 2 * median(bends) if bends.size else np.inf)
    return np.asarray(np.abs(tones - median(tones)) / usual)


def _channels(
    detector: type[Detector], distances: Floats, grid: tiling.Grid, view: View
) -> Iterator[Channel]:
    """A lone odd tile must be very odd; a fifth of the board need only be clearly different."""
    odd = grid.to_cells(distances, view.surface)
    shared = np.float32(quantile(distances, 1 - _WIDESPREAD_SHARE))
    for variant, response in ("", odd), (WIDESPREAD, np.minimum(odd, shared)):
        yield Channel(ChannelId(detector, variant=variant), response, tile_px=grid.side_px)
