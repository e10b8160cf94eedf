"""Make the rows of a convolutional network's stages, which `stages.py` lays out."""

import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.compiling import inner_kernel
from inspector.vision.kernels.stages import ADD, CONVOLVE, GREYS, HALVE, Stage, Stages, next_stage
from inspector.vision.kernels.unrolling import LANES
from inspector.vision.kernels.winograd import (
    CHANNEL_FLOATS,
    POINTS,
    TILE,
    from_points,
    mix,
    to_points,
)


@inner_kernel
def run_stages(
    stages: Stages, memory: Floats, weights: Floats, pixels: Image, values: Floats, out: Floats
) -> None:
    """`values` are the greys'. `out`, indexed (output, row, column), gets the last stage's rows."""
    while stages[-1].made < stages[-1].stop:
        stage = stages[next_stage(stages)]
        source, y = stages[stage.source], stage.made
        stage.made += stage.step
        if stage.kind == GREYS:
            _look_up(pixels, values, y, stage.strip, memory[_row(stage, y) :])
        elif stage.kind == CONVOLVE:
            _convolve(memory, weights, stage, source, y)
        elif stage.kind == HALVE:
            _halve(memory, stage, source, y)
        elif stage.kind == ADD:
            _add_doubled(memory, stage, stages[stage.other], y)
        else:
            _head(memory, weights, stage, source, y, out)
            continue
        for made in range(y, stage.made):
            _join_strips(memory[_row(stage, made) :], stage)


@inner_kernel
def _row(stage: Stage, y: int) -> int:
    return int(stage.start + y % stage.depth * stage.row_floats)


@inner_kernel
def _row_or_zeros(stage: Stage, y: int) -> int:
    return _row(stage, y) if stage.first <= y < stage.stop else int(stage.zeros)


@inner_kernel
def _mirrored(at: int, size: int) -> int:
    return min(at % (2 * size), (-1 - at) % (2 * size))


@inner_kernel
def _look_up(pixels: Image, values: Floats, y: int, strip: int, row: Floats) -> None:
    columns = pixels.shape[1]
    for half in range(2):
        line = pixels[_mirrored(2 * y + half, len(pixels))]
        for lane in range(LANES):
            left = 2 * strip * lane
            part, target = line[left : left + 2 * strip], row[(4 + 2 * half) * LANES + lane :]
            for x in range(len(part) // 2):
                target[4 * LANES * x] = values[part[2 * x]]
                target[4 * LANES * x + LANES] = values[part[2 * x + 1]]
            for x in range(len(part) // 2 * 2, 2 * strip):
                grey = line[_mirrored(left + x, columns)]
                target[(x // 2 * 4 + x % 2) * LANES] = values[grey]


@inner_kernel
def _convolve(memory: Floats, weights: Floats, stage: Stage, source: Stage, y: int) -> None:
    inputs, outputs, step = source.channels, stage.channels, stage.step
    top = y * TILE // step
    sources = (
        _row_or_zeros(source, top - 1),
        _row_or_zeros(source, top),
        _row_or_zeros(source, top + 1),
        _row_or_zeros(source, top + 2),
        _row_or_zeros(source, top + 3),
        _row_or_zeros(source, top + 4),
    )
    targets = _row(stage, y), _row(stage, y + 1), _row(stage, y + 2), _row(stage, y + 3)
    for tile in range(-(-source.strip // TILE)):
        to_points(memory, sources, tile * TILE * inputs * LANES, inputs)
        for point in range(POINTS):
            first = stage.weights + point * inputs * outputs
            slot = (point + 1) * LANES
            mix(memory, slot, CHANNEL_FLOATS, point, weights, first, (inputs, outputs))
        left = (tile * step + 1) * outputs * LANES
        if step == TILE:
            from_points(memory, targets, left, outputs, weights, stage.biases)
        else:
            from_points(memory, targets[:2], left, outputs, weights, stage.biases)


@inner_kernel
def _halve(memory: Floats, stage: Stage, source: Stage, y: int) -> None:
    size = stage.channels * LANES
    upper, lower = memory[_row(source, 2 * y) :], memory[_row(source, 2 * y + 1) :]
    row = memory[_row(stage, y) :]
    for x in range(1, stage.strip + 1):
        left, right = (2 * x - 1) * size, 2 * x * size
        a, b, c, d = upper[left:], upper[right:], lower[left:], lower[right:]
        target = row[x * size :]
        for at in range(size):
            target[at] = max(max(a[at], b[at]), max(c[at], d[at]))


@inner_kernel
def _add_doubled(memory: Floats, stage: Stage, coarse: Stage, y: int) -> None:
    size = stage.channels * LANES
    row, coarse_row = memory[_row(stage, y) :], memory[_row(coarse, y // 2) :]
    for x in range(1, stage.strip + 1):
        target, source = row[x * size :], coarse_row[(x + 1) // 2 * size :]
        for at in range(size):
            target[at] += source[at]


@inner_kernel
def _head(
    memory: Floats, weights: Floats, stage: Stage, source: Stage, y: int, out: Floats
) -> None:
    row, strip, shape = _row(source, y), stage.strip, (source.channels, stage.channels)
    for x in range(strip):
        mix(memory, row + (x + 1) * shape[0] * LANES, LANES, 0, weights, stage.weights, shape)
        lanes = -((x - out.shape[2]) // strip)
        for to in range(len(out)):
            sums, bias = memory[to * CHANNEL_FLOATS :], weights[stage.biases + to]
            target = out[to, y, x:]
            for lane in range(lanes):
                target[np.uint64(lane * strip)] = sums[lane] + bias


@inner_kernel
def _join_strips(row: Floats, stage: Stage) -> None:
    """Give each strip its neighbours' nearest columns, and put zeros beside the image."""
    size, strip = stage.channels * LANES, stage.strip
    first, last, after = row[size:], row[strip * size :], row[(strip + 1) * size : stage.row_floats]
    if stage.columns < strip * LANES:
        outside = first[stage.columns % strip * size + stage.columns // strip :]
        for at in range(stage.channels):
            outside[at * LANES] = 0
    for at in range(size - 1):
        row[at + 1], after[at] = last[at], first[at + 1]
    for at in range(stage.channels):
        row[at * LANES] = after[at * LANES + LANES - 1] = 0
    # A last tile reads these, and whatever it reads adds to its rounding.
    for at in range(size, len(after)):
        after[at] = 0
