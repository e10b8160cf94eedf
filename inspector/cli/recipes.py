"""The recipe and pixel size that a command's options ask for."""

from pathlib import Path
from typing import cast

from inspector.cli import output
from inspector.config import Pitch
from inspector.recipes.model_file import load_model
from inspector.recipes.storage import load_recipe
from inspector.runtime.errors import InputError
from inspector.teaching.good_boards import Method
from inspector.teaching.labelled.folder import read_labelled
from inspector.teaching.network.training import DEFAULT_STEPS, Training
from inspector.vision.detectors.table import Scoring
from inspector.vision.grading.rules import default_rules
from inspector.vision.recipe import Recipe


def chosen_method(
    model: Path | None, scoring: str, labelled: list[Path] | None, steps: int | None
) -> Method:
    if scoring == "svm" and model is None:
        raise InputError("--scoring svm needs a classifier. Add --model.")
    training = Training(
        DEFAULT_STEPS if steps is None else steps, read_labelled(*labelled) if labelled else None
    )
    for note in training.labelled.notes if training.labelled else ():
        output.aside.print(note, style="yellow")
    return Method(load_model(model) if model else None, cast(Scoring, scoring), training)


def chosen_recipe(path: Path | None, mm_per_px: str | None) -> tuple[Recipe, Pitch]:
    recipe = load_recipe(path) if path else Recipe()
    if mm_per_px is None:
        return recipe, recipe.model.pitch
    pitch = Pitch.read(mm_per_px)
    if difference := recipe.other_pitch(pitch):
        output.aside.print(f"{difference}, so millimetres change but the model does not.")
    return recipe, pitch


def teaching_pitch(folder: Path, mm_per_px: str | None) -> Pitch:
    """A recipe keeps its pixel size, or teaching it again would add sizes that no board has."""
    if mm_per_px is not None:
        return Pitch.read(mm_per_px)
    try:
        return load_recipe(folder, default_rules()).model.pitch
    except InputError:  # it is new, or damaged and about to be mended
        return Pitch()
