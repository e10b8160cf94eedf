"""The parts of boards that the network trains on. Their total size is bounded."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import cv2
import numpy as np

from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.vision.detectors.u_net import log_greys
from inspector.vision.geometry.surface import Surface, mirror_outside

CROP_PX = 96
UNSURE = 255  # in place of a kind: inside a box, but perhaps not the defect
_PIECE_PX = 512
_RING_PX = 8


@dataclass(frozen=True)
class Piece:
    """At least as large as a crop."""

    pixels: Image
    log_greys: Floats  # of its board
    kinds: Image | None  # 0 where sound

    @cached_property
    def striking(self) -> tuple[Ints, float]:
        """The (row, column) of its darkest and brightest spots on a few scales, and the greatest
        contrast among them.
        """
        level: Image = self.pixels.astype(np.float32)
        places, contrast = [], 0.0
        for halvings in (1, 2, 3):
            level = cv2.pyrDown(level)
            detail = level - cv2.blur(level, (9, 9))
            contrast = max(contrast, float(np.abs(detail).max()))
            for at in detail.argmin(), detail.argmax():
                places.append(np.array(np.unravel_index(at, detail.shape)) << halvings)
        return np.array(places), contrast

    def defects(self) -> Iterator[tuple[int, Ints]]:
        """Each labelled defect's kind, and the (row, column) of some of its pixels."""
        if self.kinds is not None:
            for kind in np.setdiff1d(self.kinds, (0, UNSURE)).tolist():
                rims, _ = cv2.findContours(
                    (self.kinds == kind).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
                )
                yield from ((kind, rim[::4, 0, ::-1]) for rim in rims)


def cut_pieces(pixels: Image, kinds: Image | None, most_px: float) -> list[Piece]:
    """Of a board that is larger than `most_px`: what is labelled, then by turns what is most
    striking and what comes by chance.
    """
    greys, short = log_greys(pixels), [(0, max(CROP_PX - size, 0)) for size in pixels.shape]
    pixels = np.pad(pixels, short, "symmetric")
    kinds = None if kinds is None else np.pad(kinds, short, "symmetric")
    cuts = (np.linspace(0, size, max(size // _PIECE_PX, 1) + 1, dtype=int) for size in pixels.shape)
    windows = [np.s_[y[0] : y[1], x[0] : x[1]] for y, x in product(*map(pairwise, cuts))]
    pieces = [
        Piece(pixels[at].copy(), greys, None if kinds is None else kinds[at].copy())
        for at in windows
    ]
    wanted = max(1, round(most_px / pixels.size * len(pieces)))
    by_chance = np.random.default_rng(pixels[0]).permutation(len(pieces))
    by_contrast = np.argsort([-piece.striking[1] for piece in pieces]).argsort()
    labelled = np.array([piece.kinds is not None and piece.kinds.any() for piece in pieces])
    order = np.lexsort((np.minimum(by_chance, by_contrast), ~labelled))
    return [pieces[at] for at in order[:wanted]]


def surface_kinds(surface: Surface, plain: Image, kinds: Image, boxed: Flags) -> Image:
    """An image's labels on its surface. In a mere box, the defect is taken to be what differs most
    from the board around the box.
    """
    rows, columns = plain.shape
    window = np.s_[
        surface.top_px : surface.top_px + rows, surface.left_px : surface.left_px + columns
    ]
    kinds, boxed = kinds[window].copy(), np.ascontiguousarray(boxed[window])
    for kind in np.unique(kinds[boxed]):
        count, boxes, stats, _ = cv2.connectedComponentsWithStats(
            (boxed & (kinds == kind)).view(np.uint8)
        )
        for label, (x, y, width, height, _) in zip(range(1, count), stats[1:], strict=True):
            near = np.s_[
                max(y - _RING_PX, 0) : y + height + _RING_PX,
                max(x - _RING_PX, 0) : x + width + _RING_PX,
            ]
            inside, greys = boxes[near] == label, cv2.GaussianBlur(plain[near], (0, 0), 1)
            around = np.median(greys[~inside] if not inside.all() else plain)
            differs = np.abs(greys - around).astype(np.uint8)
            least, _ = cv2.threshold(differs[inside], 0, 1, cv2.THRESH_OTSU)
            sure = (inside & (differs >= least)).view(np.uint8)
            sure = cv2.morphologyEx(sure, cv2.MORPH_CLOSE, np.ones((_RING_PX + 1,) * 2, np.uint8))
            kinds[near][inside & (sure == 0)] = UNSURE
    mirror_outside(kinds, surface.row_spans, surface.column_spans)
    return kinds
