"""What the cameras see with no board under them, learnt as the line runs; and which rows differ.

Belt shows beside the widest board, so each row's two ends give that row's grey, be it on a roller,
on a splice or in dimmer light. What is learnt is how that grey varies across the view, and how
mottled it is. A board differs from that, and has sides: dirt and shadows fade out instead.
"""

from collections import deque
from itertools import compress

import cv2
import numpy as np

from inspector.acquisition.assembly.side_steps import Steps, side_steps
from inspector.acquisition.assembly.strips import Cover, Row, Strip
from inspector.config import Settings
from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.runtime.compiling import kernel
from inspector.vision.geometry.belt import agreed_greys, border_greys

_BLOCK_PX = 32
_SLACK_ROWS = 4  # rollers and splices are never quite square to the cameras
_CLEAR_ROWS = 16  # between a board and the rows that are learnt from
_LEAST_LEARNT_ROWS = 24
_MEMORY_ROWS = 2000  # of bare belt, after which the older ones count for a third
_MOTTLE_SIGMAS, _TEXTURE_STEPS = 3.5, 1.5
_STEP_SHARE, _FAINT_STEP_GREY = 0.75, 2.5  # of the tolerance; and the least that is no noise
_UNLEARNT_STEPS, _MOST_UNLEARNT_TOLERANCES = 8, 3  # times a row's usual step
_ROLLER_TOLERANCES = 5
_FOREIGN_SHARE = 0.25  # of the belt's grey, and more than a splice or wear is likely to differ
_PATIENCE_IMAGES = 2
_BESIDE_PX = 32  # of a board's side, where its shadow lies on the rollers
_DEEPEST_SHADE = 0.4


