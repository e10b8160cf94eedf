"""Pixels as image files."""

from pathlib import Path

import cv2
from PIL import Image as Pillow

from inspector.runtime.arrays import Image
from inspector.runtime.errors import writing


def png_bytes(pixels: Image) -> bytes:
    """For grey pixels. On noisy ones OpenCV's defaults are four times as fast as Pillow's best."""
    return cv2.imencode(".png", pixels)[1].tobytes()


def write_image(path: Path, pixels: Image) -> None:
    """Write grey or RGB pixels in the format that the suffix names."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        Pillow.fromarray(pixels).save(path, compress_level=1, quality=88)
