"""How high each channel peaks on good boards, and so how unusual a board's peaks are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from inspector.runtime.arrays import Floats
from inspector.vision.evidence import Limit

SCORE_PER_SIGMA = 0.2  # in the logarithm of a score
_AGREEMENT = 0.5  # in sigmas: channels this close to the strongest add to it
_BRIGHT_HANDICAP = 2.0
_EXTENT_SIGMAS = 1.5


class _Prior(NamedTuple):
    """Some forty channels share the false rejects. Most go where defects show first."""

    least_peak: float  # differences below it mean nothing
    handicap: float  # in sigmas
    per_level: tuple[float, ...] = ()  # further handicaps, from the finest level on
    stretch: float = 1.0  # of the measured spread
    least_spread: float = 0.1  # a few boards from one hour agree better than a week's will


_PRIORS = {
    "spot": _Prior(0.02, 0.0, (0, 0, 0.5, 0.5, 1.5, 1.5, 1.5), 0.8),
    "line": _Prior(0.012, 0.5, (0, 0, 1.5), 1.4, 0.07),
    "tone": _Prior(0.08, 2.5),
    "texture": _Prior(8.0, 2.5),
    "widespread": _Prior(4.0, 3.5),
    "svm": _Prior(1.0, 0.0),
    "edge": _Prior(2.5, 2.5),
}


@dataclass(frozen=True)
class Norm:
    """Of the logarithm of one channel's peak."""

    centre: float
    spread: float
    handicap: float

    def sigmas(self, peak: float) -> float:
        return float(np.log(peak + 1e-9) - self.centre) / self.spread - self.handicap

    def limit(self, sigmas: float) -> Limit:
        """A finding extends as far as the response is one that few good boards reach."""
        threshold = self.centre + self.spread * (sigmas + self.handicap)
        extent = min(threshold, self.centre + _EXTENT_SIGMAS * self.spread)
        return Limit(float(np.exp(threshold)), float(np.exp(extent)), SCORE_PER_SIGMA / self.spread)


@dataclass(frozen=True)
class Norms:
    channels: dict[str, Norm] = field(default_factory=dict)
    threshold: float = 0.0  # of `sigmas`

    def sigmas(self, peaks: dict[str, float]) -> float:
        return self._combine(self._each(peaks))

    def limits(self, peaks: dict[str, float]) -> dict[str, Limit]:
        """Under which the strongest channel scores over 1 just when `sigmas` is over threshold."""
        each = self._each(peaks)
        alone = self.threshold - (self._combine(each) - max(each.values()))
        return {name: self.channels[name].limit(alone) for name in each}

    def _each(self, peaks: dict[str, float]) -> dict[str, float]:
        return {
            name: norm.sigmas(peaks[name]) for name, norm in self.channels.items() if name in peaks
        }

    @staticmethod
    def _combine(each: dict[str, float]) -> float:
        return _AGREEMENT * float(np.logaddexp.reduce(np.array([*each.values()]) / _AGREEMENT))


def fit_norms(boards: Sequence[dict[str, float]], all_good: bool = True) -> Norms:
    """Scales that too few of the boards are large enough for are left out. Unless `all_good`,
    the highest peaks have no say.
    """
    channels = {}
    for name in dict.fromkeys(name for peaks in boards for name in peaks):
        peaks = [board[name] for board in boards if name in board]
        if len(peaks) < len(boards) / 2:
            continue
        words = name.split()
        (prior,) = (_PRIORS[word] for word in words if word in _PRIORS)
        handicap = prior.handicap + _BRIGHT_HANDICAP * ("bright" in words)
        handicap += sum(prior.per_level[int(word)] for word in words if word.isdigit())
        logarithms = np.log(np.maximum(peaks, prior.least_peak))
        centre, spread = robust_spread(logarithms)
        # Where most boards lie under the least peak, only the upper side shows the spread.
        upper = (np.quantile(logarithms, 0.9, method="lower") - centre) / 1.28 * all_good
        spread = np.asarray(np.hypot(prior.stretch * np.maximum(spread, upper), prior.least_spread))
        channels[name] = Norm(float(centre), float(spread), handicap)
    return Norms(channels)


def robust_spread(values: Floats) -> tuple[Floats, Floats]:
    """The median of each column, and its deviation as the median absolute one estimates it."""
    centre = np.median(values, axis=0)
    return centre, 1.4826 * np.median(np.abs(values - centre), axis=0)
