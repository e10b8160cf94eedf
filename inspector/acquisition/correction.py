"""From one camera's frame to its band of the strip."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from inspector.config import CameraSettings, Settings
from inspector.runtime.arrays import Image


class Correction(NamedTuple):
    fill: Callable[[Image, Image, int], None]  # a band from a frame, from so many rows early
    most_rows_late: int  # a later frame cannot fill its band
    strip_rows: int

    def apply(self, frame: Image, band: Image, rows_late: int) -> None:
        """Fill `band`, a view into the strip. The overlap with the last frame absorbs lateness.

        Rows that `band` has above the strip's get what is left of that overlap, and black before.
        """
        if not 0 <= rows_late <= self.most_rows_late:
            raise ValueError(f"a frame that is {rows_late} rows late cannot fill its band")
        wanted = max(len(band) - self.strip_rows, 0)
        overlap = min(wanted, self.most_rows_late - rows_late)
        band[: wanted - overlap] = 0
        self.fill(frame, band[wanted - overlap :], rows_late + overlap)


def cropping(cameras: CameraSettings, camera: int) -> Correction:
    """For cameras that are taken to be perfect."""
    left = cameras.band(camera).start - cameras.first_column(camera)

    def fill(frame: Image, band: Image, rows_early: int) -> None:
        top, (rows, columns) = cameras.strip_overlap_px - rows_early, band.shape
        band[:] = frame[top : top + rows, left : left + columns]

    return Correction(fill, cameras.strip_overlap_px, cameras.strip_rows)


def load_correction(settings: Settings, camera: int) -> Correction:
    """Raises InputError if `cameras.calibration` names a file that is not for these settings."""
    if not settings.cameras.calibration:
        return cropping(settings.cameras, camera)
    # Only here, so that a camera's process without a calibration does not load OpenCV.
    from inspector.acquisition.calibration.resampling import Calibrated
    from inspector.acquisition.calibration.storage import load_calibration

    calibration = load_calibration(Path(settings.cameras.calibration), settings)
    calibrated = Calibrated(calibration.cameras[camera], settings.cameras, camera)
    return Correction(calibrated.apply, calibrated.most_rows_late, settings.cameras.strip_rows)
