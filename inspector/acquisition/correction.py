"""From one camera's frame to its band of the strip."""

from pathlib import Path
from typing import Protocol

from inspector.arrays import Image
from inspector.config import CameraSettings, Settings


class Correction(Protocol):
    most_rows_late: int  # a later frame cannot fill its band

    def apply(self, frame: Image, band: Image, rows_late: int) -> None:
        """Fill `band`, a view into the strip. The overlap with the last frame absorbs lateness."""


class Crop:
    """For cameras that are taken to be perfect."""

    def __init__(self, cameras: CameraSettings, camera: int) -> None:
        self._left = cameras.band(camera).start - cameras.first_column(camera)
        self._top = self.most_rows_late = cameras.strip_overlap_px

    def apply(self, frame: Image, band: Image, rows_late: int) -> None:
        if not 0 <= rows_late <= self.most_rows_late:
            raise ValueError(f"a frame that is {rows_late} rows late cannot fill its band")
        top, (rows, columns) = self._top - rows_late, band.shape
        band[:] = frame[top : top + rows, self._left : self._left + columns]


def load_correction(settings: Settings, camera: int) -> Correction:
    """Raises InputError if `cameras.calibration` names a file that is not for these settings."""
    if not settings.cameras.calibration:
        return Crop(settings.cameras, camera)
    # Only here, so that a camera's process without a calibration does not load OpenCV.
    from inspector.calibration.resampling import Calibrated
    from inspector.calibration.storage import load_calibration

    calibration = load_calibration(Path(settings.cameras.calibration), settings)
    return Calibrated(calibration.cameras[camera], settings.cameras, camera)
