"""Keep the camera processes alive, and collect their frames into strips by pulse."""

import logging
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

from inspector.acquisition.camera_process import Report, serve_camera
from inspector.acquisition.rig import Rig
from inspector.acquisition.strips import Strip, StripRing
from inspector.config import CameraSettings
from inspector.messages import CameraState, CameraStatus
from inspector.processes import SPAWN, end, spawn

log = logging.getLogger(__name__)

_FRAME_TIMEOUT_S = 1.0
_SILENCE_S = 3.0  # a grabbing camera reports four times a second
_OPENING_S = 30.0
_RESPAWN_S = 1.0


class _Watched:
    """One camera's process. Deadlines are kept from here, as pylon's calls can hang for ever."""

    def __init__(self, index: int, rig: Rig, settings: CameraSettings, ring: StripRing) -> None:
        self.serial = rig.devices[index].serial
        self.report = Report(CameraState.STARTING)
        self._arguments = (index, rig, settings, ring)
        self._start()

    def _start(self) -> None:
        self.connection, theirs = SPAWN.Pipe()
        self.process = spawn(f"camera {self.serial}", serve_camera, *self._arguments, theirs)
        theirs.close()
        self._started_s = self._heard_s = time.monotonic()

    def tend(self) -> None:
        if self.connection.closed:
            if time.monotonic() - self._started_s > _RESPAWN_S:
                self._start()
            return
        try:
            while self.connection.poll():
                self._hear(self.connection.recv())
        except (EOFError, OSError):
            self._replace("its process ended")
            return
        grabbing = self.report.state is CameraState.GRABBING
        if time.monotonic() - self._heard_s > (_SILENCE_S if grabbing else _OPENING_S):
            self._replace("its process hung")

    def _hear(self, report: Report) -> None:
        if report.problem and report.problem != self.report.problem:
            remedy = " Check its power, its cable and cameras.serials."
            missing = report.state is CameraState.MISSING
            log.warning(
                "camera %s is %s: %s.%s",
                self.serial,
                report.state,
                report.problem.rstrip("."),
                remedy if missing else "",
            )
        self.report, self._heard_s = report, time.monotonic()

    def _replace(self, why: str) -> None:
        self._hear(Report(CameraState.FAILED, problem=f"{why}; starting a new one"))
        self.connection.close()
        end(self.process)


class Cameras:
    def __init__(self, rig: Rig, settings: CameraSettings) -> None:
        self._pulses = rig.pulses
        self._ring = StripRing(settings)
        self._next_pulse: int | None = None
        self._watched = [
            _Watched(index, rig, settings, self._ring) for index in range(len(rig.devices))
        ]

    @property
    def connections(self) -> list[Connection]:
        """Readable when a camera has news."""
        return [camera.connection for camera in self._watched if not camera.connection.closed]

    @property
    def all_grabbing(self) -> bool:
        return all(camera.report.state is CameraState.GRABBING for camera in self._watched)

    def status(self) -> tuple[CameraStatus, ...]:
        return tuple(
            CameraStatus(
                serial=camera.serial,
                state=camera.report.state,
                pid=None if camera.connection.closed else camera.process.pid,
                detail=camera.report.problem,
            )
            for camera in self._watched
        )

    def strips(self) -> Iterator[Strip]:
        """One strip for each new pulse, in order, once no further frame of it can be expected."""
        for camera in self._watched:
            camera.tend()
        latest = self._pulses.latest()
        if self._next_pulse is None:
            self._next_pulse = latest + 1
        while (pulse := self._next_pulse) <= latest:
            awaited = any(
                camera.report.state is CameraState.GRABBING and camera.report.done_pulse < pulse
                for camera in self._watched
            )
            pulse_s = self._pulses.time_s(pulse)
            if awaited and time.monotonic() - pulse_s < _FRAME_TIMEOUT_S:
                return
            self._next_pulse += 1
            yield self._ring.read(pulse, pulse_s)

    def close(self) -> None:
        for camera in self._watched:
            camera.connection.close()
        for camera in self._watched:
            # A GigE camera that is not closed stays locked until its heartbeat expires.
            end(camera.process, grace_s=1.0)
