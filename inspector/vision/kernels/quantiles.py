"""NumPy's quantile and median, for the many small arrays of one inspection.

Its own spend a tenth of a millisecond on each call before they start, and hold the GIL meanwhile.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def quantile(values: ArrayLike, share: float, axis: int | None = None) -> Any:
    """NaN if any value is, or if there is none. The values have at most two dimensions."""
    ranked = np.asarray(values)
    ranked = np.sort(ranked if ranked.dtype.kind == "f" else ranked.astype(np.float64), axis)
    ranked = ranked.T if axis else ranked
    if not len(ranked):
        return np.full(ranked.shape[1:], np.nan)[()]
    below, beyond = divmod(share * (len(ranked) - 1), 1)
    found = ranked[int(below)]
    if beyond:
        found = found * (1 - beyond) + ranked[int(below) + 1] * beyond
    return np.minimum(found, ranked[-1])  # NaN is sorted last


def median(values: ArrayLike, axis: int | None = None) -> Any:
    return quantile(values, 0.5, axis)
