"""The life of one camera's process: open it, grab at each pulse, open it anew after an error."""

from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

import numpy as np

from inspector.acquisition.camera import Camera, CameraError, FrameLost
from inspector.acquisition.rig import FEED_FRAMES, Rig
from inspector.acquisition.strips import StripRing
from inspector.config import CameraSettings
from inspector.messages import CameraState

_REPORT_S = 0.25
_RETRY_S = 1.0


@dataclass(frozen=True)
class Report:
    """Sent at each pulse and, as a sign of life, in between."""

    state: CameraState
    done_pulse: int = -1  # this camera will write nothing more for it, or for earlier ones
    problem: str = ""


def serve_camera(
    index: int, rig: Rig, settings: CameraSettings, ring: StripRing, service: Connection
) -> None:
    """Runs until the service closes its end of the connection."""
    with suppress(ConnectionError):
        while not service.poll():
            state = CameraState.MISSING
            try:
                with closing(Camera(rig.devices[index], settings)) as camera:
                    state = CameraState.FAILED
                    _grab_each_pulse(camera, index, rig, settings, ring, service)
            except CameraError as error:
                service.send(Report(state, problem=str(error)))
                service.poll(_RETRY_S if state is CameraState.MISSING else 0.05)


def _grab_each_pulse(
    camera: Camera,
    index: int,
    rig: Rig,
    settings: CameraSettings,
    ring: StripRing,
    service: Connection,
) -> None:
    pulses = rig.pulses
    frame = np.empty((settings.height_px, settings.width_px), np.uint8)
    # An emulator's file outlasts a few pulses; a real belt does not wait.
    backlog = FEED_FRAMES - 2 if rig.devices[index].feed else 0
    done, problem = pulses.latest(), ""
    while not service.poll():
        service.send(Report(CameraState.GRABBING, done, problem))
        problem = ""
        camera.check()
        pulses.wait(index, done + 1, _REPORT_S)
        if pulses.latest() == done:
            continue
        done = max(done + 1, pulses.latest() - backlog)
        try:
            rows_late = pulses.rows_late(done, camera.capture(done, frame))
            if rows_late > settings.strip_overlap_px or (
                backlog and pulses.latest() - done > backlog
            ):
                raise FrameLost("triggered too late: the computer is too busy")
            ring.write(done, index, frame, rows_late)
        except FrameLost as error:
            problem = f"lost the frame of pulse {done}: {error}"
