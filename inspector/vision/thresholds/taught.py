"""How high each channel peaks on good boards, and so how unusual a board's peaks are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from inspector.runtime.arrays import Floats
from inspector.vision.detectors.detector import Channel, ChannelId
from inspector.vision.detectors.mcd import robust_spread
from inspector.vision.evidence import Limit, Limits, Peaks

SCORE_PER_SIGMA = 0.2  # in the logarithm of a score
_AGREEMENT = 0.5  # in sigmas: channels this close to the strongest add to it
_UPPER_FROM, _WHOLE_WEIGHT = 0.85, 4


@dataclass(frozen=True)
class Norm:
    """Of the logarithm of one channel's peak."""

    centre: float
    spread: float
    handicap: float

    def sigmas(self, peak: float) -> float:
        return float(np.log(peak + 1e-9) - self.centre) / self.spread - self.handicap

    def limit(self, sigmas: float, extent_sigmas: float) -> Limit:
        threshold = self.centre + self.spread * (sigmas + self.handicap)
        extent = min(threshold, self.centre + extent_sigmas * self.spread)
        return Limit(float(np.exp(threshold)), float(np.exp(extent)), SCORE_PER_SIGMA / self.spread)


@dataclass(frozen=True)
class Norms:
    channels: dict[ChannelId, Norm]
    threshold: float = 0.0  # of `sigmas`
    area_px: float = 0.0  # up to which that holds
    tail_sigmas: float = 0.0  # raising it by this much leaves 1/e of the false alarms

    def for_area(self, area_px: float) -> Norms:
        """A larger board has more chances of a false alarm, and must not be rejected more often."""
        if not 0 < self.area_px < area_px:
            return self
        rise = self.tail_sigmas * float(np.log(area_px / self.area_px))
        return replace(self, threshold=self.threshold + rise)

    def sigmas(self, peaks: Peaks) -> float:
        return _combine(self._each(peaks))

    def limits(self, channels: list[Channel]) -> Limits:
        """Under which the strongest channel scores over 1 just when `sigmas` is over threshold.

        An image that is larger than the taught ones has further scales, which the others cover.
        """
        for key in {each.id for each in channels} - self.channels.keys():
            taught = [other.scale for other in self.channels if other.detector is key.detector]
            if key.scale <= max(taught, default=key.scale):
                raise LookupError(
                    f"the recipe lacks a threshold of the {key.detector.name} detector"
                )
        each = self._each({channel.id: channel.peak for channel in channels})
        alone = self.threshold - (_combine(each) - max(each.values()))
        return {
            key: self.channels[key].limit(alone, key.detector.prior(key).extent_sigmas)
            for key in each
        }

    def _each(self, peaks: Peaks) -> Peaks:
        return {key: norm.sigmas(peaks[key]) for key, norm in self.channels.items() if key in peaks}


def _combine(sigmas: Peaks) -> float:
    return _AGREEMENT * float(np.logaddexp.reduce(np.array([*sigmas.values()]) / _AGREEMENT))


def fit_norms(
    boards: Sequence[Peaks], handicaps: dict[ChannelId, float], all_good: bool = True
) -> Norms:
    """Scales that too few of the boards are large enough for are left out. Unless `all_good`,
    the highest peaks have no say.
    """
    channels = {}
    for key in dict.fromkeys(key for peaks in boards for key in peaks):
        peaks = [board[key] for board in boards if key in board]
        if len(peaks) < len(boards) / 2:
            continue
        prior = key.detector.prior(key)
        logarithms = np.log(np.maximum(peaks, prior.least_peak))
        centre, spread = map(float, robust_spread(logarithms))
        if all_good and len(peaks) > _WHOLE_WEIGHT:
            centre, spread = _upper_side(np.sort(logarithms), spread)
        spread = float(np.hypot(prior.stretch * spread, prior.least_spread))
        channels[key] = Norm(centre, spread, handicaps.get(key, 0.0))
    return Norms(channels)


def _upper_side(ranked: Floats, spread: float) -> tuple[float, float]:
    """The centre and spread of a Gaussian through the highest values, which alone set a threshold.

    Peaks are seldom symmetric. Where the boards are few, the `spread` of them all has most say.
    """
    count, first = len(ranked), min(int(_UPPER_FROM * len(ranked)), len(ranked) - 2)
    expected = ndtri((np.arange(count) + 0.625) / (count + 0.25))
    upper = (ranked[first:] - ranked[first]).sum() / (expected[first:] - expected[first]).sum()
    above = count - 1 - first
    spread = float(above * upper + _WHOLE_WEIGHT * spread) / (above + _WHOLE_WEIGHT)
    return float(ranked[first] - expected[first] * spread), spread
