"""Everything that is measured on a board, before any limit is applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inspector.runtime.arrays import Flags, Image
from inspector.vision.detectors.channels import Channel
from inspector.vision.detectors.edges import EdgeDamage
from inspector.vision.geometry.surface import Face

EDGE = "edge"


class Limit(NamedTuple):
    """A response scores (response / threshold) ** power."""

    threshold: float
    extent: float  # a finding extends over the adjoining cells that respond more than this
    power: float = 1.0


class Mismatch(NamedTuple):
    """A way in which the whole board may differ from its recipe: it does if `score` is over 1."""

    kind: str
    score: float
    reason: str


@dataclass(frozen=True)
class Evidence:
    face: Face
    pyramid: list[Image]
    channels: list[Channel]
    edges: EdgeDamage
    tile_px: int
    mismatches: Sequence[Mismatch] = ()
    unjudged: Flags | None = None  # cells of the face's map that lie too far beyond the template

    @property
    def mismatch(self) -> Mismatch | None:
        """The first that holds. One that could not be measured holds."""
        return next((each for each in self.mismatches if not each.score <= 1), None)

    @property
    def peaks(self) -> dict[str, float]:
        return {each.name: each.peak for each in self.channels} | {EDGE: self.edges.deepest_px}


def board_score(peaks: dict[str, float], limits: dict[str, Limit]) -> float:
    scores = [(peaks[name] / limit.threshold) ** limit.power for name, limit in limits.items()]
    return float(np.max(scores))  # unlike max(), this keeps a NaN
