"""pylon's emulated camera, which shows a test pattern or the images in a folder, its feed."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from inspector.acquisition.basler.driver import TIMEOUT_MS, PylonCamera
from inspector.acquisition.basler.features import Feature, frame_features, trigger_features
from inspector.acquisition.camera import Device, Exposure
from inspector.config import CameraSettings
from inspector.runtime.arrays import Image

FEED_FRAMES = 8  # a feed is a ring of this many files, one per trigger


class EmulatedCamera(PylonCamera):
    device_class = "BaslerCamEmu"

    def __init__(
        self, feed: Path | None, serial: str, settings: CameraSettings, index: int
    ) -> None:
        os.environ["PYLON_CAMEMU"] = str(max(settings.count, int(serial[-4:]) + 1))
        self._feed, self._next_file = feed, 0
        self.backlog = FEED_FRAMES - 2 if feed else 0  # a file outlasts a few triggers
        super().__init__(serial, settings, index)

    def _configure(self, serial: str, index: int) -> None:
        features = frame_features(self._settings)
        if self._feed:
            features += [
                Feature("TestImageSelector", "Off"),
                Feature("ImageFileMode", "On"),
                Feature("ImageFilename", str(self._feed)),
            ]
        self._set_and_verify(features + trigger_features("Software"))

    def capture(self, trigger: int, out: Image) -> float:
        with self._translated():
            # It turns to its next file at each trigger: leaf past the missed ones.
            while self._feed and self._next_file != trigger % FEED_FRAMES:
                self._trigger()
                self._retrieve(TIMEOUT_MS).Release()
        return super().capture(trigger, out)

    def _trigger(self) -> None:
        super()._trigger()
        self._next_file = (self._next_file + 1) % FEED_FRAMES

    def _exposure(self, result: Any) -> Exposure:
        return Exposure(self._triggered_s)


def emulated_device(index: int, feed: Path | None = None) -> Device:
    return Device(f"0815-{index:04d}", partial(EmulatedCamera, feed), emulated=True)
