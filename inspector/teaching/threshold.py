"""The threshold that a chosen share of good boards exceeds, from few boards.

The upper tail of the held-out values is taken to be exponential. A handful of boards says little
about its scale, so that starts from a Gamma prior, and the threshold allows for the doubt left.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from inspector.runtime.arrays import Floats
from inspector.vision.detectors.mcd import robust_spread

# The tail's scale, as a share of the values' spread and at the least, as on real materials.
_PRIOR_SHARE, _LEAST_PRIOR_SIGMAS = 0.45, 0.3
_PRIOR_BOARDS, _FEW_BOARDS = 30, 7.5
_MOST_CAUTION = 3.5
_UNPROVEN_BOARDS = 3, 10
_LEAST_SPREAD = 0.6
_OUTLIER_SPREADS = 6.0


@dataclass(frozen=True)
class Threshold:
    sigmas: float
    false_rejects: tuple[float, float]  # a 90% interval
    tail_sigmas: float  # over which the share falls by a factor of e


def fit_threshold(held_out: Floats, false_rejects: float) -> Threshold:
    ranked, boards = np.sort(held_out)[::-1], len(held_out)
    in_tail = int(max(min(boards / 2, 2 * boards**0.5), np.ceil(false_rejects * (boards + 1))))
    start, tail_share = ranked[in_tail], (in_tail + 1) / (boards + 1)
    excess = float((ranked[:in_tail] - start).sum())
    prior = max(_PRIOR_SHARE * float(robust_spread(held_out)[1]), _LEAST_PRIOR_SIGMAS)
    shape, rate = in_tail + _PRIOR_BOARDS, excess + _PRIOR_BOARDS * prior
    above = rate * ((tail_share / false_rejects) ** (1 / shape) - 1)
    caution = min(1 + (_FEW_BOARDS / boards) ** 2, _MOST_CAUTION)  # a handful agree by chance
    above *= caution
    # The interval is the wider of what the boards say with the prior and without it.
    decays = [
        gammaincinv(count, [0.05, 0.95]) / total
        for count, total in ((shape, rate), (in_tail, excess + 1e-9))
    ]
    doubt = np.exp(1.4 * ((1 - tail_share) / (in_tail + 1)) ** 0.5)  # about the tail's own share
    fall = np.max(decays) * above
    low = tail_share / doubt * np.exp(-fall - fall**2 / 20)  # as a Gaussian tail would bend
    high = tail_share * doubt * np.exp(-np.min(decays) * above)
    if boards < _UNPROVEN_BOARDS[1]:  # all that three prove is that three in a row passed
        unproven = np.interp(boards, _UNPROVEN_BOARDS, (1 - 0.05 ** (1 / boards), 0))
        low, high = 0, max(high, unproven)
    tail_sigmas = caution / float(decays[0][0])  # the slowest decay that is likely
    return Threshold(float(start + above), (float(low), min(1.0, float(high))), tail_sigmas)


def outlier_limit(held_out: Floats) -> float:
    """Past this a board is no good board, and must not be allowed to raise the threshold."""
    centre, spread = robust_spread(held_out)
    return float(centre + _OUTLIER_SPREADS * np.hypot(spread, _LEAST_SPREAD))
