"""Score boards from Python. See docs/programs.md."""

from pathlib import Path

from inspector.config import Pitch
from inspector.recipes.storage import load_recipe
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey
from inspector.runtime.workers import Workers
from inspector.vision.faces import join_faces
from inspector.vision.pipeline import Inspection, Inspector
from inspector.vision.recipe import Recipe

__all__ = ["InputError", "Inspection", "Inspector", "join_faces", "open_inspector", "read_grey"]


def open_inspector(
    recipe: Path | str | None = None,
    mm_per_px: float | tuple[float, float] | str | None = None,
    workers: int = 0,
) -> Inspector:
    """Untaught without a recipe. The pixel size is the recipe's, or 0.53 mm, unless given: as one
    number, or as (across, along) or "ACROSSxALONG" for pixels that are not square.
    """
    pitch = None if mm_per_px is None else Pitch.read(mm_per_px)
    loaded = load_recipe(Path(recipe)) if recipe else Recipe()
    return Inspector(pitch or loaded.model.pitch, Workers(workers), loaded)
