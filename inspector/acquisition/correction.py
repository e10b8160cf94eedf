"""From one camera's frame to its band of the strip."""

from pathlib import Path
from typing import Protocol

from inspector.config import CameraSettings, Settings
from inspector.runtime.arrays import Image


class Correction(Protocol):
    most_rows_late: int  # a later frame cannot fill its band

    def apply(self, frame: Image, band: Image, rows_late: int) -> None:
        """Fill `band`, a view into the strip. The overlap with the last frame absorbs lateness.

        Rows that `band` has above the strip's get what is left of that overlap, and black before.
        """


class Crop:
    """For cameras that are taken to be perfect."""

    def __init__(self, cameras: CameraSettings, camera: int) -> None:
        self._left = cameras.band(camera).start - cameras.first_column(camera)
        self._strip_rows, self.most_rows_late = cameras.strip_rows, cameras.strip_overlap_px

    def apply(self, frame: Image, band: Image, rows_late: int) -> None:
        band, above = _part_in_view(band, self._strip_rows, self.most_rows_late, rows_late)
        top, (rows, columns) = self.most_rows_late - above, band.shape
        band[:] = frame[top : top + rows, self._left : self._left + columns]


class WithOverlap:
    """Has a calibration fill the overlap too, which it reads as it would a late frame."""

    def __init__(self, calibrated: Correction, cameras: CameraSettings) -> None:
        self._calibrated, self._strip_rows = calibrated, cameras.strip_rows
        self.most_rows_late = calibrated.most_rows_late

    def apply(self, frame: Image, band: Image, rows_late: int) -> None:
        band, above = _part_in_view(band, self._strip_rows, self.most_rows_late, rows_late)
        self._calibrated.apply(frame, band, above)


def _part_in_view(
    band: Image, strip_rows: int, most_rows_late: int, rows_late: int
) -> tuple[Image, int]:
    """Blacken what the frame does not show of `band`. Return the rest, and how many rows before a
    punctual frame's strip that starts.
    """
    if not 0 <= rows_late <= most_rows_late:
        raise ValueError(f"a frame that is {rows_late} rows late cannot fill its band")
    wanted = max(len(band) - strip_rows, 0)
    overlap = min(wanted, most_rows_late - rows_late)
    band[: wanted - overlap] = 0
    return band[wanted - overlap :], rows_late + overlap


def load_correction(settings: Settings, camera: int) -> Correction:
    """Raises InputError if `cameras.calibration` names a file that is not for these settings."""
    if not settings.cameras.calibration:
        return Crop(settings.cameras, camera)
    # Only here, so that a camera's process without a calibration does not load OpenCV.
    from inspector.acquisition.calibration.resampling import Calibrated
    from inspector.acquisition.calibration.storage import load_calibration

    calibration = load_calibration(Path(settings.cameras.calibration), settings)
    calibrated = Calibrated(calibration.cameras[camera], settings.cameras, camera)
    return WithOverlap(calibrated, settings.cameras)
