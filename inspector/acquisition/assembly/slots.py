"""Board images in shared memory. Each has one owner at a time."""

import mmap
from queue import Empty, SimpleQueue

import numpy as np
import psutil

from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError

_SCORING_IMAGES = 12  # working memory, in board images
LESS_MEMORY = "Lower line.board_slots, image.longest_board_mm or the cameras' size, or add memory."


def board_images_bytes(slots: int, shape: tuple[int, int]) -> int:
    """For the slots, and for scoring one of them."""
    return (slots + _SCORING_IMAGES) * shape[0] * shape[1]


class BoardSlots:
    def __init__(self, count: int, shape: tuple[int, int]) -> None:
        self._free: SimpleQueue[Image] = SimpleQueue()
        needed_bytes = board_images_bytes(count, shape)
        need = (
            f"line.board_slots = {count} with board images of {shape[1]} x {shape[0]} px needs "
            f"{needed_bytes / 1e9:.1f} GB of memory"
        )
        # The kernel grants more than it has, and would kill the line once boards had filled it.
        if needed_bytes > (installed_bytes := psutil.virtual_memory().total):
            installed = f"this computer has {installed_bytes / 1e9:.1f} GB"
            raise InputError(f"{need}, and {installed}. {LESS_MEMORY}")
        for _ in range(count):
            try:
                pages = mmap.mmap(-1, shape[0] * shape[1])  # nameless: freed by the kernel
            except OSError as error:
                raise InputError(
                    f"{need}, which is more than this process may have. {LESS_MEMORY}"
                ) from error
            self._free.put(np.frombuffer(pages, np.uint8).reshape(shape))

    def take(self) -> Image | None:
        """A slot that still holds its last board, or None while all are in use."""
        try:
            return self._free.get_nowait()
        except Empty:
            return None

    def release(self, slot: Image) -> None:
        self._free.put(slot)
