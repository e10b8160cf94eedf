"""How sharp the picture is, measured where every decor has a step: at the board's edges."""

import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import Fault
from inspector.runtime.arrays import Floats, Image
from inspector.vision.geometry.belt import LEAST_STEP_GREY
from inspector.vision.geometry.outline import Outline, edge_points, turned_views
from inspector.vision.geometry.silhouette import LEADING, TRAILING, NotInspectable
from inspector.vision.kernels.quantiles import median

_MOST_STRETCHES = 6  # of each end, so that one camera of three fills at least one
_LEAST_STRETCH_PX = 250
_PLACES, _LINES = 8, 8  # in each stretch; the lines of a place are averaged against noise
_REACH_PX, _NEAR_PX = 20, 4
_CLEAR_SLOPES = 2.5
_QUARTILES_PER_SIGMA = 1.349
_ADDED_BLUR_PX = 1.0  # takes a quarter of the smallest spot's contrast
_PIXEL_BLUR_PX, _MOST_OPTICS_PX = 0.45, 1.2  # a perfect step shows; the rest is a rounded edge
_SOFT_EDGE_ALLOWANCE = 1.25
_UNTAUGHT_BLUR_PX, _UNTAUGHT_BLUR_MM = 1.5, 0.8


def edge_blur_px(image: Image, outline: Outline) -> float | None:
    """The Gaussian sigma that the edges show where they are softest; None if none is in view.

    A lens blurs both ends of the board alike, and damage does not: the sharper end counts.
    """
    ends = [name for name in (LEADING, TRAILING) if name in outline.sides]
    width_px = int(np.ptp(outline.corners_px[:, 0]))
    most = (
        _MOST_STRETCHES if len(ends) == 2 else 1
    )  # a lone end may be a knot at the frame's border
    stretches = int(np.clip(width_px // _LEAST_STRETCH_PX, 1, most))
    names = ends if stretches > 1 else list(outline.sides)
    if not names:
        return None
    sharper = np.fmin.reduce([_blurs_px(image, outline, name, stretches) for name in names])
    if np.isnan(sharper).all():  # both ends lie on the flanks of rollers
        sharper = np.fmin.reduce([_blurs_px(image, outline, name, 1) for name in outline.sides])
    worst = float(np.fmax.reduce(sharper))
    return None if np.isnan(worst) else worst


def checked_blur_px(image: Image, outline: Outline, pitch: Pitch, taught_px: float | None) -> float:
    """What the optics add to the pixels' own blur, as far as the edges tell.

    `taught_px` is the most that the good boards' edges showed, if that is known.
    """
    blur_px, limit_px = edge_blur_px(image, outline) or 0.0, np.inf
    if taught_px is not None:
        limit_px = max(float(np.hypot(taught_px, _ADDED_BLUR_PX)), _SOFT_EDGE_ALLOWANCE * taught_px)
    elif len(outline.sides) == 4:  # an unknown plank's sides may well be rounded
        limit_px = max(_UNTAUGHT_BLUR_PX, _UNTAUGHT_BLUR_MM / min(pitch))
    if blur_px > limit_px:
        raise NotInspectable(
            Fault.BLURRED,
            f"the board's edges are blurred by {blur_px:.1f} px, over the {limit_px:.1f} px "
            "allowed, so small defects would not show: clean and focus the lenses, or teach with "
            "such boards if their edges are soft",
        )
    return min(float(np.sqrt(max(blur_px**2 - _PIXEL_BLUR_PX**2, 0))), _MOST_OPTICS_PX)


def _blurs_px(image: Image, outline: Outline, name: int, stretches: int) -> Floats:
    """Of each stretch of one edge; NaN if there is too little of it."""
    view, reach, side = turned_views(image)[name], outline.edge[name], outline.sides[name]
    lines = np.flatnonzero((reach > 1) & (reach < view.shape[1] - _REACH_PX))
    if len(lines) < 4 * _LINES:
        return np.full(stretches, np.nan)
    firsts = np.linspace(_LINES, len(lines) - 2 * _LINES, stretches * _PLACES).astype(int)
    lines = lines[firsts[:, None] + np.arange(_LINES)]
    # Along the straight side, since each line's own edge would sharpen the noise into a step.
    depths_px = side.depth_px(edge_points(reach, name, outline.shape)[lines])
    cosine = np.abs(side.inward).max()
    starts = reach[lines] - (depths_px - median(depths_px, axis=1)[:, None]) / cosine
    columns = np.round(starts).astype(int)[..., None] + np.arange(-_REACH_PX // 2, _REACH_PX)
    columns = np.clip(columns, 0, view.shape[1] - 1)
    profiles = view[lines[..., None], columns].mean(axis=1)
    if outline.dark_belt:
        spreads_px = _spreads_px(profiles, 4, 8).reshape(stretches, _PLACES)
        return np.asarray(cosine * median(spreads_px, axis=1))
    # Shadows and rollers slope too, so the step is measured close up, and where it outweighs them.
    near = profiles[:, _REACH_PX // 2 - _NEAR_PX : _REACH_PX // 2 + _NEAR_PX]
    spreads_px = _spreads_px(near, 1, 1)
    wide = spreads_px > _NEAR_PX / 2
    spreads_px[wide] = np.maximum(spreads_px, _spreads_px(profiles, 4, 8))[wide]
    slope = np.abs(near[:, 0] - profiles[:, _REACH_PX // 2 - 2 * _NEAR_PX])
    clear = np.abs(near[:, -1] - near[:, 0]) >= np.maximum(_CLEAR_SLOPES * slope, LEAST_STEP_GREY)
    pairs = zip(np.split(spreads_px, stretches), np.split(clear, stretches), strict=True)
    return np.array([cosine * median(px[ok]) if ok.sum() > 2 else np.nan for px, ok in pairs])


def _spreads_px(profiles: Floats, belt_px: int, board_px: int) -> Floats:
    """The sigma of each step, from the grey of its first pixels to that of its last."""
    belt = median(profiles[:, :belt_px], axis=1)[:, None]
    step = median(profiles[:, -board_px:], axis=1)[:, None] - belt
    risen = np.maximum.accumulate((profiles - belt) / np.where(np.abs(step) < 1, 1, step), axis=1)
    return (_crossing(risen, 0.75) - _crossing(risen, 0.25)) / _QUARTILES_PER_SIGMA


def _crossing(risen: Floats, share: float) -> Floats:
    """Where each rising profile passes this share, between pixels."""
    steps = np.maximum(np.diff(risen, axis=1), 1e-9)
    return np.asarray(np.clip((share - risen[:, :-1]) / steps, 0, 1).sum(axis=1))
