"""Keep the camera processes alive, and collect their frames into strips by trigger."""

import logging
import math
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

from inspector.acquisition.assembly.ring import FrameRing
from inspector.acquisition.assembly.strips import FRAME_FAULTS, Band, Strip
from inspector.acquisition.calibration.resampling import load_correction
from inspector.acquisition.camera_process import CameraNews, serve_camera
from inspector.acquisition.rig import Rig
from inspector.config import Settings, station_words
from inspector.protocol.messages import CameraState, CameraStatus, Face, Fault
from inspector.runtime.errors import InputError
from inspector.runtime.processes import SPAWN, end, spawn

log = logging.getLogger(__name__)

_FRAME_TIMEOUT_S = 1.0
_MOST_BEHIND = 8  # triggers; after more, the other cameras would soon overwrite the ring
_SILENCE_S = 2.0  # a grabbing camera reports four times a second
_OPENING_S = 30.0
_RESPAWN_S = 1.0
_TROUBLE_SHOWN_S = 5.0


class _Watched:
    """One camera's process. Deadlines are kept from here, as pylon's calls can hang for ever."""

    def __init__(
        self,
        index: int,
        rig: Rig,
        settings: Settings,
        ring: FrameRing,
        most_rows_late: int,
        face: Face,
    ) -> None:
        self.serial, self.face = rig.devices[index].serial, face
        self.name = f"camera {index + 1} from the left ({self.serial})"  # as people know it
        self.news = CameraNews(CameraState.STARTING)
        self.frames = self.lost_frames = self.failures = 0
        self.skew_ms = self.brightness = 0.0
        self._trouble, self._trouble_s = "", -math.inf
        self._arguments = (index, rig, settings, ring, most_rows_late)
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
        except EOFError, OSError:
            self._replace("its process ended")
            return
        grabbing = self.news.state is CameraState.GRABBING
        if time.monotonic() - self._heard_s > (_SILENCE_S if grabbing else _OPENING_S):
            self._replace("its process hung")

    def count(self, band: Band, trigger_s: float) -> None:
        if band.fault is not Fault.MISSING_FRAME:
            self.frames += 1
            self.skew_ms = round((band.exposed_s - trigger_s) * 1000, 2)
            self.brightness = round(band.brightness, 1)
        if band.fault and self.frames:  # until its first frame, it is only starting
            self.lost_frames += 1
            self._trouble, self._trouble_s = f"gave {FRAME_FAULTS[band.fault]}", time.monotonic()

    @property
    def problem(self) -> str:
        if self.news.state in (CameraState.MISSING, CameraState.FAILED):
            return f"{self.name} is {self.news.state}: {self.news.problem.rstrip('.')}"
        lately = time.monotonic() - self._trouble_s < _TROUBLE_SHOWN_S
        return f"{self.name} {self._trouble}" if lately else ""

    def _hear(self, news: CameraNews) -> None:
        if self.news.state is CameraState.GRABBING and news.state is not CameraState.GRABBING:
            self.failures += 1
        if news.problem and news.problem != self.news.problem:
            said = f"{self.name} is {news.state}: {news.problem.rstrip('.')}."
            remedy = station_words(" Check its power, its cable and cameras.serials.", self.face)
            log.warning("%s%s", said, remedy if news.state is CameraState.MISSING else "")
        self.news, self._heard_s = news, time.monotonic()

    def _replace(self, why: str) -> None:
        self._hear(CameraNews(CameraState.FAILED, problem=f"{why}; starting a new one"))
        self.connection.close()
        end(self.process)


class Cameras:
    """Of one station."""

    def __init__(self, rig: Rig, settings: Settings, face: Face = "top") -> None:
        self._triggers = rig.triggers
        self._ring = FrameRing(settings.cameras)
        try:
            self._corrections = [load_correction(settings, at) for at in range(len(rig.devices))]
        except InputError as error:
            raise InputError(station_words(str(error), face)) from error
        self._next_trigger: int | None = None
        self._watched = [
            _Watched(index, rig, settings, self._ring, correction.most_rows_late, face)
            for index, correction in enumerate(self._corrections)
        ]

    @property
    def connections(self) -> list[Connection]:
        """Readable when a camera has news."""
        return [camera.connection for camera in self._watched if not camera.connection.closed]

    @property
    def all_grabbing(self) -> bool:
        return all(camera.news.state is CameraState.GRABBING for camera in self._watched)

    @property
    def problem(self) -> str:
        return "; ".join(filter(None, (camera.problem for camera in self._watched)))

    def status(self) -> tuple[CameraStatus, ...]:
        return tuple(
            CameraStatus(
                serial=camera.serial,
                face=camera.face,
                state=camera.news.state,
                pid=None if camera.connection.closed else camera.process.pid,
                detail=camera.news.problem,
                frames=camera.frames,
                lost_frames=camera.lost_frames,
                failures=camera.failures,
                skew_ms=camera.skew_ms,
                brightness=camera.brightness,
            )
            for camera in self._watched
        )

    def strips(self) -> Iterator[Strip]:
        """One strip for each new trigger, in order, once no further frame of it can be expected."""
        for camera in self._watched:
            camera.tend()
        latest = self._triggers.latest()
        if self._next_trigger is None:
            self._next_trigger = latest + 1
        while (trigger := self._next_trigger) <= latest:
            awaited = any(
                camera.news.state is CameraState.GRABBING and camera.news.done_trigger < trigger
                for camera in self._watched
            )
            trigger_s = self._triggers.time_s(trigger)
            in_time = time.monotonic() - trigger_s < _FRAME_TIMEOUT_S
            if awaited and in_time and latest - trigger < _MOST_BEHIND:
                return
            self._next_trigger += 1
            strip = self._ring.read(
                trigger, self._corrections, trigger_s, self._triggers.most_skew_s
            )
            for index, band in strip.bands.items():
                self._watched[index].count(band, trigger_s)
            yield strip

    def close(self) -> None:
        for camera in self._watched:
            camera.connection.close()
        for camera in self._watched:
            # A GigE camera that is not closed stays locked until its heartbeat expires.
            end(camera.process, grace_s=1.0)
