"""The timber paper's protocol (Hashim et al.): pieces of 720 tiles, 5 to 25% of them defective.

Our default scores whole frames first, and a tile counts as flagged if a defect lies on it. The
paper's two methods are fitted on each piece, as published.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from inspector.protocol.messages import MAP_CELL_PX, Message
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.vision.detectors.mcd import fit_mcd
from inspector.vision.geometry.surface import Surface
from inspector.vision.kernels import gldm, tiles

METHODS = ("classical Mahalanobis", "MC-FMCD as published", "our default")
MIXED = "all kinds"
RATIOS = (0.05, 0.1, 0.15, 0.2, 0.25)
_TILE_PX = 60
_PIECE_TILES = 720
_DEFECTIVE_SHARE = 0.25
_PIECES = 5  # for each kind and ratio; four times as many of the mixed ones
_LEAST_TILES = 5
_CUT_OFF = chdtri(gldm.FEATURE_COUNT, 0.01)


@dataclass(frozen=True)
class TileScores:
    """Tiles with no labelled pixel, and those at least a quarter labelled; none in between."""

    features: Floats
    kinds: Image  # empty for clear wood
    flagged: Flags


class PaperRow(Message):
    kind: str
    ratio: float
    method: str
    f: float
    over_detection: float  # the share of clear tiles that are flagged
    under_detection: float  # the share of defective tiles that are not


def score_tiles(
    surface: Surface, truth: Flags, detected: Flags, labels: Image, kinds: list[str]
) -> TileScores | None:
    """`detected` and `labels` are on the defect map's grid; `kinds` names the labels."""
    tops, lefts = (
        np.arange(size // _TILE_PX) * _TILE_PX + size % _TILE_PX // 2
        for size in surface.pixels.shape
    )
    rows, columns = np.nonzero(surface.on_board(tops + _TILE_PX // 2, lefts + _TILE_PX // 2))
    corners, tile_kinds, flagged = [], [], []
    for top, left in zip(tops[rows].tolist(), lefts[columns].tolist(), strict=True):
        y, x = top + surface.top_px, left + surface.left_px
        labelled = np.count_nonzero(truth[y : y + _TILE_PX, x : x + _TILE_PX])
        if 0 < labelled < _DEFECTIVE_SHARE * _TILE_PX**2:
            continue
        cells = tuple(
            slice(round(at / MAP_CELL_PX), round((at + _TILE_PX) / MAP_CELL_PX)) for at in (y, x)
        )
        corners.append((top, left))
        tile_kinds.append(kinds[labels[cells].max()] if labelled else "")
        flagged.append(detected[cells].any())
    if not corners:
        return None
    step = 256 // gldm.LEVELS
    features = tiles.tile_features(surface.pixels, np.array(corners), _TILE_PX, step, centred=False)
    return TileScores(features[:, tiles.GLDM], np.array(tile_kinds), np.array(flagged))


def run_protocol(frames: Sequence[TileScores]) -> list[PaperRow]:
    if not frames:
        return []
    features = np.concatenate([frame.features for frame in frames])
    kinds = np.concatenate([frame.kinds for frame in frames])
    flagged = np.concatenate([frame.flagged for frame in frames])
    clear = np.flatnonzero(kinds == "")
    pools = {MIXED: np.flatnonzero(kinds != "")}
    pools |= {kind: np.flatnonzero(kinds == kind) for kind in np.unique(kinds).tolist() if kind}
    random, rows = np.random.default_rng(0), []

    def draw(pool: Image, count: int) -> Image:
        return random.choice(pool, count, replace=len(pool) < count)

    for kind, pool in pools.items():
        if min(len(pool), len(clear)) < _LEAST_TILES:
            continue
        for ratio in RATIOS:
            bad = round(ratio * _PIECE_TILES)
            pieces = [
                np.r_[draw(pool, bad), draw(clear, _PIECE_TILES - bad)]
                for _ in range(_PIECES * (4 if kind == MIXED else 1))
            ]
            flags = np.array([_by_each_method(features[at], flagged[at]) for at in pieces])
            hits, false = flags[..., :bad].sum(axis=2), flags[..., bad:].sum(axis=2)
            figures = 2 * hits / (hits + false + bad), false / (_PIECE_TILES - bad), 1 - hits / bad
            for method, (f, over, under) in zip(METHODS, np.mean(figures, axis=1).T, strict=True):
                shares = {"over_detection": over, "under_detection": under}
                rows.append(PaperRow(kind=kind, ratio=ratio, method=method, f=f, **shares))
    return rows


def _by_each_method(features: Floats, flagged: Flags) -> list[Flags]:
    """In the order of METHODS. With full support the MCD is the classical mean and covariance."""
    fits = (fit_mcd(features, support) for support in (1.0, 0.75))
    return [*(fit.distance_sq(features) > _CUT_OFF for fit in fits), flagged]
