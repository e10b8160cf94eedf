"""Join each strip to the last by their overlap, so that each row of the belt is passed on once."""

import statistics
from collections import deque
from dataclasses import replace

import numpy as np

from inspector.acquisition.assembly.empty_view import EmptyView
from inspector.acquisition.assembly.overlap import (
    LEAST_ROWS,
    Match,
    differ,
    find,
    has_detail,
    resemble,
)
from inspector.acquisition.assembly.strips import Row, Seam, Strip
from inspector.config import DEFAULT_IMAGE_ROWS, Settings
from inspector.runtime.arrays import Flags, Image, Ints

_STEADY = 1.4  # the longest of the last three intervals to the shortest; a lost trigger makes it 2
_SAME_SHIFT_ROWS = 8
_SHIFTS = 5  # their median is assumed where none can be measured
_SEARCHED_PX = 1024  # of the width, in a search along a whole board
_SEARCHED_RUN_PX = 64
_MOST_IMAGES_BACK = 2  # a belt that backs up further shows boards that count as new
_HIDDEN_ROWS = 24  # of a board's end, by a roller of its own grey


class Stitcher:
    """Takes every strip in order. A shift is the rows by which the belt went further than a strip.

    A strip comes back with what its seam shows, and with just the rows that are new. While the
    belt is behind the furthest place that it has reached, there are none.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._strip_rows = settings, settings.cameras.strip_rows
        self.empty_view = EmptyView(settings)
        self._longest_rows = DEFAULT_IMAGE_ROWS  # or those of a longer board, once one has come
        self._seen: deque[Image] = deque()
        self._covered: Flags = np.empty(0, np.bool_)  # which of those rows show a board
        self._times_s: deque[float] = deque(maxlen=4)
        self._shifts = deque([0] * _SHIFTS, _SHIFTS)  # as last measured
        self._last_seam: Seam | None = None
        self._strips_behind = 0  # since the belt may have begun to back up

    def join(self, strip: Strip) -> Strip:
        self._times_s.append(strip.exposed_s)
        strip = replace(strip, cover=self.empty_view.look(strip))
        if strip.faults or not self._seen:  # a board on such a seam has its fault already
            self._seen, self._strips_behind = deque([] if strip.faults else [strip.pixels]), 0
            self._covered = _frame_covered(strip)[len(strip.overlap) :][: sum(map(len, self._seen))]
            return strip
        if self._strips_behind:
            return self._catch_up(strip)
        if not self._covered[-1] and not _frame_covered(strip)[: max(len(strip.overlap), 1)].any():
            return self._pass_on(strip, 0, Seam.BARE)
        last_shift = self._shifts[-1]
        tail = self._last_rows(2 * self._settings.cameras.strip_overlap_px - min(last_shift, 0))
        level = len(tail) - len(strip.overlap)  # where the overlap lies in the tail at no shift
        match = self._find_near(strip, tail, [level, level + last_shift])
        if match is None:
            return self._unmatched(strip, tail)
        shift = match.row - level
        as_before = self._steady and abs(shift - last_shift) <= _SAME_SHIFT_ROWS
        if not match.unique or (not as_before and self._repeats(strip, shift)):
            if shift in (0, last_shift):
                return self._pass_on(strip, shift, Seam.ALIKE if self._steady else Seam.DOUBTFUL)
        elif match.sharp:
            return self._matched(strip, shift, match.clear)
        elif shift in (0, last_shift):
            return self._pass_on(strip, shift, Seam.ALIKE)
        return self._unmatched(strip, tail)

    @property
    def travel_share(self) -> float:
        """How far the belt has lately gone for each strip, as a share of one."""
        return 1 + max(statistics.median_low(self._shifts) / self._strip_rows, -0.9)

    @property
    def _kept_rows(self) -> int:
        return _MOST_IMAGES_BACK * min(self._longest_rows, self._settings.image.rows)

    @property
    def _steady(self) -> bool:
        """There was no time for a trigger to be lost, even on a ramp, or for the belt to turn."""
        intervals_s = np.diff(self._times_s)
        return bool(intervals_s.max() <= _STEADY * intervals_s.min())

    def _unmatched(self, strip: Strip, tail: Image) -> Strip:
        overlap = strip.overlap
        before = _last_rows_on_board(self._tail_covered(tail))
        after = _last_rows_on_board(_frame_covered(strip)[: len(overlap)])
        usual_shift = statistics.median_low(self._shifts)
        hidden = self.empty_view.rollers and abs(after - before - usual_shift) <= _HIDDEN_ROWS
        shift = usual_shift if hidden else after - before
        if after < len(overlap) and before == 0:
            return self._pass_on(strip, shift, Seam.BARE)
        both_show_the_edge = 0 < after < len(overlap) and before < len(tail)
        if both_show_the_edge and not self._differ(strip, tail, shift):
            return self._pass_on(strip, shift, Seam.FAINT)
        seam = self._compare(strip, tail, usual_shift)
        # On a surface that is plain throughout, a search at every seam would be time wasted.
        searched = seam is not Seam.ALIKE and not (seam is self._last_seam is Seam.PLAIN)
        if searched and (found := self._find_far(strip, self._rows_within_reach())):
            if not self._steady or found.row < -self._strip_rows // 2:
                return self._resume(strip, found.row)
            if found.unique and found.sharp and not self._repeats(strip, found.row):
                return self._matched(strip, found.row, found.clear)
        if seam is Seam.BROKEN and not _shows_a_board(strip):
            return self._catch_up(strip)
        return self._pass_on(strip, usual_shift, seam)

    def _differ(self, strip: Strip, tail: Image, shift: int) -> bool:
        ours, theirs = _common_rows(strip.overlap, tail, shift)
        if not self.empty_view.rollers or not len(ours):
            return differ(ours, theirs)
        # The two frames show the same place of the board over different rollers.
        covered = _frame_covered(strip)[: len(strip.overlap)], self._tail_covered(tail)
        if np.count_nonzero(np.not_equal(*_common_rows(*covered, shift))) > 2 * _HIDDEN_ROWS:
            return True
        board = ~np.logical_or(*map(self.empty_view.may_show_rollers, (ours, theirs)))
        return differ(ours * board, theirs * board)

    def _compare(self, strip: Strip, tail: Image, shift: int) -> Seam:
        """For rows that should be the same, though the search did not find them so."""
        if self._differ(strip, tail, shift):
            return Seam.BROKEN
        board = self.empty_view.board_columns(_common_rows(strip.overlap, tail, shift)[0])
        ours, theirs = _common_rows(*self._travelling(strip, tail), shift)
        if has_detail(ours, board):
            return Seam.DOUBTFUL
        if resemble(ours, theirs, board):
            return Seam.ALIKE
        return Seam.PLAIN if self._steady else Seam.DOUBTFUL

    def _catch_up(self, strip: Strip) -> Strip:
        """Rows that were seen before are dropped, or their board would get a second verdict."""
        # Boards with one print look alike, so this must end even if they go on being found.
        if self._strips_behind * self._strip_rows <= 2 * self._kept_rows:
            if not _shows_a_board(strip):
                # It may lie before the board or after it. The verdict must not wait to see which.
                self._strips_behind += 1
                return replace(strip, seam=Seam.BROKEN)
            if found := self._find_far(strip, self._kept_rows):
                return self._resume(strip, found.row)
        return self._pass_on(strip, len(strip.overlap), Seam.BROKEN)

    def _resume(self, strip: Strip, shift: int) -> Strip:
        if shift > -self._strip_rows:
            return self._pass_on(strip, shift, Seam.RESUMED)
        self._strips_behind += 1
        return replace(strip, pixels=strip.pixels[:0], shift_rows=-self._strip_rows)

    def _matched(self, strip: Strip, shift: int, clear: bool) -> Strip:
        self._shifts.append(shift)
        return self._pass_on(strip, shift, Seam.MATCHED if clear else Seam.FAINT)

    def _pass_on(self, strip: Strip, shift: int, seam: Seam) -> Strip:
        shift = min(max(shift, 1 - self._strip_rows), len(strip.overlap))
        pixels, self._last_seam, self._strips_behind = _new_rows(strip, shift), seam, 0
        self._seen.append(pixels)
        while sum(map(len, self._seen)) - len(self._seen[0]) >= self._kept_rows:
            self._seen.popleft()
        covered = np.append(self._covered, strip.last_rows(len(pixels)) == Row.BOARD)
        self._covered = covered[-sum(map(len, self._seen)) :]
        if self._covered[-1]:
            self._longest_rows = max(self._longest_rows, self._rows_since_leading_edge())
        return replace(strip, pixels=pixels, shift_rows=shift, seam=seam)

    def _find_near(self, strip: Strip, tail: Image, expected_rows: list[int]) -> Match | None:
        if len(strip.overlap) < LEAST_ROWS:
            return None
        cameras, board = self._settings.cameras, self.empty_view.board_columns(strip.overlap)
        bands = map(cameras.band, range(cameras.count))
        own = (board[(band.start <= board) & (board < band.stop)] for band in bands)
        # A lens distorts least in the middle. The belt's own texture counts too, but comes second,
        # since its noise would drown a narrow board.
        middles = [each[len(each) // 4 : len(each) - len(each) // 4] for each in own]
        columns = [board] if self.empty_view.rollers else [board, np.arange(tail.shape[1])]
        return find(*self._travelling(strip, tail), columns, expected_rows, middles)

    def _travelling(self, strip: Strip, tail: Image) -> tuple[Image, Image]:
        """The overlap and the tail, without rows of rollers: one of those matches any other."""
        if not self.empty_view.rollers:
            return strip.overlap, tail
        covered = _frame_covered(strip)[: len(strip.overlap), None]
        return strip.overlap * covered, tail * self._tail_covered(tail)[:, None]

    def _tail_covered(self, tail: Image) -> Flags:
        return self._covered[len(self._covered) - len(tail) :]

    def _find_far(self, strip: Strip, rows: int) -> Match | None:
        """Look for the frame's first stretch of board in the last `rows`. Its row is the shift."""
        frame = _new_rows(strip, len(strip.overlap))
        height = self._settings.cameras.strip_overlap_px
        covered = np.flatnonzero(_frame_covered(strip))
        if not covered.size or height < LEAST_ROWS:
            return None
        first = min(int(covered[0]), len(frame) - height)
        probe, seen = frame[first : first + height], self._last_rows(rows)
        match = find(probe, seen, [self._searched_columns(probe)])
        return match and match._replace(row=match.row - first + len(strip.overlap) - len(seen))

    def _repeats(self, strip: Strip, shift: int) -> bool:
        """Whether the overlap fits elsewhere on this board too, as on a print that repeats."""
        before, after = self._last_rows(self._rows_since_leading_edge()), _new_rows(strip, shift)
        on_board = _last_rows_on_board(strip.last_rows(len(after))[::-1] == Row.BOARD)
        after, near = after[:on_board], self._strip_rows // 2
        columns = [self._searched_columns(strip.overlap)]
        matches = (find(strip.overlap, far, columns) for far in (before[:-near], after[near:]))
        return any(match and match.clear for match in matches)  # straight grain fits faintly

    def _searched_columns(self, probe: Image) -> Ints:
        board = self.empty_view.board_columns(probe)
        every = -(-len(board) // _SEARCHED_PX) or 1
        return np.asarray(board[np.arange(len(board)) // _SEARCHED_RUN_PX % every == 0])

    def _rows_since_leading_edge(self) -> int:
        """With a margin before it."""
        covered = self._covered
        rows, margin = np.flatnonzero(covered), self._settings.image.margin_px
        edges = rows[np.diff(rows, prepend=-margin - 1) > margin]
        return margin + (len(covered) - int(edges[-1]) if edges.size else 0)

    def _rows_within_reach(self) -> int:
        """This board, and as far as the belt can back up from one trigger to the next. An earlier
        board with the same print must not be taken for this one.
        """
        return max(self._rows_since_leading_edge(), 2 * self._settings.cameras.height_px)

    def _last_rows(self, count: int) -> Image:
        pieces = [self._seen[-1][:0]]
        for piece in reversed(self._seen):
            if count > 0:
                pieces.insert(0, piece[-count:])
            count -= len(piece)
        return np.vstack(pieces)


def _frame_covered(strip: Strip) -> Flags:
    """Which rows of the overlap, and then of the strip, show a board."""
    return np.asarray(strip.last_rows(len(strip.overlap) + len(strip.pixels)) == Row.BOARD)


def _shows_a_board(strip: Strip) -> bool:
    return bool(_frame_covered(strip)[len(strip.overlap) :].any())


def _last_rows_on_board(covered: Flags) -> int:
    return int(np.argmin(np.append(covered[::-1], False)))


def _new_rows(strip: Strip, shift: int) -> Image:
    if shift <= 0:
        return strip.pixels[-shift:]
    return np.vstack([strip.overlap[-shift:], strip.pixels])


def _common_rows(overlap: Image, tail: Image, shift: int) -> tuple[Image, Image]:
    """The rows of each that show the same place, if the belt moved by this shift."""
    start = len(tail) - len(overlap) + shift
    ours, theirs = overlap[max(-start, 0) :], tail[max(start, 0) :]
    return ours[: len(theirs)], theirs[: len(ours)]
