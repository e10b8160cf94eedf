"""Resampling along a smooth mapping, as affine tiles: as quick as a map per pixel, without the
10 MB that such a map takes.
"""

from collections.abc import Callable

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image

Mapping = Callable[[Floats], Floats]  # of points, with (x, y) on the last axis

_TOLERANCE_PX = 0.12  # in the worst corner of the worst tile
_SIDES_PX = (256, 192, 128, 96, 64, 48, 32)
_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Warp:
    def __init__(
        self, to_source: Mapping, columns: range, rows: range, interpolation: int = cv2.INTER_LINEAR
    ) -> None:
        """`to_source` says where each point of this rectangle is found in the source."""
        for side_px in _SIDES_PX:
            lefts, tops = np.array(columns[::side_px]), np.array(rows[::side_px])
            probes = lattice(*[np.linspace(0, side_px - 1, 3)] * 2).reshape(-1, 2)
            wanted = to_source(lattice(lefts, tops)[:, :, None] + probes)
            design = np.column_stack([probes, np.ones(len(probes))])
            affines = np.linalg.pinv(design) @ wanted
            if np.abs(design @ affines - wanted).max() <= _TOLERANCE_PX:
                break
        self._flags = interpolation | cv2.WARP_INVERSE_MAP
        self._side_px, self._tops = side_px, rows[::side_px]
        self._affines = np.ascontiguousarray(affines.swapaxes(2, 3))

    def fill(self, source: Image, out: Image, first_row: int = 0, down_px: float = 0.0) -> None:
        """`out` gets the rows from `first_row` on, read `down_px` further down in the source."""
        side_px = self._side_px
        for top, affines in zip(self._tops, self._affines, strict=True):
            start, stop = max(top - first_row, 0), min(top - first_row + side_px, len(out))
            if start >= stop:
                continue
            moved = affines.copy()
            moved[:, :, 2] += moved[:, :, 1] * (first_row + start - top) + (0, down_px)
            for column, affine in enumerate(moved):
                tile = out[start:stop, column * side_px : (column + 1) * side_px]
                cv2.warpAffine(
                    source, affine, tile.shape[::-1], tile, self._flags, cv2.BORDER_REPLICATE
                )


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
