"""Kernels that sum up one small picture. Mirroring the picture changes none of their results."""

import numpy as np

from inspector.runtime.arrays import Floats, Ints
from inspector.runtime.compiling import kernel

ZONES = 4  # the middle, a ring around it, the left and right ends, the top and bottom
RESPONSES = 9
DERIVATIVE_COLUMNS = RESPONSES * (ZONES + 2) + 4
PATCH_PX = 6
_TIE = 1e-4  # so that flat areas get the same codes on every processor


@kernel
def zone_weights(rows: int, columns: int) -> Floats:
    """One row of weights for each zone, which add up to 1."""
    weights = np.zeros((ZONES, rows * columns), np.float32)
    totals = np.full(ZONES, 1e-6, np.float32)
    for y in range(rows):
        down = ((2 * y + 1) / rows - 1) ** 2
        for x in range(columns):
            right = ((2 * x + 1) / columns - 1) ** 2
            zone = 0 if down + right < 0.2 else 1 if down + right < 0.72 else 2 + (right <= down)
            weights[zone, y * columns + x] = 1
            totals[zone] += 1
    for zone in range(ZONES):
        share = np.float32(1 / totals[zone])
        for i in range(rows * columns):
            weights[zone, i] *= share
    return weights


@kernel
def derivatives(smooth: Floats, sigma: float, zones: Floats, out: Floats) -> None:
    """Slopes, ridges, valleys and blobs: their means by zone, peaks and root mean squares; then
    the strongest that run the picture's whole length. `zones` is for the picture less its border.
    """
    rows, columns = smooth.shape[0] - 2, smooth.shape[1] - 2
    maps = np.empty((RESPONSES, rows * columns), np.float32)
    slope, curve, zero = np.float32(sigma / 2), np.float32(sigma * sigma), np.float32(0)
    down_slope, down_curve = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
    across_slope = across_curve = zero
    scratch = np.empty((5, columns), np.float32)
    dx, dy, xx, yy, xy = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for y in range(rows):
        for x in range(columns):
            dx[x] = (smooth[y + 1, x + 2] - smooth[y + 1, x]) * slope
            xx[x] = (
                smooth[y + 1, x + 2]
                + smooth[y + 1, x]
                - smooth[y + 1, x + 1]
                - smooth[y + 1, x + 1]
            ) * curve
            down_slope[x] += dx[x]
            down_curve[x] += xx[x]
        total_slope = total_curve = zero
        for x in range(columns):
            dy[x] = (smooth[y + 2, x + 1] - smooth[y, x + 1]) * slope
            yy[x] = (
                smooth[y + 2, x + 1]
                + smooth[y, x + 1]
                - smooth[y + 1, x + 1]
                - smooth[y + 1, x + 1]
            ) * curve
            xy[x] = (
                (smooth[y + 2, x + 2] + smooth[y, x] - smooth[y + 2, x] - smooth[y, x + 2])
                * slope
                * slope
            )
            total_slope += dy[x]
            total_curve += yy[x]
        across_slope = max(across_slope, abs(total_slope))
        across_curve = max(across_curve, abs(total_curve))
        for part in range(5):
            for x in range(np.uint64(columns)):
                maps[part, np.uint64(y * columns) + x] = scratch[part, x]
    half = np.float32(0.5)
    for i in range(rows * columns):
        a, b, c = maps[2, i], maps[3, i], maps[4, i]
        apart = np.sqrt((a - b) * (a - b) * half * half + c * c)
        maps[5, i], maps[6, i] = -a, -b
        maps[7, i], maps[8, i] = (a + b) * half + apart, (a + b) * half - apart
    for part in range(RESPONSES):
        values, signed = maps[part], part not in (0, 1, 4)
        bits, peak, power = values.view(np.int32), np.int32(0), zero
        for i in range(len(values)):
            values[i] = (values[i] if values[i] > 0 else zero) if signed else abs(values[i])
            power += values[i] * values[i]
        for i in range(len(values)):  # positive floats order as their bits, and those vectorise
            peak = max(peak, bits[i])
        at = part * (ZONES + 2)
        for zone in range(ZONES):
            total = zero
            for i in range(len(values)):
                total += values[i] * zones[zone, i]
            out[at + zone] = total
        bits[0] = peak
        out[at + ZONES], out[at + ZONES + 1] = values[0], np.sqrt(power / len(values))
    ends = out[RESPONSES * (ZONES + 2) :]
    ends[0], ends[1], ends[2], ends[3] = across_slope / columns, across_curve / columns, 0, 0
    for x in range(columns):
        ends[2] = max(ends[2], abs(down_slope[x]) / rows)
        ends[3] = max(ends[3], abs(down_curve[x]) / rows)


