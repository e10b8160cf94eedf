"""Find some rows of a frame again in what was seen before, by the surface's own detail."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints, plain
from inspector.runtime.compiling import kernel

LEAST_ROWS = 8  # in common, for a match

_BIN_PX = 2
_LIGHT_BINS = 9  # what is wider than this across the belt may be the light, or a row's noise
_STEP_ROWS = 4, 8  # for a short overlap and a long one: smooth grain changes little in fewer
_LONG_ROWS = 40
_LEAST_CHANGES = 4  # rows of them in common
_NOISE_ROWS = 2  # resampling spreads a pixel's noise over fewer rows than this
_LAGS, _SAMPLE_BINS = 4, 512
_SURE_SIGMAS = 3.0  # above the best that chance gives among the places tried
_CLEAR_SIGMAS = 11.0
_RIVAL_SIGMAS = 0.7
_RIVAL_MISFIT = 10  # a place that leaves this many times more unexplained is no rival
_PEAK_SHARE = 0.6  # of the best correlation: the edge of its peak, and the least for a rival
_GRAIN_SHARE = 0.75  # of the correlation between neighbouring rows
_AS_GOOD_SIGMAS = 4.0
_SIDEWAYS_BINS = 5  # an uncalibrated camera that is turned by half a degree needs four
_DETAIL_CORRELATION = 0.08  # resampled noise stays under this
_OTHER_GREY, _OTHER_SHARE, _OTHER_PX = 8, 0.06, 4  # more than noise and uneven light explain
_SLACK_PX = 9, 4 * _SIDEWAYS_BINS + 1  # along the belt and across it


class Match(NamedTuple):
    row: int  # of what was seen before, at which the probe's first row lies
    unique: bool  # it fits nowhere else
    sharp: bool  # it fits worse before and after, so its best place is not out of reach
    clear: bool  # a surface that matches this well does not fail to by chance


class _Fits(NamedTuple):
    """For each row at which the probe might lie."""

    correlations: Floats
    errors: Floats  # standard errors of those, where the two have nothing in common


def find(
    probe: Image,
    seen: Image,
    columns: Sequence[Ints],
    expected_rows: Sequence[int] = (),
    sideways: Sequence[Ints] = (),
) -> Match | None:
    """Where `probe` lies in `seen`, whose end it may overhang. None if nowhere beyond chance.

    Each set of `columns` is tried in turn, and then each of `sideways` with some play across the
    belt. The first of `expected_rows` that fits as well as any other row is preferred, so that
    noise does not move a steady belt's seams.
    """
    if min(len(probe), len(seen)) < LEAST_ROWS:
        return None
    step, doubtful = _step_rows(min(len(probe), len(seen))), None
    for sets, play in (columns, 0), (sideways, _SIDEWAYS_BINS):
        for some in filter(_wide_enough, sets):
            ours, theirs = _changes(probe, some, step), _changes(seen, some, step)
            least = _PEAK_SHARE * _smoothness(ours)
            match = _best(_fits(ours, theirs, play), 2 * play + 1, least, expected_rows)
            if match and not _same_grain(probe, seen[match.row :], some, play):
                continue
            if match and match.unique and match.sharp:
                return match
            doubtful = doubtful or match
    return doubtful


def has_detail(pixels: Image, columns: Ints) -> bool:
    """Whether these rows would surely be found again. Neighbouring rows show that by resembling
    each other, as noise does not. Finer detail cannot be told from noise in a single frame.
    """
    if len(pixels) < LEAST_ROWS or not _wide_enough(columns):
        return False
    changes = _changes(pixels, columns, _step_rows(len(pixels)))
    error = math.sqrt(_alike(changes) / changes.size)
    return _smoothness(changes) > max(_DETAIL_CORRELATION, _CLEAR_SIGMAS * error)


def resemble(one: Image, other: Image, columns: Ints) -> bool:
    """Whether these are the same rows, and not from far apart. That takes less detail than a
    search, in which chance has many tries, but says little about a slip of some rows.
    """
    if len(one) < LEAST_ROWS or not _wide_enough(columns):
        return False
    details = (_across(each, columns) for each in (one, other))
    ours, theirs = (_limited(each - each.mean(axis=0)) for each in details)
    correlations, errors = _fits(ours, theirs, 0)
    least = max(_SURE_SIGMAS * errors[0], _PEAK_SHARE * _smoothness(ours))
    return bool(correlations[0] >= least) and _same_grain(one, other, columns, 0)


def differ(one: Image, other: Image) -> bool:
    """Whether either shows something that the other does not show near the same place."""
    if not one.size:
        return False
    near = np.ones(_SLACK_PX, np.uint8)
    one, other = (np.asarray(cv2.medianBlur(each, 3)) for each in (one, other))
    for shown, around in (one, other), (other, one):
        beyond = cv2.max(
            cv2.subtract(shown, cv2.dilate(around, near)),
            cv2.subtract(cv2.erode(around, near), shown),
        )
        allowed = cv2.convertScaleAbs(around, alpha=_OTHER_SHARE, beta=_OTHER_GREY)
        # What lies on the first or last rows may be just outside the other.
        if np.count_nonzero((beyond > allowed)[2:-2]) >= _OTHER_PX:
            return True
    return False


def _wide_enough(columns: Ints) -> bool:
    return len(columns) >= 2 * _BIN_PX * _LIGHT_BINS


def _step_rows(rows: int) -> int:
    return _STEP_ROWS[1] if rows >= _LONG_ROWS else _STEP_ROWS[0]


def _across(pixels: Image, columns: Ints) -> Floats:
    """The fine detail across the belt, without the light and the noise that whole rows share."""
    return _fine_detail(plain(pixels), plain(columns))


@kernel
def _fine_detail(pixels: Image, columns: Ints) -> Floats:
    bins, half = len(columns) // _BIN_PX, _LIGHT_BINS // 2
    detail, binned = np.empty((len(pixels), bins), np.float32), np.empty(bins + 2 * half, np.int16)
    for y in range(len(pixels)):
        row = pixels[y]
        for x in range(bins):
            pair = np.uint64(columns[_BIN_PX * x]), np.uint64(columns[_BIN_PX * x + 1])
            binned[x + half] = row[pair[0]] + row[pair[1]]
        for x in range(1, half + 1):  # mirrored
            binned[half - x] = binned[half + x]
            binned[half + bins - 1 + x] = binned[half + bins - 1 - x]
        for x in range(bins):
            light = np.int16(0)
            for near in range(_LIGHT_BINS):
                light = np.int16(light + binned[x + near])
            excess = np.int16(_LIGHT_BINS * binned[x + half] - light)
            detail[y, x] = np.float32(excess) * np.float32(1 / _LIGHT_BINS)
    return detail


def _changes(pixels: Image, columns: Ints, step: int) -> Floats:
    """Over `step` rows, so without straight grain and a sensor's stripes, which fit at any row."""
    detail = _across(pixels, columns)
    return _limited(detail[step:] - detail[:-step])


