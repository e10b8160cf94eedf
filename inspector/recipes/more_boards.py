"""Which of a recipe's kept boards join a new teaching."""

from pathlib import Path

import numpy as np

from inspector.config import Pitch
from inspector.recipes.kept_boards import kept_samples
from inspector.recipes.storage import load_line_recipe
from inspector.runtime.errors import InputError
from inspector.runtime.images import printable
from inspector.runtime.workers import ALONE
from inspector.teaching.few_boards import LEAST_BOARDS
from inspector.teaching.samples import Sample
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import Surface
from inspector.vision.grading.rules import default_rules

_SAME_SIZE_MM = 10.0
_SAMPLED = 12  # of the new boards


def boards_to_join(new: list[Sample], folder: Path, pitch: Pitch, add: bool) -> list[Sample]:
    """All of them with `add`, or if the new boards are too few to stand alone. Otherwise those of
    the same print in other sizes, whose paper the new template would lack.
    """
    kept = kept_samples(folder)
    if add and not kept:
        raise InputError(
            f"{printable(folder)} has no boards to add to. Teach it from all its boards, "
            "without --add."
        )
    if kept and (add or len(new) < LEAST_BOARDS):
        load_line_recipe(folder, pitch, default_rules())  # refuses another pixel size
        return kept
    try:
        model = load_line_recipe(folder, pitch, default_rules()).model
    except InputError:  # it is new, damaged or of another scale, and starts afresh
        return []
    if not (kept and model.template):
        return []
    surfaces = list(filter(None, map(_surface, new[:: -(-len(new) // _SAMPLED)])))
    wrong = (model.measure(surface, ALONE).mismatch for surface in surfaces[:LEAST_BOARDS])
    if all(each and each.kind != "displaced" for each in wrong):
        return []
    sizes_mm = np.array([surface.outline.size_mm(pitch) for surface in surfaces])

    def is_another_size(sample: Sample) -> bool:
        surface = _surface(sample)
        return surface is not None and (
            np.abs(sizes_mm - surface.outline.size_mm(pitch)).max(axis=1).min() > _SAME_SIZE_MM
        )

    return list(filter(is_another_size, kept))


def _surface(sample: Sample) -> Surface | None:
    try:
        return sample.load()
    except InputError, NotInspectable:  # teaching will name it
        return None
