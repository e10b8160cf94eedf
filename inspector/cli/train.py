"""`inspector train` and `inspector classify`"""

from itertools import chain
from pathlib import Path
from typing import cast

import typer

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.protocol.messages import Classification
from inspector.recipes.model_file import check_model_target, load_model, save_model
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import find_images, printable
from inspector.runtime.processes import in_parallel
from inspector.runtime.workers import Workers
from inspector.teaching.classifier.crops import Crop, case_crops, class_crops, read_crop
from inspector.teaching.classifier.training import PaperGrid, Training
from inspector.teaching.evaluation.confusion import confusion_of
from inspector.teaching.labelled.sets import Case, labelled_boards

_BATCH = 16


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
    from inspector.teaching.classifier import train  # scikit-learn is slow to import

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

    def classify(paths: list[Path | InputError]) -> list[Classification | InputError]:
        crops = [_read(path) for path in paths]
        usable = [crop for crop in crops if not isinstance(crop, InputError)]
        namings = iter(classifier.classify(usable) if usable else ())
        return [
            crop
            if isinstance(crop, InputError)
            else Classification(source=printable(cast(Path, path)), **next(namings)._asdict())
            for path, crop in zip(paths, crops, strict=True)
        ]

    found, width = list(find_images(paths)), max(map(len, classifier.kinds))
    batches = [found[at : at + _BATCH] for at in range(0, len(found), _BATCH)]
    for each in chain.from_iterable(in_parallel(classify, batches, Workers().count)):
        if isinstance(each, InputError):
            output.error(each)
            unusable += 1
        elif json:
            output.print_json(each)
        else:
            print(f"{each.kind:<{width}} {each.confidence:>4.0%}  {each.source}")
    raise typer.Exit(2 if unusable else 0)


def _read(path: Path | InputError) -> Image | InputError:
    try:
        return path if isinstance(path, InputError) else read_crop(path)
    except InputError as error:
        return error
