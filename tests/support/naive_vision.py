"""Slow, plain twins of the kernels in geometry, findings and detectors.

They import nothing from the code that they check, so its constants are written out again here.
"""

import cv2
import numpy as np
from scipy import ndimage


def first_board_pixel(line, start, end, above_grey):
    runs = (at for at in range(start, end - 2) if (line[at : at + 3] > above_grey).all())
    return next(runs, len(line))


def sample(picture, x, y):
    inside = (x >= 0) & (x < picture.shape[1] - 1) & (y >= 0) & (y < len(picture) - 1)
    at = [np.where(inside, y, 0), np.where(inside, x, 0)]
    return np.where(inside, ndimage.map_coordinates(picture.astype(float), at, order=1), np.nan)


def on_surface(row_spans, column_spans):
    inside = np.zeros((len(row_spans), len(column_spans)), bool)
    for y, x in np.ndindex(inside.shape):
        inside[y, x] = x in range(*row_spans[y]) and y in range(*column_spans[x])
    return inside


def reflect(at, first, last):
    """In the span's nearer end, but never past its other end."""
    if first >= last:
        return at
    nearest = np.clip(at, first, last - 1)
    return int(np.clip(2 * nearest - at, first, last - 1))


def mirrored_from(y, x, row_spans, column_spans):
    for _ in range(6):
        moves = [(y, reflect(x, *row_spans[y])), (reflect(y, *column_spans[x]), x)]
        if set(moves) == {(y, x)} and not range(*row_spans[y]):
            moves = [(reflect(y, *column_spans[len(column_spans) // 2]), x)]
        lengths = {to: abs(to[0] - y) + abs(to[1] - x) for to in moves if to != (y, x)}
        y, x = min(lengths, key=lengths.get, default=(y, x))
    return y, x


def mirror_outside(pixels, row_spans, column_spans):
    out = pixels.copy()
    for y, x in np.argwhere(~on_surface(row_spans, column_spans)):
        out[y, x] = pixels[mirrored_from(y, x, row_spans, column_spans)]
    return out


def mirror_row(row, hidden, far):
    """The row with its hidden pixels covered, and their distances from a sound one."""
    out, distances = row.copy(), np.full(len(row), far)
    runs, count = ndimage.label(~hidden)
    for x in np.flatnonzero(hidden) if count else ():
        nearest = min(np.flatnonzero(~hidden), key=lambda at, x=x: abs(at - x))
        run = np.flatnonzero(runs == runs[nearest])
        out[x] = np.pad(row[run], len(row), "symmetric")[len(row) + x - run[0]]
        distances[x] = abs(x - nearest)
    return out, distances


def less_print(pixels, picture, matrix, lights, slack, tone):
    """Of one block; NaN where its source is not in the picture."""
    y, x = np.indices(pixels.shape)
    light = lights[0] + (x * (lights[1] - lights[0]) + y * (lights[2] - lights[0])) / 384
    expected = light * sample(picture, *np.tensordot(matrix, [x, y, np.ones_like(x)], 1))
    off = pixels - np.minimum(expected, 255)
    return np.clip(tone + np.sign(off) * np.maximum(np.abs(off) - slack, 0), 0, 255)


def measure(mask, across, along):
    """Area, box, centre of gravity and the extent in each of eight directions."""
    y, x = np.nonzero(mask)
    if not len(x):
        return 0, (0, 0, 0, 0), (0, 0), 0
    angles = np.arange(8) * np.pi / 8
    extents = [np.ptp(x * across * np.cos(a) + y * along * np.sin(a)) for a in angles]
    box = x.min(), y.min(), x.max() + 1, y.max() + 1
    return (
        len(x),
        box,
        (x.mean() + 0.5, y.mean() + 0.5),
        extents + np.hypot(across * np.cos(angles), along * np.sin(angles)),
    )


def gaussian(rows, variance_floor):
    return rows.mean(axis=0), np.cov(rows.T, bias=True) + np.diag(variance_floor)


def distances_sq(rows, centre, covariance):
    return np.array([(row - centre) @ np.linalg.solve(covariance, row - centre) for row in rows])


def concentrate(rows, subset, size, variance_floor, steps):
    """The subset after its C-steps, and its covariance's log determinant."""
    log_det = np.inf
    for _ in range(steps):
        distances = distances_sq(rows, *gaussian(rows[subset], variance_floor))
        subset = np.isin(np.arange(len(rows)), np.argsort(distances, kind="stable")[:size])
        before, log_det = log_det, np.linalg.slogdet(gaussian(rows[subset], variance_floor)[1])[1]
        if before - log_det < 1e-4:
            break
    return subset, log_det


def enlarged(flags, factor, shape):
    return flags.repeat(factor, 0).repeat(factor, 1)[: shape[0], : shape[1]]


def extreme(image, top, left, side, sign):
    """The first brightest or darkest pixel of the part of a square that is in the image."""
    rows, columns = (
        np.clip(np.arange(first, first + side), 0, size - 1)
        for first, size in zip((top, left), image.shape, strict=True)
    )
    square = sign * image[np.ix_(rows, columns)].astype(int)
    y, x = np.unravel_index(square.argmax(), square.shape)
    return int(rows[y]), int(columns[x])


def credit(marked, over, y, x, reach_px, score, scores):
    for row, column in np.argwhere(marked > over):
        if all(
            (at - reach_px) // 8 <= cell <= (at + reach_px) // 8
            for at, cell in [(y, row), (x, column)]
        ):
            scores[row, column] = max(scores[row, column], score)
            return True
    return False


class Regions:
    """The masks that seeds grow into, with the score and the contrast of each cell."""

    def __init__(self, pyramid, noises, tone, allowed, spans):
        self.pyramid = [level.astype(int) for level in pyramid]
        self.noises, self.tone, self.allowed, self.spans = noises, tone, allowed, spans
        self.surface = on_surface(*spans)
        self.pixels = np.zeros(pyramid[0].shape, bool)
        self.scores, self.contrasts = np.zeros((2, *allowed.shape), np.float32)

    def grow(self, seeds):
        sorted_seeds = sorted(map(self._peak, seeds.tolist()), key=lambda peak: peak[0])
        for doubtful, y, x, contrast, level, sign, on_line, background, score in sorted_seeds:
            at = y << level, x << level
            if doubtful and score <= 1:
                continue
            if doubtful or on_line:
                louder, reach_px = 0 if doubtful else 3 * contrast, 36 if on_line else 12
                if credit(self.contrasts, louder, *at, reach_px << level, score, self.scores):
                    continue
            followed = on_line and level == 0
            own_px = 0 if followed else (4 if on_line else 2) << level
            masked = not followed or self.pixels[at]
            if masked and credit(self.scores, 0, *at, own_px, score, self.scores):
                continue
            level, y, x, contrast = self._sharpest(level, y, x, sign, background, contrast)
            y, x = (at >> level for at in mirrored_from(y << level, x << level, *self.spans))
            rim = sign * background + max(0.42 * contrast, 1.2 * self.noises[level])
            if not doubtful:
                over_tone = sign * (background - self.tone) + contrast
                rim = max(rim, sign * self.tone + 0.42 * over_tone)
            self.spread(level, y, x, sign, rim, score, 0 if doubtful else contrast)

    def _peak(self, seed):
        row, column, side, level, sign, on_line, background, score = seed
        y, x = extreme(self.pyramid[level], row, column, side, sign)
        for _ in range(0 if on_line else 3):
            y, x = extreme(self.pyramid[level], y - 1, x - 1, 3, sign)
        grey = self.pyramid[level][y, x]
        contrast = sign * (grey - background)
        faint = contrast < (3 if on_line else 2) * self.noises[level]
        doubtful = faint or sign * (grey - self.tone) < contrast / 2
        return doubtful, y, x, contrast, level, sign, on_line, background, score

    def _sharpest(self, level, y, x, sign, background, contrast):
        broad = level >= 4
        for finer in reversed(range(level)):
            to = extreme(self.pyramid[finer], 2 * y - 1, 2 * x - 1, 3, sign)
            sharper = sign * (self.pyramid[finer][to] - background)
            sharper = min(sharper, contrast) if broad else sharper
            if sharper < 3 * self.noises[finer]:
                break
            level, (y, x), contrast = finer, to, max(contrast, sharper - self.noises[finer] / 2)
        return level, y, x, contrast

    def spread(self, level, y, x, sign, rim, score, contrast):
        side, (row_spans, column_spans) = 1 << level, self.spans
        free = sign * self.pyramid[level] > rim
        for top, left in np.argwhere(free) * side:
            free[top // side, left // side] = (
                self.allowed[top // 8, left // 8]
                and not self.pixels[top, left]
                and row_spans[top, 0] - side < left < row_spans[top, 1]
                and column_spans[left, 0] - side < top < column_spans[left, 1]
            )
        free[y, x] = True
        labels, _ = ndimage.label(free, np.ones((3, 3)))
        region = labels == labels[y, x]
        blocks = enlarged(region, side, self.pixels.shape)
        self.pixels |= blocks & self.surface
        self.pixels[::side, ::side] |= region
        cells = tuple((np.argwhere(blocks) // 8).T)
        self.scores[cells] = np.maximum(self.scores[cells], score)
        self.contrasts[cells] = np.maximum(self.contrasts[cells], contrast)


def standing_out(window, unknown, tone):
    """Indexed [dark or bright, way, row, column], without a rim of 60 px."""

    def opened(pixels, length_px, axis):
        line = np.ones((1, length_px) if axis else (length_px, 1), np.uint8)
        return cv2.morphologyEx(pixels, cv2.MORPH_OPEN, line)

    found = []
    for light, usual in (255 - window, 255 - tone), (window, tone):
        most, light, ways = (2 * (light.astype(int) - usual)).clip(0), light | unknown, []
        for length_px in 9, 25, 61:
            along, across = (
                np.minimum(light - opened(light, length_px, at), most) for at in (0, 1)
            )
            ways += [across, along, np.minimum(across, along)]
        found.append(ways + [opened(light - opened(light, 5, at), 9, 1 - at) for at in (1, 0)])
    return np.array(found)[..., 60:-60, 60:-60]
