"""The memory for board images. Only the rows that a board fills cost any."""

import math
from threading import BoundedSemaphore
from typing import Self

import psutil

from inspector.config import Settings
from inspector.protocol.messages import Face
from inspector.runtime.arrays import Image, untouched_zeros
from inspector.runtime.errors import InputError

_SCORING_IMAGES = 12  # working memory, in board images
_SHORTEST_BOARD_MM = 250  # with its gap, of those that queue between two stations
LESS_MEMORY = "Lower line.board_slots, image.longest_board_mm or the cameras' size, or add memory."


def board_images_bytes(settings: Settings) -> int:
    """The most for all stations' slots, and for scoring one of them."""
    rows, columns = settings.image_shape
    between_rows = abs(settings.bottom.distance_mm) / settings.image.mm_per_px_along
    images = settings.line.board_slots * len(settings.faces) + _SCORING_IMAGES
    return round((images * rows + between_rows) * columns)


class BoardSlots:
    """Bounds the images that are in use. Each is new, so none can show an earlier board."""

    def __init__(self, count: int, shape: tuple[int, int]) -> None:
        self._free, self._shape = BoundedSemaphore(count), shape

    @classmethod
    def of(cls, settings: Settings, face: Face) -> Self:
        """Raises InputError if the line's images could outgrow the memory."""
        count, (rows, columns) = settings.line.board_slots, settings.image_shape
        needed_bytes = board_images_bytes(settings)
        need = (
            f"line.board_slots = {count} with board images of {columns} x {rows} px needs "
            f"{needed_bytes / 1e9:.1f} GB of memory"
        )
        # The kernel grants more than it has, and would kill the line once boards had filled it.
        if needed_bytes > (installed_bytes := psutil.virtual_memory().total):
            installed = f"this computer has {installed_bytes / 1e9:.1f} GB"
            raise InputError(f"{need}, and {installed}. {LESS_MEMORY}")
        try:
            untouched_zeros((count * rows, columns))
        except OSError as error:
            raise InputError(
                f"{need}, which is more than this process may have. {LESS_MEMORY}"
            ) from error
        ahead_mm = settings.bottom.distance_mm * (1 if face == "top" else -1)
        return cls(count + max(math.ceil(ahead_mm / _SHORTEST_BOARD_MM), 0), (rows, columns))

    def take(self) -> Image | None:
        """A blank image, or None while all slots are in use."""
        if not self._free.acquire(blocking=False):
            return None
        try:
            return untouched_zeros(self._shape, filled=True)
        except OSError:
            self.release()
            return None

    def release(self) -> None:
        """Once for each image that was taken. Any thread may."""
        self._free.release()
