"""A taught model: what good boards of one decor look like, and how far they stray."""

from dataclasses import dataclass, field

import numpy as np

from inspector.config import Pitch
from inspector.runtime.arrays import Floats
from inspector.runtime.workers import Workers
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors import tiling
from inspector.vision.detectors.channels import contrast_channels, pyramid_of
from inspector.vision.detectors.edges import edge_damage
from inspector.vision.detectors.mcd import Gaussian
from inspector.vision.detectors.tile_svm import svm_channel
from inspector.vision.evidence import Evidence, Limit, Mismatch
from inspector.vision.geometry.new_paper import past_the_strip
from inspector.vision.geometry.outline import Outline
from inspector.vision.geometry.registration import Placement, Pose
from inspector.vision.geometry.surface import Face
from inspector.vision.geometry.template import Template
from inspector.vision.kernels import tiles
from inspector.vision.thresholds.taught import SCORE_PER_SIGMA, Norms

SAME_PRINT = 0.55  # likeness
MOST_SHIFT_MM = 30.0  # the normal 20, and the doubt about where the middle is
_LIGHT_DRIFT = 0.165  # as a logarithm: from 15% darker to 18% lighter
_OTHER_TEXTURE_SIGMAS = 6.0


@dataclass(frozen=True)
class Look:
    """The median tile of a good board, and how much that differs from board to board."""

    centre: Floats
    spread: Floats

    @property
    def tone_allowed(self) -> float:
        return max(_LIGHT_DRIFT, 0.1 + 3 * float(self.spread[tiles.TONE]))

    def mismatches(self, typical: Floats) -> list[Mismatch]:
        off = typical - self.centre
        tone = float(off[tiles.TONE])
        sigmas = np.abs(off) / np.hypot(self.spread, tiling.floors(self.centre))
        sigmas[tiles.TONE] = 0
        texture = float(np.sort(sigmas)[-3:].mean())
        rough = off[tiles.SPREAD] > 0
        return [
            Mismatch(
                "wrong_decor",
                texture / _OTHER_TEXTURE_SIGMAS,
                "wrong decor, or no paper: the whole surface is "
                f"{'rougher' if rough else 'smoother'} than the recipe's",
            ),
            Mismatch(
                "wrong_tone",
                abs(tone) / self.tone_allowed,
                f"wrong tone: {abs(np.expm1(tone)):.0%} {'lighter' if tone > 0 else 'darker'} "
                "than the recipe's; check the decor and the light",
            ),
        ]


@dataclass(frozen=True)
class Taught:
    pitch: Pitch
    tile_px: int
    grey_step: int
    texture: Gaussian  # of tiles, less their board's median tile
    look: Look
    template: Template | None = None
    norms: Norms = field(default_factory=Norms)
    tile_svm: Classifier | None = None  # if so, it scores the surface instead of the detectors
    whole_boards: bool = False  # the good boards showed all four edges
    edge_blur_px: float | None = None  # the most that they showed

    def measure(self, face: Face, outline: Outline, workers: Workers) -> Evidence:
        grid = tiling.lay_grid(face, self.tile_px)
        described = workers.start(
            lambda: tiling.describe_tiles(face.pixels, grid, self.grey_step, workers)
        )
        pyramid = pyramid_of(face.pixels)
        if self.tile_svm:
            channel, side_px = svm_channel(face, self.tile_svm, workers)
            mismatches = self.look.mismatches(tiling.typical_tile(described()))
            return Evidence(face, pyramid, [channel], edge_damage(outline), side_px, mismatches)
        on_print, misprints, unjudged = None, [], None
        if self.template:
            placement = self.template.register.place(pyramid, Pose.of(face, outline))
            misprints = self._misprints(placement)
            if placement.likeness >= SAME_PRINT:
                on_print = placement
                plain, unseen = self.template.subtract(face, placement, workers)
                pyramid = pyramid_of(plain)
                unjudged = past_the_strip(unseen, self.pitch) & face.cells_on_board
        channels = contrast_channels(pyramid, face.cells_on_board, workers)
        features = described()
        typical = tiling.typical_tile(features)
        mismatches = self.look.mismatches(typical) + misprints
        if self.template and on_print:
            # The print hides uneven light from the tiles' own test for it.
            to_print = on_print.to_face.inverse(self.template.picture.shape)
            light = on_print.light(to_print(grid.corners_px[:, ::-1] + grid.side_px / 2))[:, 0]
            features[:, tiles.TONE] = np.log(
                np.exp(features[:, tiles.TONE]) * on_print.gain / light
            )
        distances = self.texture.distance_sq(features - typical) ** 0.5
        channels += tiling.texture_channels(distances, grid, face.cells_on_board)
        edges = edge_damage(outline)
        return Evidence(face, pyramid, channels, edges, grid.side_px, mismatches, unjudged)

    def limits(self, evidence: Evidence) -> dict[str, Limit]:
        return self.norms.limits(evidence.peaks)

    def _misprints(self, placement: Placement) -> list[Mismatch]:
        if not np.isfinite([placement.likeness, *placement.shift_px]).all():
            raise ArithmeticError("the search for the print gave NaN")
        if placement.likeness < SAME_PRINT:
            reason = "wrong decor, no paper, or paper far out of place: the print was not found"
            return [
                Mismatch(
                    "wrong_decor", 1 + SAME_PRINT - placement.likeness + SCORE_PER_SIGMA, reason
                )
            ]
        shift_mm = float(np.abs(placement.shift_px * self.pitch).max())
        reason = f"paper displaced by {shift_mm:.0f} mm, over the {MOST_SHIFT_MM:.0f} mm allowed"
        return [Mismatch("displaced", shift_mm / MOST_SHIFT_MM, reason)] * (
            shift_mm > MOST_SHIFT_MM
        )
