"""Names for the array types that cross module borders. Images are indexed (row, column)."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of any type, so a narrower alias would need a cast at every call.
Image = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def untouched_zeros(shape: tuple[int, int]) -> Image:
    """Bytes that take neither time nor memory until they are used, a page at a time."""
    pages = mmap.mmap(-1, shape[0] * shape[1], mmap.MAP_PRIVATE)
    return np.frombuffer(pages, np.uint8).reshape(shape)
