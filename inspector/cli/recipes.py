"""The recipe and pixel size that a command's options ask for."""

from pathlib import Path
from typing import NamedTuple

from inspector.cli import output
from inspector.config import Pitch, Settings
from inspector.errors import InputError
from inspector.naming.classifier import Classifier
from inspector.recipes.model_file import load_model
from inspector.recipes.storage import load_recipe
from inspector.scoring.board import Inspector
from inspector.scoring.recipe import Recipe
from inspector.scoring.taught import Taught
from inspector.texture.workers import Workers


class Naming(NamedTuple):
    classifier: Classifier | None = None
    scores_tiles: bool = False


def chosen_naming(model: Path | None, scoring: str) -> Naming:
    if scoring == "svm" and model is None:
        raise InputError("--scoring svm needs a classifier. Add --model.")
    return Naming(load_model(model) if model else None, scoring == "svm")


def chosen_recipe(path: Path | None, mm_per_px: float | None) -> tuple[Recipe, Pitch]:
    recipe = load_recipe(path) if path else Recipe()
    if mm_per_px is None:
        return recipe, recipe.model.pitch if isinstance(recipe.model, Taught) else Pitch()
    pitch = Pitch(mm_per_px, mm_per_px)
    if difference := _other_pitch(recipe, pitch):
        output.aside.print(f"{difference}, so millimetres change but the model does not.")
    return recipe, pitch


def line_inspector(settings: Settings, path: Path | None) -> Inspector:
    recipe, _ = chosen_recipe(path, None)
    if difference := _other_pitch(recipe, settings.image.pitch):
        raise InputError(f"{difference}. Teach it from this line's images, with its --mm-per-px.")
    return Inspector(settings.image.pitch, Workers(settings.line.workers), recipe)


def _other_pitch(recipe: Recipe, pitch: Pitch) -> str | None:
    if not isinstance(recipe.model, Taught):
        return None
    taught = recipe.model.pitch
    if abs(taught.across / pitch.across - 1) <= 0.02:
        return None
    return f"{recipe.name} was taught at {taught.across:g} mm per pixel, not {pitch.across:g}"
