"""Whether the board as a whole has the good boards' texture and tone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from inspector.runtime.arrays import Floats
from inspector.vision.detectors import tiling
from inspector.vision.detectors.detector import ChannelId, Detector, Mismatch
from inspector.vision.detectors.mcd import robust_spread
from inspector.vision.detectors.view import GoodBoards, View
from inspector.vision.kernels.tiles import SPREAD, TONE

LIGHT_DRIFT = 0.165  # as a logarithm: from 15% darker to 18% lighter
_WIDE_TONE = 0.6
_PAPER_SPREADS = 0.04, 0.08  # at most, of the logarithms of its tone and of its liveliness
LEAST_ALIKE = 3  # boards of an unusual tone that make it part of a natural material
_BEYOND_RANGE = 1.3  # the next hundred boards stray further than the first few
_OTHER_TEXTURE_SIGMAS = 6.0


@dataclass(frozen=True)
class Decor(Detector):
    name = "decor"
    tile_px: int
    grey_step: int
    centre: Floats  # the median tile of a good board
    spread: Floats  # how much that differs from board to board
    tone_range: float = 0.0  # how far the tone of natural material strayed, as a logarithm

    @classmethod
    def learn(cls, boards: GoodBoards, chosen: Sequence[int]) -> Self:
        typical, _ = tiling.good_tiles(boards, chosen)
        decor = cls(boards.tile_px, boards.grey_step, *robust_spread(typical))
        strayed = float(np.sort(np.abs(typical[:, TONE] - decor.centre[TONE]))[-LEAST_ALIKE:][0])
        return replace(decor, tone_range=strayed) if decor.varies else decor

    @property
    def grey(self) -> float:
        """Of a good board's usual tile."""
        return float(np.exp(self.centre[TONE])) - tiling.TONE_FLOOR_GREY

    @property
    def varies(self) -> bool:
        """From board to board, as natural material does and paper does not."""
        return bool((self.spread[[TONE, SPREAD]] > _PAPER_SPREADS).any())

    @property
    def _tone_allowed(self) -> float:
        usual = max(3 * float(self.spread[TONE]), _BEYOND_RANGE * self.tone_range)
        return max(LIGHT_DRIFT, 0.1 + usual)

    def respond(self, view: View) -> Iterator[Mismatch]:
        if view.template and not view.template.layout.in_register:
            # Each board shows another part of the design, so only the print can be compared.
            if (placement := view.plain.placement) and placement.found:
                yield _wrong_tone(float(np.log(placement.gain)), LIGHT_DRIFT)
            return
        off = tiling.tiles_of(view, self.tile_px, self.grey_step).typical - self.centre
        sigmas = np.abs(off) / np.hypot(self.spread, tiling.floors(self.centre))
        sigmas[TONE] = 0
        yield Mismatch(
            "wrong_decor",
            float(np.sort(sigmas)[-3:].mean()) / _OTHER_TEXTURE_SIGMAS,
            "wrong decor, or no paper: the whole surface is "
            f"{'rougher' if off[SPREAD] > 0 else 'smoother'} than the recipe's",
        )
        yield _wrong_tone(float(off[TONE]), self._tone_allowed)

    def warnings(self, usual_peaks: dict[ChannelId, float]) -> Iterator[str]:
        if (allowed := self._tone_allowed) > _WIDE_TONE:
            yield (
                f"These boards differ so much in tone that one {np.expm1(allowed):.0%} lighter "
                "than usual will pass. If they are of several decors, teach each on its own."
            )


def _wrong_tone(off: float, allowed: float) -> Mismatch:
    """Both are logarithms."""
    return Mismatch(
        "wrong_tone",
        abs(off) / allowed,
        f"wrong tone: {abs(np.expm1(off)):.0%} {'lighter' if off > 0 else 'darker'} "
        "than the recipe's; check the decor and the light",
    )
