"""`inspector train` and `inspector classify`"""

from pathlib import Path

import typer

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.errors import InputError
from inspector.evaluation.confusion import confusion_of
from inspector.images import find_images, printable
from inspector.messages import Classification
from inspector.recipes.crops import Crop, case_crops, class_crops, read_crop
from inspector.recipes.labelled import Case, labelled_boards
from inspector.recipes.model_file import check_model_target, load_model, save_model
from inspector.recipes.training import PaperGrid, Training
from inspector.texture.workers import Workers


def train_model(folder: Path, out: Path, grid: PaperGrid | None) -> None:
    output.start_logging()
    compile_once()
    check_model_target(out)
    training = train_from(folder, grid, Workers())
    save_model(training.classifier, out)
    output.print_tables(confusion_of(training.truths, training.guesses).tables("On held-out crops"))
    output.out.print(f"Wrote {printable(out)}: {training.settings}.", soft_wrap=True)


def train_from(folder: Path, grid: PaperGrid | None, workers: Workers) -> Training:
    """With a grid, by the melamine paper's method."""
    from inspector.recipes import train  # scikit-learn is slow to import

    with output.aside.status("Reading the images") as status:

        def progress(step: str) -> None:
            status.update(step) if output.aside.is_terminal else output.aside.print(step)

        crops = _crops(folder, workers)
        if grid:
            return train.train_as_published(crops, grid, workers, progress)
        return train.train_default(crops, workers, progress)


def skip_aloud(problem: str) -> None:
    output.aside.print(f"Skipped: {problem}", style="yellow")


def _crops(folder: Path, workers: Workers) -> list[Crop]:
    if not (cases := labelled_boards(folder)):
        return class_crops(folder / "train" if any(folder.glob("train/*/")) else folder, skip_aloud)

    def cut(case: Case) -> list[Crop]:
        try:
            return case_crops(case)
        except InputError as error:
            skip_aloud(str(error))
            return []

    return [crop for crops in workers.map(cut, cases) for crop in crops]


def classify_files(paths: list[Path], model: Path, json: bool) -> None:
    output.start_logging()
    compile_once()
    classifier, unusable = load_model(model), 0
    for path in find_images(paths):
        try:
            if isinstance(path, InputError):
                raise path
            (naming,) = classifier.classify([read_crop(path)])
        except InputError as error:
            output.error(error)
            unusable += 1
            continue
        if json:
            output.print_json(Classification(source=printable(path), **naming._asdict()))
        else:
            width = max(map(len, classifier.kinds))
            line = f"{naming.kind:<{width}} {naming.confidence:>4.0%}  {printable(path)}"
            output.out.print(line, soft_wrap=True)
    raise typer.Exit(2 if unusable else 0)
