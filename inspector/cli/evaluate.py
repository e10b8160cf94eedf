"""`inspector evaluate`"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import typer

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.cli.recipes import Naming
from inspector.cli.teach import teach_files
from inspector.cli.train import skip_aloud, train_from
from inspector.config import Pitch
from inspector.recipes.storage import first_rules
from inspector.runtime.errors import InputError
from inspector.runtime.images import printable
from inspector.runtime.workers import Workers
from inspector.teaching.classifier.crops import class_crops
from inspector.teaching.classifier.training import PaperGrid
from inspector.teaching.evaluation.confusion import confusion_of
from inspector.teaching.evaluation.figures import add_up
from inspector.teaching.evaluation.report import Example, render_naming_report, render_report
from inspector.teaching.evaluation.trial import Trial, try_case
from inspector.teaching.labelled.sets import GOOD, Case, find_sets, has_labels, is_good_name
from inspector.vision.classification.classifier import Classifier
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe


def evaluate_folder(
    folder: Path,
    report: Path,
    recipe: Recipe | None,
    naming: Naming,
    false_rejects: float,
    pitch: Pitch,
    json: bool,
) -> None:
    """With no recipe, each set is taught one of its own."""
    output.start_logging()
    compile_once()
    workers, trials, unusable = Workers(), [], 0
    for labelled in find_sets(folder):
        own = recipe
        if own is None:
            if not labelled.train:
                good = labelled.folder / "train" / GOOD
                raise InputError(
                    f"{good} holds no images. Rename the folder of good boards to that, add "
                    "some, or use --untaught."
                )
            teaching = teach_files(labelled.train, pitch, false_rejects, workers, naming)
            own = Recipe(
                printable(Path(labelled.folder.name)), teaching.model, first_rules(teaching)
            )
            unusable += len(teaching.unreadable)
        own = replace(own, classifier=naming.classifier or own.classifier)
        with output.progress_bar() as progress:
            attempt = partial(_attempt, inspector=Inspector(pitch, recipe=own))
            outcomes = workers.each(attempt, labelled.test)
            tried = list(progress.track(outcomes, len(labelled.test), description="Scoring"))
        trials += [trial for trial in tried if trial]
        unusable += tried.count(None)

    figures = add_up(trials, printable(folder), recipe is None or recipe.model.taught)
    if unlabelled := [trial.case.path for trial in trials if trial.unlabelled]:
        output.aside.print(
            f"{len(unlabelled)} of {figures.defective_images} defective images have no label, such "
            f"as {printable(unlabelled[0])}, so the figures per defect leave them out. Add a mask "
            "ground_truth/KIND/NAME_mask.png, or a row in labels.csv, for each.",
            style="yellow",
        )
    output.print_json(figures) if json else output.print_tables(figures.tables())
    _write(report, render_report(figures, trials))
    raise typer.Exit(2 if unusable else 0)


def class_folders(folder: Path) -> Path | None:
    """The part to score, if this is a set with a folder for each class and not one of boards."""
    trained = [each.name for each in folder.glob("train/[!.]*/")]
    only_good = bool(trained) and all(map(is_good_name, trained))
    if has_labels(folder) or only_good or not (trained or (folder / "val").is_dir()):
        return None
    for part in ("val", "test"):
        if (folder / part).is_dir():
            return folder / part
    raise InputError(f"{folder} has nothing to score. Add val/ or test/, with a folder per class.")


def evaluate_classes(
    scored: Path, report: Path, classifier: Classifier | None, grid: PaperGrid | None, json: bool
) -> None:
    output.start_logging()
    compile_once()
    workers = Workers()
    classifier = classifier or train_from(scored.parent / "train", grid, workers).classifier
    if not (crops := class_crops(scored, skip_aloud)):
        raise InputError(f"{scored} holds no images. Add a folder of them for each class.")
    for kind in sorted({crop.kind for crop in crops} - set(classifier.kinds)):
        output.aside.print(
            f"The model has no class {kind}: all of it counts as wrong.", style="yellow"
        )
    namings = classifier.classify([crop.pixels for crop in crops], workers)
    examples = [
        Example(crop.kind, naming.kind, crop.pixels.copy)
        for crop, naming in zip(crops, namings, strict=True)
    ]
    confusion = confusion_of([each.true for each in examples], [each.named for each in examples])
    output.print_json(confusion) if json else output.print_tables(confusion.tables("Kinds"))
    _write(report, render_naming_report(printable(scored), confusion, examples))


def _write(report: Path, page: str) -> None:
    try:
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(page, "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {report}: {error.strerror}. Choose another.") from error
    output.aside.print(f"The report, with pictures of the mistakes: {printable(report)}")


def _attempt(case: Case, inspector: Inspector) -> Trial | None:
    try:
        return try_case(case, inspector)
    except InputError as error:
        output.error(error, case.path)
        return None
