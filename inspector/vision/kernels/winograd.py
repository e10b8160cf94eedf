"""Winograd's F(4 x 4, 3 x 3): a convolution with a quarter of the multiplications.

The 6 x 6 inputs of a tile become 36 points. At each point the channels are mixed by one matrix,
and the mixed points become the tile's 4 x 4 outputs. The transforms are Lavin and Gray's.

Everything lies in one flat array, and is named by its offset there. Each value is LANES floats.
The array begins with the points, indexed (channel, slot). A point is put in the slot after its
number and mixed into the slot of its number, so that all of them stay in the nearest cache.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from inspector.runtime.arrays import Floats
from inspector.vision.kernels.unrolling import LANES, REGISTER_LANES, Value, loop, unpacked

TILE, POINTS = 4, 36
CHANNEL_FLOATS = (POINTS + 1) * LANES
_SIDE = TILE + 2
_TAPS = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
# Points are numbered column by column.
_TAPS_TO_POINTS = np.einsum("xj,yi->xyij", _TAPS, _TAPS).reshape(POINTS, 9).astype(np.float32)
# Outputs that are summed at once, by a register's lanes: the first that divides their number.
_BLOCKS = {16: (12, 8, 1), 8: (6, 4, 1), 4: (6, 4, 1)}
INPUTS_AT_ONCE = 4  # their number must be a multiple of this
_INT = types.int64


def point_weights(weights: Floats) -> Floats:
    """From (row, column, from, to) to (point, from and to)."""
    return np.asarray(_TAPS_TO_POINTS @ weights.reshape(9, -1))


def _points(values: list[Value]) -> list[Value]:
    a, b, c, d, e, f = values
    even, odd, near_even, near_odd = e.plus(-4, c), d.plus(-4, b), e - c, d - b
    return [
        near_even.plus(4, a - c),
        even + odd,
        even - odd,
        near_even.plus(2, near_odd),
        near_even.plus(-2, near_odd),
        (f - d).plus(-4, near_odd),
    ]


def _sums(points: list[Value]) -> list[Value]:
    a, b, c, d, e, f = points
    even, odd, far_even, far_odd = b + c, b - c, d + e, d - e
    return [
        a + even + far_even,
        odd.plus(2, far_odd),
        even.plus(4, far_even),
        (odd + f).plus(8, far_odd),
    ]


def _to_points(_: Any, memory: Any, rows: Any, left: Any, channels: Any) -> Any:
    """Of the tile that begins `left` floats into six rows, which are indexed (column, channel)."""

    def emit(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        memory, rows, left, channels = unpacked(
            context, build, signature, arguments, REGISTER_LANES
        )
        with loop(build, channels) as channel, loop(build, LANES, REGISTER_LANES) as lane:
            columns = [(channels * x + channel) * LANES + left + lane for x in range(_SIDE)]
            across = [_points([memory[row + x] for x in columns]) for row in rows]
            slots = channel * CHANNEL_FLOATS + lane + LANES
            for x, column in enumerate(zip(*across, strict=True)):
                for y, point in enumerate(_points(list(column))):
                    memory[slots + (x * _SIDE + y) * LANES] = point

    return types.void(memory, rows, _INT, _INT), emit


def _from_points(
    _: Any, memory: Any, rows: Any, left: Any, channels: Any, weights: Any, biases: Any
) -> Any:
    """Adds the biases, which lie at that offset in `weights`, and applies ReLU.

    Four rows are given the tile's outputs, and two rows their 2 x 2 maxima.
    """

    def emit(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        memory, rows, left, channels, weights, biases = unpacked(
            context, build, signature, arguments, REGISTER_LANES
        )

        def pooled(values: list[Value]) -> list[Value]:
            if len(rows) == TILE:
                return values
            return [values[at].at_least(values[at + 1]) for at in (0, 2)]

        with loop(build, channels) as channel, loop(build, LANES, REGISTER_LANES) as lane:
            slots, down = channel * CHANNEL_FLOATS + lane, []
            for x in range(_SIDE):
                points = [memory[slots + (x * _SIDE + y) * LANES] for y in range(_SIDE)]
                if x == 1:  # this point counts once in every output
                    points[1] += weights.repeated(biases + channel)
                down.append(_sums(points))
            sums = [pooled(_sums(list(row))) for row in zip(*down, strict=True)]
            for x, column in enumerate(zip(*sums, strict=True)):
                at = (channels * x + channel) * LANES + left + lane
                for row, value in zip(rows, pooled(list(column)), strict=True):
                    memory[row + at] = value.at_least(0)

    return types.void(memory, rows, _INT, _INT, weights, _INT), emit


def _mix(
    _: Any, memory: Any, source: Any, step: Any, slot: Any, weights: Any, first: Any, shape: Any
) -> Any:
    """Multiply the values that lie `step` apart from `source` on by a matrix of this `shape`,
    which begins at `first` in `weights`. The products go to each channel's `slot`.
    """

    def emit(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        memory, source, step, slot, weights, first, (inputs, outputs) = unpacked(
            context, build, signature, arguments, LANES
        )

        def in_blocks(size: int) -> None:
            totals = [cgutils.alloca_once(build, memory.vector) for _ in range(size)]
            with loop(build, outputs, size) as block:
                for total in totals:
                    build.store(memory.vector(None), total)
                with loop(build, inputs, INPUTS_AT_ONCE) as some:
                    for at in (some + each for each in range(INPUTS_AT_ONCE)):
                        value, row = memory[source + step * at], first + outputs * at + block
                        for to, total in enumerate(totals):
                            before = Value(build, build.load(total))
                            build.store(before.plus(weights.repeated(row + to), value).code, total)
                for to, total in enumerate(totals):
                    target = (block + to) * CHANNEL_FLOATS + slot * LANES
                    memory[target] = Value(build, build.load(total))

        def choose(size: int, *smaller: int) -> None:
            if not smaller:
                return in_blocks(size)
            left_over = build.urem(outputs.code, outputs.code.type(size))
            with build.if_else(cgutils.is_null(build, left_over)) as (then, otherwise):
                with then:
                    in_blocks(size)
                with otherwise:
                    return choose(*smaller)

        choose(*_BLOCKS[REGISTER_LANES])

    return types.void(memory, _INT, _INT, _INT, weights, _INT, shape), emit


to_points = cast(Callable[..., None], intrinsic(_to_points))
from_points = cast(Callable[..., None], intrinsic(_from_points))
mix = cast(Callable[..., None], intrinsic(_mix))
