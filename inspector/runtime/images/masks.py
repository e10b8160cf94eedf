"""A mask file as the pixels that it labels."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from inspector.runtime.arrays import Flags
from inspector.runtime.images.opening import open_picture

_MOST_GREYS = 8  # of classes that are spread up to white; blur or compression makes more
_RINGING_PX = 16  # a JPEG's block


def read_mask(path: Path) -> Flags:
    """Whatever is not black, so that class numbers and colours all count, however dark."""
    with open_picture(path) as picture:
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith(("I", "F")):
            return np.asarray(np.asarray(picture) > 0)
        if picture.mode == "L" and not picture.has_transparency_data:
            strength = np.asarray(picture)
        else:
            colours = np.asarray(picture.convert("RGBA"))
            strength = np.where(colours[..., 3] > 0, colours[..., :3].max(axis=2), np.uint8(0))
        lossy = picture.format == "JPEG"
    if lossy or (strength.max() > 127 and len(np.unique(strength[strength > 0])) > _MOST_GREYS):
        # A soft edge, or the ringing beside one, counts from half of its own label's value.
        peak = cv2.dilate(strength, np.ones((2 * _RINGING_PX + 1,) * 2, np.uint8))
        return np.asarray(strength > peak // 2)
    return np.asarray(strength > 0)
