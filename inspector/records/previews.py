"""Small pictures of the latest boards and their defects, for the live page."""

from collections import deque
from pathlib import Path

import cv2
import numpy as np

from inspector.protocol.messages import Defect, Verdict
from inspector.runtime.arrays import Image
from inspector.runtime.files import write_whole

SHRINK = 4
CROPS = 6
_BOARDS = 200
_LEAST_CROP_PX, _MOST_CROP_PX = 72, 240


def preview_path(records: Path, board_id: int, crop: int | None = None) -> Path:
    return records / "previews" / f"{board_id}{'' if crop is None else f'-{crop}'}.jpg"


def crop_box(defect: Defect, image_px: tuple[int, int]) -> tuple[int, int, int]:
    """Left, top and side of a square that shows the defect with its surroundings."""
    x0, y0, x1, y1 = defect.box_px
    side = min(max(_LEAST_CROP_PX, (x1 - x0) * 3 // 2, (y1 - y0) * 3 // 2), *image_px)
    left, top = np.clip(
        ((x0 + x1 - side) // 2, (y0 + y1 - side) // 2), 0, np.subtract(image_px, side)
    )
    return int(left), int(top), side


class Previews:
    def __init__(self, records: Path) -> None:
        self._records = records
        names = (path.stem for path in records.glob("previews/*.jpg"))
        self._kept = deque(sorted(int(name) for name in names if name.isdigit()))

    def save(self, verdict: Verdict, image: Image) -> None:
        self._kept.append(verdict.board_id)
        while len(self._kept) > _BOARDS:
            gone = self._kept.popleft()
            for crop in None, *range(CROPS):
                preview_path(self._records, gone, crop).unlink(missing_ok=True)
        for crop, defect in enumerate(verdict.defects[:CROPS]):
            left, top, side = crop_box(defect, verdict.image_px)
            square, shown = image[top : top + side, left : left + side], min(side, _MOST_CROP_PX)
            self._write(
                verdict, crop, cv2.resize(square, (shown, shown), interpolation=cv2.INTER_AREA)
            )
        # Last, so that whoever finds it finds the crops too. Halving is OpenCV's fast path.
        width, height = (size // SHRINK for size in verdict.image_px)
        small = image[: height * SHRINK, : width * SHRINK]
        for factor in 2, 1:
            small = cv2.resize(
                small, (width * factor, height * factor), interpolation=cv2.INTER_AREA
            )
        self._write(verdict, None, small)

    def _write(self, verdict: Verdict, crop: int | None, pixels: Image) -> None:
        jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
        write_whole(preview_path(self._records, verdict.board_id, crop), jpeg, durable=False)
