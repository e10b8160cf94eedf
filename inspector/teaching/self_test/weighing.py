"""Share a recipe's false rejects among its channels, by what each is worth on this material."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from inspector.runtime.arrays import Floats
from inspector.teaching.self_test.probes import Responses
from inspector.teaching.threshold import Threshold, fit_threshold
from inspector.vision.detectors.detector import BRIGHT, ChannelId
from inspector.vision.detectors.learned import Learned
from inspector.vision.evidence import Peaks
from inspector.vision.thresholds.taught import Norm, Norms, fit_norms

Handicaps = dict[ChannelId, float]

_FOLDS = 20
_SAME_AREA = 1.2  # boards differ by this much within one size, or one kind of timber
_DECIDING_SIGMAS, _DECIDING_WIDTH = 4.0, 2.0  # probes about this strong are won or lost by weighing
_SEEN_SIGMAS = 2.0
_MOST_SIGMAS, _GAUSSIAN_LEVEL = 6.0, 0.5  # the latter is log(mean(exp(x))) of a standard Gaussian
_LEARNED_HANDICAP = 0.5
_BRIGHT_ODDS = 0.1  # real defects are mostly dark
_LEAST_WORTH = 0.015  # of the best channel's: any may be the only one to see a real defect


def weigh(peaks: Sequence[Peaks], responses: Responses, all_good: bool = True) -> Handicaps:
    """In sigmas. The learned detector's channels are weighed among themselves: it was trained on
    drawn defects, so these flatter it.
    """
    norms = fit_norms(peaks, {}, all_good).channels
    handicaps = {key: key.detector.prior(key).handicap for key in norms}
    for learned in (False, True):
        keys = [k for k in norms if handicaps[k] is None and (k.detector is Learned) == learned]
        if keys:
            on_probes = np.array([_sigmas(norms, near, keys) for _, near in responses])
            weighed = _for_little_use(on_probes, responses) + learned * _LEARNED_HANDICAP
            if all_good and not learned:
                on_boards = np.array([_sigmas(norms, each, keys) for each in peaks])
                weighed += _for_false_alarms(on_boards)
            handicaps |= dict(zip(keys, weighed.tolist(), strict=True))
    return {key: handicap or 0.0 for key, handicap in handicaps.items()}


def _sigmas(norms: dict[ChannelId, Norm], peaks: Peaks, keys: list[ChannelId]) -> list[float]:
    return [norms[key].sigmas(peaks.get(key, 0.0)) for key in keys]


def _for_little_use(sigmas: Floats, responses: Responses) -> Floats:
    """The logarithm of how much less often than the best one each channel finds a probe first."""
    odds = np.array([_BRIGHT_ODDS if probe.sign == BRIGHT else 1 for probe, _ in responses])
    odds = odds * np.exp(-0.5 * ((sigmas.max(axis=1) - _DECIDING_SIGMAS) / _DECIDING_WIDTH) ** 2)
    worth = odds @ (softmax(sigmas, axis=1) * expit(2 * (sigmas - _SEEN_SIGMAS))) + 1e-9
    return np.asarray(-np.log(worth / worth.max() + _LEAST_WORTH))


def _for_false_alarms(sigmas: Floats) -> Floats:
    """How much more often than a Gaussian one each channel is high on a good board."""
    level = np.log(np.exp(np.minimum(sigmas, _MOST_SIGMAS)).mean(axis=0) + 1e-9)
    return np.asarray(np.maximum(level - _GAUSSIAN_LEVEL, 0))


def held_out_sigmas(peaks: list[Peaks], handicaps: Handicaps, all_good: bool = True) -> Floats:
    """Each board's, by norms that were fitted without it."""
    sigmas = np.empty(len(peaks))
    # Or boards that all lie far under the least peaks would pull the threshold down into the noise.
    peaks = [
        {key: max(peak, key.detector.prior(key).least_peak) for key, peak in board.items()}
        for board in peaks
    ]
    for fold in np.array_split(np.arange(len(peaks)), min(len(peaks), _FOLDS)):
        norms = fit_norms(peaks[: fold[0]] + peaks[fold[-1] + 1 :], handicaps, all_good)
        sigmas[fold] = [norms.sigmas(peaks[at]) for at in fold]
    return sigmas


def set_thresholds(
    peaks: list[Peaks], responses: Responses, false_rejects: float, area_px: float
) -> tuple[Norms, Threshold]:
    """`area_px` is the boards' mean."""
    handicaps = weigh(peaks, responses)
    threshold = fit_threshold(held_out_sigmas(peaks, handicaps), false_rejects)
    channels = fit_norms(peaks, handicaps).channels
    return Norms(channels, threshold.sigmas, _SAME_AREA * area_px, threshold.tail_sigmas), threshold
