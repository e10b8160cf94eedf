"""How much memory a line's settings need, and how much there is."""

import psutil

from inspector.acquisition.assembly.strips import RING_STRIPS
from inspector.config import Settings

_PROGRAM_BYTES, _CAMERA_BYTES = 250_000_000, 100_000_000
_SCORING_IMAGES = 12  # working memory, in board images
LESS_MEMORY = "Lower line.board_slots, image.length_px or the cameras' size, or add memory."


def board_images_bytes(slots: int, shape: tuple[int, int]) -> int:
    """For the slots, and for scoring one of them."""
    return (slots + _SCORING_IMAGES) * shape[0] * shape[1]


def line_bytes(settings: Settings) -> int:
    cameras = settings.cameras
    ring_bytes = RING_STRIPS * cameras.strip_rows * cameras.strip_width_px
    images_bytes = board_images_bytes(settings.line.board_slots, settings.image_shape)
    return _PROGRAM_BYTES + _CAMERA_BYTES * cameras.count + ring_bytes + images_bytes


def installed_bytes() -> int:
    return int(psutil.virtual_memory().total)


def free_bytes() -> int:
    return int(psutil.virtual_memory().available)
