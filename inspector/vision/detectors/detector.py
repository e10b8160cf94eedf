"""What a detector is, and what it gives: channels, and ways in which the whole board is wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from inspector.protocol.messages import MAP_CELL_PX
from inspector.runtime.arrays import Floats, Ints, where
from inspector.vision.classification.classifier import Box, Classifier
from inspector.vision.detectors.view import SAMPLE_CELLS, GoodBoards, View
from inspector.vision.kernels.cells import CELL_PX

DARK, BRIGHT = -1, 1
LEAST_USUAL = 0.002


class ChannelId(NamedTuple):
    detector: type[Detector]
    sign: int = 0  # DARK or BRIGHT, where it tells them apart
    scale: int = 0
    variant: str = ""


class Growth(NamedTuple):
    """How to follow a defect's outline from a cell that responds."""

    background: Floats  # the grey that each cell was compared with
    noise_grey: float  # how far a sound cell's extreme usually lies from that
    extends: bool  # into adjoining cells that are under the threshold
    on_line: bool = False


@dataclass(frozen=True, eq=False)
class Channel:
    """A map of how much each cell looks like one sort of defect. It is zero off the board."""

    id: ChannelId
    response: Floats
    level: int = 0  # it was measured on the surface halved this many times
    growth: Growth | None = None  # without it, a defect is as large as the tiles that respond
    tile_px: int = 0
    row_peaks: Floats = field(init=False)

    def __post_init__(self) -> None:
        # At once, while the response is in the cache of the worker that made it.
        object.__setattr__(self, "row_peaks", self.response.max(axis=-1))

    @property
    def cell_px(self) -> int:
        return max(MAP_CELL_PX, CELL_PX << self.level)

    @property
    def glare_allowance(self) -> float:
        """On an untaught threshold: sound surfaces shine more often than they darken."""
        return 1.3 if self.id.sign == BRIGHT else 1.0

    @cached_property
    def peak(self) -> float:
        return float(self.row_peaks.max())

    def cells_over(self, least: float) -> tuple[Ints, Ints]:
        """Their rows and columns."""
        rows = np.flatnonzero(self.row_peaks > least)
        among, columns = where(self.response[rows] > least)
        return rows[among], columns

    def peak_within(self, box_px: Box) -> float:
        """The box is in the surface's pixels."""
        x0, y0, x1, y1 = np.subtract(box_px, (0, 0, 1, 1)) // self.cell_px
        return float(self.response[y0 : y1 + 1, x0 : x1 + 1].max())

    @cached_property
    def usual(self) -> float:
        """The response of this board's sound parts, even where those are the lesser part."""
        return max(LEAST_USUAL, min(self.quantile(0.75), 3 * self.quantile(0.25)))

    def quantile(self, share: float) -> float:
        return float(self._sample[int(share * len(self._sample))]) if self._sample.size else 0.0

    @cached_property
    def _sample(self) -> Floats:
        some = self.response.ravel()[:: self.response.size // SAMPLE_CELLS | 1]
        responding = some[some > 0]
        # On a perfectly flat surface only the defects respond at all.
        return np.sort(responding if responding.size > 0.1 * some.size else some)


class Mismatch(NamedTuple):
    """A way in which the whole board may differ from its recipe: it does if `score` is over 1."""

    kind: str
    score: float
    reason: str


class Prior(NamedTuple):
    """What teaching assumes of a channel before it has seen any board."""

    least_peak: float  # differences below it mean nothing
    handicap: float | None = None  # in sigmas; given only where the self-test cannot weigh it
    stretch: float = 1.0  # of the measured spread
    least_spread: float = 0.1  # a few boards from one hour agree better than a week's will
    extent_sigmas: float = 1.5  # few good boards reach this, so a defect extends as far


@dataclass(frozen=True)
class Detector:
    """Its fields are what it learns from good boards, and what a recipe stores."""

    name: ClassVar[str]
    sees_behind_defects: ClassVar[bool] = False  # so that it needs no second look at a board

    def respond(self, view: View) -> Iterable[Channel | Mismatch]:
        raise NotImplementedError

    @staticmethod
    def prior(channel: ChannelId) -> Prior:
        """For a taught threshold."""
        raise NotImplementedError

    @staticmethod
    def own_threshold(channel: Channel) -> float:
        """Untaught: just over what a sound board like this one reaches at its strongest."""
        raise NotImplementedError

    @classmethod
    def learn(cls, boards: GoodBoards, chosen: Sequence[int]) -> Self | None:
        """From the chosen boards alone, since the others will test it. None if unused."""
        return cls()

    def warnings(self, usual_peaks: dict[ChannelId, float]) -> Iterable[str]:
        """About what it has learnt. Raises InputError if it would be of no use."""
        return ()

    def state(self) -> dict[str, Any]:
        """Numbers and arrays."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def restored(cls, state: dict[str, Any], classifier: Classifier | None) -> Self:
        return cls(**state)
