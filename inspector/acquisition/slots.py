"""Board images in shared memory. Each has one owner at a time."""

import mmap
from queue import Empty, SimpleQueue

import numpy as np

from inspector.arrays import Image


class BoardSlots:
    def __init__(self, count: int, shape: tuple[int, int]) -> None:
        self._free: SimpleQueue[Image] = SimpleQueue()
        for _ in range(count):
            memory = mmap.mmap(-1, shape[0] * shape[1])  # nameless: freed by the kernel
            self._free.put(np.frombuffer(memory, np.uint8).reshape(shape))

    def take(self) -> Image | None:
        """A slot that still holds its last board, or None while all are in use."""
        try:
            return self._free.get_nowait()
        except Empty:
            return None

    def release(self, slot: Image) -> None:
        self._free.put(slot)
