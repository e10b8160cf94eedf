"""An untaught threshold that neither glare nor a crowd of defects can upset."""

from inspector.vision.detectors.detector import BRIGHT, LEAST_USUAL, Channel

QUIET_CONTRAST = 0.02  # what is fainter never counts
_GLARE_ALLOWANCE = 1.3  # sound surfaces shine more often than they darken
# Sound surfaces respond evenly: at each higher quantile, to at most so many times the lower one.
_EVEN = (0.995, 0.75, 8), (0.97, 0.75, 5), (0.9, 0.5, 6), (0.75, 0.25, 6), (0.5, 0.1, 6)
_LEAST_CELLS = 400  # for such quantiles


def held_below_crowds(channel: Channel, threshold: float) -> float:
    thresholds = [threshold * _GLARE_ALLOWANCE if channel.id.sign == BRIGHT else threshold]
    if channel.response.size >= _LEAST_CELLS:
        for high, low, times in _EVEN:
            even = QUIET_CONTRAST + times * max(channel.quantile(low), LEAST_USUAL)
            if channel.quantile(high) > even:
                thresholds.append(even)
    return min(thresholds)
