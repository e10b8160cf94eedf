"""Open the cameras outside the service, for calibration and for the doctor."""

from contextlib import closing
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from inspector.acquisition.camera import Camera, CameraError, FrameLost
from inspector.acquisition.rig import Device, configured_devices
from inspector.arrays import Image
from inspector.config import CameraSettings, Settings
from inspector.errors import LineError
from inspector.processes import SPAWN, end, spawn

_PATIENCE_S = 30.0


class Visit(NamedTuple):
    serial: str
    frames: list[Image]
    facts: dict[str, str]
    problem: str = ""


def visit_cameras(settings: Settings, count: int) -> list[Visit]:
    """Each in a process of its own, because pylon's calls can hang."""
    cameras = settings.cameras.model_copy(update={"trigger": "clock"})
    devices, started, visits = configured_devices(settings), [], []
    for index, device in enumerate(devices):
        ours, theirs = SPAWN.Pipe(duplex=False)
        started.append((spawn("camera", _visit, device, cameras, index, count, theirs), ours))
        theirs.close()
    for device, (process, answer) in zip(devices, started, strict=True):
        try:
            visit = answer.recv() if answer.poll(_PATIENCE_S) else None
        except EOFError:
            visit = None
        visits.append(visit or Visit(device.serial, [], {}, "opening it hung or crashed"))
        end(process, grace_s=1.0)
    return visits


def snapshot(settings: Settings, count: int) -> list[list[Image]]:
    """For each camera, raw frames of whatever lies still under it."""
    visits = visit_cameras(settings, count)
    for visit in visits:
        if visit.problem:
            raise LineError(
                f"camera {visit.serial}: {visit.problem}. Stop the service if it runs, and try "
                "`inspector doctor`."
            )
    return [visit.frames for visit in visits]


def _visit(
    device: Device, cameras: CameraSettings, index: int, count: int, answer: Connection
) -> None:
    frames = [np.empty((cameras.height_px, cameras.width_px), np.uint8) for _ in range(count)]
    try:
        with closing(Camera(device, cameras, index)) as camera:
            visit = Visit(device.serial, frames, camera.facts())
            try:
                for pulse, frame in enumerate(frames):
                    camera.capture(pulse, frame)
            except FrameLost as error:
                visit = visit._replace(frames=[], problem=f"lost a frame: {error}")
    except CameraError as error:
        visit = Visit(device.serial, [], {}, str(error).rstrip("."))
    answer.send(visit)
