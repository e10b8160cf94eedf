"""Score boards from Python. See docs/python.md."""

from pathlib import Path

from inspector.config import MAX_MM_PER_PX, MIN_MM_PER_PX, Pitch
from inspector.recipes.storage import load_recipe
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey
from inspector.runtime.workers import Workers
from inspector.vision.pipeline import Inspection, Inspector
from inspector.vision.recipe import Recipe

__all__ = ["InputError", "Inspection", "Inspector", "open_inspector", "read_grey"]


def open_inspector(
    recipe: Path | str | None = None, mm_per_px: float | None = None, workers: int = 0
) -> Inspector:
    """Untaught without a recipe. The pixel size is the recipe's, or 0.53 mm, unless given."""
    if mm_per_px is not None and not MIN_MM_PER_PX <= mm_per_px <= MAX_MM_PER_PX:
        raise InputError(f"mm_per_px must be from {MIN_MM_PER_PX:g} to {MAX_MM_PER_PX:g}.")
    loaded = load_recipe(Path(recipe)) if recipe else Recipe()
    pitch = loaded.model.pitch if mm_per_px is None else Pitch(mm_per_px, mm_per_px)
    return Inspector(pitch, Workers(workers), loaded)