@kernel
def pattern_shares(smooth: Floats, radius: int, classes: Ints, out: Floats) -> None:
    """Add the share of each class of 8-point LBP code, with whole-pixel neighbours, to `out`."""
    rows, columns = smooth.shape
    slant, first = round(radius * 0.5**0.5), radius * (columns + 1)
    flat = smooth.reshape(-1)
    centre = flat[first : len(flat) - first]
    codes = np.zeros(len(centre), np.uint8)
    around = radius, slant * (columns + 1), radius * columns, slant * (columns - 1)
    for point in range(4):
        one, other = flat[first + around[point] :], flat[first - around[point] :]
        low, high = np.uint8(1 << point), np.uint8(16 << point)
        for i in range(len(centre)):
            least = centre[i] - np.float32(_TIE)
            codes[i] |= (low if one[i] >= least else np.uint8(0)) | (
                high if other[i] >= least else np.uint8(0)
            )
    counts = np.zeros(256, np.uint32)
    for y in range(rows - 2 * radius):
        for x in range(np.uint64(columns - 2 * radius)):
            counts[codes[np.uint64(y * columns) + x]] += 1
    for code in range(256):
        out[classes[code]] += counts[code] / ((rows - 2 * radius) * (columns - 2 * radius))


@kernel
def patches(picture: Floats, stride: int) -> tuple[Floats, int, int]:
    """Patches on a centred grid, less their means and over their deviations, one to a column."""
    spare_y, spare_x = picture.shape[0] - PATCH_PX, picture.shape[1] - PATCH_PX
    rows, columns = spare_y // stride + 1, spare_x // stride + 1
    out = np.empty((PATCH_PX**2, rows * columns), np.float32)
    mean, power = np.zeros(rows * columns, np.float32), np.zeros(rows * columns, np.float32)
    for at in range(PATCH_PX**2):
        top, left = spare_y % stride // 2 + at // PATCH_PX, spare_x % stride // 2 + at % PATCH_PX
        for y in range(rows):
            for x in range(columns):
                out[at, np.uint64(y * columns + x)] = picture[
                    np.uint64(top + y * stride), np.uint64(left + x * stride)
                ]
        for i in range(len(mean)):
            mean[i] += out[at, i] * np.float32(1 / PATCH_PX**2)
            power[i] += out[at, i] * out[at, i] * np.float32(1 / PATCH_PX**2)
    for i in range(len(mean)):
        power[i] = np.float32(1) / np.sqrt(abs(power[i] - mean[i] * mean[i]) + np.float32(0.03**2))
    for at in range(PATCH_PX**2):
        for i in range(len(mean)):
            out[at, i] = (out[at, i] - mean[i]) * power[i]
    return out, rows, columns


@kernel
def pool_matches(matches: Floats, zones: Floats, out: Floats) -> None:
    """Each texton's mean match by zone, and its best. `matches` has its four mirrorings in turn."""
    textons, count = len(matches) // 4, matches.shape[1]
    best = np.empty(count, np.float32)
    bits = best.view(np.int32)
    for texton in range(textons):
        best.fill(0)
        for mirroring in range(4):
            for i in range(count):
                match = matches[mirroring * textons + texton, i] - np.float32(0.7)
                best[i] = match if match > best[i] else best[i]
        for zone in range(ZONES):
            total = np.float32(0)
            for i in range(count):
                total += best[i] * zones[zone, i]
            out[zone * textons + texton] = np.sqrt(total)
        peak = np.int32(0)
        for i in range(count):
            peak = max(peak, bits[i])
        bits[0] = peak
        out[ZONES * textons + texton] = np.sqrt(best[0])
