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
from inspector.vision.kernels.pooling import pool_means

_POOLED_CELLS = 2, 8  # for small defects, and for faint wide ones
_LEAST_PEAKS = 0.6, 0.2  # about where a defect becomes as likely as not
_OFF_BOARD_LOGIT, _LIKELY_LOGIT = -30.0, -2.0
_CACHED_CELLS = 1 << 16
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
        response = np.empty(on_board.shape, np.float32)

        def fill(rows: slice) -> None:
            logits = outputs[DEFECT, rows]
            logits[~on_board[rows]] = _OFF_BOARD_LOGIT
            response[rows] = cv2.log(1 + cv2.exp(np.clip(logits, -60, 60) / 2))
            if not kinds:
                # Being sure of a mark is not enough: good boards have faint ones that are real.
                response[rows] *= cv2.exp(np.clip(outputs[STRENGTH, rows], -10, 10) / 2)

        view.workers.spans(fill, len(response), -(-_CACHED_CELLS // outputs.shape[2]))

        def channel(response: Floats, cells: int, scale: int) -> Outlined:
            key = ChannelId(Learned, 0, scale, LABELLED if kinds else "")
            return Outlined(
                key, pool_means(response, on_board, cells), outputs=outputs, kinds=kinds
            )

        for scale, cells in enumerate(_POOLED_CELLS[: 1 if kinds else 2]):
            yield channel(response, cells, scale)
        if kinds:
            # Good boards have pin knots, which set the threshold of the channel above. A kind that
            # they seldom show is found sooner by a channel of its own. These are numbered as
            # further scales, which a recipe that has no thresholds for them does without.
            likely = np.divmod(np.flatnonzero(outputs[DEFECT] > _LIKELY_LOGIT), outputs.shape[2])
            shares = np.sqrt(softmax(outputs[KINDS, *likely], axis=0))
            own = np.zeros_like(response)
            for number, responses in enumerate(response[likely] * shares, 1):
                own[likely] = responses
                yield channel(own, _POOLED_CELLS[0], number)

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        if channel.variant != LABELLED:
            return Prior(_LEAST_PEAKS[channel.scale], least_spread=0.34)
        # What the labels show gets most of the false rejects.
        if channel.scale:  # of one kind
            return Prior(_LEAST_PEAKS[0], handicap=-1.0, least_spread=0.2)
        return Prior(_LEAST_PEAKS[0], handicap=-2.5, least_spread=0.3, extent_sigmas=0.55)
