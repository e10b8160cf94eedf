"""How bright one camera sees a plain board at each pixel, and which pixels are faulty."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander2d

from inspector.acquisition.calibration.warp import lattice
from inspector.runtime.arrays import Flags, Floats, Image, Ints
from inspector.runtime.errors import InputError

_CELL_PX = 8
_NODE_PX = 32
_DEGREE = 4
_LEAST_GREY, _CLIPPED_GREY = 80, 250
_MOST_BARE = 0.2  # of an outer camera's columns: a board is narrower than the view
_DIRT, _SIDE_STEP = 0.04, 0.02
_LEAST_FAULT_GREY = 8
_MOST_BAD_SHARE = 0.001


@dataclass(frozen=True)
class FlatField:
    greys: Floats  # at evenly spaced nodes, from corner to corner
    bad_pixels: Ints  # (x, y)
    residual: float  # root mean square, as a share of the grey


def fit_flat_field(shots: list[Floats], camera: int, count: int) -> FlatField:
    """The shots show different parts of the board, so only what they share is the camera's.
    The field is smooth, or the board's own grain would be printed on every later board.
    """
    height, width = shots[0].shape
    cells, covered = zip(*(board_cells(shot, camera, count) for shot in shots), strict=True)
    logs, on_board = np.log(np.maximum(cells, 1)), np.all(covered, axis=0)
    rows, columns = on_board.shape
    centres = lattice(*((np.arange(n) + 0.5) * 2 / n - 1 for n in (columns, rows)))
    design, mean = _terms(centres), logs.mean(axis=0)
    some = design[on_board]
    weights = np.linalg.solve(some.T @ some, some.T @ mean[on_board])
    # What the polynomial misses, such as the ripple of a row of lamps.
    trend = design @ weights
    missed, share = (
        cv2.GaussianBlur(each.astype(np.float32), (0, 0), _NODE_PX / _CELL_PX)
        for each in ((mean - trend) * on_board, on_board)
    )
    ripple = missed / np.maximum(share, 0.05)
    left_over = (logs - trend - ripple) * on_board
    changed = (logs[0] - logs[-1] - np.median(logs[0] - logs[-1])) * on_board
    dirt = np.maximum(np.abs(left_over).max(axis=0), np.abs(changed))
    if dirt.max() > _DIRT:
        y, x = np.array(np.unravel_index(dirt.argmax(), dirt.shape)) * _CELL_PX
        raise InputError(
            f"the plain board is uneven by {dirt.max():.0%} near pixel ({x}, {y}) of camera "
            f"{camera}. Use a clean board without a pattern, and clean the lens."
        )
    nodes = lattice(*(np.linspace(-1, 1, n // _NODE_PX + 2) * (n - 1) / n for n in (width, height)))
    in_cells = ((nodes + 1) * (columns, rows) / 2 - 0.5).astype(np.float32)
    at_nodes = cv2.remap(
        ripple, in_cells[..., 0], in_cells[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    return FlatField(
        np.exp(_terms(nodes) @ weights + at_nodes),
        _bad_pixels(shots, camera),
        float(np.sqrt(np.mean(left_over[:, on_board] ** 2))),
    )


def _lighter_belt(cells: Image) -> Ints:
    """Its last column, if any, from the step at the board's side, which no lens or lamp makes."""
    rises = np.diff(np.log(np.maximum(cells, 1)), axis=1)
    steps = np.abs(rises - np.median(rises, axis=1, keepdims=True)).mean(axis=0)
    return np.flatnonzero((steps == steps.max()) & (steps > _SIDE_STEP))


def board_cells(shot: Floats, camera: int, count: int) -> tuple[Image, Flags]:
    """Mean greys of small cells, and which of them show the board."""
    grey = cv2.medianBlur(cv2.convertScaleAbs(shot), 3)  # without the faulty pixels
    size = (shot.shape[1] // _CELL_PX, shot.shape[0] // _CELL_PX)
    cells = cv2.resize(grey.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    if (usual := float(np.median(cells))) < _LEAST_GREY:
        raise InputError(
            f"camera {camera} sees the plain board too dark: grey {usual:.0f}, where "
            f"{_LEAST_GREY} is the least. Lay a white or pale board under all the cameras, or "
            "add light."
        )
    if cells.max() > _CLIPPED_GREY:
        raise InputError(
            f"the plain board saturates camera {camera}. Lower cameras.exposure_us or close the "
            "aperture, and turn any glare away."
        )
    bare = cells.min(axis=0) < usual / 3
    on_board = np.ones(cells.shape, np.bool_)
    for outer, step in (camera == 0, 1), (camera == count - 1, -1):
        rim = np.flatnonzero(bare[::step][: int(_MOST_BARE * len(bare)) + 1])
        rim = np.union1d(rim, _lighter_belt(cells[:, ::step][:, : int(_MOST_BARE * len(bare)) + 2]))
        if outer:  # with the cells that the board's edge may cut
            on_board[:, ::step][:, : rim[-1] + 2 if rim.size else 1] = False
    if (bare & on_board).any():
        raise InputError(
            f"the plain board does not fill the view of camera {camera}, or has a black mark. "
            "Lay a clean board of full width under the middle of the cameras."
        )
    return cells, on_board


def _terms(points: Floats) -> Floats:
    orders = np.add.outer(*[np.arange(_DEGREE + 1)] * 2).ravel()
    terms = legvander2d(points[..., 0], points[..., 1], [_DEGREE, _DEGREE])
    return np.asarray(terms[..., orders <= _DEGREE], float)


def _bad_pixels(shots: list[Floats], camera: int) -> Ints:
    """Hot or dead: unlike their neighbours in every shot."""
    greys = map(cv2.convertScaleAbs, shots)
    odd = [cv2.absdiff(grey, cv2.medianBlur(grey, 3)) for grey in greys]
    limit = max(_LEAST_FAULT_GREY, 6 * float(odd[0].mean()))
    bad = np.column_stack(np.divmod(np.flatnonzero(np.min(odd, axis=0) > limit), odd[0].shape[1]))
    if len(bad) > _MOST_BAD_SHARE * odd[0].size + 10:
        raise InputError(
            f"camera {camera} seems to have {len(bad)} faulty pixels. Clean the board and move it "
            "between its two shots; if they remain, replace the camera."
        )
    return bad[:, ::-1]
