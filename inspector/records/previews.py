"""Small pictures of a board's faces and of its defects. They outlast the full images."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from inspector.protocol.messages import Defect, Face, Verdict
from inspector.runtime.arrays import Image

SHRINK = 4
_STRONGEST_CROPS = 20
_LEAST_CROP_PX, _MOST_CROP_PX = 72, 240


def picture_name(board_id: int, face: Face) -> str:
    return str(board_id) if face == "top" else f"{board_id}-{face}"


def preview_path(records: Path, board_id: int, face: Face = "top") -> Path:
    return records / "previews" / str(board_id // 1000) / f"{picture_name(board_id, face)}.jpg"


def crop_path(records: Path, board_id: int, defect: int) -> Path:
    return preview_path(records, board_id).with_stem(f"{board_id}-{defect}")


def foremost(defects: Sequence[Defect], strongest: int = _STRONGEST_CROPS) -> list[int]:
    """The indexes of the strongest defects, and of the strongest of every other kind."""
    first_of_kind = {defect.kind: at for at, defect in reversed(list(enumerate(defects)))}
    return sorted({*range(min(strongest, len(defects))), *first_of_kind.values()})


def crop_box(box_px: tuple[int, int, int, int], image_px: tuple[int, int]) -> tuple[int, int, int]:
    """Left, top and side of a square that shows a defect with its surroundings."""
    x0, y0, x1, y1 = box_px
    side = min(max(_LEAST_CROP_PX, (x1 - x0) * 3 // 2, (y1 - y0) * 3 // 2), *image_px)
    left, top = np.clip(
        ((x0 + x1 - side) // 2, (y0 + y1 - side) // 2), 0, np.subtract(image_px, side)
    )
    return int(left), int(top), side


def previews(
    records: Path, verdict: Verdict, images: Mapping[Face, Image]
) -> Iterator[tuple[Path, bytes]]:
    """The crops come first, so that whoever finds a face's picture finds them too."""
    filled = {face: image[: verdict.image_px[1]] for face, image in images.items()}
    for number in foremost(verdict.defects):
        defect = verdict.defects[number]
        if (image := filled.get(defect.face)) is not None:
            yield crop_path(records, verdict.board_id, number), _jpeg(_crop(image, defect))
    for face, image in filled.items():
        yield preview_path(records, verdict.board_id, face), small_picture(image)


def small_picture(image: Image) -> bytes:
    """A JPEG file that is `SHRINK` times smaller each way."""
    height, width = (max(size // SHRINK, 1) for size in image.shape)
    small = image[: height * SHRINK, : width * SHRINK]
    for factor in 2, 1:  # halving is OpenCV's fast path
        small = cv2.resize(small, (width * factor, height * factor), interpolation=cv2.INTER_AREA)
    return _jpeg(small)


def _crop(image: Image, defect: Defect) -> Image:
    left, top, side = crop_box(defect.box_px, (image.shape[1], image.shape[0]))
    square, shown = image[top : top + side, left : left + side], min(side, _MOST_CROP_PX)
    return cv2.resize(square, (shown, shown), interpolation=cv2.INTER_AREA)


def _jpeg(pixels: Image) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
