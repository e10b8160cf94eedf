"""Names for the array types that cross module borders. Images are indexed (row, column)."""

import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of any type, so a narrower alias would need a cast at every call.
Image = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def plain(array: Image) -> Image:
    """Contiguous and writable, or a kernel would be compiled once more while a board waits."""
    return np.require(array, requirements=("C", "W"))


def untouched_zeros(shape: tuple[int, int], filled: bool = False) -> Image:
    """Bytes that take neither time nor memory until they are used, a page at a time. The pages are
    huge ones, which fault in far faster, if they will be `filled` from the start on.
    """
    pages = mmap.mmap(-1, shape[0] * shape[1], mmap.MAP_PRIVATE)
    if filled:
        with suppress(OSError):  # a kernel without them
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, np.uint8).reshape(shape)


def where(flags: Flags) -> tuple[Ints, Ints]:
    """np.nonzero, several times faster."""
    return np.divmod(np.flatnonzero(flags), flags.shape[1])
