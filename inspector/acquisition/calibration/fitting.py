"""From the shots to a calibration, and to the report of how good it is."""

import math

import cv2
import numpy as np
from pydantic import BaseModel

from inspector.acquisition.assembly.side_steps import side_steps
from inspector.acquisition.calibration.dots import Dots, find_dots
from inspector.acquisition.calibration.flat_field import board_cells, fit_flat_field
from inspector.acquisition.calibration.geometry import fit_geometry
from inspector.acquisition.calibration.resampling import Calibrated, pixel_gains
from inspector.acquisition.calibration.shots import Shot, ShotName, Shots
from inspector.acquisition.calibration.storage import (
    MOST_GAIN,
    Calibration,
    CameraCalibration,
    layout_of,
)
from inspector.acquisition.calibration.target import target_for
from inspector.config import Settings
from inspector.runtime.errors import InputError

_BRIGHTEST_BELT_GREY = 250
_BOARD_STEP_GREY = 40


class CameraReport(BaseModel):
    dots: int
    residual_px: float
    mm_per_px_across: float
    mm_per_px_along: float
    turn_degrees: float
    brightest: float  # as shares of the brightest place in any camera
    dimmest: float
    flat_residual: float
    bad_pixels: int
    most_rows_late: int


class CalibrationReport(BaseModel):
    file: str = ""
    simulated: bool = False
    residual_px: float  # of the worst camera
    seam_px: float | None
    target_askew_degrees: float
    belt_grey: int
    strip_mm: float  # the belt's travel from one trigger to the next
    cameras: list[CameraReport]


def check_shot(name: ShotName, shot: Shot, settings: Settings) -> None:
    """What can be told from one shot, while it is still easy to take again."""
    if name.startswith("target"):
        _dots(shot, settings)
    elif name.startswith("plain"):
        for camera, frame in enumerate(shot):
            board_cells(frame, camera, len(shot))
    else:
        _belt_grey(shot)
        _check_bare(shot)


def fit_calibration(
    shots: Shots, settings: Settings, print_scale: tuple[float, float] = (1.0, 1.0)
) -> tuple[Calibration, CalibrationReport]:
    """`print_scale` is the printed target's size over its drawn size, across and along."""
    cameras = settings.cameras
    _check_bare(shots["belt"])
    geometry = fit_geometry(
        _dots(shots["target-1"], settings),
        _dots(shots["target-2"], settings),
        settings,
        print_scale,
    )
    fields = [
        fit_flat_field([shots["plain-1"][camera], shots["plain-2"][camera]], camera, cameras.count)
        for camera in range(cameras.count)
    ]
    # No gain is under 1, so that a saturated pixel stays at 255.
    brightest = max(field.greys.max() for field in fields)
    fitted, reports = [], []
    belt: Shot = []
    for camera, (sight, field) in enumerate(zip(geometry.sights, fields, strict=True)):
        gains = brightest / field.greys
        if gains.max() > MOST_GAIN:
            raise InputError(
                f"part of camera {camera}'s view gets only {1 / gains.max():.0%} of the light of "
                "the brightest place. Even out the lamps, and set the apertures alike."
            )
        own = CameraCalibration(
            to_frame=sight.to_frame,
            gains=gains.round(4).tolist(),
            bad_pixels=field.bad_pixels.tolist(),
        )
        correction = Calibrated(own, cameras, camera)
        fitted.append(own)
        belt.append(shots["belt"][camera] * pixel_gains(own, cameras))
        reports.append(
            CameraReport(
                dots=sight.dots,
                residual_px=sight.residual_px,
                mm_per_px_across=sight.pitch.across,
                mm_per_px_along=sight.pitch.along,
                turn_degrees=sight.turn_degrees,
                brightest=1 / gains.min(),
                dimmest=1 / gains.max(),
                flat_residual=field.residual,
                bad_pixels=len(field.bad_pixels),
                most_rows_late=correction.most_rows_late,
            )
        )
    return Calibration(layout=layout_of(settings), cameras=fitted), CalibrationReport(
        residual_px=max(each.residual_px for each in reports),
        seam_px=geometry.seam_px,
        target_askew_degrees=geometry.askew_degrees,
        belt_grey=_belt_grey(belt),
        strip_mm=settings.strip_mm,
        cameras=reports,
    )


def _dots(shot: Shot, settings: Settings) -> list[Dots]:
    target = target_for(settings)
    return [find_dots(frame, target, settings, camera) for camera, frame in enumerate(shot)]


def _check_bare(shot: Shot) -> None:
    for camera, frame in enumerate(shot):
        steps = side_steps(cv2.medianBlur(cv2.convertScaleAbs(frame), 3)).largest
        if np.median(steps) > _BOARD_STEP_GREY:
            raise InputError(
                f"the bare belt has grey steps of {np.median(steps):.0f} under camera {camera}, as "
                "at a board's side. Take everything off it, and keep rails out of the view."
            )


def _belt_grey(shot: Shot) -> int:
    grey = float(np.median([frame[::8, ::8] for frame in shot]))
    if grey > _BRIGHTEST_BELT_GREY:
        raise InputError(
            f"the bare belt has grey {grey:.0f}, and {_BRIGHTEST_BELT_GREY} is the most. Lower "
            "cameras.exposure_us or close the aperture."
        )
    return max(1, math.floor(grey + 0.5))
