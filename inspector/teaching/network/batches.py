"""Random crops for the network to train on, and what it should say of them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.teaching.network.drawing import draw_defect, exaggerate
from inspector.teaching.network.pieces import CROP_PX, UNSURE, Piece
from inspector.vision.detectors.u_net import CELL_PX, squashed

_CROPS = 24
_CELLS = CROP_PX // CELL_PX
# The shares of crops that have a labelled, a drawn, an exaggerated or no defect.
_WITHOUT_LABELS, _WITH_LABELS = (0, 0.48, 0.08, 0.44), (0.5, 0.05, 0, 0.45)
_STRIKING_SHARE = 0.25  # of the sound crops show what is most like a defect on their board
_LEAST_CONTRAST = 0.012
_WARPED_SHARE, _WARP_SPREAD = 0.5, 0.09
_GAIN_SPREAD, _TONE_SPREAD = 0.15, 0.45


class Batch(NamedTuple):
    """Indexed (crop, row, column): the inputs by pixel, and the rest by cell."""

    inputs: Floats
    defective: Floats  # 0 or 1
    known: Floats  # 0 where a box leaves that open
    strengths: Floats  # the logarithm of how much a drawn defect changed the cell
    kinds: Ints  # 0 for a drawn defect


class Batches:
    """Seeded, so that the same pieces give the same batches."""

    def __init__(self, good: Sequence[Piece], labelled: Sequence[Piece]) -> None:
        self._good, self._all = good, [*good, *labelled]
        self._random = np.random.default_rng(0)
        self._defects = [(piece, *defect) for piece in labelled for defect in piece.defects()]
        counts = Counter(kind for _, kind, _ in self._defects)
        # Rare kinds and long defects are shown more often, though not in proportion.
        odds = [len(rim) ** 0.3 / counts[kind] ** 0.25 for _, kind, rim in self._defects]
        self._odds = np.cumsum(odds)
        self.has_labels = bool(odds)
        self._shares = _WITH_LABELS if odds else _WITHOUT_LABELS
        some = (self._any(good) for _ in range(300))
        spreads = [each.log_greys[each.pixels[self._window(each)]].std() for each in some]
        # How much the logarithm of grey varies in a usual crop.
        self.contrast = max(float(np.median(spreads)), _LEAST_CONTRAST)

    def __call__(self) -> Batch:
        makers = self._labelled, self._drawn, self._exaggerated, self._as_it_is
        crops = [makers[at]() for at in self._random.choice(4, _CROPS, p=self._shares)]
        greys, defective, strengths, kinds = map(np.array, zip(*crops, strict=True))
        known = (defective > 0) | (kinds != UNSURE)
        return Batch(
            squashed(greys),
            defective.astype(np.float32),
            known.astype(np.float32),
            strengths,
            np.where(kinds == UNSURE, 0, kinds).astype(np.int32),
        )

    def _labelled(self) -> tuple[Floats, Flags, Floats, Image]:
        piece, _, rim = self._defects[
            np.searchsorted(self._odds, self._random.random() * self._odds[-1])
        ]
        return _with_labels(*self._crop(piece, self._random.choice(rim))[:2])

    def _as_it_is(self) -> tuple[Floats, Flags, Floats, Image]:
        return _with_labels(*self._anywhere(self._all))

    def _drawn(self) -> tuple[Floats, Flags, Floats, Image]:
        crop, other = self._anywhere(self._good)[0], self._anywhere(self._good)[0]
        return _with_drawing(crop, *draw_defect(crop, other, self._random))

    def _exaggerated(self) -> tuple[Floats, Flags, Floats, Image]:
        piece = self._any(self._good)
        crop, _, at_px = self._crop(piece, self._striking(piece))
        return _with_drawing(crop, *exaggerate(crop, at_px, self._random))

    def _any(self, pieces: Sequence[Piece]) -> Piece:
        return pieces[int(self._random.integers(len(pieces)))]

    def _striking(self, piece: Piece) -> Ints:
        return np.asarray(self._random.choice(piece.striking[0]))

    def _anywhere(self, pieces: Sequence[Piece]) -> tuple[Floats, Image | None]:
        piece, striking = self._any(pieces), self._random.random() < _STRIKING_SHARE
        return self._crop(piece, self._striking(piece) if striking else None)[:2]

    def _window(self, piece: Piece, near_px: Ints | None = None) -> tuple[slice, slice]:
        room = np.subtract(piece.pixels.shape, CROP_PX)
        if near_px is None:  # past the ends too, or the rim would hardly ever be seen
            corner = self._random.integers(-CROP_PX // 4, room + CROP_PX // 4)
        else:
            corner = near_px - self._random.integers(CROP_PX // 8, CROP_PX - CROP_PX // 8, 2)
        top, left = np.minimum(np.maximum(corner, 0), room)
        return np.s_[top : top + CROP_PX, left : left + CROP_PX]

    def _crop(self, piece: Piece, near_px: Ints | None) -> tuple[Floats, Image | None, Floats]:
        """In multiples of the contrast, as another board might show it; its labels; and where
        `near_px` is in it.
        """
        random, (rows, columns) = self._random, self._window(piece, near_px)
        axes = np.diag(2.0 * random.integers(2, size=2) - 1)
        if random.random() < _WARPED_SHARE:
            axes += random.normal(0, _WARP_SPREAD, (2, 2))
        middle = np.full(2, (CROP_PX - 1) / 2)
        shift = middle + np.array([columns.start, rows.start]) - axes @ middle

        def cut(pixels: Image, interpolation: int) -> Image:
            flags, size = interpolation | cv2.WARP_INVERSE_MAP, (CROP_PX, CROP_PX)
            return cv2.warpAffine(pixels, np.c_[axes, shift], size, None, flags, cv2.BORDER_REFLECT)

        gain = np.exp(random.normal(0, _GAIN_SPREAD)) / self.contrast
        greys = (piece.log_greys * gain + random.normal(0, _TONE_SPREAD)).astype(np.float32)
        at_px = middle if near_px is None else np.linalg.solve(axes, near_px[::-1] - shift)[::-1]
        return (
            greys.take(cut(piece.pixels, cv2.INTER_CUBIC)),
            None if piece.kinds is None else cut(piece.kinds, cv2.INTER_NEAREST),
            at_px.clip(0, CROP_PX - 1),
        )


def _cells(pixels: Image) -> Image:
    """The greatest of each cell."""
    grown = cv2.dilate(pixels, np.ones((CELL_PX, CELL_PX), np.uint8), anchor=(0, 0))
    return grown[::CELL_PX, ::CELL_PX]


def _with_labels(crop: Floats, kinds: Image | None) -> tuple[Floats, Flags, Floats, Image]:
    cells = np.zeros((_CELLS, _CELLS), np.uint8)
    if kinds is not None:
        sure = _cells(np.where(kinds == UNSURE, 0, kinds))
        cells = np.where(sure > 0, sure, _cells(kinds))
    return crop, (cells > 0) & (cells != UNSURE), np.zeros(cells.shape, np.float32), cells


def _with_drawing(crop: Floats, drawn: Floats, where: Flags) -> tuple[Floats, Flags, Floats, Image]:
    power = cv2.resize(np.square(drawn - crop), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    strengths = 0.5 * np.log(cv2.GaussianBlur(power, (0, 0), 1.5) + 0.01)
    return drawn, _cells(where.view(np.uint8)) > 0, strengths, np.zeros(power.shape, np.uint8)
