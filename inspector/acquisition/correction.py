"""From one camera's frame to its band of the strip."""

from inspector.config import CameraSettings
from inspector.runtime.arrays import Image


class Correction:
    """Only crops, for cameras that are taken to be perfect."""

    def __init__(self, cameras: CameraSettings, camera: int) -> None:
        self._cameras = cameras
        self._left = cameras.band(camera).start - cameras.first_column(camera)
        self.most_rows_late = cameras.strip_overlap_px  # a later frame cannot fill its band

    def apply(self, frame: Image, band: Image, rows_late: int) -> None:
        """Fill `band`, a view into the strip. The overlap with the last frame absorbs lateness.

        Rows that `band` has above the strip's get what is left of that overlap, and black before.
        The frame's bad pixels may be overwritten.
        """
        if not 0 <= rows_late <= self.most_rows_late:
            raise ValueError(f"a frame that is {rows_late} rows late cannot fill its band")
        wanted = max(len(band) - self._cameras.strip_rows, 0)
        overlap = min(wanted, self.most_rows_late - rows_late)
        band[: wanted - overlap] = 0
        self._fill(frame, band[wanted - overlap :], rows_late + overlap)

    def _fill(self, frame: Image, band: Image, rows_early: int) -> None:
        top, (rows, columns) = self._cameras.strip_overlap_px - rows_early, band.shape
        band[:] = frame[top : top + rows, self._left : self._left + columns]
