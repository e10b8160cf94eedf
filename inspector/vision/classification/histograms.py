"""The melamine paper's features (de Sá et al.): a histogram of greys and one of LBP codes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import kernel
from inspector.vision.kernels.circular_lbp import Method, local_binary_pattern

FINEST_INTERVAL = 8
_BINS = 256 // FINEST_INTERVAL
_MOST_DEVIATION = 32  # for `var`, which has no top of its own; its root is what is counted


@dataclass(frozen=True)
class Histograms:
    """Bins are `interval` of 256 greys wide, and the codes' range is cut into as many."""

    method: Method
    points: int
    radius: float
    interval: int = FINEST_INTERVAL

    def describe(self, crops: Sequence[Image]) -> Floats:
        top = {"uniform": self.points + 2, "var": _MOST_DEVIATION}.get(self.method, 2**self.points)
        rows = np.zeros((len(crops), 2 * _BINS))
        for crop, row in zip(crops, rows, strict=True):
            crop = np.array(crop, order="C")
            codes = local_binary_pattern(crop, self.points, self.radius, self.method)
            _count(crop.reshape(-1), codes.reshape(-1), _BINS / top, self.method == "var", row)
        return self.coarsened(rows)

    def coarsened(self, finest: Floats) -> Floats:
        return np.asarray(
            finest.reshape(len(finest), -1, self.interval // FINEST_INTERVAL).sum(axis=2)
        )


@kernel
def _count(greys: Image, codes: Image, bins_per_code: float, rooted: bool, out: Floats) -> None:
    """One count for each pixel, in a joint histogram, serves both."""
    joint = np.empty(len(greys), np.uint16)
    for i in range(len(greys)):
        code = np.float32(codes[i] if codes[i] > 0 else 0)  # also for NaN
        place = (np.sqrt(code) if rooted else code) * np.float32(bins_per_code)
        joint[i] = np.int32(greys[i] >> 3) * _BINS + min(np.int32(place), np.int32(_BINS - 1))
    counts = np.zeros((_BINS, _BINS), np.uint32)
    flat, by_code = counts.reshape(-1), np.zeros(_BINS, np.uint32)
    for i in range(len(joint)):
        flat[joint[i]] += 1
    for grey in range(_BINS):
        total = 0
        for at in range(_BINS):
            total += counts[grey, at]
            by_code[at] += counts[grey, at]
        out[grey] = total / len(greys)
    for at in range(_BINS):
        out[_BINS + at] = by_code[at] / len(greys)
