"""The five shots that a calibration is made from, and their folder."""

from pathlib import Path
from typing import Literal, get_args

import numpy as np

from inspector.config import CameraSettings
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import SUFFIXES, read_grey, write_image

ShotName = Literal["belt", "target-1", "target-2", "plain-1", "plain-2"]
SHOT_NAMES: tuple[ShotName, ...] = get_args(ShotName)

Shot = list[Floats]  # each camera's mean frame
Shots = dict[ShotName, Shot]


def mean_frame(frames: list[Image]) -> Floats:
    return np.asarray(np.mean(frames, axis=0, dtype=np.float32))


def write_shot(folder: Path, name: ShotName, shot: Shot) -> None:
    for camera, frame in enumerate(shot):
        write_image(folder / name / f"camera-{camera}.png", np.round(frame).astype(np.uint8))


def read_shots(folder: Path, cameras: CameraSettings) -> Shots:
    return {
        name: [_read(folder / name, camera, cameras) for camera in range(cameras.count)]
        for name in SHOT_NAMES
    }


def _read(folder: Path, camera: int, cameras: CameraSettings) -> Floats:
    found = [*folder.glob(f"camera-{camera}.*"), *folder.glob(f"camera-{camera}-*")]
    frames = {path: read_grey(path) for path in sorted(found) if path.suffix.lower() in SUFFIXES}
    if not frames:
        raise InputError(
            f"{folder / f'camera-{camera}.png'} is missing. Save each camera's frame under such "
            f"a name in each of the folders {', '.join(SHOT_NAMES)}."
        )
    for path, frame in frames.items():
        if frame.shape != (cameras.height_px, cameras.width_px):
            raise InputError(
                f"{path} has {frame.shape[1]} x {frame.shape[0]} px, but the cameras are set to "
                f"{cameras.width_px} x {cameras.height_px}. Pass the line's --config."
            )
    return mean_frame(list(frames.values()))
