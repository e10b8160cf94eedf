"""LBP on an interpolated circle, equal to scikit-image's `local_binary_pattern`, ties included.

Whether an interpolated neighbour on a flat area counts as brighter is decided by rounding, so the
arithmetic here is the same operations in the same order, with no fused or reordered ones.
"""

from functools import cache
from typing import Literal

import numpy as np

from inspector.runtime.arrays import Floats, Image, Ints
from inspector.runtime.compiling import exact_kernel

Method = Literal["default", "ror", "uniform", "var"]
METHODS: tuple[Method, ...] = ("default", "ror", "uniform", "var")
MOST_POINTS = 30


def local_binary_pattern(image: Image, points: int, radius: float, method: Method) -> Image:
    """Beyond the image is black. `var` gives NaN where the neighbours are all equal."""
    if not 1 <= points <= MOST_POINTS or radius <= 0:
        raise ValueError(f"LBP needs 1 to {MOST_POINTS} points and a radius over 0")
    codes, variances = _sample(image, _circle(points, radius), int(radius) + 2, method == "var")
    if method == "var":
        return variances
    if method != "default":
        _fold(codes.reshape(-1), points, method == "ror")
    return codes


@cache
def _circle(points: int, radius: float) -> Floats:
    angles = 2 * np.pi * np.arange(points) / points
    return np.round([-radius * np.sin(angles), radius * np.cos(angles)], 5)


@exact_kernel
def _sample(image: Image, circle: Floats, margin: int, spread: bool) -> tuple[Ints, Floats]:
    rows, columns = image.shape
    # Rows run on into each other, so that small crops too make loops worth vectorising.
    stride, width = -(-(columns + margin) // 8) * 8, np.uint64(-(-columns // 8) * 8)
    origin = margin * stride + margin
    flat = np.zeros((rows + 1) * stride + 2 * origin, np.float64)
    for y in range(rows):
        for x in range(np.uint64(columns)):
            flat[np.uint64(origin + y * stride) + x] = image[y, x]
    points = circle.shape[1]
    band = min(rows, max(2, 1536 // stride))  # rows that stay in the first-level cache
    codes = np.zeros((0, 0) if spread else (rows, columns), np.int32)
    variances = np.zeros((rows, columns) if spread else (0, 0))
    rights, scratch = np.empty((points, stride)), np.zeros((3, band * stride))
    between, sums, squares = scratch[0], scratch[1], scratch[2]
    bits = np.empty(band * stride, np.int32)
    for point in range(points):
        for x in range(stride):
            rights[point, x] = x + circle[1, point] - np.floor(x + circle[1, point])
    for top in range(0, rows, band):
        count = min(band, rows - top)
        size, centre = count * stride, flat[origin + top * stride :]
        for i in range(size):
            bits[i] = 0
        for i in range(size if spread else 0):
            sums[i] = squares[i] = 0
        for point in range(points):
            dy, dx = circle[0, point], circle[1, point]
            greys = flat[origin + (top + int(np.floor(dy))) * stride + int(np.floor(dx)) :]
            if dx != np.floor(dx) or dy != np.floor(dy):  # weights of zero would change nothing
                across, lower, one = rights[point], greys[stride:], np.uint64(1)
                for y in range(count):
                    down, start = top + y + dy - np.floor(top + y + dy), np.uint64(y * stride)
                    for x in range(width):
                        right, at = across[x], start + x
                        above = (1 - right) * greys[at] + right * greys[at + one]
                        below = (1 - right) * lower[at] + right * lower[at + one]
                        between[at] = (1 - down) * above + down * below
                greys = between
            for i in range(size if spread else 0):
                sums[i] += greys[i]
                squares[i] += greys[i] * greys[i]
            bit = np.int32(1 << point)
            for i in range(0 if spread else size):
                bits[i] |= bit if greys[i] >= centre[i] else np.int32(0)
        for y in range(count):
            start = np.uint64(y * stride)
            for x in range(np.uint64(columns if spread else 0)):
                total = sums[start + x]
                variance = (squares[start + x] - total * total / points) / points
                variances[top + y, x] = variance if variance != 0 else np.nan
            for x in range(np.uint64(0 if spread else columns)):
                codes[top + y, x] = bits[start + x]
    return codes, variances


@exact_kernel
def _fold(codes: Ints, points: int, least_rotation: bool) -> None:
    """Make the codes rotation-invariant: `ror`, or else `uniform`."""
    every = np.int32((1 << points) - 1)
    for start in range(0, len(codes), 2048):
        some = codes[start : start + 2048]
        first, changes = some.copy(), np.zeros(len(some), np.int32)
        if least_rotation:
            for turn in range(1, points):
                for i in range(len(some)):
                    turned = np.int32((first[i] >> turn | first[i] << (points - turn)) & every)
                    some[i] = min(some[i], turned)
            continue
        some.fill(0)
        for point in range(points):
            counted = np.int32(point < points - 1)
            for i in range(len(some)):
                shifted = np.int32(first[i] >> point)
                some[i] += shifted & 1
                changes[i] += (shifted ^ shifted >> 1) & counted
        for i in range(len(some)):
            some[i] = some[i] if changes[i] <= 2 else points + 1
