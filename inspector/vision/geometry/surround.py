"""A belt of any tone, or rollers, as an image's borders show them; and what stands out from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from inspector.config import BELT_MAX_GREY
from inspector.runtime.arrays import Floats, Image
from inspector.vision.geometry.belt import LEAST_STEP_GREY, agreed_greys, border_greys
from inspector.vision.geometry.silhouette import Side, fit_sides, large_pieces, without_dirt
from inspector.vision.kernels.quantiles import median, quantile

_LEAST_TOLERANCE_GREY = 2.0
_TOLERANCE_PER_MOTTLE = 2.5  # times what nine cells in ten of the border stay within
_ROLLER_SLACK_ROWS = 2  # rollers are never quite square to the cameras
_MOST_ASKEW_ROWS = 16
_ROLLER_SPREADS = 2  # both borders vary alike by this many times what they differ by
_MOST_BLIND_SHARE = 0.8
_SCUFF_SHARE = 0.08
_PLAIN_SHARE = 0.35  # of the board's contrast: less may be a shadow or dirt
_SAME_BELT_SHARE = 0.2  # by which the light may differ between two sides
_DARK_SPREAD_GREY = 20
_SEARCH_ROWS = 32
# A smaller rectangle in an image is as likely to be a patch on a board that fills the frame.
_LEAST_BOARD_SHARE, _LEAST_ENDLESS_SHARE = 0.2, 0.4
_PLANK_SPAN, _LEAST_BOARD_PX = 0.85, 48


@dataclass(frozen=True)
class Surround:
    """The belt's grey at a pixel is its row's value times its column's. Rollers and a splice lie
    across the rows; worn tracks and uneven light run along the columns.
    """

    rows: Floats
    columns: Floats
    all_round: bool  # or else it was read from two opposite borders alone
    slack_rows: int = _ROLLER_SLACK_ROWS  # by which a roller may lie off, towards the borders
    scuff_share: float = 0.0  # by which a roller's middle may differ from its ends

    @property
    def banded(self) -> bool:
        """As by a white belt in a dark frame, but also by an endless plank on a dark belt."""
        return bool(self.columns.max() > 2 * self.columns.min())

    @property
    def dark(self) -> bool:
        """Beside the board, that is."""
        return bool(quantile(self.rows, 0.9) * median(self.columns) <= BELT_MAX_GREY)

    def turned(self) -> tuple[tuple[Floats, Floats], ...]:
        """The factors by line and by depth, for each of `turned_views`."""
        rows, columns = self.rows, self.columns
        return (rows, columns), (rows, columns[::-1]), (columns, rows), (columns, rows[::-1])


@dataclass(frozen=True)
class Candidate:
    """Something about as large as a board that differs from the belt. Its edges are untested."""

    surround: Surround
    sides: dict[int, Side]  # all four; where the frame cuts it, the frame's
    cell_px: int
    grey: float
    tolerance_grey: float  # the bare belt stays within this of what is expected
    faint: bool  # it differs too little to be followed
    from_the_line: bool
    blind_px: int  # the most rows on end in which it has the grey of a roller


def filled_rows(image: Image) -> int:
    """The line leaves the rows past a board's margin blank."""
    some = image[:, :: max(image.shape[1] // 8, 1)]
    if some[-1].any():
        return len(image)
    first = _SEARCH_ROWS * int(np.flatnonzero(some[::_SEARCH_ROWS].max(axis=1)).max(initial=0))
    return first + int(np.flatnonzero(some[first:][:_SEARCH_ROWS].max(axis=1)).max(initial=-1)) + 1


def on_plain_dark_belt(image: Image) -> bool:
    """Whether all borders show one dark belt, on which only plainly brighter things lie."""
    step = max(min(image.shape) // 24, 1)
    some = cv2.medianBlur(np.ascontiguousarray(image[1::step, 1::step]), 3)
    borders = image[1::step, 1], image[1::step, -2], image[1, 1::step], image[-2, 1::step]
    greys = np.sort(np.concatenate(borders)).tolist()
    low, grey, high = (greys[len(greys) * tenths // 10] for tenths in (1, 5, 9))
    if high > BELT_MAX_GREY or high - low > _DARK_SPREAD_GREY:
        return False
    unlike = (some < low - 1) | (some > high + 1)
    return bool(np.count_nonzero(some > grey + 3 * LEAST_STEP_GREY) > 0.6 * unlike.sum())


def candidates(image: Image, from_the_line: bool) -> Iterator[Candidate]:
    """The likeliest first. An image from the line is known to have belt round its board."""
    cell_px = int(np.clip(min(image.shape) // 100, 4, 16))
    cells = _cells(image, cell_px)
    beside = _read_beside(image)
    yield from _standing_out(cells, cell_px, _with_ends(image, beside), from_the_line)
    if from_the_line:
        return
    if _may_be_one_belt(beside):
        yield from _standing_out(cells, cell_px, beside, False)
    if _may_be_one_belt(above := _read_beside(image.T)):
        yield from _standing_out(cells, cell_px, Surround(above.columns, above.rows, False), False)


def _cells(image: Image, cell_px: int) -> Floats:
    """One row of each cell, so that rollers are not blurred, averaged across the cell."""
    rows, columns = (size // cell_px for size in image.shape)
    some = image[cell_px // 2 :: cell_px][:rows, : columns * cell_px]
    return cv2.resize(some, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)


def _read_beside(image: Image) -> Surround:
    left, right = border_greys(image)
    gains = np.maximum([np.mean(left), np.mean(right)], 1)
    gains /= gains.mean()
    left, right = left / gains[0], right / gains[1]
    rows = agreed_greys(left, right, median(left + right) / 2)
    columns = np.linspace(gains[0], gains[1], image.shape[1], dtype=np.float32)
    both = (left + right) / 2
    if both.std() < _ROLLER_SPREADS * max(float((left - right).std()), 1):
        return Surround(rows, columns, False)
    slope = np.gradient(both)
    askew_rows = min(abs(float((left - right) @ slope / (slope @ slope))), _MOST_ASKEW_ROWS)
    return Surround(both, columns, False, _ROLLER_SLACK_ROWS + int(askew_rows * 0.75), _SCUFF_SHARE)


def _with_ends(image: Image, beside: Surround) -> Surround:
    first, last = border_greys(image.T)
    greys = (max(each[0], 1) for each in border_greys(beside.rows[None]))
    columns = agreed_greys(first / next(greys), last / next(greys), beside.columns)
    return replace(beside, columns=columns, all_round=True)


def _may_be_one_belt(beside: Surround) -> bool:
    """A dark one is left to `find_silhouette`, which also follows rounded and waney edges."""
    alike = abs(beside.columns[0] - beside.columns[-1]) <= _SAME_BELT_SHARE
    return bool(alike and not beside.dark)


def _standing_out(
    cells: Floats, cell_px: int, surround: Surround, from_the_line: bool
) -> Iterator[Candidate]:
    low, high = _expected(surround, cell_px, cells.shape)
    beyond = cv2.medianBlur(np.maximum(np.maximum(low - cells, cells - high), 0), 3)
    rims = beyond[:, 0], beyond[:, -1], beyond[0], beyond[-1]
    mottles = sorted(float(np.sort(rim)[len(rim) * 9 // 10]) for rim in rims)
    mottle = mottles[2 if surround.all_round else 1]  # the other borders may cut the board
    tolerance = max(_LEAST_TOLERANCE_GREY, _TOLERANCE_PER_MOTTLE * mottle)
    least = _LEAST_BOARD_SHARE if surround.all_round else _LEAST_ENDLESS_SHARE

    def candidate(
        board: Image, grey: float, blind_px: int = 0, faint: bool = False
    ) -> Iterator[Candidate]:
        _, _, width, length = cv2.boundingRect(board)
        if min(width, length) * cell_px < _LEAST_BOARD_PX:
            return
        plank = surround.all_round and length >= _PLANK_SPAN * len(board)
        large = np.count_nonzero(board) >= least * board.size or plank
        if (large or from_the_line) and len(sides := _sides(board, cell_px)) == 4:
            yield Candidate(
                surround, sides, cell_px, grey, tolerance, faint, from_the_line, blind_px
            )

    clear = max(tolerance, LEAST_STEP_GREY - 1)
    # A roller is mottled, and the dark between two is not.
    limits = np.maximum(
        tolerance * np.clip(high / high.max(initial=1), 1 / 3, 1), LEAST_STEP_GREY - 1
    )
    limits = np.maximum(limits, surround.scuff_share * high)
    if (unlike := large_pieces(beyond > limits)).any():
        grey = float(median(cells[::2, ::2][unlike[::2, ::2] > 0]))
        contrast = np.maximum(low - grey, grey - high)
        blind = contrast < 1.5 * limits
        blind &= blind.mean(axis=0) < _MOST_BLIND_SHARE  # that is a faint board on a plain belt
        runs = np.diff(np.flatnonzero(np.r_[True, ~blind[:, blind.shape[1] // 2], True])) - 1
        blind_px = int(runs.max()) * cell_px
        plain = large_pieces(_bridged(beyond > np.maximum(limits, _PLAIN_SHARE * contrast), blind))
        if plain.any():
            # A part of the board that is nearly the belt's grey must not be left out.
            whole = without_dirt(large_pieces(_bridged(beyond > limits, blind)) | plain, plain)
            yield from candidate(whole, grey, blind_px)
            if not np.array_equal(whole, plain):
                yield from candidate(plain, grey, blind_px)
    if tolerance < clear and surround.all_round and not surround.banded:
        yield from candidate(large_pieces(beyond > tolerance), 0.0, faint=True)


def _expected(surround: Surround, cell_px: int, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The least and the most that the belt shows in each cell."""
    near = np.ones((1, 2 * surround.slack_rows + 1), np.uint8)
    columns = surround.columns[: shape[1] * cell_px].reshape(-1, cell_px).mean(axis=1)
    low, high = (
        np.outer(bound(surround.rows[None], near)[0, cell_px // 2 :: cell_px][: shape[0]], columns)
        for bound in (cv2.erode, cv2.dilate)
    )
    return low, high


def _bridged(unlike: Image, blind: Image) -> Image:
    """Where a roller has the board's own grey, the board before it or after it may go on."""
    if not blind.any():
        return unlike
    rows = np.arange(len(unlike), dtype=np.int16)[:, None]
    seeing = unlike | ~blind
    before = np.maximum.accumulate(np.where(seeing, rows, 0), axis=0)
    after = np.minimum.accumulate(np.where(seeing, rows, rows[-1])[::-1], axis=0)[::-1]
    return np.asarray(np.take_along_axis(unlike, before, 0) | np.take_along_axis(unlike, after, 0))


def _sides(board: Image, cell_px: int) -> dict[int, Side]:
    """With a rim of belt added, since a cell may be wider than the belt that shows."""
    return {
        name: Side(side.inward, side.offset_px - cell_px * float(side.inward.sum()))
        for name, side in fit_sides(np.pad(board, 1), cell_px).items()
    }
