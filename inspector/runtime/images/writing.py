"""Pixels as image files."""

from pathlib import Path

import cv2
from PIL import Image as Pillow

from inspector.runtime.arrays import Image
from inspector.runtime.errors import writing

# Along the grain the row above predicts best, and in a sensor's noise any longer match is chance.
_FOR_NOISE = (
    *(cv2.IMWRITE_PNG_COMPRESSION, 1),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE),
)


def png_bytes(pixels: Image) -> bytes:
    """For grey pixels. On noisy ones OpenCV is over twice as fast as Pillow's best."""
    return cv2.imencode(".png", pixels, _FOR_NOISE)[1].tobytes()


def write_image(path: Path, pixels: Image) -> None:
    """Write grey or RGB pixels in the format that the suffix names."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        Pillow.fromarray(pixels).save(path, compress_level=1, quality=88)
