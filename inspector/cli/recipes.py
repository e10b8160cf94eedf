"""The recipe and pixel size that a command's options ask for."""

from pathlib import Path
from typing import NamedTuple, cast

from inspector.cli import output
from inspector.config import Pitch
from inspector.recipes.model_file import load_model
from inspector.recipes.storage import load_recipe
from inspector.runtime.errors import InputError
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors.table import Scoring
from inspector.vision.recipe import Recipe


class Naming(NamedTuple):
    classifier: Classifier | None = None
    scoring: Scoring = "fmcd"


def chosen_naming(model: Path | None, scoring: str) -> Naming:
    if scoring == "svm" and model is None:
        raise InputError("--scoring svm needs a classifier. Add --model.")
    return Naming(load_model(model) if model else None, cast(Scoring, scoring))


def chosen_recipe(path: Path | None, mm_per_px: float | None) -> tuple[Recipe, Pitch]:
    recipe = load_recipe(path) if path else Recipe()
    if mm_per_px is None:
        return recipe, recipe.model.pitch
    pitch = Pitch(mm_per_px, mm_per_px)
    if difference := recipe.other_pitch(pitch):
        output.aside.print(f"{difference}, so millimetres change but the model does not.")
    return recipe, pitch
