"""`inspector train`"""

from pathlib import Path

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.recipes.model_file import check_model_target, save_model
from inspector.runtime.images import printable
from inspector.runtime.workers import Workers
from inspector.teaching.classifier.crops import training_crops
from inspector.teaching.classifier.train import (
    PaperGrid,
    Training,
    train_as_published,
    train_default,
)
from inspector.teaching.evaluation.confusion import confusion_of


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
    with output.aside.status("Reading the images") as status:

        def progress(step: str) -> None:
            status.update(step) if output.aside.is_terminal else output.aside.print(step)

        crops = training_crops(folder, workers, skip_aloud)
        if grid:
            return train_as_published(crops, grid, workers, progress)
        return train_default(crops, workers, progress)


def skip_aloud(problem: str) -> None:
    output.aside.print(f"Skipped: {problem}", style="yellow")