class EmptyView:
    """Of one row of cameras. Takes every strip in order."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._least_grey = settings, float(settings.belt.tolerance_grey)
        self._gains = np.ones(settings.cameras.strip_width_px // _BLOCK_PX, np.float32)
        self._ranges: deque[Floats] = deque(maxlen=5)  # each strip's low, usual and high grey
        self._range: Floats = np.full(3, float(settings.belt.grey))
        self._tilt = 0.0  # the left border is lighter than the mean of both by this share
        self._mottle_grey = self._texture_grey = 0.0
        self._learnt_rows = self._rows_since_learning = self._foreign_rows = 0
        self._rails: Flags | None = None  # where the empty view has sharp steps of its own
        self._unchanged: tuple[Floats, int] = self._gains, 0  # a profile, and for how many rows

    @property
    def learnt(self) -> bool:
        """Or else no bare belt has been seen, and the borders are not of the settings' grey."""
        as_set = np.abs(self._range - self._settings.belt.grey).max() <= self._least_grey
        return self.seen_bare or bool(as_set)

    @property
    def seen_bare(self) -> bool:
        return self._learnt_rows > 0

    @property
    def lost(self) -> bool:
        """Whether it is still not learnt, though more than the longest board has passed."""
        return not self.learnt and self._rows_since_learning > self._settings.image.rows

    @property
    def rollers(self) -> bool:
        """Whether the grey varies along the view, by something that does not travel."""
        return bool(self._range[2] - self._range[0] > _ROLLER_TOLERANCES * self._least_grey)

    @property
    def grey(self) -> float:
        return float(self._range[1] * np.median(self._gains))

    @property
    def tolerance_grey(self) -> float:
        return max(self._least_grey, _MOTTLE_SIGMAS * self._mottle_grey)

    def look(self, strip: Strip) -> Cover:
        """For the rows of the overlap and then those of the strip."""
        frame = strip.pixels if strip.frame is None else strip.frame
        blocks = _block_greys(frame)
        if strip.faults:
            return Cover(self._without_cameras(frame, blocks, strip), self.learnt)
        steps = self._steps(frame)
        foreign = self._follow_borders(frame)
        overdue = self._rows_since_learning > _PATIENCE_IMAGES * self._settings.image.rows
        if overdue or not self._learnt_rows:
            self._learn_anew(frame, blocks, steps)
            steps = self._steps(frame)
        greys = self._row_greys(frame)
        beyond = self._beyond(blocks, greys)
        texture = _TEXTURE_STEPS * self._texture_grey
        board = np.count_nonzero(beyond > self.tolerance_grey, axis=1) >= 2
        board &= steps.largest >= max(_STEP_SHARE * self._least_grey, texture)
        faint = np.count_nonzero(beyond > 1, axis=1) >= 2
        faint &= (steps.largest >= max(_FAINT_STEP_GREY, texture)) & (not overdue)
        if self.rollers:  # one of them may have the board's own grey
            board = _closed(board, self._settings.image.margin_px)
        rows = np.select([board, faint, foreign], [Row.BOARD, Row.FAINT, Row.FOREIGN], Row.BARE)
        self._rows_since_learning += len(strip.pixels)
        self._learn(frame, blocks, steps.largest, rows == Row.BARE)
        return Cover(rows, self.learnt)

    def board_columns(self, pixels: Image) -> Ints:
        """In a few rows. On rollers, without the sides, whose steps change with the rollers."""
        greys, gains = self._row_greys(pixels), self._gains_px(pixels)
        if not len(pixels):
            return np.empty(0, np.int64)
        if not self.rollers:
            means = pixels.sum(axis=0, dtype=np.int32) / len(pixels)
            return np.flatnonzero(np.abs(means - greys.mean() * gains) > self.tolerance_grey)
        off_belt = np.abs(pixels - np.outer(greys, gains)).mean(axis=0)
        columns = np.flatnonzero(off_belt > self.tolerance_grey)
        beside_px = min(_BESIDE_PX, len(columns) // 4)
        return columns[beside_px : len(columns) - beside_px]

    def may_show_rollers(self, pixels: Image) -> Flags:
        """Which pixels could be a roller or a gap, in the light or in a board's shadow."""
        greys = np.outer(self._row_greys(pixels), self._gains_px(pixels))
        near = np.ones((2 * _SLACK_ROWS + 1, 1), np.uint8)
        low, high = _DEEPEST_SHADE * cv2.erode(greys, near), cv2.dilate(greys, near)
        within = (pixels >= low - self.tolerance_grey) & (pixels <= high + self.tolerance_grey)
        return cv2.dilate(within.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0

    def _steps(self, frame: Image) -> Steps:
        """A board's side may lie on a seam, so only seams that step by themselves are excused."""
        cameras = self._settings.cameras
        seams_px = [cameras.band(camera).start for camera in range(1, cameras.count)]
        if self.seen_bare:
            blocks = np.array(seams_px, int)[:, None] // _BLOCK_PX + (-1, 1)
            steps = np.ptp(self._gains.take(blocks, mode="clip"), axis=1) * self._range[2]
            seams_px = list(compress(seams_px, steps > _FAINT_STEP_GREY / 2))
        return side_steps(frame, seams_px, self._rails)

    def _gains_px(self, pixels: Image) -> Floats:
        middles = (np.arange(len(self._gains)) + 0.5) * _BLOCK_PX
        return np.interp(np.arange(pixels.shape[1]), middles, self._gains).astype(np.float32)

    def _borders(self, pixels: Image) -> tuple[Floats, Floats]:
        left, right = border_greys(pixels)
        return left / (1 + self._tilt), right / (1 - self._tilt)

    def _row_greys(self, pixels: Image) -> Floats:
        if not len(pixels):
            return np.empty(0, np.float32)
        return agreed_greys(*self._borders(pixels), float(self._range[1]))

    def _beyond(self, blocks: Floats, greys: Floats) -> Floats:
        """By how much each block is lighter or darker than the belt can be there."""
        near = np.ones((2 * _SLACK_ROWS + 1, 1), np.uint8)
        low, high = (bound(greys[:, None], near) * self._gains for bound in (cv2.erode, cv2.dilate))
        return np.asarray(np.maximum(low - blocks, blocks - high))

    def _without_cameras(self, frame: Image, blocks: Floats, strip: Strip) -> Ints:
        """From the bands that are sound, which may show no side of the board."""
        cameras = self._settings.cameras
        seen = np.ones(frame.shape[1], np.bool_)
        for camera in strip.faults:
            seen[cameras.band(camera)] = False
        if borders := [
            each for each, end in zip(self._borders(frame), (0, -1), strict=True) if seen[end]
        ]:
            greys = borders[0].clip(self._range[0], self._range[2])
            beyond = self._beyond(blocks, greys.astype(np.float32))
        else:
            low, _, high = np.outer(self._range, self._gains)
            beyond = np.maximum(low - blocks, blocks - high)
        sound = seen[: blocks.shape[1] * _BLOCK_PX].reshape(-1, _BLOCK_PX).all(axis=1)
        board = np.count_nonzero(beyond[:, sound] > self.tolerance_grey, axis=1) >= 2
        return np.where(board, Row.BOARD, Row.BARE)

    def _follow_borders(self, frame: Image) -> Flags:
        """Which rows have another grey at both ends. One that outlasts any board is the belt's."""
        greys = self._row_greys(frame)
        spare = max(_FOREIGN_SHARE * self._range[1], 2 * self._least_grey)
        foreign = (greys < self._range[0] - spare) | (greys > self._range[2] + spare)
        self._foreign_rows = self._foreign_rows + len(frame) if foreign.any() else 0
        longest_rows = self._settings.image.rows + 4 * len(frame)
        if not self._ranges or self._foreign_rows > longest_rows:
            self._ranges.clear()
            self._foreign_rows, foreign[:] = 0, False
        if not self._foreign_rows:
            self._ranges.append(np.quantile(greys, (0.02, 0.5, 0.98)))
            self._range = np.median(self._ranges, axis=0)
        return np.asarray(foreign)

    def _learn_anew(self, frame: Image, blocks: Floats, steps: Steps) -> None:
        """With nothing to go by, rows without a board's sides are bare. So is a view with sides of
        its own, such as a guide rail's, if an encoder shows that it outlasts any board unchanged.
        """
        most = _MOST_UNLEARNT_TOLERANCES * self._least_grey
        limits = np.clip(_UNLEARNT_STEPS * steps.usual, _STEP_SHARE * self._least_grey, most)
        as_set = np.abs(blocks - self._settings.belt.grey) <= self._least_grey
        bare = (steps.largest < limits) | as_set.all(axis=1)
        profile, (first, rows) = blocks.mean(axis=0), self._unchanged
        same = np.abs(profile - first).max() <= self._least_grey
        self._unchanged = (first, rows + len(frame)) if same else (profile, 0)
        outlasted = self._unchanged[1] > _PATIENCE_IMAGES * self._settings.image.rows
        if outlasted and self._settings.cameras.trigger == "line1" and not self.learnt:
            bare[:], self._rails = True, steps.throughout > _FAINT_STEP_GREY
            steps = self._steps(frame)
        if np.count_nonzero(_well_inside(bare)) >= _LEAST_LEARNT_ROWS:
            self._learnt_rows = 0
            self._learn(frame, blocks, steps.largest, bare)

    def _learn(self, frame: Image, blocks: Floats, steps: Floats, bare: Flags) -> None:
        bare = _well_inside(bare)
        if (count := int(np.count_nonzero(bare))) < _LEAST_LEARNT_ROWS:
            return
        left, right = (np.maximum(each[bare], 1) for each in border_greys(frame))
        blocks, greys = blocks[bare], (left + right) / 2
        self._learnt_rows, self._rows_since_learning = self._learnt_rows + count, 0
        share = min(count / min(self._learnt_rows, _MEMORY_ROWS), 1.0)
        gains = np.maximum(greys @ blocks / (greys @ greys), 0.05)
        self._gains = (self._gains + share * (gains - self._gains)).astype(np.float32)
        self._tilt += share * (float(left.sum() / greys.sum()) - 1 - self._tilt)
        mottle_grey = 1.48 * float(np.median(np.abs(blocks - np.outer(greys, self._gains))[::4]))
        self._mottle_grey += share * (mottle_grey - self._mottle_grey)
        self._texture_grey += share * (float(np.median(steps[bare])) - self._texture_grey)


def _well_inside(rows: Flags) -> Flags:
    near = np.ones((2 * _CLEAR_ROWS + 1, 1), np.uint8)
    return cv2.erode(rows.astype(np.uint8)[:, None], near)[:, 0] > 0


def _closed(rows: Flags, most_rows: int) -> Flags:
    """With each gap of up to `most_rows` filled."""
    at = np.flatnonzero(rows)
    for gap in np.flatnonzero((np.diff(at) > 1) & (np.diff(at) <= most_rows)):
        rows[at[gap] : at[gap + 1]] = True
    return rows


@kernel
def _block_greys(pixels: Image) -> Floats:
    """The mean of each whole block of each row."""
    greys = np.empty((len(pixels), pixels.shape[1] // _BLOCK_PX), np.float32)
    for y in range(len(pixels)):
        for block in range(greys.shape[1]):
            some = pixels[y, block * _BLOCK_PX :]
            total = np.uint16(0)
            for x in range(_BLOCK_PX):
                total = np.uint16(total + some[x])
            greys[y, block] = total / _BLOCK_PX
    return greys
