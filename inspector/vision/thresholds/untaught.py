"""Untaught thresholds: a board is its own reference.

Each lies just over what sound simulated boards and the public sets' training images reach.
"""

from inspector.vision.detectors.detector import Channel
from inspector.vision.evidence import Limit, Limits

_EXTENT_SHARE = 0.65


class OwnThresholds:
    def limits(self, channels: list[Channel]) -> Limits:
        thresholds = {each.id: each.id.detector.own_threshold(each) for each in channels}
        return {key: Limit(at, _EXTENT_SHARE * at) for key, at in thresholds.items()}
