"""Where in a crop its darkness and its edges lie, from thumbnails. All crops are done at once."""

import numpy as np

from inspector.runtime.arrays import Flags, Floats

SIDE_PX = 32
_AXIS = ((np.arange(SIDE_PX) + 0.5) / SIDE_PX * 2 - 1).astype(np.float32)
_Y, _X = (each.ravel() for each in np.meshgrid(_AXIS, _AXIS, indexing="ij"))
_RADIUS = np.hypot(_Y, _X)
_SHARES = np.array([0, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1])


def _pools(distances_sq: list[Floats]) -> Floats:
    weights = np.exp(-np.minimum(distances_sq, 30)).T
    return np.asarray(weights / weights.sum(axis=0), np.float32)


_RINGS = _pools([((_RADIUS - at) / 0.13) ** 2 for at in (0, 0.2, 0.4, 0.6, 0.8, 1.05)])
_QUARTERS = _pools(
    [
        ((abs(_Y) - y) ** 2 + (abs(_X) - x) ** 2) / 0.09
        for y in (0, 0.45, 0.9)
        for x in (0, 0.45, 0.9)
    ]
)


def quantiles(rows: Floats, shares: Floats = _SHARES) -> Floats:
    return np.sort(rows, axis=-1)[..., np.round(shares * (rows.shape[-1] - 1)).astype(int)]


def layout_groups(thumbnails: Floats, surroundings: Floats) -> list[Floats]:
    """Tones, edges and shape. Thumbnails are logarithms, less that of their `surroundings`."""
    flat = thumbnails.reshape(len(thumbnails), -1)
    tones = quantiles(flat)
    dy, dx = (each.reshape(flat.shape) for each in np.gradient(thumbnails, axis=(1, 2)))
    outward, around = (dx * _X + dy * _Y) / _RADIUS, (dx * _Y - dy * _X) / _RADIUS
    steepness = np.sqrt(dx * dx + dy * dy)
    edges = [each @ _RINGS for each in (outward, abs(outward), abs(around))]
    edges += [
        np.asarray(each) @ _QUARTERS
        for each in (abs(dx), abs(dy), dx * np.sign(_X), dy * np.sign(_Y))
    ]
    relative = np.hstack(edges) / (steepness.mean(axis=1, keepdims=True) + 0.003)
    shapes = [_shape(flat < tones[:, 1:2] * share, steepness) for share in (0.25, 0.5, 0.75)]
    return [
        np.hstack([tones, tones + surroundings[:, None], quantiles(flat[:, _RADIUS < 0.5])]),
        np.hstack([relative, np.log(steepness @ _RINGS + 0.002)]),
        np.hstack(shapes),
    ]


def _shape(dark: Flags, steepness: Floats) -> Floats:
    """Size, place, extent, sharpness, contact with the border, and raggedness."""
    square, weights = dark.reshape(-1, SIDE_PX, SIDE_PX), dark.astype(np.float32)
    area = weights.sum(axis=1) + 1
    y, x, yy, xx = np.stack([_Y, _X, _Y * _Y, _X * _X]) @ weights.T / area
    rim = (square[:, 1:] != square[:, :-1]).sum(axis=(1, 2))
    rim += (square[:, :, 1:] != square[:, :, :-1]).sum(axis=(1, 2))
    figures = [
        np.sqrt(area) / SIDE_PX,
        abs(y),
        abs(x),
        np.sqrt(abs(yy - y * y)),
        np.sqrt(abs(xx - x * x)),
        np.log(np.einsum("ij,ij->i", weights, steepness) / area + 0.005),
        square[:, [0, -1]].mean(axis=2).max(axis=1),
        square[:, :, [0, -1]].mean(axis=1).max(axis=1),
        rim / np.sqrt(area) / 4,
    ]
    return np.stack(figures, axis=1)
