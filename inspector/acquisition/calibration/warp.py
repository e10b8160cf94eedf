"""Resampling along a smooth mapping that is near a shift, from its values at a few nodes."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from inspector.acquisition.calibration.interpolation import (
    LANES,
    MOST_DRIFT_PX,
    NODE_ROWS,
    UNIT_GAIN,
    resample,
)
from inspector.runtime.arrays import Floats, Image, plain

Mapping = Callable[[Floats], Floats]  # of points, with (x, y) on the last axis

_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_TAP_PX = 2


class Warp:
    """Beyond the source's border, its outermost pixels go on."""

    def __init__(
        self,
        to_source: Mapping,
        columns: range,
        rows: range,
        source_px: int,
        gains: Floats | None = None,
    ) -> None:
        """`to_source` says where each point of this rectangle is found in a source of this width.
        The interpolation is linear; or cubic, if there are `gains` for the source's pixels.

        Raises ValueError if the mapping is mirrored, turned by over 40° or twice as wide.
        """
        self._rows, self._columns, self._source_px = rows, len(columns), source_px
        xs = columns.start + LANES * np.arange(-(-len(columns) // LANES) + 1)
        ys = rows.start + NODE_ROWS * np.arange(len(rows) // NODE_ROWS + 2)
        nodes = to_source(lattice(xs, ys))
        self._acrosses = np.stack([nodes[:, :-1, 0], nodes[:, 1:, 0] - LANES], axis=1)
        last_left = source_px - LANES
        first = int(np.clip(nodes[..., 0].min() - _TAP_PX, 0, last_left))
        stop = int(np.clip(nodes[..., 0].max() + _TAP_PX + 1, first + 1, source_px))
        self._lefts = np.minimum(np.arange(first, stop, LANES), last_left)
        ends = np.stack([self._lefts, self._lefts + LANES])
        self._downs = np.array([np.interp(ends, *row.T) for row in _continued(nodes)])
        drifts_px = (np.abs(np.diff(each, axis=1)).max() for each in (self._acrosses, self._downs))
        if last_left < 0 or not all(drift_px <= MOST_DRIFT_PX for drift_px in drifts_px):
            raise ValueError("the mapping is too far from a shift")
        self._gains = np.empty((0, 0), np.int16) if gains is None else _gains_at(nodes, gains)

    def fill(self, source: Image, out: Image, first_row: int = 0, down_px: float = 0.0) -> None:
        """`out` gets the rows from `first_row` on, read `down_px` further down in the source."""
        (rows, columns), first_row = out.shape, first_row - self._rows.start
        # The kernel checks no bounds.
        assert source.shape[1] == self._source_px and source.dtype == out.dtype == np.uint8
        assert columns == self._columns and 0 <= first_row <= len(self._rows) - rows
        assert out.strides[0] >= columns and out.strides[1] == 1
        # Flat, so that one compiled kernel serves a whole image and a band of one.
        flat = as_strided(out, ((rows - 1) * out.strides[0] + columns,), (1,))
        resample(
            plain(source),
            self._lefts,
            self._downs,
            self._acrosses,
            self._gains,
            first_row,
            float(down_px),
            flat,
            out.strides[0],
            columns,
        )


def _continued(nodes: Floats) -> Floats:
    """Each row goes straight on at both ends, further than a block of the source can overhang."""
    ends = nodes[:, [0, -1]]
    beyond = ends + LANES * (ends - nodes[:, [1, -2]])
    return np.hstack([beyond[:, :1], nodes, beyond[:, 1:]])


def _gains_at(nodes: Floats, gains: Floats) -> Image:
    """For each pixel between the nodes, since it is multiplied only once it is resampled."""
    shape = (len(nodes) - 1) * NODE_ROWS + 1, (nodes.shape[1] - 1) * LANES + 1
    xs, ys = (enlarge(nodes[..., axis], shape) for axis in range(2))
    found = cv2.remap(gains, xs, ys, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return np.asarray(found * UNIT_GAIN + 0.5).astype(np.int16)


def lattice(xs: Image, ys: Image) -> Floats:
    """Every (x, y), indexed by row and column."""
    return np.stack(np.meshgrid(xs, ys), axis=-1).astype(np.float64)


def enlarge(nodes: Floats, shape: tuple[int, int]) -> Floats:
    """Interpolate between nodes whose outermost lie on the image's outermost pixels."""
    down, across = (np.array(nodes.shape) - 1) / (np.array(shape) - 1)
    to_nodes = np.array([[across, 0, 0], [0, down, 0]])
    large: Image = cv2.warpAffine(
        nodes.astype(np.float32), to_nodes, shape[::-1], None, _FLAGS, cv2.BORDER_REPLICATE
    )
    return large
