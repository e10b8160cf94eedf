"""The life of one camera's process: open it, grab at each trigger, open it anew after an error."""

from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

import numpy as np

from inspector.acquisition.assembly.strips import Band, StripRing
from inspector.acquisition.basler.driver import TRIGGER_COUNTS, Camera
from inspector.acquisition.camera import CameraError, CameraMissing, FrameLost
from inspector.acquisition.correction import load_correction
from inspector.acquisition.frames import FrameCheck
from inspector.acquisition.rig import FEED_FRAMES, Rig
from inspector.acquisition.triggers.wired import WiredTriggers
from inspector.config import Settings
from inspector.protocol.messages import CameraState, Fault

_REPORT_S = 0.25
_LISTEN_MS = 100
_RETRY_S = 0.5
_MOST_OPENINGS = 100  # pylon leaks descriptors at each, so the process is then replaced
_MOST_BAD_FRAMES = 4  # lost or frozen in a row, before the camera is opened anew


@dataclass(frozen=True)
class CameraNews:
    """Sent at each trigger and, as a sign of life, in between."""

    state: CameraState
    done_trigger: int = -1  # this camera will write nothing more for it, or for earlier ones
    problem: str = ""


def serve_camera(
    index: int, rig: Rig, settings: Settings, ring: StripRing, service: Connection
) -> None:
    """Runs until the service closes its end of the connection."""
    grabber, failures = _Grabber(index, rig, settings, ring, service), 0
    with suppress(ConnectionError):
        for _ in range(_MOST_OPENINGS):
            try:
                with closing(Camera(rig.devices[index], settings.cameras, index)) as camera:
                    failures = 0
                    grabber.run(camera)
                return
            except CameraError as error:
                missing = isinstance(error, CameraMissing)
                state = CameraState.MISSING if missing else CameraState.FAILED
                service.send(CameraNews(state, problem=str(error)))
                # After a crash a GigE camera stays locked for 3 s, so keep trying.
                if service.poll(_RETRY_S if failures else 0.05):
                    return
                failures += 1


class _Grabber:
    def __init__(
        self, index: int, rig: Rig, settings: Settings, ring: StripRing, service: Connection
    ) -> None:
        self._index, self._rig, self._ring, self._service = index, rig, ring, service
        self._correction = load_correction(settings, index)
        self._check = FrameCheck(settings)
        self._frame = np.empty((settings.cameras.height_px, settings.cameras.width_px), np.uint8)
        self._done, self._problem, self._bad_frames = -1, "", 0

    def run(self, camera: Camera) -> None:
        self._done, self._bad_frames = self._rig.triggers.latest(), 0
        if isinstance(self._rig.triggers, WiredTriggers):
            self._follow_the_wire(camera, self._rig.triggers)
        else:
            self._trigger_each_trigger(camera)

    def _carry_on(self, camera: Camera) -> bool:
        self._service.send(CameraNews(CameraState.GRABBING, self._done, self._problem))
        if self._bad_frames >= _MOST_BAD_FRAMES:
            raise CameraError(f"{self._bad_frames} frames in a row were lost or frozen")
        self._problem = ""
        camera.check()
        return not self._service.poll()

    def _trigger_each_trigger(self, camera: Camera) -> None:
        triggers = self._rig.triggers
        # An emulator's file outlasts a few triggers; a real belt does not wait.
        backlog = FEED_FRAMES - 2 if self._rig.devices[self._index].feed else 0
        while self._carry_on(camera):
            triggers.wait(self._index, self._done + 1, _REPORT_S)
            if triggers.latest() <= self._done:
                continue
            trigger = self._done = max(self._done + 1, triggers.latest() - backlog)
            try:
                exposed_s = camera.capture(trigger, self._frame)
            except FrameLost as error:
                self._lose(error)
                continue
            rows_late = triggers.rows_late(trigger, exposed_s)
            overtaken = backlog and triggers.latest() - trigger > backlog
            if rows_late > self._correction.most_rows_late or overtaken:
                self._problem = "triggered too late: the computer is too busy"
            else:
                self._write(trigger, exposed_s, rows_late)

    def _follow_the_wire(self, camera: Camera, triggers: WiredTriggers) -> None:
        triggers.listening(self._index, counting=False)
        count, heard = None, triggers.heard()
        while self._carry_on(camera):
            try:
                exposure = camera.receive(self._frame, _LISTEN_MS)
            except FrameLost as error:
                self._lose(error)
                continue
            if exposure is None:
                if triggers.heard() - heard >= _MOST_BAD_FRAMES:
                    raise CameraError("the other cameras get triggers, and this one none on Line1")
                triggers.listening(self._index, counting=count is not None)
                continue
            expected = None
            if count is not None:
                expected = self._done + (exposure.triggers - count) % TRIGGER_COUNTS
                if exposure.frames_lost:
                    self._problem = "frames were lost on the network: run `inspector doctor`"
                elif expected - self._done > 1 + self._bad_frames:
                    self._problem = "triggers came faster than it can take frames"
            count = exposure.triggers
            heard = self._done = triggers.number(self._index, exposure.time_s, expected)
            self._write(self._done, exposure.time_s, 0)

    def _lose(self, error: FrameLost) -> None:
        self._problem, self._bad_frames = f"lost a frame: {error}", self._bad_frames + 1

    def _write(self, trigger: int, exposed_s: float, rows_late: int) -> None:
        fault = self._check.fault(self._frame)
        self._bad_frames = self._bad_frames + 1 if fault is Fault.FROZEN_FRAME else 0
        band = Band(fault, exposed_s, self._check.brightness)
        with self._ring.writing(trigger, self._index, band) as pixels:
            self._correction.apply(self._frame, pixels, rows_late)
