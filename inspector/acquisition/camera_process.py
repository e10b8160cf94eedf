"""The life of one camera's process: open it, grab at each trigger, open it anew after an error."""

from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from inspector.acquisition.assembly.ring import FrameRing
from inspector.acquisition.assembly.strips import Band
from inspector.acquisition.camera import Camera, CameraError, CameraMissing
from inspector.acquisition.frames import FrameCheck
from inspector.acquisition.rig import Rig
from inspector.config import Settings
from inspector.protocol.messages import CameraState, Fault

_RETRY_S = 0.5
_MOST_OPENINGS = 100  # pylon leaks descriptors at each, so the process is then replaced
_MOST_BAD_FRAMES = 4  # lost or frozen in a row, before the camera is opened anew


class CameraNews(NamedTuple):
    """Sent at each trigger and, as a sign of life, in between."""

    state: CameraState
    done_trigger: int = -1  # this camera will write nothing more for it, or for earlier ones
    problem: str = ""


def serve_camera(
    index: int,
    rig: Rig,
    settings: Settings,
    ring: FrameRing,
    most_rows_late: int,
    service: Connection,
) -> None:
    """Runs until the service closes its end of the connection."""
    device, triggers, cameras = rig.devices[index], rig.triggers, settings.cameras
    check = FrameCheck(settings)
    frame = np.empty((cameras.height_px, cameras.width_px), np.uint8)
    ring.map_pages(index)

    def grab_frames(camera: Camera) -> None:
        bad_frames = 0
        for trigger, exposed_s, problem in triggers.grabs(rig.first_camera + index, camera, frame):
            if exposed_s is not None:
                rows_late = triggers.rows_late(trigger, exposed_s)
                overtaken = 0 < camera.backlog < triggers.latest() - trigger
                if rows_late > most_rows_late or overtaken:
                    problem = "triggered too late: the computer is too busy"
                else:
                    fault = check.fault(frame)
                    bad_frames = bad_frames + 1 if fault is Fault.FROZEN_FRAME else 0
                    band = Band(fault, exposed_s, check.brightness)
                    ring.write(trigger, index, frame, band, rows_late)
            elif problem:
                bad_frames += 1
            service.send(CameraNews(CameraState.GRABBING, trigger, problem))
            if bad_frames >= _MOST_BAD_FRAMES:
                raise CameraError(f"{bad_frames} frames in a row were lost or frozen")
            camera.check()
            if service.poll():
                return

    failures = 0
    with suppress(ConnectionError):
        for _ in range(_MOST_OPENINGS):
            try:
                with closing(device.open(device.serial, cameras, index)) as camera:
                    failures = 0
                    grab_frames(camera)
                return
            except CameraError as error:
                missing = isinstance(error, CameraMissing)
                state = CameraState.MISSING if missing else CameraState.FAILED
                service.send(CameraNews(state, problem=str(error)))
                # After a crash a GigE camera stays locked for 3 s, so keep trying.
                if service.poll(_RETRY_S if failures else 0.05):
                    return
                failures += 1
