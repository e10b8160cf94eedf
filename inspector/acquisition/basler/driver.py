"""What all of pylon's cameras share. pypylon is loaded only when one is opened."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from inspector.acquisition.basler.features import SELF_ADJUSTMENT_OFF, Feature
from inspector.acquisition.camera import CameraError, CameraMissing, Exposure, FrameLost
from inspector.config import CameraSettings
from inspector.runtime.arrays import Image
from inspector.runtime.errors import closed_on_error

TIMEOUT_MS = 1000
CLOCK_ERROR_S = 0.004  # the most by which a camera's time may be off the host's


class PylonCamera(ABC):
    device_class: str  # without it, pylon would broadcast on every interface
    backlog = 0

    def __init__(self, serial: str, settings: CameraSettings, index: int) -> None:
        # A kill during open would leave GenICam's cache locked, and hang every later open.
        os.environ["GENICAM_CACHE_V3_5"] = "/dev/null/off"
        from pypylon import pylon

        self._pylon: Any = pylon
        self._settings, self._triggered_s = settings, 0.0
        wanted = {"DeviceClass": self.device_class, "SerialNumber": serial}
        with self._translated(kind=CameraMissing):
            self._camera = self._pylon.InstantCamera(wanted, self._pylon.Unambiguous)
        with closed_on_error(self), self._translated():
            self._camera.Open()
            self._configure(serial, index)
            self._camera.StartGrabbing(self._pylon.GrabStrategy_OneByOne)

    @abstractmethod
    def _configure(self, serial: str, index: int) -> None: ...

    @abstractmethod
    def _exposure(self, result: Any) -> Exposure: ...

    def capture(self, trigger: int, out: Image) -> float:
        with self._translated():
            self._trigger()
        if (exposure := self.receive(out, TIMEOUT_MS)) is None:
            raise CameraError("no frame followed its trigger")
        if exposure.time_s < self._triggered_s - CLOCK_ERROR_S:
            raise CameraError("it sent a frame from before its trigger")
        return exposure.time_s

    def receive(self, out: Image, timeout_ms: int) -> Exposure | None:
        with self._translated():
            if not (result := self._retrieve(timeout_ms)).IsValid():
                self._require_grabbing()
                return None
            with result:
                if not result.GrabSucceeded():
                    raise FrameLost(result.ErrorDescription or "incomplete frame")
                if (result.Height, result.Width) != out.shape:
                    raise FrameLost(f"the frame has {result.Width} x {result.Height} px")
                with result.GetArrayZeroCopy() as pixels:
                    out[:] = pixels
                return self._exposure(result)

    def check(self) -> None:
        # Polling leaves no removal callback in which to crash.
        if self._camera.IsCameraDeviceRemoved():
            raise CameraError("the camera was unplugged")
        self._require_grabbing()

    def facts(self) -> dict[str, str]:
        with self._translated():
            return {"model": self._camera.GetDeviceInfo().GetModelName()}

    def close(self) -> None:
        with suppress(self._pylon.GenericException):
            self._camera.DestroyDevice()

    def _trigger(self) -> None:
        throw = self._pylon.TimeoutHandling_ThrowException
        self._camera.WaitForFrameTriggerReady(TIMEOUT_MS, throw)  # an early trigger vanishes
        self._triggered_s = time.monotonic()
        self._camera.ExecuteSoftwareTrigger()

    def _retrieve(self, timeout_ms: int) -> Any:
        return self._camera.RetrieveResult(timeout_ms, self._pylon.TimeoutHandling_Return)

    def _require_grabbing(self) -> None:
        """Once pylon has stopped, it delivers nothing, which would pass for a stopped belt."""
        if not self._camera.IsGrabbing():
            raise CameraError("it stopped grabbing")

    def _set_and_verify(self, features: list[Feature]) -> None:
        """With the frame at the sensor's corner. Raises CameraError if any does not take."""
        self._set(SELF_ADJUSTMENT_OFF)
        offsets = {name: getattr(self._camera, name) for name in ("OffsetX", "OffsetY")}
        corner = [Feature(name, node.Min) for name, node in offsets.items() if node.IsWritable()]
        self._set(corner + features)
        # Afterwards, since one setting can undo another.
        for feature in SELF_ADJUSTMENT_OFF + corner + features:
            node, wanted = self._node(feature), feature.value
            if feature.optional and not node.IsReadable():
                continue
            if (value := node.Value) != wanted and not (
                isinstance(wanted, float) and abs(value / wanted - 1) <= feature.tolerance
            ):
                raise CameraError(f"{feature.name} reads {value} after it was set to {wanted}")

    def _set(self, features: list[Feature]) -> None:
        for feature in features:
            with self._translated(f"cannot set {feature.name} to {feature.value}: "):
                # A model's description also lists the features that it does not implement.
                if (node := self._node(feature)).IsWritable() or not feature.optional:
                    node.Value = feature.value

    def _node(self, feature: Feature) -> Any:
        if feature.selector:
            getattr(self._camera, feature.selector[0]).Value = feature.selector[1]
        return getattr(self._camera, feature.name)

    @contextmanager
    def _translated(self, about: str = "", kind: type[CameraError] = CameraError) -> Iterator[None]:
        try:
            yield
        except self._pylon.GenericException as error:
            raise kind(about + summary(error)) from error


def summary(error: Exception) -> str:
    """Without the source file and line that pylon appends."""
    return str(error).partition(" : ")[0]
