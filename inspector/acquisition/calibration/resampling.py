"""A calibration at work: from a raw frame to its band of the common grid."""

import cv2
import numpy as np

from inspector.acquisition.calibration.polynomial import Polynomial
from inspector.acquisition.calibration.storage import CameraCalibration
from inspector.acquisition.calibration.warp import Warp, enlarge, lattice
from inspector.acquisition.correction import Correction
from inspector.config import CameraSettings
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.errors import InputError

_AROUND = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])


class Calibrated(Correction):
    def __init__(self, own: CameraCalibration, cameras: CameraSettings, camera: int) -> None:
        super().__init__(cameras, camera)
        self.most_rows_late = spare_rows(own.to_frame, cameras, camera)
        if self.most_rows_late < 0:
            raise InputError(
                f"by cameras.calibration, camera {camera} does not see all of its band. "
                "Run `inspector calibrate` again."
            )
        band = cameras.band(camera)
        rows = range(-self.most_rows_late, cameras.strip_rows)
        # Bilinear takes half the time, but fades a quarter of hairline scratches into the grain.
        self._warp = Warp(own.to_frame, range(band.start, band.stop), rows, cv2.INTER_CUBIC)
        # Only the gain's excess over 1 is kept, so that 8 bits resolve it to a part of a grey.
        excess = enlarge(np.array(own.gains) - 1, (cameras.height_px, cameras.width_px))
        self._step = max(float(excess.max()), 1e-6) / 255
        self._excess = cv2.convertScaleAbs(excess, alpha=1 / self._step)
        bad = np.array(own.bad_pixels, np.intp).reshape(-1, 2)
        # Mirrored at the frame's border, so that no pixel is its own neighbour.
        last = np.array([cameras.width_px, cameras.height_px]) - 1
        around = last - np.abs(last - np.abs(bad[:, None] + _AROUND))
        self._bad, self._around = (bad[:, 1], bad[:, 0]), (around[..., 1], around[..., 0])

    def flatten(self, frame: Image) -> Image:
        flat = cv2.multiply(frame, self._excess, scale=self._step)
        cv2.add(flat, frame, flat)
        middle = np.sort(flat[self._around], axis=1)[:, 3:5]
        flat[self._bad] = (middle.sum(axis=1) + 1) // 2
        return flat

    def _fill(self, frame: Image, band: Image, rows_early: int) -> None:
        self._warp.fill(self.flatten(frame), band, -rows_early)


def spare_rows(to_frame: Polynomial, cameras: CameraSettings, camera: int) -> int:
    """How many rows before its band the camera sees too. Negative if it misses any of the band."""
    band = cameras.band(camera)
    rows = np.arange(cameras.strip_rows - 1, -cameras.height_px, -1)
    points = to_frame(lattice(np.linspace(band.start, band.stop - 1, 17), rows))
    seen = in_frame(points, cameras).all(axis=1)
    return int(np.argmin(np.append(seen, False))) - cameras.strip_rows


def in_frame(points_px: Floats, cameras: CameraSettings) -> Flags:
    last = cameras.width_px - 1, cameras.height_px - 1
    return np.asarray(((points_px >= 0) & (points_px <= last)).all(axis=-1))
