"""The calibration file: versioned JSON."""

import json
import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from inspector.acquisition.calibration.polynomial import Polynomial
from inspector.config import Settings
from inspector.runtime.errors import InputError, writing
from inspector.runtime.files import write_whole
from inspector.runtime.typed_toml import Section

FORMAT = 1
MOST_GAIN = 4.0
_KIND = "panel-inspector calibration"
_MAX_BYTES = 20_000_000
_AGAIN = "Run `inspector calibrate` again."

Gain = Annotated[float, Field(ge=1, le=MOST_GAIN)]
Pixel = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=2, max_length=2)]
CalibratedFor = dict[str, int | float | list[str]]


class CameraCalibration(Section):
    to_frame: Polynomial  # from a strip's (column, row) to the frame's
    gains: list[list[Gain]] = Field(min_length=2)  # evenly spaced, from corner to corner
    bad_pixels: list[Pixel]  # (x, y)

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if {len(row) for row in self.gains} != {max(2, len(self.gains[0]))}:
            raise ValueError("the gains are not a rectangle")
        return self


class Calibration(Section):
    kind: str = _KIND
    format: int = FORMAT
    layout: CalibratedFor
    cameras: list[CameraCalibration]


def layout_of(settings: Settings) -> CalibratedFor:
    """The settings for which a calibration holds."""
    cameras = settings.cameras
    return {
        "cameras.serials": [serial.strip() for serial in cameras.serials],
        "cameras.count": cameras.count,
        "cameras.width_px": cameras.width_px,
        "cameras.height_px": cameras.height_px,
        "cameras.overlap_px": cameras.overlap_px,
        "cameras.strip_overlap_px": cameras.strip_overlap_px,
        "image.mm_per_px_across": settings.image.mm_per_px_across,
        "image.mm_per_px_along": settings.image.mm_per_px_along,
    }


def load_calibration(path: Path, settings: Settings) -> Calibration:
    damaged = InputError(f"{path} is damaged or is not a calibration. {_AGAIN}")
    try:
        with path.open("rb") as file:
            values = json.loads(file.read(_MAX_BYTES))
        if values["kind"] != _KIND:
            raise damaged
        if values["format"] > FORMAT:
            raise InputError(
                f"{path} was written by a newer panel-inspector. Upgrade this one, or run "
                "`inspector calibrate` again with it."
            )
        calibration = Calibration.model_validate(values)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Check cameras.calibration, or make the file with "
            "`inspector calibrate`."
        ) from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged from error
    for key, value in layout_of(settings).items():
        if (stored := calibration.layout.get(key)) != value:
            raise InputError(
                f"{path} was made for {key} = {json.dumps(stored)}, but the settings say "
                f"{json.dumps(value)}. Restore that setting, or run `inspector calibrate` again."
            )
    cameras = settings.cameras
    if len(calibration.cameras) != cameras.count or any(
        x >= cameras.width_px or y >= cameras.height_px
        for camera in calibration.cameras
        for x, y in camera.bad_pixels
    ):
        raise damaged
    return calibration


def check_destination(path: Path) -> None:
    """Before the work, so that a slip of the hand costs neither it nor some other file."""
    try:
        folder = next(each for each in path.absolute().parents if each.exists())
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder} cannot be written by this user. Name another with --out.")
        if not path.exists():
            return
        with path.open("rb") as file:
            start = file.read(100)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name another file with --out.") from error
    if start and _KIND.encode() not in start:
        raise InputError(f"{path} is not a calibration. Remove it, or name another with --out.")


def save_calibration(calibration: Calibration, path: Path) -> None:
    with writing(path):
        write_whole(path, calibration.model_dump_json().encode() + b"\n")
