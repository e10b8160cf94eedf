"""Small pictures of a board's faces and of its defects. They outlast the full images."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from inspector.config import MOST_IMAGE_ROWS, Pitch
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


def tallness(pitch: Pitch) -> float:
    """How many times longer than wide a pixel is on the board."""
    return pitch.along / pitch.across


def crop_box(
    box_px: tuple[int, int, int, int], image_px: tuple[int, int], tallness: float
) -> tuple[int, int, int, int]:
    """Left, top, columns and rows of a square of the board, with a defect and its surroundings."""
    (x0, y0, x1, y1), (width, height) = box_px, image_px
    side = max(_LEAST_CROP_PX, 1.5 * (x1 - x0), 1.5 * (y1 - y0) * tallness)
    side = min(side, width, height * tallness)
    columns, rows = max(int(side), 1), max(int(side / tallness), 1)
    left, top = np.clip(
        ((x0 + x1 - columns) // 2, (y0 + y1 - rows) // 2), 0, (width - columns, height - rows)
    )
    return int(left), int(top), columns, rows


def previews(
    records: Path, verdict: Verdict, images: Mapping[Face, Image], pitch: Pitch
) -> Iterator[tuple[Path, bytes]]:
    """The crops come first, so that whoever finds a face's picture finds them too."""
    filled = {face: image[: verdict.image_px[1]] for face, image in images.items()}
    for number in foremost(verdict.defects):
        defect = verdict.defects[number]
        if (image := filled.get(defect.face)) is not None:
            yield crop_path(records, verdict.board_id, number), jpeg(_crop(image, defect, pitch))
    for face, image in filled.items():
        yield preview_path(records, verdict.board_id, face), small_picture(image)


def small_picture(image: Image) -> bytes:
    """A JPEG file that is `SHRINK` times smaller each way."""
    height, width = (max(size // SHRINK, 1) for size in image.shape)
    small = image[: height * SHRINK, : width * SHRINK]
    for factor in 2, 1:  # halving is OpenCV's fast path
        small = cv2.resize(small, (width * factor, height * factor), interpolation=cv2.INTER_AREA)
    return jpeg(small)


def in_proportion(picture: bytes, pitch: Pitch) -> bytes:
    """The JPEG file with square pixels, for a page that shows it as it is."""
    if pitch.across == pitch.along:
        return picture
    pixels = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        return picture
    rows = min(max(round(len(pixels) * tallness(pitch)), 1), MOST_IMAGE_ROWS)
    return jpeg(cv2.resize(pixels, (pixels.shape[1], rows), interpolation=cv2.INTER_AREA))


def _crop(image: Image, defect: Defect, pitch: Pitch) -> Image:
    image_px = image.shape[1], image.shape[0]
    left, top, columns, rows = crop_box(defect.box_px, image_px, tallness(pitch))
    square, shown = image[top : top + rows, left : left + columns], min(columns, _MOST_CROP_PX)
    return cv2.resize(square, (shown, shown), interpolation=cv2.INTER_AREA)


def jpeg(pixels: Image) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
