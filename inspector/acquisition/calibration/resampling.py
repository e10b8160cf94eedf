"""A calibration at work: from a raw frame to its band of the common grid."""

from pathlib import Path

import numpy as np

from inspector.acquisition.calibration.polynomial import Polynomial
from inspector.acquisition.calibration.storage import CameraCalibration, load_calibration
from inspector.acquisition.calibration.warp import Warp, enlarge, lattice
from inspector.acquisition.correction import Correction
from inspector.config import CameraSettings, Settings
from inspector.runtime.arrays import Flags, Floats, Image
from inspector.runtime.errors import InputError

_AROUND = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])


class Calibrated(Correction):
    """Mends a frame's bad pixels in place, to spare a copy."""

    def __init__(self, own: CameraCalibration, cameras: CameraSettings, camera: int) -> None:
        super().__init__(cameras, camera)
        self.most_rows_late = spare_rows(own.to_frame, cameras, camera)
        if self.most_rows_late < 0:
            raise _unusable(camera, "does not see all of its band")
        band = cameras.band(camera)
        columns = range(band.start, band.stop)
        rows = range(-self.most_rows_late, cameras.strip_rows)
        gains = pixel_gains(own, cameras)
        try:
            # Cubic, since bilinear fades a quarter of hairline scratches into the grain.
            self._warp = Warp(own.to_frame, columns, rows, cameras.width_px, gains)
        except ValueError:
            raise _unusable(camera, "is turned or scaled too much") from None
        bad = np.array(own.bad_pixels, np.intp).reshape(-1, 2)
        # Mirrored at the frame's border, so that no pixel is its own neighbour.
        last = np.array([cameras.width_px, cameras.height_px]) - 1
        around = last - np.abs(last - np.abs(bad[:, None] + _AROUND))
        self._bad, self._around = (bad[:, 1], bad[:, 0]), (around[..., 1], around[..., 0])

    def _fill(self, frame: Image, band: Image, rows_early: int) -> None:
        middle = np.sort(frame[self._around], axis=1)[:, 3:5]
        frame[self._bad] = (middle.sum(axis=1) + 1) // 2
        self._warp.fill(frame, band, -rows_early)


def load_correction(settings: Settings, camera: int) -> Correction:
    """Raises InputError if `cameras.calibration` names a file that is not for these settings."""
    if not settings.cameras.calibration:
        return Correction(settings.cameras, camera)
    calibration = load_calibration(Path(settings.cameras.calibration), settings)
    return Calibrated(calibration.cameras[camera], settings.cameras, camera)


def _unusable(camera: int, why: str) -> InputError:
    return InputError(
        f"by cameras.calibration, camera {camera} {why}. Run `inspector calibrate` again."
    )


def pixel_gains(own: CameraCalibration, cameras: CameraSettings) -> Floats:
    return enlarge(np.array(own.gains), (cameras.height_px, cameras.width_px))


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
