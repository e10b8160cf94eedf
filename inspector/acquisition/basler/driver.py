"""One Basler camera, emulated or GigE. pypylon is loaded only when one is opened."""

import math
import os
import time
from contextlib import suppress
from typing import Any, NamedTuple

from inspector.acquisition.basler.features import emulator_features
from inspector.acquisition.basler.setup import set_features, set_up_gige
from inspector.acquisition.camera import (
    CameraError,
    CameraMissing,
    FrameLost,
    summary,
    translated,
)
from inspector.acquisition.rig import FEED_FRAMES, Device
from inspector.config import CameraSettings
from inspector.runtime.arrays import Image

TRIGGER_COUNTS = 2**32  # where the counter wraps
_TIMEOUT_MS = 1000
_BLOCK_IDS = 65_535  # from 1; 0 means that the camera does not count
_RELATCH_S = 2.0  # two quartzes drift apart by up to 0.1 ms a second
_PROMPT_LATCH_S = 0.004


class Exposure(NamedTuple):
    time_s: float  # on the host's monotonic clock
    triggers: int  # that Line1 has had, including any that the camera was too busy for
    frames_lost: int  # on the network, since the last that arrived


class Camera:
    def __init__(self, device: Device, settings: CameraSettings, index: int) -> None:
        # A kill during open would leave GenICam's cache locked, and hang every later open.
        os.environ["GENICAM_CACHE_V3_5"] = "/dev/null/off"
        self._emulated = device.device_class == "BaslerCamEmu"
        if self._emulated:
            os.environ["PYLON_CAMEMU"] = str(settings.count)
        from pypylon import pylon

        self._pylon: Any = pylon
        self._device, self._settings = device, settings
        self._next_file = self._block_id = self._ticks_per_s = 0
        self._epoch_s = self._latched_s = 0.0
        # Without the device class, pylon would broadcast on every interface.
        wanted = {"DeviceClass": device.device_class, "SerialNumber": device.serial}
        with translated(self._pylon, CameraMissing):
            self._camera = self._pylon.InstantCamera(wanted, self._pylon.Unambiguous)
        try:
            with translated(self._pylon):
                self._camera.Open()
                self._configure(index)
                self._camera.StartGrabbing(self._pylon.GrabStrategy_OneByOne)
        except CameraError:
            self.close()
            raise

    def _configure(self, index: int) -> None:
        pylon, camera, settings = self._pylon, self._camera, self._settings
        if self._emulated:
            set_features(pylon, camera, emulator_features(settings, self._device.feed))
        else:
            set_up_gige(pylon, camera, settings, index, self._device.serial)
            self._ticks_per_s = camera.GevTimestampTickFrequency.Value
            self._latch(first=True)

    def _latch(self, first: bool = False) -> None:
        """Tie the camera's clock to the host's. A slow answer says too little about when."""
        quickest_s = math.inf if first else _PROMPT_LATCH_S
        for _ in range(20 if first else 3):
            before_s = time.monotonic()
            self._camera.GevTimestampControlLatch.Execute()
            if (took_s := time.monotonic() - before_s) < quickest_s:
                ticks, quickest_s = self._camera.GevTimestampValue.Value, took_s
                self._epoch_s = before_s + took_s / 2 - ticks / self._ticks_per_s
        self._latched_s = time.monotonic()

    def capture(self, trigger: int, out: Image) -> float:
        """Trigger now and copy the frame to `out`. Return the monotonic time of its exposure."""
        with translated(self._pylon):
            # The emulator turns to its next file at each trigger: leaf past the missed triggers.
            while self._device.feed is not None and self._next_file != trigger % FEED_FRAMES:
                self._trigger()
                self._retrieve(_TIMEOUT_MS).Release()
            triggered_s = self._trigger()
            exposure = self.receive(out, _TIMEOUT_MS)
        if exposure is None:
            raise CameraError("no frame followed its trigger")
        if self._emulated:
            return triggered_s
        if exposure.time_s < triggered_s - _PROMPT_LATCH_S:
            raise CameraError("it sent a frame from before its trigger")
        return exposure.time_s

    def _trigger(self) -> float:
        throw = self._pylon.TimeoutHandling_ThrowException
        self._camera.WaitForFrameTriggerReady(_TIMEOUT_MS, throw)  # an early trigger vanishes
        triggered_s = time.monotonic()
        self._camera.ExecuteSoftwareTrigger()
        self._next_file = (self._next_file + 1) % FEED_FRAMES
        return triggered_s

    def _retrieve(self, timeout_ms: int) -> Any:
        try:
            return self._camera.RetrieveResult(timeout_ms, self._pylon.TimeoutHandling_Return)
        except self._pylon.GenericException as error:
            if self._emulated or not self._camera.IsGrabbing():
                raise
            raise FrameLost(f"a damaged buffer: {summary(error)}") from error

    def receive(self, out: Image, timeout_ms: int) -> Exposure | None:
        """Copy the next frame to `out`, if one comes in time."""
        with translated(self._pylon):
            if not (result := self._retrieve(timeout_ms)).IsValid():
                self._require_grabbing()
                return None
            with result:
                block_id, previous = result.BlockID, self._block_id
                self._block_id = block_id
                if not result.GrabSucceeded():
                    raise FrameLost(result.ErrorDescription or "incomplete frame")
                if (result.Height, result.Width) != out.shape:
                    raise FrameLost(f"the frame has {result.Width} x {result.Height} px")
                with result.GetArrayZeroCopy() as pixels:
                    out[:] = pixels
                if self._emulated:
                    return Exposure(0.0, 0, 0)
                if not result.IsChunkDataAvailable():
                    raise FrameLost("the frame has no timestamp")
                wired = self._settings.trigger == "line1"
                return Exposure(
                    self._epoch_s + result.ChunkTimestamp.Value / self._ticks_per_s,
                    result.ChunkTriggerinputcounter.Value if wired else 0,
                    (block_id - previous - 1) % _BLOCK_IDS if block_id and previous else 0,
                )

    def check(self) -> None:
        """Call between frames. Polling leaves no removal callback in which to crash."""
        if self._camera.IsCameraDeviceRemoved():
            raise CameraError("the camera was unplugged")
        self._require_grabbing()
        if not self._emulated and time.monotonic() - self._latched_s > _RELATCH_S:
            with translated(self._pylon):
                self._latch()

    def _require_grabbing(self) -> None:
        """Once pylon has stopped, it delivers nothing, which would pass for a stopped belt."""
        if not self._camera.IsGrabbing():
            raise CameraError("it stopped grabbing")

    def facts(self) -> dict[str, str]:
        """Model, and for a GigE camera the host's address towards it and its socket buffer."""
        with translated(self._pylon):
            info = self._camera.GetDeviceInfo()
            facts = {"model": info.GetModelName()}
            if not self._emulated:
                facts["interface"] = info.GetInterface()
                facts["socket_kb"] = str(self._camera.StreamGrabber.SocketBufferSize.Value)
            return facts

    def close(self) -> None:
        with suppress(self._pylon.GenericException):
            self._camera.DestroyDevice()
