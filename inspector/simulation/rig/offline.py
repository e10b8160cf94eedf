"""Boards through the simulated rig and the real correction, without a line."""

import numpy as np
from numpy.random import Generator

from inspector.acquisition.calibration.resampling import Calibrated
from inspector.config import Settings
from inspector.runtime.arrays import Image
from inspector.simulation.boards.belts import over_rollers, rollers, travelling_grey
from inspector.simulation.boards.maker import bare_belt
from inspector.simulation.rig.commissioning import calibrate_rig
from inspector.simulation.rig.optics import Optics
from inspector.simulation.rig.views import camera_views


class OfflineRig:
    """Any number of threads may use one."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._optics = Optics(settings) if settings.simulation.rig == "imperfect" else None
        fitted = calibrate_rig(settings, self._optics).cameras if self._optics else []
        self._corrections = [
            Calibrated(own, settings.cameras, camera) for camera, own in enumerate(fitted)
        ]

    def image_of(self, stretch: Image, random: Generator) -> Image:
        """The stretch as the service would stitch it, with the strips' seams anywhere."""
        if self._optics is None:
            if travelling_grey(self.settings):
                return stretch
            return over_rollers(
                stretch, rollers(self.settings, stretch.shape), self.settings, random
            )
        settings, cameras = self.settings, self.settings.cameras
        before = bare_belt(settings, int(random.integers(cameras.strip_rows)))
        frames = list(np.empty((cameras.count, cameras.height_px, cameras.width_px), np.uint8))
        count = -(-(len(before) + len(stretch)) // cameras.strip_rows)
        strips = np.empty((count, cameras.strip_rows, cameras.strip_width_px), np.uint8)
        views = camera_views(settings, [before, stretch], self._optics.border_px)
        for strip, view in zip(strips, views, strict=True):
            self._optics.expose(view, frames, settings.belt.speed_m_s, random)
            for camera, correction in enumerate(self._corrections):
                correction.apply(frames[camera], strip[:, cameras.band(camera)], 0)
        return strips.reshape(-1, cameras.strip_width_px)[len(before) :][: len(stretch)]
