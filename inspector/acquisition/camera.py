"""One Basler camera, emulated or GigE. Only camera processes import this."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from inspector.acquisition.rig import FEED_FRAMES, Device
from inspector.arrays import Image
from inspector.config import CameraSettings

_TIMEOUT_MS = 1000


class CameraError(Exception):
    """The camera must be opened anew. Stands in for pylon's exceptions, which cannot be pickled."""


class FrameLost(Exception):
    """One frame is unusable; the camera is still sound."""


class Camera:
    def __init__(self, device: Device, settings: CameraSettings) -> None:
        # A kill during open would leave GenICam's cache locked, and hang every later open.
        os.environ["GENICAM_CACHE_V3_5"] = "/dev/null/off"
        if device.device_class == "BaslerCamEmu":
            os.environ["PYLON_CAMEMU"] = str(settings.count)
        from pypylon import pylon

        self._pylon: Any = pylon
        self._device = device
        self._settings = settings
        self._next_file = 0
        # Without the device class, pylon would broadcast on every interface.
        wanted = {"DeviceClass": device.device_class, "SerialNumber": device.serial}
        with self._translated():
            self._camera = self._pylon.InstantCamera(wanted, self._pylon.Unambiguous)
        try:
            with self._translated():
                self._camera.Open()
                self._configure()
                self._camera.StartGrabbing(self._pylon.GrabStrategy_OneByOne)
        except CameraError:
            self.close()
            raise

    def _configure(self) -> None:
        camera, settings = self._camera, self._settings
        camera.PixelFormat.Value = "Mono8"
        camera.OffsetX.Value, camera.OffsetY.Value = camera.OffsetX.Min, camera.OffsetY.Min
        camera.Width.Value, camera.Height.Value = settings.width_px, settings.height_px
        camera.ExposureTimeAbs.Value = float(settings.exposure_us)
        if camera.NodeMap.Contains("ShutterMode"):
            camera.ShutterMode.Value = "Global"  # a rolling shutter would shear the moving board
        if self._device.feed is not None:
            camera.TestImageSelector.Value = "Off"
            camera.ImageFileMode.Value = "On"
            camera.ImageFilename.Value = str(self._device.feed)
        camera.TriggerSelector.Value = "FrameStart"
        camera.TriggerSource.Value = "Software"
        camera.TriggerMode.Value = "On"

    def capture(self, pulse: int, out: Image) -> float:
        """Trigger now and copy the frame to `out`. Return the monotonic time of its exposure."""
        with self._translated():
            # The emulator turns to its next file at each trigger: leaf past the missed pulses.
            while self._device.feed is not None and self._next_file != pulse % FEED_FRAMES:
                self._grab()[0].Release()
            result, exposed_s = self._grab()
            with result:
                if not result.GrabSucceeded():
                    raise FrameLost(result.ErrorDescription or "incomplete frame")
                if (result.Height, result.Width) != out.shape:
                    raise FrameLost(f"the frame has {result.Width} x {result.Height} px")
                with result.GetArrayZeroCopy() as pixels:
                    out[:] = pixels
        return exposed_s

    def _grab(self) -> tuple[Any, float]:
        throw = self._pylon.TimeoutHandling_ThrowException
        self._camera.WaitForFrameTriggerReady(_TIMEOUT_MS, throw)  # an early trigger vanishes
        exposed_s = time.monotonic()
        self._camera.ExecuteSoftwareTrigger()
        result = self._camera.RetrieveResult(_TIMEOUT_MS, throw)
        self._next_file = (self._next_file + 1) % FEED_FRAMES
        return result, exposed_s

    def check(self) -> None:
        if self._camera.IsCameraDeviceRemoved():
            raise CameraError("the camera was unplugged")

    def close(self) -> None:
        with suppress(self._pylon.GenericException):
            self._camera.DestroyDevice()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except self._pylon.GenericException as error:
            raise CameraError(str(error).partition(" : ")[0]) from error
