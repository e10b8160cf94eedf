"""Features, an SVM and class names: from a crop to a kind and a confidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.workers import ALONE, Workers
from inspector.vision.classification.appearance import Appearance
from inspector.vision.classification.histograms import Histograms
from inspector.vision.classification.svm import Svm, vote

CLEAR = "clear"
UNKNOWN = "unknown"
_CLEAR_NAMES = {CLEAR, "good", "normal", "ok", "sound", "without_faults"}
_CONTEXT_PX, _LEAST_CROP_PX = 6, 32
_CROPS_PER_JOB = 25

Box = tuple[int, int, int, int]


class Naming(NamedTuple):
    kind: str
    confidence: float  # that the kind is right


def is_clear(kind: str) -> bool:
    return kind.casefold().replace(" ", "_") in _CLEAR_NAMES


class Namer(Protocol):
    @property
    def kinds(self) -> tuple[str, ...]: ...


def defect_kinds(namer: Namer | None) -> list[str]:
    """What it can name a defect."""
    kinds = [kind for kind in namer.kinds if not is_clear(kind)] if namer else []
    return [*kinds, UNKNOWN] if kinds else []


def crop_around(image: Image, box_px: Box, within_px: Box) -> Image:
    """The box with a little of its surroundings, moved to stay within the board's own box."""
    spans = []
    for axis in (1, 0):
        low, high = min(within_px[axis], box_px[axis]), max(within_px[axis + 2], box_px[axis + 2])
        size = max(_LEAST_CROP_PX, box_px[axis + 2] - box_px[axis] + 2 * _CONTEXT_PX)
        start = max(low, min((box_px[axis] + box_px[axis + 2] - size) // 2, high - size))
        spans.append(slice(start, min(start + size, high)))
    return image[spans[0], spans[1]]


def describe_crops(
    features: Appearance | Histograms, crops: Sequence[Image], workers: Workers
) -> Floats:
    return np.vstack(
        workers.spans(lambda some: features.describe(crops[some]), len(crops), _CROPS_PER_JOB)
    )


@dataclass(frozen=True)
class Classifier:
    kinds: tuple[str, ...]
    features: Appearance | Histograms
    svm: Svm
    calibration: tuple[float, float]  # slope and offset, from a least margin to log odds
    foreign_distance_sq: float  # further than this from every support vector is no known kind
    tile_px: int  # a usual size of its clear crops

    @cached_property
    def defects(self) -> Flags:
        return np.array([not is_clear(kind) for kind in self.kinds])

    def classify(self, crops: Sequence[Image], workers: Workers = ALONE) -> list[Naming]:
        """The best class of all, however poor."""
        margins, _ = self._margins(crops, workers)
        return self._namings(margins, None)

    def name_defects(self, crops: Sequence[Image], workers: Workers = ALONE) -> list[Naming]:
        """The best kind of *defect*, or unknown. A defect is never talked away as clear."""
        margins, distances_sq = self._margins(crops, workers)
        return [
            naming if distance_sq <= self.foreign_distance_sq else Naming(UNKNOWN, 0.0)
            for naming, distance_sq in zip(
                self._namings(margins, self.defects), distances_sq, strict=True
            )
        ]

    def defect_margins(self, crops: Sequence[Image], workers: Workers = ALONE) -> Floats:
        """How far each crop lies on a defect's side of the clear class. What is foreign is not
        clear, though an RBF kernel has nothing to say about it.
        """
        margins, distances_sq = self._margins(crops, workers)
        against_clear = margins[:, self.defects][:, :, ~self.defects].min(axis=2).max(axis=1)
        foreign = np.log(np.maximum(distances_sq, 1e-9) / self.foreign_distance_sq)
        return np.asarray(np.maximum(against_clear, foreign))

    def _margins(self, crops: Sequence[Image], workers: Workers) -> tuple[Floats, Floats]:
        parts = workers.spans(
            lambda some: self.svm.margins(self.features.describe(crops[some])),
            len(crops),
            _CROPS_PER_JOB if len(crops) < 1000 else 4 * _CROPS_PER_JOB,
        )
        margins, distances_sq = zip(*parts, strict=True)
        return np.concatenate(margins), np.concatenate(distances_sq)

    def _namings(self, margins: Floats, eligible: Flags | None) -> list[Naming]:
        best, least = vote(margins, eligible)
        confidences = expit(self.calibration[0] * least + self.calibration[1]).round(3)
        return [
            Naming(self.kinds[at], each)
            for at, each in zip(best, confidences.tolist(), strict=True)
        ]
