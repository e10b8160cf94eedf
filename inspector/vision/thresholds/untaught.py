"""The untaught rule: a board is its own reference.

The timber paper's chi-square cut-off flags some tile on every sound board, since real features
have heavier tails than Gaussian ones. These limits are for a whole board's *strongest* response.
They lie just over what sound simulated boards and the public sets' training images reach.
"""

from dataclasses import dataclass

import numpy as np

from inspector.runtime.arrays import Floats
from inspector.runtime.workers import Workers
from inspector.vision.detectors import tiling
from inspector.vision.detectors.channels import BRIGHT, Channel, contrast_channels, pyramid_of
from inspector.vision.detectors.edges import LEAST_DAMAGE_PX, edge_damage
from inspector.vision.evidence import EDGE, Evidence, Limit
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.surface import Face

_EXTENT_SHARE = 0.65
_GLARE_ALLOWANCE = 1.3  # sound surfaces shine more often than they darken
# Sound surfaces respond evenly: at each higher quantile, to at most so many times the lower one.
# What exceeds that is a crowd of defects, which must not set its own threshold.
_EVEN_RESPONSE = (
    (0.995, 0.75, 8.0),
    (0.97, 0.75, 5.0),
    (0.9, 0.5, 6.0),
    (0.75, 0.25, 6.0),
    (0.5, 0.1, 6.0),
)
_LEAST_CELLS = 400  # for such quantiles


@dataclass(frozen=True)
class Untaught:
    whole_boards: bool = False
    edge_blur_px: float | None = None

    def measure(self, face: Face, outline: Outline, workers: Workers) -> Evidence:
        grid = tiling.lay_grid(face, tiling.tile_side_px(face))

        def oddness() -> Floats:
            step = tiling.grey_step(face.pixels, grid)
            features = tiling.describe_tiles(face.pixels, grid, step, workers)
            distances = tiling.fit_own_texture(features).distance_sq(features) ** 0.5
            return np.asarray(np.maximum(distances, tiling.tone_oddness(features, grid)))

        distances = workers.start(oddness)
        pyramid = pyramid_of(face.pixels)
        channels = contrast_channels(pyramid, face.cells_on_board, workers)
        channels += tiling.texture_channels(distances(), grid, face.cells_on_board)
        return Evidence(face, pyramid, channels, edge_damage(outline), grid.side_px)

    def limits(self, evidence: Evidence) -> dict[str, Limit]:
        limits = {}
        for channel in evidence.channels:
            threshold = min(_threshold(channel), _crowd_level(channel))
            limits[channel.name] = Limit(threshold, _EXTENT_SHARE * threshold)
        roughness_px = evidence.edges.sound_roughness_px
        return limits | {EDGE: Limit(*[LEAST_DAMAGE_PX + 8 * roughness_px] * 2)}


def _threshold(channel: Channel) -> float:
    """Grows in step with the usual response on quiet surfaces, and more slowly on lively ones."""
    usual = channel.usual
    allowance = _GLARE_ALLOWANCE if channel.sign == BRIGHT else 1.0
    match channel.family:
        case "spot":
            lively = (2.2 if channel.level == 1 else 1.5) * usual**0.5
            short_tailed = 2.8 * channel.quantile(0.99)
            return allowance * min(lively, 0.03 + min(9 * usual, short_tailed))
        case "line":
            return allowance * min(1.3 * usual + 1.2 * usual**0.5, 0.02 + 6 * usual)
        case "tone":
            return 0.25 + 4 * usual
        case "texture":
            return 30.0
        case _:
            return 10.0


def _crowd_level(channel: Channel) -> float:
    if channel.family not in ("spot", "line") or channel.response.size < _LEAST_CELLS:
        return np.inf
    levels = {
        high: 0.02 + most * max(channel.quantile(low), 0.002) for high, low, most in _EVEN_RESPONSE
    }
    return min((at for high, at in levels.items() if channel.quantile(high) > at), default=np.inf)
