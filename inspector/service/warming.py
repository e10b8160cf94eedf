"""Have the service as quick for its first board as for the rest."""

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from inspector.acquisition.rehearsal import rehearse
from inspector.config import Settings
from inspector.vision.pipeline import Inspector

_WORKING_IMAGES = 8  # for scoring, and the strips that the stitcher keeps
_BLOCK_BYTES, _MOST_BLOCKS = 16 << 20, 10  # within what `tune_process` has the heap keep


@contextmanager
def warmed_up(settings: Settings, inspector: Inspector) -> Iterator[None]:
    inspector.warm_up()
    rehearse()
    # Once freed, these stay in the heap with their pages present, for scoring to use.
    count = min(_WORKING_IMAGES * math.prod(settings.image_shape) // _BLOCK_BYTES, _MOST_BLOCKS)
    blocks = [np.ones(_BLOCK_BYTES, np.uint8) for _ in range(count)]
    del blocks
    gc.freeze()  # or each full collection would hold a verdict up to look through all of Numba
    try:
        yield
    finally:
        gc.unfreeze()
