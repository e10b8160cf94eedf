"""A convolutional network as a table of stages, and the order in which their rows are made.

A row is made just before it is needed and kept in a ring no longer than that, so a whole board
passes through a few megabytes. Each row is cut into LANES strips of equal width, which are the
lanes of every vector. It is indexed (column of the strip, channel, strip), and begins and ends
with a column of the neighbouring strips. So no arithmetic ever crosses lanes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector.runtime.arrays import Floats
from inspector.runtime.compiling import inner_kernel
from inspector.vision.kernels.unrolling import LANES
from inspector.vision.kernels.winograd import (
    CHANNEL_FLOATS,
    INPUTS_AT_ONCE,
    POINTS,
    TILE,
    point_weights,
)

GREYS, CONVOLVE, HALVE, ADD, HEAD = range(5)
_FIELDS = (
    "kind",
    "level",  # its cells are pixels halved this many times
    "channels",
    "source",  # the stages that it reads
    "other",
    "ring",  # the stage in whose ring its rows lie
    "weights",  # offsets among all the weights
    "biases",
    "step",  # the rows that it makes at once
    "columns",
    "strip",  # the columns of one
    "row_floats",
    "first",  # the rows that a band needs
    "stop",
    "made",  # the next row to make
    "depth",  # its ring's rows, and their offset in memory
    "start",
    "zeros",  # the offset of a row of them
)
_STAGE = np.dtype([(name, np.int64) for name in _FIELDS])
Stages = NDArray[Any]
Stage = Any  # one of their records


class Plan:
    """Each operation adds a stage and returns its number. Stage 0 is the image's greys, with
    every 2 x 2 px spread over four channels.
    """

    def __init__(self) -> None:
        self._stages = [(GREYS, 1, 4, 0, 0, 0, 0, 0, 1)]
        self._weights: list[Floats] = []

    def convolve(self, source: int, weights: Floats, biases: Floats, halve: bool) -> int:
        """3 x 3 weights, indexed (row, column, from, to), then ReLU, then perhaps 2 x 2 maxima."""
        return self._add(CONVOLVE, source, source, halve, point_weights(weights), biases)

    def halved(self, source: int) -> int:
        return self._add(HALVE, source, source, True)

    def add_doubled(self, fine: int, coarse: int) -> int:
        """In place, each coarse value to 2 x 2 fine ones."""
        return self._add(ADD, fine, coarse, False)

    def head(self, source: int, weights: Floats, biases: Floats) -> int:
        """The last stage: 1 x 1 weights, indexed (from, to)."""
        return self._add(HEAD, source, source, False, weights, biases)

    def _add(self, kind: int, source: int, other: int, halve: bool, *weights: Floats) -> int:
        number, (_, level, channels, *_) = len(self._stages), self._stages[source]
        start = biases = sum(each.size for each in self._weights)
        if weights:
            # The kernels check no bounds, and the weights come from a recipe's file.
            wanted = (POINTS if kind == CONVOLVE else 1) * channels * weights[1].size
            if weights[0].size != wanted or channels % INPUTS_AT_ONCE:
                raise ValueError("the network's layers do not fit each other")
            channels, biases = len(weights[1]), start + weights[0].size
            self._weights += weights
        ring, step = source if kind == ADD else number, TILE >> halve if kind == CONVOLVE else 1
        self._stages.append(
            (kind, level + halve, channels, source, other, ring, start, biases, step)
        )
        return number

    def weights(self) -> Floats:
        return np.concatenate([each.ravel() for each in self._weights], dtype=np.float32)

    def for_band(self, shape: tuple[int, ...], band: slice) -> tuple[Stages, Floats]:
        """The stages that give these rows of the last, and the memory for them to work in.

        The image counts as mirrored outward to whole cells of the coarsest stage.
        """
        table = np.zeros((len(self._stages), len(_FIELDS)), np.int64)
        table[:, : len(self._stages[0])] = self._stages
        stages = table.view(_STAGE)[:, 0]
        levels = stages["level"]
        cell_px = 1 << levels.max()
        rows_px, columns_px = (size + -size % cell_px for size in shape)
        stages["columns"] = columns_px >> levels
        stages["strip"] = strips = -(-columns_px // (cell_px * LANES)) * cell_px >> levels
        # With an odd number of cache lines, a tile's rows do not compete for the same few.
        stages["row_floats"] = ((strips + -strips % TILE + 2) * stages["channels"] | 1) * LANES
        _size_rings(stages, rows_px, band.start, band.stop)
        # Before the rings lie a tile's points, and zeros for the rows that no stage makes.
        points, zeros = stages["channels"].max() * CHANNEL_FLOATS, stages["row_floats"].max()
        ends = np.cumsum([points + zeros, *stages["depth"] * stages["row_floats"]])
        stages["zeros"], stages["start"] = points, ends[stages["ring"]]
        stages["depth"] = stages["depth"][stages["ring"]]
        spare = np.empty(ends[-1] + LANES, np.float32)
        memory = spare[-spare.ctypes.data // spare.itemsize % LANES :]
        memory[points : ends[0]] = 0
        return stages, memory


@inner_kernel
def _size_rings(stages: Stages, rows_px: int, first: int, stop: int) -> None:
    """Finds the rows that each stage must make, and rehearses making them."""
    for stage in stages:
        stage.first = rows_px
    stages[-1].first, stages[-1].stop = first, stop
    for number in range(len(stages) - 1, 0, -1):
        stage = stages[number]
        for source in stages[stage.source], stages[stage.other]:
            top, bottom = _reads(stage, source, stage.first, stage.stop)
            source.first = max(min(source.first, top), 0)
            source.stop = min(max(source.stop, bottom), rows_px >> source.level)
    for stage in stages:
        stage.made = stage.first
    while stages[-1].made < stop:
        stage = stages[next_stage(stages)]
        for source in stages[stage.source], stages[stage.other]:
            ring, top = stages[source.ring], _reads(stage, source, stage.made, stage.made)[0]
            ring.depth = max(ring.depth, ring.made - top, ring.step)
        stage.made += stage.step
    for stage in stages:
        stage.made = stage.first


@inner_kernel
def next_stage(stages: Stages) -> int:
    """The one whose next rows the last stage is waiting for, and that waits for none itself."""
    number = len(stages) - 1
    while number:
        stage = stages[number]
        for at in stage.other, stage.source:
            bottom = _reads(stage, stages[at], stage.made, stage.made + stage.step)[1]
            if stages[at].made < min(bottom, stages[at].stop):
                number = at
                break
        else:
            break
    return number


@inner_kernel
def _reads(stage: Stage, source: Stage, first: int, stop: int) -> tuple[int, int]:
    """The source's rows from which these rows of the stage are made."""
    reach = int(stage.kind == CONVOLVE)
    top, bottom = first << stage.level >> source.level, -(-stop << stage.level >> source.level)
    return top - reach, bottom + reach
