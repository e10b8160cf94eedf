"""`inspector evaluate`"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import typer

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.cli.teach import samples_of, teach_samples
from inspector.cli.train import skip_aloud, train_from
from inspector.config import Pitch
from inspector.recipes.taught_rules import first_rules
from inspector.runtime.errors import InputError, writing
from inspector.runtime.images import printable
from inspector.runtime.workers import Workers
from inspector.teaching.classifier.train import PaperGrid
from inspector.teaching.evaluation.confusion import confusion_of
from inspector.teaching.evaluation.figures import add_up
from inspector.teaching.evaluation.loop import try_classes, try_sets
from inspector.teaching.evaluation.report import render_naming_report, render_report
from inspector.teaching.evaluation.trial import Trial
from inspector.teaching.good_boards import Method
from inspector.teaching.labelled.sets import (
    LabelledSet,
)
from inspector.vision.classification.classifier import Classifier
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe


def evaluate_folder(
    folder: Path,
    report: Path,
    recipe: Recipe | None,
    method: Method,
    false_rejects: float,
    pitch: Pitch,
    json: bool,
) -> None:
    """With no recipe, each set is taught one of its own."""
    output.start_logging()
    compile_once()
    workers, problems = Workers(), list[object]()

    def inspector_for(labelled: LabelledSet) -> Inspector:
        if (own := recipe) is None:
            teaching = teach_samples(
                samples_of(labelled.to_teach_on()), pitch, false_rejects, workers, method
            )
            problems.extend(teaching.unreadable)
            if teaching.refusal:  # its figures show how blind
                output.aside.print(f"teach would refuse: {teaching.refusal}", style="yellow")
            own = Recipe(
                printable(Path(labelled.folder.name)), teaching.model, first_rules(teaching)
            )
        return Inspector(pitch, recipe=replace(own, classifier=method.classifier or own.classifier))

    def unusable(error: InputError, path: Path) -> None:
        output.error(error, path)
        problems.append(error)

    trials = try_sets(folder, inspector_for, workers, _track, unusable)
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
    raise typer.Exit(2 if problems else 0)


def evaluate_classes(
    scored: Path, report: Path, classifier: Classifier | None, grid: PaperGrid | None, json: bool
) -> None:
    output.start_logging()
    compile_once()
    workers = Workers()
    classifier = classifier or train_from(scored.parent / "train", grid, workers).classifier
    examples = try_classes(scored, classifier, workers, skip_aloud)
    for kind in sorted({each.true for each in examples} - set(classifier.kinds)):
        output.aside.print(
            f"The model has no class {kind}: all of it counts as wrong.", style="yellow"
        )
    confusion = confusion_of([each.true for each in examples], [each.named for each in examples])
    output.print_json(confusion) if json else output.print_tables(confusion.tables("Kinds"))
    _write(report, render_naming_report(printable(scored), confusion, examples))


def _write(report: Path, page: str) -> None:
    with writing(report, "Choose another."):
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(page, "utf-8")
    output.aside.print(f"The report, with pictures of the mistakes: {printable(report)}")


def _track(outcomes: Iterator[Trial | None], count: int) -> Iterator[Trial | None]:
    with output.progress_bar() as progress:
        yield from progress.track(outcomes, count, description="Scoring")
