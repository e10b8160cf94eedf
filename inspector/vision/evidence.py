"""Everything that is measured on a board, before any threshold is applied."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inspector.vision.detectors.detector import Channel, ChannelId, Mismatch
from inspector.vision.geometry.surface import Surface
from inspector.vision.geometry.template import Plain


class Limit(NamedTuple):
    """A response scores (response / threshold) ** power."""

    threshold: float
    extent: float  # a defect extends over the adjoining cells that respond more than this
    power: float = 1.0


Limits = dict[ChannelId, Limit]
Peaks = dict[ChannelId, float]


@dataclass(frozen=True)
class Evidence:
    surface: Surface
    plain: Plain
    channels: list[Channel]
    mismatches: list[Mismatch]

    @property
    def mismatch(self) -> Mismatch | None:
        """The first that holds. One that could not be measured holds."""
        return next((each for each in self.mismatches if not each.score <= 1), None)

    @property
    def peaks(self) -> Peaks:
        return {each.id: each.peak for each in self.channels}

    def score(self, limits: Limits) -> float:
        """Of the strongest channel. Raises ArithmeticError if anything gave NaN."""
        peaks = self.peaks
        scores = [(peaks[key] / limit.threshold) ** limit.power for key, limit in limits.items()]
        if np.isnan([*scores, *(each.score for each in self.mismatches)]).any():
            raise ArithmeticError("a detector gave NaN")
        return float(max(scores))