def _limited(detail: Floats) -> Floats:
    """So that a board's side or a hot pixel counts for no more than any other place."""
    sample = np.abs(detail[:: max(len(detail) // 8, 1), ::3])
    most = max(2 * float(np.median(sample)), 1.0)
    return np.asarray(detail.clip(-most, most))


def _same_grain(probe: Image, seen: Image, columns: Ints, play: int) -> bool:
    """Embossing and planer marks repeat along a board, but over other grain."""
    rows = min(len(probe), len(seen), 2 * LEAST_ROWS)
    ours, theirs = (_limited(_across(each[:rows], columns)) for each in (probe, seen))
    return bool(_fits(ours, theirs, play).correlations[0] >= _GRAIN_SHARE * _smoothness(ours))


def _fits(probe: Floats, seen: Floats, play: int) -> _Fits:
    rows, places = len(probe), len(seen) - _LEAST_CHANGES + 1
    probe = probe[:, play : probe.shape[1] - play]
    width = probe.shape[1]
    sums = np.full(places, -np.inf)
    products = np.zeros((rows, len(seen) + rows + 1), np.float32)
    for left in range(2 * play + 1):
        products[:, : len(seen)] = probe @ seen[:, left : left + width].T
        diagonals = np.lib.stride_tricks.sliding_window_view(products.ravel(), places)
        sums = np.maximum(sums, diagonals[:: products.shape[1] + 1][:rows].sum(axis=0))
    first = np.arange(places)
    common = np.minimum(rows, len(seen) - first)
    ours, theirs = (_energy_before(each) for each in (probe, seen[:, play : play + width]))
    energy = np.sqrt(ours[common] * (theirs[first + common] - theirs[first]))
    return _Fits(sums / np.maximum(energy, 1.0), np.sqrt(_alike(probe) / (common * width)))


def _energy_before(detail: Floats) -> Floats:
    return np.append(0, np.einsum("yx,yx->y", detail, detail).cumsum(dtype=np.float64))


@kernel
def _resemblance(detail: Floats, columns: int, down: int, right: int) -> float:
    """The correlation of each value in the first `columns` with the one this much further on."""
    both = ours = theirs = 0.0
    for y in range(len(detail) - down):
        before, after = detail[y], detail[y + down, right:]
        row_both = row_ours = row_theirs = np.float32(0)
        for x in range(columns - right):
            row_both += before[x] * after[x]
            row_ours += before[x] * before[x]
            row_theirs += after[x] * after[x]
        both, ours = both + float(row_both), ours + float(row_ours)
        theirs += float(row_theirs)
    return both / max(math.sqrt(ours * theirs), 1.0)


def _smoothness(detail: Floats) -> float:
    """The same rows, seen twice, resemble each other at least this much."""
    return _resemblance(detail, detail.shape[1], _NOISE_ROWS, 0)


def _alike(detail: Floats) -> float:
    """How many neighbouring values count as one independent sample (Bartlett's formula)."""
    sample = np.ascontiguousarray(detail[:, :_SAMPLE_BINS])
    rows, columns = sample.shape
    downs = [(lag, 0) for lag in range(1, min(_STEP_ROWS[1] + 1, rows - 2))]
    rights = [(0, lag) for lag in range(1, min(_LAGS, columns - 2))]
    return math.prod(
        1 + 2 * sum(_resemblance(sample, columns, *lag) ** 2 for lag in lags)
        for lags in (downs, rights)
    )


def _best(fits: _Fits, tries: int, least: float, expected_rows: Sequence[int]) -> Match | None:
    correlations, errors = fits
    sigmas = correlations / errors
    row, chance = int(sigmas.argmax()), math.sqrt(2 * math.log(len(sigmas) * tries))
    if sigmas[row] < chance + _SURE_SIGMAS or correlations[row] < least:
        return None
    high = correlations > _PEAK_SHARE * correlations[row]
    peaks = np.cumsum(~high)
    peak = high & (peaks == peaks[row])
    misfit = max(1 - correlations[row], 1e-4)
    rivals = high & (sigmas > chance + _RIVAL_SIGMAS) & (1 - correlations <= _RIVAL_MISFIT * misfit)
    # Noise can end a broad peak early, so more places after it must fit worse.
    sharp = not peak[0] and not peak[-min(int(peak.sum()), _LEAST_CHANGES) :].any()
    unique, clear = not (rivals & ~peak).any(), bool(sigmas[row] >= _CLEAR_SIGMAS)
    if not clear and not (unique and sharp):  # grain that runs askew fits faintly everywhere
        return None
    doubt = _AS_GOOD_SIGMAS * errors[row] * misfit
    fitting = np.flatnonzero(correlations >= max(correlations[row] - doubt, correlations[row] / 3))
    chosen = next((each for each in expected_rows if each in fitting), row)
    return Match(chosen, unique, sharp, clear)
