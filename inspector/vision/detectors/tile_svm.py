"""Every tile against the classifier's clear class. The response is 1 on the SVM's boundary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from inspector.runtime.errors import InputError
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors.detector import Channel, ChannelId, Detector, Prior
from inspector.vision.detectors.tiling import lay_grid
from inspector.vision.detectors.view import GoodBoards, View

_SUREST_DEFECTS = np.e  # the response at which the SVM's surest training defects begin
_MOST_MARGIN = 20


@dataclass(frozen=True)
class TileSvm(Detector):
    name = "svm"
    classifier: Classifier

    @classmethod
    def learn(cls, boards: GoodBoards, chosen: Sequence[int]) -> Self:
        return cls.restored({}, boards.classifier)

    def state(self) -> dict[str, Any]:
        return {}  # a recipe stores its classifier anyway

    @classmethod
    def restored(cls, state: dict[str, Any], classifier: Classifier | None) -> Self:
        if classifier is None or classifier.defects.all():
            raise InputError(
                "svm scoring needs a model with a class named clear. Train one with it."
            )
        return cls(classifier)

    def respond(self, view: View) -> Iterator[Channel]:
        grid, pixels = lay_grid(view.surface, self.classifier.tile_px), view.surface.pixels
        side = grid.side_px
        crops = [pixels[top : top + side, left : left + side] for top, left in grid.corners_px]
        margins = self.classifier.defect_margins(crops, view.workers)
        responses = np.exp(np.clip(margins, -_MOST_MARGIN, _MOST_MARGIN))
        yield Channel(ChannelId(TileSvm), grid.to_cells(responses, view.surface), tile_px=side)

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        return Prior(least_peak=1.0, handicap=0.0)

    def warnings(self, usual_peaks: dict[ChannelId, float]) -> Iterator[str]:
        if (usual := usual_peaks[ChannelId(TileSvm)]) > _SUREST_DEFECTS:
            raise InputError(
                "the model takes these good boards for defects, so it could not tell real ones. "
                "Train it with clear crops of this decor, or use --scoring fmcd."
            )
        if usual > 1:
            yield (
                "The model sees defects on most of these good boards, so the threshold is high and "
                "it will miss real ones. Train it on tiles of this decor, or use --scoring fmcd."
            )
