"""Where on the paper a board may lie, either way round: one correlation of small pictures."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.vision.geometry.paper import Paper
from inspector.vision.geometry.warp import rotation_by

FIRST_ROW_PX = 128  # of the repeat that is used: filters then find paper on both sides of it
_PAPER_PIXELS, _BOARD_PIXELS = 15_000, 4_000  # at the least, on the level of the search
_LEAST_OVERLAP = 0.5, 0.05  # of the smaller width, and of the smaller length
_SHORT_SHARE = 0.4
_PEAKS, _PEAK_PX = 4, 4
_SPECTRA, _SIZE_STEP_PX = 8, 16  # boards of nearly one size share a spectrum

Odds = Callable[[Floats, Floats], Floats]  # of a board's middle lying at each x and y


class Guess(NamedTuple):
    sigmas: float  # how far the match stands out from chance
    middle_px: Floats  # of the board, on the paper
    turn: float  # from the paper to the board's image
    way: int  # -1 if the sheet went on the other way round
    level: int


class PrintSearch:
    def __init__(self, paper: Paper, pyramid: list[Image]) -> None:
        """`pyramid` is of the paper's long picture."""
        self.level = min(_level_for(paper.picture, _PAPER_PIXELS), len(pyramid) - 1)
        self._paper, self._pyramid = paper, pyramid
        self._spectra: dict[tuple[int, int, int, bool], Floats] = {}

    def guesses(
        self, pyramid: list[Image], turn: float, odds: Odds | None = None, stripes: bool = False
    ) -> list[Guess]:
        """The best first. Mere `stripes` have nothing but what the search otherwise discounts."""
        level = min(self.level, _level_for(pyramid[0], _BOARD_PIXELS), len(pyramid) - 1)
        repeat_px, known = self._paper.repeat_px, np.array(self._pyramid[level].shape[::-1])
        pixel_px = np.full(2, float(1 << level))
        if repeat_px:
            known[1] = cv2.getOptimalDFTSize(repeat_px >> level)
            pixel_px[1] = repeat_px / known[1]
        board = _straightened(pyramid, level, turn, pixel_px)
        size = np.array(board.shape[::-1])
        least = np.ceil(np.minimum(size, known) * _LEAST_OVERLAP)
        room = known + -(-(size - least) // _SIZE_STEP_PX) * _SIZE_STEP_PX
        columns, rows = (cv2.getOptimalDFTSize(int(each)) for each in room)
        rows = int(known[1]) if repeat_px else rows
        spectrum = self._spectrum(level, rows, columns, stripes)

        # The board's first pixel is put on each of the paper's. The far ones stand for before it.
        firsts = [np.arange(count) for count in (columns, rows)]
        firsts = [
            np.where(at < end, at, at - len(at))
            for at, end in zip(firsts, known - least + 1, strict=True)
        ]
        weights = [_weights(*each) for each in zip(firsts, size, known, least, strict=True)]
        if repeat_px:
            firsts[1], weights[1] = np.arange(rows) + FIRST_ROW_PX / pixel_px[1], np.ones(rows)
        x, y = ((firsts[axis] + (size[axis] - 1) / 2) * pixel_px[axis] for axis in (0, 1))
        weight = np.outer(weights[1], weights[0]).astype(np.float32)

        guesses = []
        for way in 1, -1:
            folded = _folded(board[::way, ::way], rows, columns)
            match = cv2.mulSpectrums(spectrum, cv2.dft(folded), 0, conjB=True)
            match = cv2.idft(match, flags=cv2.DFT_REAL_OUTPUT) * weight
            some = match[::3, ::3][weight[::3, ::3] > 0]
            chance = 1.25 * float(np.abs(some).mean()) + 1e-9
            if stripes:  # they have so few independent values that no match stands out far
                chance /= 2
            if odds:
                match *= odds(x, y)
            for _ in range(_PEAKS):
                _, peak, _, (column, row) = cv2.minMaxLoc(match)
                guesses.append(
                    Guess(peak / chance, np.array([x[column], y[row]]), turn, way, level)
                )
                around = np.arange(-_PEAK_PX, _PEAK_PX + 1)
                match[np.ix_((row + around) % rows, (column + around) % columns)] = 0
        return sorted(guesses, key=lambda guess: -guess.sigmas)

    def _spectrum(self, level: int, rows: int, columns: int, stripes: bool) -> Floats:
        """Flattened, or straight grain would match anywhere along itself."""
        key = level, rows, columns, stripes
        if (found := self._spectra.get(key)) is not None:
            return found
        paper, detail = self._paper, _detail(self._pyramid[level])
        detail *= known_at(paper, detail.shape)
        if paper.repeat_px:
            squeeze = np.array([[1 << level, 0, 0], [0, paper.repeat_px / rows, FIRST_ROW_PX]])
            detail = _resampled(detail, squeeze / (1 << level), (detail.shape[1], rows))
        waves = np.fft.fft2(detail, (rows, columns))
        power = cv2.blur(np.fft.fftshift(np.abs(waves) ** 2), (7, 7))
        if not stripes:
            waves /= np.fft.ifftshift(power) + np.median(power) + 1e-9
        found = np.asarray(cv2.dft(np.fft.ifft2(waves).real.astype(np.float32)))
        # A new dict, since boards may be searched on several threads.
        self._spectra = dict([*self._spectra.items(), (key, found)][-_SPECTRA:])
        return found


def known_at(paper: Paper, shape: tuple[int, ...]) -> Image:
    """1 where a level of this shape shows nothing but paper that was seen."""
    seen = cv2.resize(paper.run_on(paper.seen), shape[::-1], interpolation=cv2.INTER_NEAREST)
    return cv2.erode(seen, np.ones((7, 7), np.uint8), borderValue=(0,))


def _level_for(pixels: Image, least_pixels: int) -> int:
    return max(1, int(np.log2(pixels.size / least_pixels) / 2))


def _weights(firsts: Ints, size: int, known: int, least: float) -> Floats:
    """Along one axis. A sum of chance products grows with the root of their number. Long
    grain is nearly one value in a short overlap, so that counts for less still.
    """
    overlaps = np.minimum(firsts + size, known) - np.maximum(firsts, 0)
    return np.asarray(
        (overlaps >= least) / np.sqrt(np.maximum(overlaps, 1) + _SHORT_SHARE * min(size, known))
    )


def _straightened(pyramid: list[Image], level: int, turn: float, pixel_px: Floats) -> Floats:
    """The board's detail, with the paper's axes and pixels."""
    whole_px = np.array(pyramid[0].shape[::-1])
    size = np.ceil(whole_px / pixel_px).astype(int)
    linear = rotation_by(turn) * pixel_px
    matrix = np.column_stack([linear, (whole_px - 1) / 2 - linear @ (size - 1) / 2])
    return _resampled(_detail(pyramid[level]), matrix / (1 << level), size.tolist())


def _resampled(detail: Floats, matrix: Floats, size: tuple[int, int]) -> Floats:
    return np.asarray(
        cv2.warpAffine(detail, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    )


def _folded(board: Floats, rows: int, columns: int) -> Floats:
    """A board that is longer than the repeat shows it several times."""
    folded = np.zeros((rows, columns), np.float32)
    for top in range(0, len(board), rows):
        part = board[top : top + rows]
        folded[: len(part), : part.shape[1]] += part
    return folded


def _detail(picture: Image) -> Floats:
    """Without slow changes of light, and clipped, so that no gross defect decides the match."""
    grey = picture.astype(np.float32)
    detail = grey - cv2.blur(grey, (15, 15))
    limit = 3 * float(np.abs(detail).mean()) + 1e-3
    return np.asarray(np.clip(detail, -limit, limit))
