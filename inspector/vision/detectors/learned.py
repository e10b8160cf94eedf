"""The learned detector: a small network that was trained for this material."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from scipy.special import softmax

from inspector.runtime.arrays import Floats
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors.detector import Channel, ChannelId, Detector, Prior
from inspector.vision.detectors.u_net import CELL_PX, DEFECT, KINDS, STRENGTH, Network
from inspector.vision.detectors.view import GoodBoards, View

_POOLED_CELLS = 2, 8  # for small defects, and for faint wide ones
_LEAST_PEAKS = 0.6, 0.2  # about where a defect becomes as likely as not
_OFF_BOARD_LOGIT, _LIKELY_LOGIT = -30.0, -2.0
LABELLED = "labelled"


@dataclass(frozen=True, eq=False, kw_only=True)
class Outlined(Channel):
    """A channel that knows its defects' outlines, and perhaps their kinds."""

    outputs: Floats  # the network's, indexed (output, row, column)
    kinds: tuple[str, ...]


@dataclass(frozen=True)
class Learned(Detector):
    name = "learned"
    sees_behind_defects = True
    network: Network

    @classmethod
    def learn(cls, boards: GoodBoards, chosen: Sequence[int]) -> Self | None:
        return cls(boards.network) if boards.network else None

    def state(self) -> dict[str, Any]:
        contrast, kinds, weights = self.network
        return {"contrast": contrast, "kinds": np.array(kinds, np.str_), **weights}

    @classmethod
    def restored(cls, state: dict[str, Any], classifier: Classifier | None) -> Self:
        weights = dict(state)
        return cls(Network(weights.pop("contrast"), tuple(weights.pop("kinds").tolist()), weights))

    def respond(self, view: View) -> Iterator[Channel]:
        kinds = self.network.kinds
        outputs = self.network.outputs(view.plain.pyramid[0], view.workers)
        middles = (np.arange(size) * CELL_PX + CELL_PX // 2 for size in outputs.shape[1:])
        on_board = view.surface.on_board(*middles)
        outputs[DEFECT][~on_board] = _OFF_BOARD_LOGIT
        response = cv2.log(1 + cv2.exp(np.clip(outputs[DEFECT], -60, 60) / 2))
        if not kinds:
            # Being sure of a mark is not enough: good boards have faint ones that are real.
            response *= cv2.exp(np.clip(outputs[STRENGTH], -10, 10) / 2)

        def channel(response: Floats, cells: int, scale: int) -> Outlined:
            pooled = cv2.blur(response, (cells, cells)) * on_board
            pooled = cv2.dilate(pooled, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
            key = ChannelId(Learned, 0, scale, LABELLED if kinds else "")
            return Outlined(key, np.ascontiguousarray(pooled), outputs=outputs, kinds=kinds)

        for scale, cells in enumerate(_POOLED_CELLS[: 1 if kinds else 2]):
            yield channel(response, cells, scale)
        if kinds:
            # Good boards have pin knots, which set the threshold of the channel above. A kind that
            # they seldom show is found sooner by a channel of its own. These are numbered as
            # further scales, which a recipe that has no thresholds for them does without.
            likely = outputs[DEFECT] > _LIKELY_LOGIT
            shares = np.sqrt(softmax(outputs[KINDS][:, likely], axis=0))
            for number, share in enumerate(shares, 1):
                own = np.zeros_like(response)
                own[likely] = response[likely] * share
                yield channel(own, _POOLED_CELLS[0], number)

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        if channel.variant != LABELLED:
            return Prior(_LEAST_PEAKS[channel.scale], least_spread=0.34)
        # What the labels show gets most of the false rejects.
        if channel.scale:  # of one kind
            return Prior(_LEAST_PEAKS[0], handicap=-1.0, least_spread=0.2)
        return Prior(_LEAST_PEAKS[0], handicap=-2.5, least_spread=0.3, extent_sigmas=0.55)
