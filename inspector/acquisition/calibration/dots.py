"""Find the target's dots in one frame, and tell which of its dots they are."""

from dataclasses import dataclass

import cv2
import numpy as np

from inspector.acquisition.calibration.polynomial import Polynomial
from inspector.acquisition.calibration.target import LARGE_RADIUS, SMALL_RADIUS, Target, large_dots
from inspector.config import Settings
from inspector.runtime.arrays import Flags, Floats, Ints
from inspector.runtime.errors import InputError

_LEAST_DOTS = 36
_LEAST_TO_BEND = 150  # a curve through fewer dots strays beyond them
_LEAST_PAPER_GREY = 40
_OFF_LATTICE = 0.2  # in spacings


@dataclass(frozen=True)
class Dots:
    frame_px: Floats
    target_mm: Floats  # from the sheet's middle, as drawn
    spacing_px: float


def find_dots(frame: Floats, target: Target, settings: Settings, camera: int) -> Dots:
    """`target` is the sheet for these settings. One made for other settings is recognised too."""
    pitch = np.array(settings.image.pitch)
    centres_px = _blobs(frame, target.spacing_mm / pitch.min())
    if len(centres_px) >= _LEAST_DOTS:
        kept, places, spacing_mm = _number(centres_px * pitch)
        centres_px, areas = _refine(frame, centres_px[kept], spacing_mm / pitch)
        whole = areas > 0
        if whole.sum() >= _LEAST_DOTS:
            large = areas[whole] > np.quantile(areas[whole], [0.2, 0.8]).mean()
            if (target_mm := _recognise(places[whole], large, target)) is not None:
                return Dots(centres_px[whole], target_mm, spacing_mm / pitch.min())
    raise InputError(
        f"camera {camera} does not see the target. Lay the sheet from `inspector calibrate "
        "--target` flat and face up under all the cameras; check the light and the focus, and "
        "that the picture is not mirrored."
    )


def _blobs(frame: Floats, spacing_px: float) -> Floats:
    """Rough centres of whatever is dark, round and on paper."""
    grey = cv2.convertScaleAbs(frame)
    side = 2 * round(spacing_px) + 1
    paper = cv2.dilate(cv2.medianBlur(grey, 3), np.ones((side, side), np.uint8))
    dark = (grey < paper // 2) & (paper >= _LEAST_PAPER_GREY)
    _, _, stats, centres = cv2.connectedComponentsWithStats(dark.view(np.uint8))
    width, height, area = stats[1:, 2:].T
    least, most = np.pi * (spacing_px * np.array([SMALL_RADIUS / 3, LARGE_RADIUS * 3])) ** 2
    round_ = (area > max(least, 2)) & (area < most) & (area > 0.55 * width * height)
    return np.asarray(centres[1:][round_], float)


def _number(points: Floats) -> tuple[Flags, Ints, float]:
    """Which points lie on a lattice, their places on it, and its spacing. The lattice grows from
    the middle outward, since a lens bends it.
    """
    middle = np.argsort(np.linalg.norm(points - np.median(points, axis=0), axis=1))[:25]
    steps = (points[None] - points[middle, None]) @ (1, 1j)
    steps = np.take_along_axis(steps, np.argsort(np.abs(steps))[:, 1:4], axis=1)
    spacing = float(np.median(np.abs(steps)))
    step = spacing * np.exp(1j * np.angle((steps**4).sum()) / 4)
    from_middle = (points - points[middle[0]]) @ (1, 1j) / step
    guess = np.column_stack([from_middle.real, from_middle.imag])
    radius = 3.0
    while True:
        places = np.round(guess)
        kept = (np.abs(guess - places).max(axis=1) < _OFF_LATTICE) & (np.abs(from_middle) < radius)
        # A fit to stray points can throw its guesses anywhere, and no lens bends that far.
        kept &= np.abs(places @ (1, 1j) - from_middle) < 1 + 0.25 * np.abs(from_middle)
        if radius > 2 * np.abs(from_middle).max() or kept.sum() < 3:
            return kept, places[kept].astype(int), spacing
        guess = Polynomial.fit(points[kept], places[kept], _LEAST_TO_BEND)(points)
        radius *= 1.3


def _refine(frame: Floats, centres_px: Floats, spacing_px: Floats) -> tuple[Floats, Floats]:
    """Centres of darkness, and areas: zero for a dot that the frame's border may cut."""
    half = np.maximum(np.round(0.42 * spacing_px).astype(int), 1)
    rounded = np.round(centres_px).astype(int)
    inside = np.clip(rounded, half, np.array(frame.shape[::-1]) - 1 - half)
    xs, ys = (np.arange(-reach, reach + 1) for reach in half)
    patches = frame[inside[:, 1, None, None] + ys[:, None], inside[:, 0, None, None] + xs]
    paper = np.median(patches[:, [0, 0, -1, -1], [0, -1, 0, -1]], axis=1)
    # Without the last tenth, the paper's own grain would pull at the centre.
    darkness = np.maximum(0.9 - patches / np.maximum(paper, 1)[:, None, None], 0)
    areas = darkness.sum(axis=(1, 2))
    moments = np.column_stack([darkness.sum(axis=1) @ xs, darkness.sum(axis=2) @ ys])
    whole = (inside == rounded).all(axis=1)
    return inside + moments / np.maximum(areas, 1e-6)[:, None], areas * whole


def _recognise(places: Ints, large: Flags, target: Target) -> Floats | None:
    """Where on the sheet this patch of dots lies, if anywhere."""
    for octaves in (0, -1, 1):
        reach = 2 * max(target.half_columns, target.half_rows) + int(np.ptp(places))
        sheet = Target(target.octave + octaves, reach, reach)
        pattern = np.where(large_dots(sheet), np.float32(1), np.float32(-1))
        for _ in range(4):
            places = places - places.min(axis=0)
            patch = np.zeros(places.max(axis=0)[::-1] + 1, np.float32)
            patch[places[:, 1], places[:, 0]] = np.where(large, 1, -1)
            _, best, _, corner = cv2.minMaxLoc(cv2.matchTemplate(pattern, patch, cv2.TM_CCORR))
            if best >= max(0.75 * len(places), _LEAST_DOTS - 2.5):
                return np.asarray((places + corner - reach) * sheet.spacing_mm)
            places = places[:, ::-1] * (1, -1)
    return None
