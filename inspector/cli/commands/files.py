"""Commands that work on image files."""

from pathlib import Path
from typing import Annotated, Literal, cast

import typer
from typer import Argument, Option

from inspector.cli.commands.options import (
    BitDepth,
    Decors,
    FalseRejects,
    Json,
    Labelled,
    MmPerPx,
    Model,
    Preset,
    RecipePath,
    Scoring,
    Seed,
    TrainingSteps,
    finite,
)
lazy from inspector.cli.evaluate import evaluate_classes, evaluate_folder
lazy from inspector.cli.inspect import classify_files, inspect_files
lazy from inspector.cli.recipes import chosen_method, chosen_recipe, teaching_pitch
lazy from inspector.cli.rules import use_rules
lazy from inspector.cli.simulate import simulate_boards
lazy from inspector.cli.teach import teach_recipe
lazy from inspector.cli.train import train_model
lazy from inspector.recipes.catalogue import recipes_in
lazy from inspector.recipes.known_decors import KnownDecors
lazy from inspector.runtime.workers import Workers
lazy from inspector.teaching.classifier.train import PaperGrid
lazy from inspector.teaching.labelled.sets import class_folders
lazy from inspector.vision.kernels.circular_lbp import METHODS, Method
lazy from inspector.vision.pipeline import Inspector


def inspect(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Images, or folders of them.")],
    recipe: RecipePath = None,
    mm_per_px: MmPerPx = None,
    maps: Annotated[
        Path | None,
        Option(file_okay=False, metavar="DIR", help="Save defect maps and boxed pictures here."),
    ] = None,
    json: Json = False,
    bit_depth: BitDepth = None,
) -> None:
    """Give one verdict for each image file."""
    chosen, pitch = chosen_recipe(recipe, mm_per_px)
    beside = KnownDecors(lambda: recipes_in(recipe.absolute().parent) if recipe else {}, pitch)
    inspect_files(paths, Inspector(pitch, Workers(), chosen, beside.matching), maps, json)


def teach(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Good boards: three of paper, or ten of timber.")
    ],
    out: Annotated[Path, Option(metavar="R", help="The recipe's folder; it gains a version.")],
    add: Annotated[bool, Option("--add", help="Also use the boards that R was taught on.")] = False,
    false_rejects: FalseRejects = 0.01,
    mm_per_px: MmPerPx = None,
    labelled: Labelled = None,
    model: Model = None,
    scoring: Scoring = "fmcd",
    training_steps: TrainingSteps = None,
    bit_depth: BitDepth = None,
) -> None:
    """Make a recipe from good boards of one decor, and test what it can see."""
    how = chosen_method(model, scoring, labelled, training_steps)
    teach_recipe(paths, out, false_rejects, teaching_pitch(out, mm_per_px), how, add)


def rules(
    product: Annotated[Literal["panel", "timber"], Argument(metavar="panel|timber")],
    recipe: Annotated[
        Path | None, Option(metavar="R", help="Put their limits in force in this recipe.")
    ] = None,
) -> None:
    """Print the shipped grading rules for panels or timber, or give them to a recipe."""
    use_rules(product, recipe)


def train(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, metavar="DIR")],
    out: Annotated[Path, Option(dir_okay=False, metavar="M", help="The model's file.")],
    preset: Preset = "default",
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Narrow the paper's search: default, ror, uniform or var."),
    ] = None,
    points: Annotated[
        list[int] | None, Option(metavar="N", min=1, max=30, show_default="8, 13, 18")
    ] = None,
    radius: Annotated[
        list[float] | None, Option(metavar="PX", min=0.1, max=200, show_default="3, 8")
    ] = None,
    bit_depth: BitDepth = None,
) -> None:
    """Train a classifier from a folder for each class, or from boards with masks or boxes."""
    if preset != "paper" and (method or points or radius):
        raise typer.BadParameter("--method, --points and --radius need --preset paper.")
    if not set(method or ()) <= set(METHODS):
        raise typer.BadParameter(f"--method is one of {', '.join(METHODS)}.")
    radii = [finite(each) or 0 for each in radius or PaperGrid.radii]
    grid = PaperGrid(cast(list[Method], method) or METHODS, points or PaperGrid.points, radii)
    train_model(folder, out, grid if preset == "paper" else None)


def classify(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Crops, or folders of them.")],
    model: Annotated[Path, Option(metavar="M", help="A model that `train` made.")],
    json: Json = False,
    bit_depth: BitDepth = None,
) -> None:
    """Name the best class for each crop."""
    classify_files(paths, model, json)


def evaluate(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, metavar="DIR")],
    report: Annotated[Path, Option(dir_okay=False, metavar="FILE")] = Path("evaluation.html"),
    untaught: Annotated[bool, Option("--untaught", help="Score without teaching.")] = False,
    recipe: RecipePath = None,
    labelled: Labelled = None,
    model: Model = None,
    scoring: Scoring = "fmcd",
    training_steps: TrainingSteps = None,
    preset: Preset = "default",
    false_rejects: FalseRejects = 0.01,
    mm_per_px: MmPerPx = None,
    json: Json = False,
    bit_depth: BitDepth = None,
) -> None:
    """Teach or train on DIR/train, then score DIR/test or DIR/val against its labels."""
    if report.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the --report file's name must end in .html.")
    if untaught + bool(recipe) + (scoring == "svm") > 1:
        raise typer.BadParameter("give one of --untaught, --recipe and --scoring svm.")
    if labelled and (untaught or recipe or class_folders(folder)):
        raise typer.BadParameter("--labelled is for a set of boards that evaluate teaches itself.")
    method = chosen_method(model, scoring, labelled, training_steps)
    if scored := class_folders(folder):
        if untaught or recipe or method.scoring == "svm":
            raise typer.BadParameter("--untaught, --recipe and --scoring are for sets of boards.")
        grid = PaperGrid() if preset == "paper" else None
        evaluate_classes(scored, report, method.classifier, grid, json)
        return
    chosen, pitch = chosen_recipe(recipe, mm_per_px)
    given = chosen if untaught or recipe else None
    evaluate_folder(folder, report, given, method, false_rejects, pitch, json)


def simulate(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    decors: Decors = None,
    train: Annotated[int, Option(min=0, metavar="N", help="Good boards to teach on.")] = 20,
    good: Annotated[int, Option(min=0, metavar="N", help="Good boards to test on.")] = 10,
    defective: Annotated[int, Option(min=0, metavar="N", help="Boards with a defect.")] = 10,
    seed: Seed = 0,
) -> None:
    """Write simulated boards as a labelled data set: of oak, or a folder for each --decor."""
    simulate_boards(out, decors or ["oak"], (train, good, defective), seed)
