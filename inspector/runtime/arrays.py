"""Names for the array types that cross module borders. Images are indexed (row, column)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of any type, so a narrower alias would need a cast at every call.
Image = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
